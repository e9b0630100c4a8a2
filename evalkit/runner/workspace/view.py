"""The worker's side: it enters an overlay or a copy, and undoes what each case has written there."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.model import Suite
from evalkit.runner.workspace import shared
from evalkit.runner.workspace.lease import Place
from evalkit.runner.workspace.listing import Listing

if TYPE_CHECKING:
    from evalkit.runner.workspace.inotify import Watch
    from evalkit.runner.workspace.overlay import Overlay
    from evalkit.runner.workspace.private_copy import PrivateCopy
    from evalkit.runner.workspace.reads import Reads

_LISTED_QUICKLY = 200  # entries; in a larger copy it is cheaper to be told of a change
_NAMES_SHOWN = 5


class View:
    """Moves this process into its own view of the project. Make it before any thread starts.

    `suite` is then the suite to run, whose folder may be another.
    """

    def __init__(self, suite: Suite, place: Place, live: bool) -> None:
        self.suite = suite
        self._layer: Overlay | PrivateCopy | None = None
        self._copy: PrivateCopy | None = None
        self._baseline: Listing = {}
        self._changes: Watch | None = None
        self._reads: Reads | None = None
        self._read_by_import: set[str] = set()
        shared.prepare_shares(suite)
        self._real = suite.root.resolve()
        self._shared = shared.shared_paths(suite, place.scratch)
        if os.name == "posix" and self._real not in self._shared:
            self._enter(place)
        if live and self._layer and _is_in_git(self._real):
            self._watch_reads()

    def keep(self, for_several_cases: bool) -> None:
        """Take the files as the import has left them for what every case starts from."""
        self._read_by_import = self._reads.take() if self._reads else set()
        if self._layer and for_several_cases:
            self._baseline = self._layer.listing()
            self._watch_changes()

    def files_read(self) -> list[str]:
        """Return the project's files that a live case or its import has read."""
        return sorted(self._read_by_import | self._reads.take()) if self._reads else []

    def restore(self) -> bool:
        """Undo what a case has written. Return False if only a new worker can see the files as they were."""
        if self._layer is None:
            return True
        if self._copy:
            self._copy.unguarded_changes()  # the case has told of them
        # Nothing is heard of a write to a file that is mapped into memory, for as long as it stays open.
        if self._changes and not self._changes.take() and not _is_in_use(self.suite.root):
            return True
        with suppress(OSError):
            now = self._layer.listing()
            if now == self._baseline:
                return True
            if not _is_in_use(self.suite.root) and self._layer.undo(self._baseline, now):
                self._start_over(self._layer)
                return True
        return False

    def warn_of_changes(self) -> None:
        """Say what has changed in the real project, where the system cannot refuse a write to it."""
        names = self._copy.unguarded_changes() if self._copy else []
        names = [name for name in names if not (self._real / name).is_relative_to(self.suite.cassettes)]
        if names:
            print(
                f"evalkit: these files changed while a case ran: {', '.join(names[:_NAMES_SHOWN])}. "
                "If the program wrote them by their full paths, later cases see that, and may pass wrongly. "
                "Have it find them from its own file, the working folder or a variable.",
                file=sys.stderr,
            )

    def _enter(self, place: Place) -> None:
        from evalkit.runner.workspace.overlay import Overlay

        folders = shared.real_folders(self.suite)
        overlay = Overlay(folders, self._shared, place.folder)
        if overlay.enter():
            self._layer = overlay
        else:
            from evalkit.runner.workspace.private_copy import PrivateCopy

            self._layer = self._copy = copy = PrivateCopy(folders, self._shared, place)
            copy.enter()
            self.suite = self.suite._replace(
                root=copy.root,
                copied_from=self.suite.root,
                command=tuple(map(copy.in_copy, self.suite.command)),
            )
        os.chdir(self.suite.root)

    def _start_over(self, layer: "Overlay | PrivateCopy") -> None:
        os.chdir(self.suite.root)
        self._baseline = layer.listing()
        self._watch_changes()
        if self._reads:
            self._reads.close()
            self._watch_reads()

    def _watch_changes(self) -> None:
        if not self._copy or len(self._baseline) <= _LISTED_QUICKLY:
            return
        from evalkit.runner.workspace import inotify

        if self._changes:
            self._changes.close()
        folders = [name for name, entry in self._baseline.items() if entry.is_folder]
        self._changes = inotify.Watch.start(str(self.suite.root), ["", *folders], inotify.CHANGES)

    def _watch_reads(self) -> None:
        from evalkit.runner.workspace.reads import Reads

        names = {os.path.relpath(path, self._real) for path in self._shared}
        self._reads = Reads(self.suite.root, names, is_copy=self._copy is not None)


def open_files() -> list[str]:
    """Return what this process has open, apart from its standard streams. Only Linux can tell."""
    names = []
    for descriptor in os.listdir("/proc/self/fd"):
        if int(descriptor) > 2:
            with suppress(OSError):
                names.append(os.readlink(f"/proc/self/fd/{descriptor}"))
    return names


def _is_in_use(root: Path) -> bool:
    """Say whether this process, or a child that stays, may go on with a file as a case has left it."""
    if sys.platform != "linux":
        return True
    with suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    return any(name.startswith(str(root)) for name in open_files())


def _is_in_git(folder: Path) -> bool:
    return any(os.path.exists(each / ".git") for each in (folder, *folder.parents))
