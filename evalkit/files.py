"""Reads and writes files, so that none is ever half written and every error names its file."""

import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from io import DEFAULT_BUFFER_SIZE, IncrementalNewlineDecoder
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

from evalkit.errors import EvalkitError

MAX_FILE_MB = 256  # for a file that the user wrote

_DRAFT_PREFIX = ".evalkit-draft-"
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_NEW_FILE_MODE = 0o666  # less the umask, as `open` has it


def display_path(path: Path) -> str:
    """Return a path as the user would type it."""
    with suppress(ValueError):
        return path.relative_to(Path.cwd()).as_posix()
    return str(path)


def error_at(path: Path, line: int, problem: object) -> EvalkitError:
    """Make an error that starts with its file and line."""
    return EvalkitError(f"{display_path(path)}:{line}: {problem}")


def file_of(module: object) -> str:
    """Return the file of a loaded module, or "". A module that loads on first use is not made to load."""
    if not issubclass(type(module), ModuleType):
        return ""
    return str(object.__getattribute__(module, "__dict__").get("__file__") or "")


def fold_name(name: object) -> str:
    """Return a form of a file's name that is equal for names that are one file on macOS and Windows."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def read_text(path: Path, max_mb: int | None = None) -> str:
    """Read UTF-8 with or without a BOM, and turn every kind of line end into `\\n`."""
    try:
        text = _read_bytes(path, max_mb).decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise error_at(path, line, "this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise EvalkitError(f"{display_path(path)}: cannot read it: {error.strerror}") from None
    return IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def _read_bytes(path: Path, max_mb: int | None) -> bytes:
    """Read by descriptor, since a file object takes longer to set up than a page takes to read."""
    descriptor = os.open(path, _READ_FLAGS)
    try:
        size = os.fstat(descriptor).st_size
        if max_mb and size > max_mb * 2**20:
            raise EvalkitError(f"{display_path(path)}: the file is larger than {max_mb} MB. Split it up.")
        pieces = []
        while piece := os.read(descriptor, size or DEFAULT_BUFFER_SIZE):  # a pipe has no size
            pieces.append(piece)
        return b"".join(pieces)
    finally:
        os.close(descriptor)


def read_input(path: Path, max_mb: int = MAX_FILE_MB) -> str:
    """Read a file that the user wrote, and refuse one that is too large."""
    return read_text(path, max_mb)


def write_text(path: Path, text: str | Iterable[str]) -> None:
    """Replace a file in one step, so that a crash leaves the old file or the new one."""
    pieces = [text] if isinstance(text, str) else text
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _clear_drafts(path.parent)
        with _replacing(path) as file:
            for piece in pieces:
                file.write(piece.encode("utf-8", "backslashreplace"))
    except OSError as error:
        raise EvalkitError(f"{display_path(path)}: cannot write it: {error.strerror}") from None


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

    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:24]
    lock_file = Path(tempfile.gettempdir(), f"evalkit-{name}.lock")
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(lock_file):
            yield
        return
    claim = _claim_file(lock_file)
    try:
        if not claim.is_held:
            raise EvalkitError(f"{lock_file.parent} has no file locks. Set TMPDIR to another folder.")
        yield
    finally:
        with suppress(OSError):  # it may be another user's
            lock_file.unlink()  # while it is claimed, so that whoever waits for it starts over
        claim.release()


class Claim:
    """Marks a file or a folder as in use, until it is released or this process ends, however that happens."""

    def __init__(self, path: Path, *, wait: bool = True) -> None:
        """Wait for any other claim to end. Raise `FileNotFoundError` if its holder has removed the path.

        Without `wait`, raise `BlockingIOError` where there is another claim.
        """
        self.is_held = False  # some file systems have no locks, and Windows has none of this kind
        self.descriptor: int | None = None
        if sys.platform == "win32":
            return
        self.descriptor = _open_to_lock(path)
        try:
            self.is_held = _lock(self.descriptor, wait)
            if not os.path.samestat(os.fstat(self.descriptor), os.stat(path)):
                raise FileNotFoundError(path)
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        """End the claim."""
        if self.descriptor is not None:
            _unlock(self.descriptor)  # closing is not enough, where a forked process has it too
            os.close(self.descriptor)
            self.descriptor = None


def abandoned(folder: Path, prefix: str) -> Iterator[Path]:
    """Yield what this user's killed commands left in a folder, each under a claim of our own.

    Whoever makes something whose name starts with `prefix` must claim it, and start over if it is gone.
    """
    names = []
    with suppress(OSError):
        names = [name for name in os.listdir(folder) if name.startswith(prefix)]
    for name in names:
        path = folder / name
        try:
            if sys.platform == "win32" or path.is_symlink() or path.lstat().st_uid != os.geteuid():
                continue
            claim = Claim(path, wait=False)
        except OSError:
            continue
        try:
            if claim.is_held:
                yield path
        finally:
            claim.release()


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """Lend a new file, and then put it in the place of `path`. Where it can, it has no name until then."""
    draft = path.with_name(f"{_DRAFT_PREFIX}{os.urandom(6).hex()}.tmp")
    unnamed = _open_unnamed(path.parent)
    if unnamed is None:
        with _replacing_by_name(path, draft) as file:
            yield file
        return
    with open(unnamed, "r+b") as file:
        yield file
        _sync(file)
        _lock(unnamed, wait=True)  # a claim, for the moment in which it is the draft
        try:
            if _link(unnamed, draft):
                draft.replace(path)
                return
        finally:
            draft.unlink(missing_ok=True)
        file.seek(0)
        with _replacing_by_name(path, draft) as copy:
            copy.writelines(file)


@contextmanager
def _replacing_by_name(path: Path, draft: Path) -> Iterator[BinaryIO]:
    claim = _claim_file(draft)
    try:
        # On an SMB share, a locked file can be written only through the descriptor that locked it.
        with open(draft if claim.descriptor is None else os.dup(claim.descriptor), "wb") as file:
            yield file
            _sync(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
        claim.release()


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def _link(descriptor: int, path: Path) -> bool:
    """Give an unnamed file a name, and say whether the system allowed that."""
    try:
        # Without a `src_dir_fd`, which an absolute path does not use, Python would not follow the link.
        os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
    except OSError:
        return False
    return True


def _open_unnamed(folder: Path) -> int | None:
    """Open a file that can be given a name in the folder later, if the system has such files."""
    if hasattr(os, "O_TMPFILE"):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, _NEW_FILE_MODE)
    return None


@cache  # once for each folder, which may hold thousands of files
def _clear_drafts(folder: Path) -> None:
    for draft in abandoned(folder, _DRAFT_PREFIX):
        with suppress(OSError):
            draft.unlink()


def _claim_file(path: Path) -> Claim:
    """Claim a file, which is made where there is none."""
    while True:
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
        try:
            return Claim(path)
        except FileNotFoundError:
            if path.is_symlink():  # to nothing, so trying again would never end
                raise


def _open_to_lock(path: Path) -> int:
    try:
        return os.open(path, os.O_RDWR)  # NFS locks only what is open for writing
    except (IsADirectoryError, PermissionError):
        return os.open(path, os.O_RDONLY)


def _lock(descriptor: int, wait: bool) -> bool:
    """Lock an open file, and say whether its file system has locks."""
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:
        return False
    return True


def _unlock(descriptor: int) -> None:
    import fcntl

    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_UN)
