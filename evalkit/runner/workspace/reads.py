"""Finds the project's files that a live run reads, be it from Python, from native code or in a child."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evalkit.runner.workspace import inotify
from evalkit.runner.workspace.copy_plan import LINKED_FOLDERS

_SKIPPED = (*LINKED_FOLDERS, "__pycache__")


class Reads:
    """Watches a folder, but for its `shared` paths. These are relative to it, as all paths here are."""

    def __init__(self, root: Path, shared: set[str], is_copy: bool) -> None:
        self._root = str(root)
        self._shared = shared
        self._is_copy = is_copy
        self._files: list[str] = []
        events = inotify.OPEN | inotify.ACCESS | inotify.MODIFY
        self._watch = inotify.Watch.start(self._root, ["", *self._folders_and_links("")], events)
        if self._watch is None and is_copy:
            self._take_by_time()

    def take(self) -> set[str]:
        """Return the files that were read since the last call."""
        if self._watch is None:
            return self._take_by_time() if self._is_copy else set()
        bits_by_name: dict[str, int] = defaultdict(int)
        for name, bits in self._watch.take():
            bits_by_name[name] |= bits
        # A file that is mapped into memory is opened, and no more is heard of it.
        return {
            name
            for name, bits in bits_by_name.items()
            if (bits & inotify.ACCESS or bits == inotify.OPEN) and name not in self._shared
        }

    def close(self) -> None:
        """Stop watching."""
        if self._watch:
            self._watch.close()

    def _take_by_time(self) -> set[str]:
        """Without inotify, a copy's files get an access time of zero, which reading them moves."""
        read = set()
        for name in self._files:
            path = os.path.join(self._root, name)
            with suppress(OSError):
                status = os.stat(path)
                if status.st_atime_ns:
                    read.add(name)
                    os.utime(path, ns=(0, status.st_mtime_ns))
        return read

    def _folders_and_links(self, folder: str) -> Iterator[str]:
        with suppress(OSError), os.scandir(os.path.join(self._root, folder)) as entries:
            for entry in entries:
                name = f"{folder}/{entry.name}" if folder else entry.name
                if entry.name in _SKIPPED or name in self._shared:
                    continue
                if entry.is_file(follow_symlinks=False):
                    self._files.append(name)
                    continue
                yield name
                if entry.is_dir(follow_symlinks=False) or self._is_bulky_link(entry):
                    yield from self._folders_and_links(name)

    def _is_bulky_link(self, entry: os.DirEntry[str]) -> bool:
        return self._is_copy and entry.is_symlink() and entry.path.endswith(os.readlink(entry))
