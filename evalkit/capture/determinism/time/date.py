"""Patches the date through time-machine, which also reaches `datetime.now` and names imported earlier."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TypeAlias

from evalkit.capture import import_hooks
from evalkit.capture.libraries import importer
from evalkit.capture.patching import Patches

# Takes the frame that asks for the date, and returns nanoseconds since 1970.
DateSource: TypeAlias = Callable[[FrameType], int]

# These read the date for their own bookkeeping, which does not affect the program's output.
_BOOKKEEPING_MODULES = ("logging", "http.cookiejar", "requests.sessions")


class ImportWatch:
    """Notes whether the project's own modules read the date as they are imported.

    If they do, each recording date needs an import of its own.
    """

    def __init__(self) -> None:
        self.date_was_read = False
        self._is_watching = True

    def note_read(self, caller: FrameType) -> None:
        """Hear that the code in this frame has asked for the date."""
        if self._is_watching and caller.f_globals.get("__name__") not in _BOOKKEEPING_MODULES:
            self.date_was_read = self.date_was_read or importer(caller) == "project"

    def stop(self) -> None:
        """Hear that the target is imported."""
        self._is_watching = False


import_watch = ImportWatch()

shift: DateSource | None = None  # gives the nanoseconds to add, where a cassette keeps an earlier date
is_real_for: Callable[[FrameType], bool] | None = None  # says which code gets the real date at replay


def install(patches: Patches, source: DateSource | None) -> None:
    """Take the date from `source`, and note whether an import reads it. With None, the date stays real."""
    with import_hooks.hidden("pytest", "dateutil"):
        import time_machine

    def time_ns() -> int:
        caller = sys._getframe(1)
        import_watch.note_read(caller)
        if is_real_for and is_real_for(caller):
            return time_machine.escape_hatch.time.time_ns()
        now = source(caller) if source else time_machine.escape_hatch.time.time_ns()
        return now + shift(caller) if shift else now

    travel = time_machine.travel(0)
    traveller = travel.start()
    patches.on_undo(travel.stop)
    patches.replace(traveller, "time_ns", time_ns)


@contextmanager
def watching_reads() -> Iterator[None]:
    """Note reads of the date for the length of the block, and leave the date real."""
    with Patches() as patches:
        install(patches, None)
        yield
