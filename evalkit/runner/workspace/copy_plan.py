"""Decides what a worker's copy of the project holds, and what it only links to."""

import os
import stat
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.runner.workspace.lease import Place
from evalkit.runner.workspace.listing import Entry, Listing, entry_of, link_to

MAX_GIB = 2
MAX_FILES = 100_000

_CLONES_FILES = sys.platform == "darwin"  # so their size costs nothing
_NO_PACKAGES = (".bin", ".cache")  # in node_modules


class CopyPlan:
    """The entries of a copy of the last of `folders`. Raises if there are too many, or they are too large.

    It links to the `shared` paths and to Node's packages, and borrows git's objects. All else is copied.
    """

    def __init__(self, folders: list[Path], shared: list[Path], place: Place) -> None:
        self.entries: Listing = {}
        self.package_folders: list[Path] = []  # each node_modules
        self.object_folders: list[str] = []  # git's, which stay empty
        self._root = os.path.join(folders[-1], "")
        self._working_tree = tuple(os.path.join(folder, "") for folder in folders[:-1])
        self._shared = set(map(str, shared))
        self._place = place
        self._bytes = 0
        for name in os.listdir(self._root):
            with suppress(FileNotFoundError):  # it has just been removed
                self._add(name)

    def _add(self, name: str) -> None:
        path = self._root + name.replace("/", os.sep)
        self.entries[name] = entry = self._entry(name, path)
        self._bytes += entry.size
        self._require_room()
        if not entry.is_folder:
            return
        if name.endswith("/objects") and "/.git/" in f"/{name}" and _holds_objects(path):
            self.object_folders.append(name)
            return
        if os.path.basename(name) == "node_modules":
            self.package_folders.append(Path(path))
        for child in os.listdir(path):
            with suppress(FileNotFoundError):
                self._add(f"{name}/{child}")

    def _entry(self, name: str, path: str) -> Entry:
        if path in self._shared:
            return link_to(path)
        entry = entry_of(path)
        if entry.target.startswith(self._root):
            return link_to(self._place.mirrored(entry.target))
        if entry.target.startswith(self._working_tree) and entry.target not in self._shared:
            entry = entry_of(os.path.realpath(path))  # a revision's link to a file that git ignores
        if entry.target:
            return entry
        if not (entry.is_file or entry.is_folder) or not os.access(path, os.R_OK):
            return link_to(path)
        if entry.is_folder:
            return link_to(path) if _is_package(name) else Entry(entry.mode | stat.S_IRWXU)
        return entry

    def _require_room(self) -> None:
        if len(self.entries) > MAX_FILES:
            raise _too_large(f"{MAX_FILES:,} files", dict.fromkeys(self.entries, 1))
        if self._bytes > MAX_GIB * 2**30 and not _CLONES_FILES:
            raise _too_large(f"{MAX_GIB} GiB", {name: entry.size for name, entry in self.entries.items()})


def _is_package(name: str) -> bool:
    folder, _, last = name.rpartition("/")
    return os.path.basename(folder) == "node_modules" and last not in _NO_PACKAGES


def _holds_objects(folder: str) -> bool:
    """Say whether a folder named `objects` is git's store or that of LFS, and not a group of branches."""
    parent = os.path.dirname(folder)
    return os.path.basename(parent) == "lfs" or os.path.exists(os.path.join(parent, "config"))


def _too_large(limit: str, costs: dict[str, int]) -> EvalkitError:
    by_top: Counter[str] = Counter()
    for name, cost in costs.items():
        top, slash, _ = name.partition("/")
        by_top[top + slash] += cost
    [(largest, _)] = by_top.most_common(1)
    return EvalkitError(
        f"on this system each worker needs a copy of the project, which holds more than {limit}.\n"
        f'Leave out what cases only read, as in: share = ["./{largest}"]'
    )
