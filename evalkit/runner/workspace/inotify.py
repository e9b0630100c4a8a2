"""Hears from Linux which files under a folder are opened or changed, by any process. See inotify(7)."""

import ctypes
import os
import select
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

# From Linux's headers.
ACCESS = 0x1
MODIFY = 0x2
OPEN = 0x20
CHANGES = 0x3CE  # MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE and DELETE
_EVENT = struct.Struct("iIII")  # struct inotify_event, up to the name

_c_library = ctypes.CDLL(None) if sys.platform == "linux" else None


class Watch:
    """Events on some files, and on what is directly in some folders.

    It lasts as long as the process, since closing one takes longer than most cases.
    """

    def __init__(self, events: int) -> None:
        self._events = events
        self._names: dict[int, str] = {}
        self._descriptor = -1
        if _c_library:
            self._descriptor = _c_library.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)

    def start(self, root: str, names: Iterable[str]) -> bool:
        """Watch these paths under `root` from now on. Return False where the system cannot do so."""
        if not _c_library or self._descriptor < 0:
            return False
        watched: dict[int, str] = {}
        for name in names:
            path = os.path.join(root, name)
            number = _c_library.inotify_add_watch(self._descriptor, os.fsencode(path), self._events)
            if number < 0 and os.access(path, os.R_OK):
                return False
            watched.setdefault(number, name)
        self._names = watched
        self.take()
        return True

    def has_events(self) -> bool:
        """Say whether `take` would return any."""
        poll = select.poll()
        poll.register(self._descriptor, select.POLLIN)
        return bool(poll.poll(0))

    def take(self) -> list[tuple[str, int]]:
        """Return the events since the last call, each as a path and its bits."""
        events: list[tuple[str, int]] = []
        with suppress(BlockingIOError):
            while True:
                events += self._parse(os.read(self._descriptor, 2**16))
        return events

    def _parse(self, data: bytes) -> Iterator[tuple[str, int]]:
        offset = 0
        while offset < len(data):
            number, bits, _, size = _EVENT.unpack_from(data, offset)
            offset += _EVENT.size + size
            name = os.fsdecode(data[offset - size : offset].rstrip(b"\0"))
            yield os.path.join(self._names.get(number, ""), name).rstrip("/"), bits
