"""Reading and writing the project's files so that nothing is ever half written."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import IncrementalNewlineDecoder
from pathlib import Path

from evalkit.errors import EvalkitError


def display_path(path: Path) -> str:
    """A path as the user would type it."""
    with suppress(ValueError):
        return path.relative_to(Path.cwd()).as_posix()
    return str(path)


def read_text(path: Path, max_mb: int | None = None) -> str:
    """UTF-8 with or without a BOM; every kind of line end becomes `\\n`."""
    try:
        with open(path, "rb", buffering=0) as file:  # a text file takes longer to open than a page to read
            if max_mb and os.fstat(file.fileno()).st_size > max_mb << 20:
                raise EvalkitError(f"{display_path(path)}: the file is larger than {max_mb} MB. Split it up.")
            text = file.read().decode("utf-8-sig")
        return IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise EvalkitError(
            f"{display_path(path)}:{line}: this is not UTF-8 text. Save the file as UTF-8."
        ) from None
    except OSError as error:
        raise EvalkitError(f"{display_path(path)}: cannot read it: {error.strerror}") from None


def write_text(path: Path, text: str | Iterable[str]) -> None:
    """Replaces the file in one step: a crash leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            for piece in [text] if isinstance(text, str) else text:
                file.write(piece.encode("utf-8", "backslashreplace"))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold this around a read, change and write of `path`, so that two commands lose no update."""
    import hashlib
    import tempfile

    from filelock import FileLock

    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:24]
    with FileLock(Path(tempfile.gettempdir(), f"evalkit-{name}.lock")):
        yield


def fold_name(name: object) -> str:
    """Names that fold alike are one file on macOS and Windows."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def error_at(path: Path, line: int, problem: object) -> EvalkitError:
    return EvalkitError(f"{display_path(path)}:{line}: {problem}")


MAX_FILE_MB = 256


def read_input(path: Path, max_mb: int = MAX_FILE_MB) -> str:
    return read_text(path, max_mb)
