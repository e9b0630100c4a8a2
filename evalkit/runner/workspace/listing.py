"""Lists a folder, so that what a case has changed in it can be found and removed."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from evalkit.runner.scratch import is_link, remove_tree

_OPAQUE = "user.overlay.opaque"  # marks a folder of an overlay that was removed and made again
_LONG_PATH = "\\\\?\\"  # Windows starts a link's target with this


class Entry(NamedTuple):
    """What changes when a file, a folder or a link does."""

    mode: int
    size: int = 0
    modified: int = 0
    target: str = ""  # of a link

    @property
    def is_folder(self) -> bool:
        """Whether it is a folder, and not a link to one."""
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        """Whether it is an ordinary file."""
        return stat.S_ISREG(self.mode)


Listing: TypeAlias = dict[str, Entry]  # by relative path; a folder comes before what it holds


def link_to(target: str) -> Entry:
    """Return the entry of a symbolic link."""
    return Entry(stat.S_IFLNK, target=target)


def entry_of(path: str) -> Entry:
    """Return the entry of what is at a path, without following a link."""
    status = os.lstat(path)
    if is_link(status):
        return link_to(os.readlink(path).removeprefix(_LONG_PATH))
    if stat.S_ISDIR(status.st_mode):
        return Entry(status.st_mode)
    return Entry(status.st_mode, status.st_size, status.st_mtime_ns)


def list_tree(folder: str) -> Listing:
    """Return all that is under a folder."""
    return dict(_walk(folder, ""))


def is_opaque(folder: str) -> bool:
    """Say whether a folder in an overlay's upper layer hides the folder below it."""
    return _OPAQUE in os.listxattr(folder)


def differences(before: Listing, now: Listing) -> list[str]:
    """Return the paths that are not the same in two listings, each folder before what it holds."""
    return sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))


def remove(path: str) -> None:
    """Remove whatever is at a path."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if entry_of(path).is_folder:
            remove_tree(path)
        else:
            os.unlink(path)


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, Entry]]:
    for name in os.listdir(folder):
        path = f"{folder}/{name}"
        entry = entry_of(path)
        yield prefix + name, entry
        if entry.is_folder:
            yield from _walk(path, f"{prefix}{name}/")
