"""Finds the project's files that a case reads. Their paths here start at the project's folder."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evalkit.capture import audit
from evalkit.runner.workspace import inotify

_SKIPPED = (".git", "node_modules", "__pycache__")


class PythonReads:
    """Hears of what Python opens in this process, but for the `shared` paths. That costs next to nothing."""

    def __init__(self, root: Path, shared: set[str]) -> None:
        self._root = os.path.join(root, "")
        self._shared = tuple(f"{name}/" for name in shared)
        self._paths: set[str] = set()
        audit.listen(("open", "sqlite3.connect"), self._audit)

    def start(self) -> None:
        """Forget what has been read."""
        self._paths = set()

    def take(self) -> set[str]:
        """Return the files that were read since the last call."""
        paths, self._paths = self._paths, set()
        inside = [path for path in list(paths) if path.startswith(self._root)]
        names = [path.removeprefix(self._root).replace(os.sep, "/") for path in inside]
        return {name for name in names if not f"{name}/".startswith(self._shared)}

    def _audit(self, event: str, args: tuple[object, ...]) -> None:
        if event == "sqlite3.connect" or not args[2] & os.O_WRONLY:  # type: ignore[operator]
            path = args[0]
            if isinstance(path, str | os.PathLike) and not str(path).endswith((".py", ".pyc")):
                with suppress(OSError):  # the working folder may be gone
                    self._paths.add(os.path.abspath(os.fsdecode(path)))


class AllReads:
    """Also sees what native code and other processes read."""

    def __init__(self, root: Path, shared: set[str], is_copy: bool) -> None:
        self._root = str(root)
        self._shared = shared
        self._is_copy = is_copy
        self._watch = inotify.Watch(inotify.OPEN | inotify.ACCESS | inotify.MODIFY)
        self.start()

    def start(self) -> None:
        """Watch the files that are there now."""
        self._files: list[str] = []
        self._is_watching = self._watch.start(self._root, ["", *self._folders_and_links("")])
        self.take()

    def take(self) -> set[str]:
        """Return the files that were read since the last call."""
        if not self._is_watching:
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
                if entry.is_dir(follow_symlinks=False):
                    yield from self._folders_and_links(name)
