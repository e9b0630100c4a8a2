"""The wall clock, through time-machine, which reaches `datetime.now` and names imported earlier."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from evalkit.capture import import_hooks
from evalkit.capture.libraries import importer

# By the project's own modules: then each recording date needs an import of its own.
was_read_at_import = False
importing = True  # until the target is imported


@contextmanager
def told_by(now_ns: Callable[[FrameType], int] | None) -> Iterator[None]:
    """`now_ns` gets the frame that asks. None leaves the date as it is, and only watches."""
    with import_hooks.hidden("pytest", "dateutil"):
        import time_machine

    def time_ns() -> int:
        global was_read_at_import
        frame = sys._getframe(1)
        was_read_at_import = was_read_at_import or (importing and _matters(frame))
        return now_ns(frame) if now_ns else time_machine.escape_hatch.time.time_ns()

    journey: Any = time_machine.travel(0)
    journey.start().time_ns = time_ns
    yield
    journey.stop()


def _matters(frame: FrameType) -> bool:
    is_chore = frame.f_globals.get("__name__") in ("logging", "http.cookiejar", "requests.sessions")
    return not is_chore and importer(frame) == "project"
