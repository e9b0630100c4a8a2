"""On Linux, lays a private layer over the project's folder, which takes whatever is written there."""

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from evalkit import namespace
from evalkit.runner.scratch import remove_tree
from evalkit.runner.workspace import listing
from evalkit.runner.workspace.listing import Entry, Listing

# "0" does without the overlay, and without the user namespace that it needs.
SWITCH_VARIABLE = "EVALKIT_OVERLAY"

# From Linux's headers.
_CLONE_NEWNS = 0x20000
_MS_BIND = 0x1000
_MS_REC = 0x4000
_MS_SLAVE = 0x80000
_MNT_DETACH = 2

# `userxattr` needs no privilege. `volatile` spares each unmounting a flush of the whole disk.
_OPTIONS = "userxattr,volatile,index=off"
_OPAQUE_FOLDER = Entry(mode=0)

_c_library = ctypes.CDLL(None, use_errno=True)


class Overlay:
    """A layer over each of `folders`, kept in `place`. The `shared` paths show through."""

    def __init__(self, folders: list[Path], shared: list[Path], place: Path) -> None:
        self._layers = {str(number): folder for number, folder in enumerate(folders)}
        self._shared = shared
        self._upper = place / "upper"
        self._work = place / "work"
        self._mounted: list[Path] = []

    def enter(self) -> bool:
        """Put the layers in place for this process and all that it starts, and say whether that worked.

        Call this before any thread starts.
        """
        if os.environ.get(SWITCH_VARIABLE) == "0":
            return False
        try:
            if self._hides_a_mount() or not _enter_namespace(list(self._layers.values())):
                return False
            self._upper.mkdir(exist_ok=True)
            os.setxattr(self._upper, "user.evalkit", b"")  # a disk without these cannot hold a layer
            self.undo({}, self.listing())  # what an earlier worker left
        except OSError:
            self._unmount()
            return False
        return True

    def listing(self) -> Listing:
        """Return what has been written."""
        found = listing.list_tree(str(self._upper))
        for name, entry in found.items():
            if entry.is_folder and listing.is_opaque(f"{self._upper}/{name}"):
                found[name] = _OPAQUE_FOLDER
        return found

    def undo(self, before: Listing, now: Listing) -> bool:
        """Go back to an earlier listing, and say whether that could be done."""
        os.chdir("/")  # a folder that is unmounted has no path, so relative ones could not be looked up
        self._unmount()
        for name in listing.differences(before, now):
            if name in before and not self._is_as_below(name, before[name]):
                return False
            # A file is copied whole when it is opened for writing, as SQLite opens even what it only reads.
            if name in now and not self._is_as_below(name, now[name]):
                listing.remove(f"{self._upper}/{name}")
        self._mount()
        return True

    def _is_as_below(self, name: str, entry: Entry) -> bool:
        layer, _, rest = name.partition("/")
        with suppress(OSError):
            return listing.entry_of(f"{self._layers[layer]}/{rest}") == entry
        return False

    def _mount(self) -> None:
        remove_tree(self._work)
        with ExitStack() as stack:
            # By descriptor, since the layers will hide these, and a comma in a path would end an option.
            def pinned(path: Path) -> str:
                return stack.enter_context(_pinned(path))

            originals = {path: pinned(path) for path in self._shared}
            options = {}
            for layer, folder in self._layers.items():
                upper, work = self._upper / layer, self._work / layer
                work.mkdir(parents=True)
                upper.mkdir(exist_ok=True)
                upper.chmod(folder.stat().st_mode)
                options[folder] = f"lowerdir={pinned(folder)},upperdir={pinned(upper)},workdir={pinned(work)}"
            for folder, layers in options.items():
                _mount("overlay", folder, kind="overlay", options=f"{layers},{_OPTIONS}")
                self._mounted.append(folder)
            for path, original in originals.items():
                _mount(original, path, flags=_MS_BIND | _MS_REC)

    def _unmount(self) -> None:
        while self._mounted:
            _check(_c_library.umount2(os.fsencode(self._mounted.pop()), _MNT_DETACH))

    def _hides_a_mount(self) -> bool:
        """Say whether another disk is mounted inside the project. An overlay would show that as empty."""
        prefixes = tuple(os.fsencode(folder) + b"/" for folder in self._layers.values())
        for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
            point = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), line.split()[4])
            if point.startswith(prefixes):
                return True
        return False


def _enter_namespace(folders: list[Path]) -> bool:
    if _c_library.unshare(_CLONE_NEWNS) != 0:
        # A user namespace knows only our own user and group, and cannot copy another's file to the layer.
        owners = {(status.st_uid, status.st_gid) for status in map(os.stat, folders)}
        if owners != {(os.getuid(), os.getgid())} or not namespace.enter_as_user(_CLONE_NEWNS, _keep_private):
            return False
    _keep_private()
    return True


def _keep_private() -> None:
    """Keep this namespace's mounts from showing in any other."""
    _mount("none", Path("/"), flags=_MS_REC | _MS_SLAVE)


@contextmanager
def _pinned(path: Path) -> Iterator[str]:
    descriptor = os.open(path, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}"
    finally:
        os.close(descriptor)


def _mount(source: str, target: Path, *, kind: str = "", flags: int = 0, options: str = "") -> None:
    names = map(os.fsencode, (source, str(target), kind))
    _check(_c_library.mount(*names, ctypes.c_ulong(flags), options.encode()))


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
