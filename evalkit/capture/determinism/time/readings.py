"""Makes the date, `time.monotonic` and the other timers of `time` read the replay's clock."""

import sys
import time
from collections.abc import Callable
from functools import cache
from types import FrameType

from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.time import date
from evalkit.capture.determinism.time.clock import TICK, clock
from evalkit.capture.determinism.time.spins import Spin
from evalkit.capture.libraries import CLIENT_LIBRARIES
from evalkit.capture.patching import Patches

_NS_PER_SECOND = 1e9
_NS_PER_MS = 10**6
_LONGEST_YIELD = 0.001  # the seconds that a sleep of no length grows to, in a loop that polls


class Calendar:
    """Turns readings of the clock into dates."""

    def __init__(self) -> None:
        self._start_date_ns = 0
        self._start_reading = 0.0

    def set_date(self, timestamp: float) -> None:
        """Make this the date, to the millisecond, at the clock's present time."""
        self._start_date_ns = round(timestamp * 1000) * _NS_PER_MS
        self._start_reading = clock.now

    def date_ns(self, caller: FrameType) -> int:
        """Return the date in nanoseconds since 1970, for the code that runs in this frame."""
        elapsed = _read_seconds(caller) - self._start_reading
        return self._start_date_ns + round(elapsed * _NS_PER_SECOND)


calendar = Calendar()


def install(patches: Patches) -> None:
    """Patch the date and the timers."""
    date.install(patches, calendar.date_ns)
    names = ["monotonic", "perf_counter", "process_time"]
    if hasattr(time, "thread_time"):  # not every system has it
        names.append("thread_time")
    for name in names:
        _patch_timer(patches, name, _read_seconds)
        _patch_timer(patches, f"{name}_ns", _read_ns)


@cache
def is_client_library(module_name: str) -> bool:
    """Return whether the module is part of Python, of evalkit or of an HTTP client.

    How often those read the clock depends on their version and on thread timing, so they must not move it.
    """
    return module_name.partition(".")[0] in CLIENT_LIBRARIES


def yield_seconds(caller: FrameType) -> float:
    """Return how long the program's sleep of no length takes: nothing, unless it is polling."""
    task = task_ids.current.get()
    if clock.now > task.yields_until or task.yields is None:
        task.yields = Spin()
    doublings = task.yields.count_sleep(caller)
    seconds = min(TICK * 2.0**doublings, _LONGEST_YIELD) if doublings else 0.0
    task.yields_until = clock.read() + seconds + _LONGEST_YIELD
    return seconds


class BuiltIn:
    """Replaces a function of `time`. Like a built-in function, it does not become a method in a class.

    It has that function's `__name__` and `__self__`, so a task that runs it has the label that it had live.
    """

    __self__ = time


class _TimeFunction(BuiltIn):
    def __init__(self, name: str, read: Callable[[FrameType], float]) -> None:
        self.__name__ = name
        self._read = read  # a plain function, so that `copy.deepcopy` goes no further

    def __call__(self) -> float:
        return self._read(sys._getframe(1))


def _patch_timer(patches: Patches, name: str, read: Callable[[FrameType], float]) -> None:
    patches.require(time, name)
    original: Callable[[], float] = getattr(time, name)

    def read_while_patched(caller: FrameType) -> float:
        if patches.is_active:
            return read(caller)
        return original()  # a module that imported the timer by name still holds ours after the undo

    patches.replace(time, name, _TimeFunction(name, read_while_patched))


def _read_seconds(caller: FrameType) -> float:
    if is_client_library(caller.f_globals.get("__name__", "")):
        return clock.read()
    return clock.read_and_tick(caller)


def _read_ns(caller: FrameType) -> int:
    return round(_read_seconds(caller) * _NS_PER_SECOND)
