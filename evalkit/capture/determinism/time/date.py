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

importing = True  # until the target is imported
# Whether the project's own modules read the date meanwhile. Then each recording date needs its own import.
was_read_at_import = False


def install(patches: Patches, source: DateSource | None) -> None:
    """Take the date from `source`, and note whether an import reads it. With None, the date stays real."""
    with import_hooks.hidden("pytest", "dateutil"):
        import time_machine

    def time_ns() -> int:
        global was_read_at_import
        caller = sys._getframe(1)
        if importing and not was_read_at_import and _is_read_by_project_import(caller):
            was_read_at_import = True
        if source is None:
            return time_machine.escape_hatch.time.time_ns()
        return source(caller)

    travel = time_machine.travel(0)
    traveller = travel.start()
    patches.on_undo(travel.stop)
    patches.replace(traveller, "time_ns", time_ns)


@contextmanager
def told_by(source: DateSource | None) -> Iterator[None]:
    """Do what `install` does, for the length of the block."""
    with Patches() as patches:
        install(patches, source)
        yield


def _is_read_by_project_import(caller: FrameType) -> bool:
    if caller.f_globals.get("__name__") in _BOOKKEEPING_MODULES:
        return False
    return importer(caller) == "project"
