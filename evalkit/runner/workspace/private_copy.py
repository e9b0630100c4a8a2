"""A worker's own copy of the project, for systems that grant no overlay.

It stands in a mirror of the folders above the project, whose other entries are links. So a relative path that
leaves the project still leads where it did, and a path in the copy ends with the real one.
"""

import ctypes
import os
import re
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.runner.scratch import remove_tree
from evalkit.runner.workspace import landlock, links, listing, redirect, sitecustomize
from evalkit.runner.workspace.copy_plan import CopyPlan
from evalkit.runner.workspace.lease import Place
from evalkit.runner.workspace.listing import Entry, Listing

_FICLONE = 0x40049409  # from Linux's headers
_CLONED_BYTES = 2**16  # a smaller file is copied as fast


class PrivateCopy:
    """A copy of the last of `folders`, kept in `place`. None of them is written to, but for `shared`."""

    def __init__(self, folders: list[Path], shared: list[Path], place: Place) -> None:
        self._real = folders[-1]
        self._folders = folders
        self._shared = shared
        self._place = place
        self.root = Path(place.mirrored(self._real))
        self._is_guarded = landlock.is_available(folders[0])
        self._plan = self._new_plan()
        self._last_seen = self._plan.entries
        self._watched = (folders, shared)
        self._writable = [*shared, *self._plan.package_folders]

    def enter(self) -> None:
        """Bring the copy up to date, and keep this process and all that it starts away from the project."""
        if not self.root.exists():
            self._mirror_parents()
        self._follow_plan()
        for name, value in os.environ.items():
            if str(self._real) in value and name != "PYTHONPATH":  # imports are redirected
                os.environ[name] = self.in_copy(value)
        self._redirect_python()
        if self._is_guarded:
            self._guard()

    def refresh(self) -> None:
        """Bring the copy up to date again, after the project has been edited."""
        self._plan = self._new_plan()
        self.unguarded_changes()  # an edit is no case's doing
        self._mirror_parents()
        self._follow_plan()

    def in_copy(self, text: str) -> str:
        """Return a variable's value or a command's word, with its paths into the project led to the copy."""

        def move(found: re.Match[str]) -> str:
            is_shared = any(map(Path(found[0]).is_relative_to, self._shared))
            return found[0] if is_shared else self._place.mirrored(found[0])

        return re.sub(rf"(?<![\w.-]){re.escape(str(self._real))}(?![\w.-])[^:;\s]*", move, text)

    def listing(self) -> Listing:
        """Return what the copy holds."""
        return listing.list_tree(str(self.root))

    def undo(self, before: Listing, now: Listing) -> bool:
        """Go back to an earlier listing, and say whether that could be done."""
        changed = listing.differences(before, now)
        if any(name in before and before[name] != self._plan.entries.get(name) for name in changed):
            return False
        for name in changed:
            is_folder_in_both = all(name in each and each[name].is_folder for each in (before, now))
            if name in now and not is_folder_in_both:
                listing.remove(f"{self.root}/{name}")
        for name in changed:
            if name in before:
                self._create(name, before[name])
        return True

    def watch(self, folder: Path, shared: list[Path]) -> None:
        """Have `unguarded_changes` look at another folder than the one that is copied."""
        self._watched = ([folder], shared)
        self.unguarded_changes()

    def unguarded_changes(self) -> list[str]:
        """Return what has changed in the real project since the last call, where nothing guards it."""
        if self._is_guarded:
            return []
        before, self._last_seen = self._last_seen, CopyPlan(*self._watched, self._place).entries
        changed = listing.differences(before, self._last_seen)
        return [name for name in changed if not (self._last_seen.get(name) or before[name]).is_folder]

    def _follow_plan(self) -> None:
        try:
            self.undo(self._plan.entries, self.listing())  # what an earlier worker left
        except PermissionError:
            remove_tree(self.root)
            self.root.mkdir()
            self.undo(self._plan.entries, {})
        self._borrow_objects()

    def _new_plan(self) -> CopyPlan:
        return CopyPlan(self._folders, self._shared, self._place)

    def _create(self, name: str, entry: Entry) -> None:
        path = f"{self.root}/{name}"
        if entry.target:
            self._link(name, entry.target)
            return
        with suppress(FileNotFoundError):  # it has just been removed from the project
            if entry.is_folder:
                os.makedirs(path, exist_ok=True)
            else:
                _copy_file(f"{self._real}/{name}", path, entry.size)
                os.utime(path, ns=(0, entry.modified))  # which keeps bytecode valid
            os.chmod(path, stat.S_IMODE(entry.mode))

    def _guard(self) -> None:
        from evalkit.capture.network import write_watch  # it imports only on Unix

        landlock.forbid_writing(self._folders[0], self._writable)
        exempt = tuple(f"{path}/" for path in self._writable)
        log, entry = str(self._place.refusals), f"{redirect.WROTE} %s\0"
        write_watch.wanted = write_watch.WriteWatch(f"{self._folders[0]}/", exempt, log, entry)

    def _link(self, name: str, target: str) -> None:
        path = str(self.root / name)
        if Path(target) not in self._shared:
            links.make_for_reading(target, path)
            return
        try:
            links.make(target, path)
        except OSError as error:
            raise EvalkitError(
                f"cannot share {name}, since this system makes no link to it: {error}.\n"
                "Name its folder in `share`, or have the temporary folder on the project's drive."
            ) from None

    def _borrow_objects(self) -> None:
        """Have git read the real repository's objects, and write new ones to the copy."""
        for name in self._plan.object_folders:
            info = self.root / name / "info"
            info.mkdir(exist_ok=True)
            (info / "alternates").write_bytes(os.fsencode((self._real / name).as_posix()) + b"\n")

    def _mirror_parents(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        for parent in self._real.parents:
            with suppress(PermissionError):
                for path in parent.iterdir():
                    links.make_for_reading(str(path), self._place.mirrored(path))

    def _redirect_python(self) -> None:
        """An editable install leads to the real project, in this process and in every Python below it."""
        arguments = {
            "working_tree": str(self._real),
            "copy": str(self.root),
            "exempt": list(map(str, self._writable)),
            "guarded": list(map(str, self._folders)),
            "log": str(self._place.refusals),
        }
        sitecustomize.write(self._place.site, redirect.WriteGuard, arguments)
        os.environ["PYTHONPATH"] = sitecustomize.first_on_path(self._place.site, os.environ)
        redirect.WriteGuard(**arguments).install()  # type: ignore[arg-type]


def _copy_file(source: str, target: str, size: int) -> None:
    """Copy a file. Where the disk can, the two share their blocks until one is written."""
    if sys.platform == "darwin":
        if ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0) == 0:
            return
    elif sys.platform == "linux" and size > _CLONED_BYTES:
        import fcntl

        with suppress(OSError), open(source, "rb") as old, open(target, "wb") as new:
            fcntl.ioctl(new, _FICLONE, old.fileno())
            return
    shutil.copyfile(source, target)
