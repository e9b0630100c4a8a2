"""The temporary folder that holds a run's sandboxes: it is never left behind, and says when it is full."""

import errno
import os
import shutil
import stat
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evalkit import files
from evalkit.errors import EvalkitError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_LEAST_ROOM_BYTES = 2**18
_JUNCTION = 0xA0000003  # from Windows' headers


class Scratch:
    """A new temporary folder. Should its command be killed with all its keepers, the next one removes it."""

    def __init__(self) -> None:
        parent = Path(tempfile.gettempdir()).resolve()
        prefix = _prefix_for_this_machine()
        for path in files.abandoned(parent, prefix):
            remove_tree(path)
        while True:
            self.path = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
            with suppress(FileNotFoundError):  # another command took it for abandoned, before it was claimed
                self._claim = files.Claim(self.path)
                return

    def remove(self) -> None:
        """Remove the folder with all that is in it."""
        remove_tree(self.path)
        self._claim.release()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Lend a `Scratch` folder. If the block fails and the folder is full, that is the error."""
    with explaining_full_disk():
        scratch = Scratch()
        try:
            yield scratch.path
        except EvalkitError:
            require_room(scratch.path)
            raise
        finally:
            scratch.remove()


def remove_tree(folder: Path | str) -> None:
    """Remove as much of a folder as can be, even where a program has made parts of it read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if not os.path.lexists(folder):
        return
    _make_writable(str(folder))
    shutil.rmtree(folder, ignore_errors=True)


def is_link(status: os.stat_result) -> bool:
    """Say whether `os.lstat` has found a symbolic link, or a junction of Windows."""
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def _make_writable(path: str) -> None:
    with suppress(OSError):
        status = os.lstat(path)
        is_folder = stat.S_ISDIR(status.st_mode)
        if is_link(status) or (status.st_nlink > 1 and not is_folder):  # it may be one of the user's own
            return
        os.chmod(path, stat.S_IRWXU)
        for name in os.listdir(path) if is_folder else ():
            _make_writable(os.path.join(path, name))


def require_room(folder: Path) -> None:
    """Raise the system's error if the folder's disk is full, or as good as full."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(_LEAST_ROOM_BYTES))
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise


def full_disk_error() -> OSError:
    """Make the error that the system raises for a full disk."""
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def explaining_full_disk() -> Iterator[None]:
    """Turn the system's error for a full disk into one that names the temporary folder.

    Until here it stays an `OSError`, so that nothing takes it for the failure of one case or one proof.
    """
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise EvalkitError(
            f"the temporary folder {tempfile.gettempdir()} is full: {error.strerror}.\n"
            "Free some space there, or set TMPDIR to another folder."
        ) from None


def _prefix_for_this_machine() -> str:
    """Machines may share a temporary folder, and yet not see each other's claims on the folders in it."""
    host = os.uname().nodename if hasattr(os, "uname") else ""
    return f"evalkit-{zlib.crc32(os.fsencode(host)):08x}-"
