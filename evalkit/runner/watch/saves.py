"""Hears of saved files, through watchfiles."""

import os
from collections.abc import Callable, Generator, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evalkit.errors import EvalkitError
from evalkit.runner.watch.inputs import PASSING_FILE

_QUIET_MS = 15  # an editor's steps of one save come closer together than this
_LONGEST_SAVE_MS = 500
_SKIPPED_FOLDERS = {".git", ".hg", ".svn", ".idea", ".vscode", ".tox", "node_modules", "htmlcov"}


def require_library() -> None:
    """Raise unless watchfiles is installed."""
    if find_spec("watchfiles") is None:
        raise EvalkitError("--watch needs watchfiles.\nRun: pip install 'evalkit-replay[watch]'")


class Saves:
    """Gathers the changes under some folders. None is lost between two looks."""

    def __init__(self, is_ignored: Callable[[Path], bool]) -> None:
        self._is_ignored = is_ignored
        self._folders: set[Path] = set()
        self._events: Generator[set[Any], None, None] | None = None
        self._changed: set[Path] = set()

    def cover(self, folders: Iterable[Path]) -> bool:
        """Watch these folders too, and say whether any was not watched so far."""
        import watchfiles

        known = {folder for folder in self._folders if folder.is_dir()}
        wanted = known | {_nearest_folder(Path(os.path.realpath(folder))) for folder in folders}
        outermost = {folder for folder in wanted if wanted.isdisjoint(folder.parents)}
        if outermost == self._folders:
            return False
        self.close()
        self._folders = outermost
        self._events = watchfiles.watch(
            *outermost,
            watch_filter=None,  # with one, a look that finds only other changes would wait on
            debounce=_LONGEST_SAVE_MS,
            step=_QUIET_MS,
            rust_timeout=1,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            self.look()  # the first starts the watch
        except (OSError, RuntimeError) as error:
            raise EvalkitError(
                f"cannot watch the project's files: {error}.\nSet WATCHFILES_FORCE_POLLING=1, and try again."
            ) from None
        return True

    def look(self) -> bool:
        """Wait for a moment, and say whether there is anything to `take`."""
        assert self._events
        paths = {Path(path) for _, path in next(self._events)}
        self._changed.update(filter(self._counts, paths))
        return bool(self._changed)

    def take(self) -> set[Path]:
        """Return the files that have changed since the last call."""
        changed, self._changed = self._changed, set()
        return changed

    def close(self) -> None:
        """Stop watching."""
        if self._events:
            self._events.close()

    def _counts(self, path: Path) -> bool:
        folder = next(filter(path.is_relative_to, self._folders), path.parent)
        for name in path.relative_to(folder).parts:
            if name in _SKIPPED_FOLDERS or PASSING_FILE.fullmatch(name):
                return False
        return path.suffix != ".log" and not self._is_ignored(path)


def _nearest_folder(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.is_dir())
