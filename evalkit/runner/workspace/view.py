"""The worker's side: it enters an overlay or a copy, and undoes what each case has written there."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.cassette.secrets.sources import CODE_SUFFIXES, is_config
from evalkit.model import Suite
from evalkit.runner.workspace import inotify, shared
from evalkit.runner.workspace.lease import Place
from evalkit.runner.workspace.listing import Listing
from evalkit.runner.workspace.reads import AllReads, PythonReads

if TYPE_CHECKING:
    from evalkit.runner.workspace.overlay import Overlay
    from evalkit.runner.workspace.private_copy import PrivateCopy

_LISTED_QUICKLY = 200  # entries; in a larger copy it is cheaper to be told of a change

_pinned: list[int] = []  # descriptors that only keep a way to a folder


class View:
    """Moves this process into its own view of the project. Make it before any thread starts.

    `suite` is then the suite to run, whose folder may be another.
    """

    def __init__(self, suite: Suite, place: Place, live: bool) -> None:
        self.suite = suite
        self.place = place
        self._layer: Overlay | PrivateCopy | None = None
        self._copy: PrivateCopy | None = None
        self._baseline: Listing = {}
        self._changes: inotify.Watch | None = None
        self._hears_of_changes = False
        self._read_before_refresh: set[str] = set()
        shared.prepare_shares(suite)
        self._real = suite.root.resolve()
        self._shared = shared.shared_paths(suite, place.scratch)
        is_whole_disk = self._real == self._real.parent
        if suite.functions:
            self._show_originals(place)
        if not is_whole_disk and self._real not in self._shared:
            self._enter(place)
        self._shared_names = {os.path.relpath(path, self._real).replace(os.sep, "/") for path in self._shared}
        self._reads: AllReads | PythonReads
        if self._layer and (live or suite.command):
            self._reads = self.all_reads()
        else:
            self._reads = PythonReads(self.suite.root, self._shared_names)

    def all_reads(self) -> AllReads:
        """Start to watch which of the project's files any code reads."""
        return AllReads(self.suite.root, self._shared_names, is_copy=self._copy is not None)

    def refresh(self) -> None:
        """Drop all that has been written, and show the project as it is now."""
        self._read_before_refresh = self._reads.take()
        if self._copy:
            self._copy.refresh()
        elif self._layer:
            self._layer.undo({}, self._layer.listing())
        os.chdir(self.suite.root)
        self._reads.start()

    def keep(self) -> None:
        """Take the files as the import has left them for what every case starts from."""
        if self._layer:
            self._baseline = self._layer.listing()
            self._watch_changes()

    def files_read(self) -> tuple[str, ...]:
        """Return the project's files, other than code, that were read since the last call."""
        if self._layer is None:
            return ()
        names = self._reads.take() | self._read_before_refresh
        self._read_before_refresh = set()
        return tuple(sorted(name for name in names if _is_data(name, self.suite)))

    def has_written(self) -> bool:
        """Say whether any file differs from what `keep` found. A large, untouched copy is not listed."""
        if self._layer is None:
            return False
        # Nothing is heard of a write to a file that is mapped into memory, for as long as it stays open.
        if self._is_known_unchanged() and not _is_in_use(self.suite.root):
            return False
        try:
            has_written = self._layer.listing() != self._baseline
        except OSError:
            has_written = True
        if has_written:
            self._hears_of_changes = False  # their events are used up
        return has_written

    def is_untouched(self) -> bool:
        """Say whether there is nothing to undo. A fork may ask, and the worker still hears of each change."""
        if self._layer is None:
            return True
        is_quiet = self._changes is not None and self._hears_of_changes and not self._changes.has_events()
        with suppress(OSError):
            return (is_quiet and not _is_in_use(self.suite.root)) or self._layer.listing() == self._baseline
        return False

    def restore(self) -> bool:
        """Undo what a case has written. Return False if only a new worker can see the files as they were."""
        if self._copy:
            self._copy.unguarded_changes()  # the case has told of them
        if self._layer is None or not self.has_written():
            return True
        with suppress(OSError):
            if not _is_in_use(self.suite.root) and self._layer.undo(self._baseline, self._layer.listing()):
                self._start_over(self._layer)
                return True
        return False

    def changed_files(self) -> tuple[str, ...]:
        """Return what has changed in the real project meanwhile, where the system cannot refuse a write."""
        names = self._copy.unguarded_changes() if self._copy else []
        cassettes = self.suite.cassette_folders[0]
        names = [name for name in names if not (self._real / name).is_relative_to(cassettes)]
        return tuple(name for name in names if "__pycache__" not in name)

    def _show_originals(self, place: Place) -> None:
        """Let the digests of recorded functions see the real files, even once an overlay hides them."""
        from evalkit.capture.functions import file_digests

        file_digests.store = place.scratch
        file_digests.originals = self._real
        if sys.platform == "linux" and os.path.exists("/proc/self/fd"):
            _pinned.append(os.open(self._real, os.O_PATH))
            file_digests.originals = Path(f"/proc/self/fd/{_pinned[-1]}")

    def _enter(self, place: Place) -> None:
        folders = shared.real_folders(self.suite)
        if sys.platform == "linux":
            from evalkit.runner.workspace.overlay import Overlay

            overlay = Overlay(folders, self._shared, place.folder)
            self._layer = overlay if overlay.enter() else None
        if self._layer is None:
            from evalkit.runner.workspace.private_copy import PrivateCopy

            self._layer = self._copy = copy = PrivateCopy(folders, self._shared, place)
            if self.suite.todays_root:  # a revision's full paths lead there
                today = self.suite._replace(root=self.suite.todays_root, working_tree=None)
                copy.watch(today.root.resolve(), shared.shared_paths(today, place.scratch))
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
        self._reads.start()

    def _watch_changes(self) -> None:
        if self._copy and len(self._baseline) > _LISTED_QUICKLY:
            self._changes = self._changes or inotify.Watch(inotify.CHANGES)
            folders = [name for name, entry in self._baseline.items() if entry.is_folder]
            self._hears_of_changes = self._changes.start(str(self.suite.root), ["", *folders])

    def _is_known_unchanged(self) -> bool:
        return self._changes is not None and self._hears_of_changes and not self._changes.take()


def open_files() -> list[str]:
    """Return what this process has open, apart from its standard streams. Only Linux can tell."""
    names = []
    for descriptor in os.listdir("/proc/self/fd"):
        if int(descriptor) > 2 and int(descriptor) not in _pinned:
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


def _is_data(name: str, suite: Suite) -> bool:
    """A replay does without `.env`, and new code is untracked only until it is committed."""
    if suite.command and is_config(Path(name)):  # evalkit itself reads those, to find their secrets
        return False
    return not name.endswith((*CODE_SUFFIXES, ".pyc")) and not os.path.basename(name).startswith(".env")
