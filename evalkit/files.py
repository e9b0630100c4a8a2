"""Reads and writes files, so that none is ever half written and every error names its file."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import IncrementalNewlineDecoder
from pathlib import Path

from evalkit.errors import EvalkitError

MAX_FILE_MB = 256  # for a file that the user wrote


def display_path(path: Path) -> str:
    """Return a path as the user would type it."""
    with suppress(ValueError):
        return path.relative_to(Path.cwd()).as_posix()
    return str(path)


def error_at(path: Path, line: int, problem: object) -> EvalkitError:
    """Make an error that starts with its file and line."""
    return EvalkitError(f"{display_path(path)}:{line}: {problem}")


def fold_name(name: object) -> str:
    """Return a form of a file's name that is equal for names that are one file on macOS and Windows."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def read_text(path: Path, max_mb: int | None = None) -> str:
    """Read UTF-8 with or without a BOM, and turn every kind of line end into `\\n`."""
    try:
        with open(path, "rb", buffering=0) as file:  # a text file takes longer to open than a page to read
            if max_mb and os.fstat(file.fileno()).st_size > max_mb * 2**20:
                raise EvalkitError(f"{display_path(path)}: the file is larger than {max_mb} MB. Split it up.")
            text = file.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise error_at(path, line, "this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise EvalkitError(f"{display_path(path)}: cannot read it: {error.strerror}") from None
    return IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def read_input(path: Path, max_mb: int = MAX_FILE_MB) -> str:
    """Read a file that the user wrote, and refuse one that is too large."""
    return read_text(path, max_mb)


def write_text(path: Path, text: str | Iterable[str]) -> None:
    """Replace a file in one step, so that a crash leaves the old file or the new one."""
    pieces = [text] if isinstance(text, str) else text
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            for piece in pieces:
                file.write(piece.encode("utf-8", "backslashreplace"))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path, text: str) -> None:
    """Write to a path that the user named, which may be a link, a pipe or /dev/stdout."""
    if path.exists() and not path.is_file():
        path.write_text(text, encoding="utf-8")
    else:
        write_text(path.resolve(), text)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock around a read, change and write of `path`, so that two commands lose no update."""
    import hashlib
    import tempfile

    from filelock import FileLock

    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:24]
    with FileLock(Path(tempfile.gettempdir(), f"evalkit-{name}.lock")):
        yield
