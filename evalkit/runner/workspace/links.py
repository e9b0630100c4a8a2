"""Makes links on any system. Windows keeps symbolic ones for privileged users, but has other kinds."""

import os
import shutil
import sys
from contextlib import suppress

_COPIED_BYTES = 2**20


def make(target: str, path: str) -> None:
    """Make `path` lead to `target`, for reading and for writing."""
    full_target = os.path.join(os.path.dirname(path), target)
    is_folder = os.path.isdir(full_target)
    try:
        os.symlink(target, path, target_is_directory=is_folder)
    except FileExistsError:
        raise
    except OSError:
        if is_folder:
            _make_junction(full_target, path)
        else:
            os.link(full_target, path)


def make_for_reading(target: str, path: str) -> None:
    """Make a link if that can be done, or else copy a small file, such as one on another drive."""
    try:
        make(target, path)
    except OSError:
        with suppress(OSError):
            if not os.path.lexists(path) and os.path.getsize(target) <= _COPIED_BYTES:
                shutil.copy(target, path)


def _make_junction(target: str, path: str) -> None:
    if sys.platform != "win32":
        raise OSError(f"cannot make the link {path}")
    import _winapi

    _winapi.CreateJunction(target, path)
