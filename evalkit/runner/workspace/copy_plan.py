"""Decides what a worker's copy of the project holds, and what it only links to."""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from evalkit.runner.workspace.listing import Entry, Listing, entry_of, link_to
from evalkit.runner.workspace.shared import LINKED_FOLDERS

EVERYTHING = "*"  # among the `written` names

# The time that copying takes is counted in bytes: 32 MiB take about as long as 500 small files.
_BYTES_FOR_A_FILE = 2**16
_BULKY_BYTES = 2**25
_MAX_TOTAL_BYTES = 2**27


class CopyPlan:
    """The entries of a copy of the last of `folders`, whose path is `mirror` and then that folder's.

    A bulky file, or a bulky folder at the top, is a link. It is copied only if its name at the top is among
    `written`, as that of something that a case has tried to write to.
    """

    def __init__(
        self, folders: list[Path], shared: list[Path], mirror: str, written: Collection[str]
    ) -> None:
        self.entries: Listing = {}
        self.has_bulky_links = False
        self._root = str(folders[-1])
        self._working_tree = tuple(f"{folder}/" for folder in folders[:-1])
        self._shared = set(map(str, shared))
        self._mirror = mirror
        self._written = written
        self._total = 0
        for name in sorted(os.listdir(self._root)):
            self._add_top(name)

    def _add_top(self, top: str) -> None:
        may_link = top not in self._written and EVERYTHING not in self._written
        entries = {}
        cost = 0
        for name, entry in self._walk(top, may_link):
            entries[name] = entry
            cost += _BYTES_FOR_A_FILE + entry.size
            is_bulky = cost > _BULKY_BYTES or self._total + cost > _MAX_TOTAL_BYTES
            if may_link and is_bulky and len(entries) > 1:
                self.entries[top] = self._bulky_link(f"{self._root}/{top}")
                return
        self.entries |= entries
        self._total += cost

    def _walk(self, name: str, may_link: bool) -> Iterator[tuple[str, Entry]]:
        with suppress(FileNotFoundError):  # it has just been removed
            entry = self._entry(name, may_link)
            yield name, entry
            if entry.is_folder:
                for child in os.listdir(f"{self._root}/{name}"):
                    yield from self._walk(f"{name}/{child}", may_link)

    def _entry(self, name: str, may_link: bool) -> Entry:
        path = f"{self._root}/{name}"
        is_linked_folder = os.path.basename(name) in LINKED_FOLDERS and name not in self._written
        if path in self._shared or is_linked_folder:
            return link_to(path)
        entry = entry_of(path)
        if entry.target.startswith(f"{self._root}/"):
            return link_to(self._mirror + entry.target)
        if entry.target.startswith(self._working_tree) and entry.target not in self._shared:
            entry = entry_of(os.path.realpath(path))  # a revision's link to a file that git ignores
        if entry.target:
            return entry
        if not (entry.is_file or entry.is_folder) or not os.access(path, os.R_OK):
            return link_to(path)
        if entry.is_folder:
            return Entry(entry.mode | stat.S_IRWXU)
        if may_link and entry.size > _BULKY_BYTES:
            return self._bulky_link(path)
        return entry

    def _bulky_link(self, path: str) -> Entry:
        self.has_bulky_links = True
        return link_to(path)
