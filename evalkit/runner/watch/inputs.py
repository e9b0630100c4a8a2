"""Says whether the files that a template's libraries have looked at are still as they were."""

import os
import re
import stat
from collections.abc import Callable
from pathlib import Path

from evalkit.runner.watch.messages import Loaded

# What editors and tools leave beside a file: swap files, backups, locks, drafts and Vim's probe.
PASSING_FILE = re.compile(
    r".*(~|\.sw[a-px]|\.py[co]|\.___jb_\w+___|\.kate-swp|\.crswap|\.tmp)|4913|\.#.*|#.*#|#\d+"
    r"|\.DS_Store|\.goutputstream-.*|__pycache__|\.(mypy|pytest|ruff)_cache"
)
_NOT_ON_DISK = ("/proc/", "/sys/", "/dev/")


class Inputs:
    """The paths of `seen`, as they are now. One that has changed since `started_ns` is never current."""

    def __init__(
        self, seen: Loaded, real_path: Callable[[str], str], root: Path, scratch: Path, started_ns: int
    ) -> None:
        self._root = os.path.join(root, "")
        self._looks: list[tuple[Callable[[str], object], str]] = []
        kinds = ((seen.files, _version), (seen.listed_folders, self._names), (seen.probed, _kind))
        for paths, look in kinds:
            for path in map(real_path, paths):
                if path.startswith(str(scratch)):  # the sandbox, which may have links to the real HOME
                    path = os.path.realpath(path)
                if not path.startswith((str(scratch), *_NOT_ON_DISK)):
                    self._looks.append((look, path))
        self._found = self._look()
        read = [path for look, path in self._looks if look is not _kind]
        self._was_overtaken = any(_changed_ns(path) >= started_ns for path in read)

    def are_current(self) -> bool:
        """Say whether a library that loaded now would find the same."""
        return not self._was_overtaken and not self.have_changed()

    def have_changed(self) -> bool:
        """Say whether anything has changed since the template was ready."""
        return self._look() != self._found

    def _look(self) -> list[object]:
        return [look(path) for look, path in self._looks]

    def _names(self, folder: str) -> object:
        """A save may replace a file of the project, and so change its folder's time."""
        if not os.path.join(folder, "").startswith(self._root) or "-packages" in folder:
            return _version(folder)
        try:
            return {name for name in os.listdir(folder) if not PASSING_FILE.fullmatch(name)}
        except OSError:
            return None


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None


def _version(path: str) -> object:
    status = _status(path)
    return status and (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _kind(path: str) -> object:
    status = _status(path)
    return status and stat.S_IFMT(status.st_mode)


def _changed_ns(path: str) -> int:
    status = _status(path)
    return status.st_ctime_ns if status else 0
