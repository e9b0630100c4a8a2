"""Lets an event loop skip the time in which it would only wait for recorded calls.

Its timers then fire as they would have live, so a time-out takes no real time and a tighter one is noticed.
"""

import math
import sys
import threading
from collections.abc import Callable
from typing import Any

from evalkit.capture.patching import Patches

_SPARE_SECONDS = 1.0  # of a time-out that are not skipped, where real work may need them
_ROUNDING = 1e-6  # seconds


class LoopSkipping:
    """The loops of one block."""

    def __init__(self) -> None:
        self.patches = Patches()
        self._loops: dict[Any, _SkippingLoop] = {}

    def begin_wait(self, seconds: float, *, is_silence: bool) -> Callable[[], object]:
        """Hear that the running loop is to wait for a recorded call. Return what ends that."""
        asyncio = sys.modules.get("asyncio")
        loop = asyncio and asyncio._get_running_loop()
        if not (self.patches.is_active and hasattr(loop, "_selector")):  # uvloop and trio really wait
            return lambda: None
        if loop not in self._loops:
            self._loops[loop] = _SkippingLoop(self.patches, loop)
        return self._loops[loop].begin_wait(seconds, is_silence)


class _SkippingLoop:
    """Moves one loop's time on, in place of a wait in its selector."""

    def __init__(self, patches: Patches, loop: Any) -> None:
        self._loop = loop
        self._skipped = 0.0
        self._latencies: list[float] = []  # when each ends
        self._silences: list[float] = []
        real_time = loop.time
        patches.require(loop, "_scheduled")
        patches.on_undo(self._move_timers_back)
        patches.replace(loop, "time", lambda: real_time() + self._skipped)
        patches.wrap(loop._selector, "select")(self._select)

    def begin_wait(self, seconds: float, is_silence: bool) -> Callable[[], object]:
        ends = self._silences if is_silence else self._latencies
        end = self._loop.time() + seconds
        ends.append(end)
        return lambda: ends.remove(end)

    def _select(self, original: Any, timeout: float | None = None) -> Any:
        if not (timeout and (self._latencies or self._silences)):
            return original(timeout)
        events = original(0)
        if events or self._loop._ready:
            return events
        seconds = min(timeout, self._skippable_until() - self._loop.time())
        if seconds <= 0:
            return original(timeout)
        self._skipped += seconds + _ROUNDING
        return events

    def _skippable_until(self) -> float:
        timers = [timer for timer in self._loop._scheduled if not timer.cancelled()]
        # Only a timer is known to end a silence. What else may end it, such as a thread, needs real time.
        if not (self._latencies or any(timer.when() < min(self._silences) for timer in timers)):
            return -math.inf
        if not self._may_have_real_work():
            return math.inf
        return (
            min((timer.when() for timer in timers if _is_time_out(timer)), default=math.inf) - _SPARE_SECONDS
        )

    def _may_have_real_work(self) -> bool:
        selector = self._loop._selector
        if not hasattr(selector, "get_map"):  # as on Windows
            return True
        return threading.active_count() > 1 or len(selector.get_map()) > 1  # one file wakes the loop up

    def _move_timers_back(self) -> None:
        for timer in list(self._loop._scheduled):
            timer._when -= self._skipped


def _is_time_out(timer: Any) -> bool:
    """Say whether a timer is neither a sleep nor a playback's."""
    module = getattr(timer._callback, "__module__", None) or ""
    return module != "asyncio.futures" and not module.startswith("evalkit.")
