"""Hears from Linux which files under a folder are opened or changed, by any process. See inotify(7)."""

import ctypes
import os
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress

# From Linux's headers.
ACCESS = 0x1
MODIFY = 0x2
OPEN = 0x20
CHANGES = 0x3CE  # MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE and DELETE
_EVENT = struct.Struct("iIII")  # struct inotify_event, up to the name

_c_library = ctypes.CDLL(None)


class Watch:
    """Events on some files, and on what is directly in some folders."""

    def __init__(self, descriptor: int, names: Mapping[int, str]) -> None:
        self._descriptor = descriptor
        self._names = names

    @classmethod
    def start(cls, root: str, names: list[str], events: int) -> "Watch | None":
        """Watch these paths under `root`. Return None where the system cannot, or not so many."""
        if not hasattr(_c_library, "inotify_init1"):
            return None
        descriptor = _c_library.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if descriptor < 0:
            return None
        watched: dict[int, str] = {}
        for name in names:
            path = os.path.join(root, name)
            number = _c_library.inotify_add_watch(descriptor, os.fsencode(path), events)
            if number < 0 and os.access(path, os.R_OK):
                os.close(descriptor)
                return None
            watched.setdefault(number, name)
        return cls(descriptor, watched)

    def take(self) -> list[tuple[str, int]]:
        """Return the events since the last call, each as a path and its bits."""
        events: list[tuple[str, int]] = []
        with suppress(BlockingIOError):
            while True:
                events += self._parse(os.read(self._descriptor, 2**16))
        return events

    def close(self) -> None:
        """Stop watching."""
        os.close(self._descriptor)

    def _parse(self, data: bytes) -> Iterator[tuple[str, int]]:
        offset = 0
        while offset < len(data):
            number, bits, _, size = _EVENT.unpack_from(data, offset)
            offset += _EVENT.size + size
            name = os.fsdecode(data[offset - size : offset].rstrip(b"\0"))
            yield os.path.join(self._names.get(number, ""), name).rstrip("/"), bits
