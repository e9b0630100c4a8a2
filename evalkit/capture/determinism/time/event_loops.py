"""Puts asyncio's event loops on the replay's clock. A loop in C, such as uvloop, stays in real time."""

import sys
from typing import Any
from weakref import WeakSet

from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.time import simulated_files
from evalkit.capture.determinism.time.clock import Waiter, clock
from evalkit.capture.determinism.time.readings import is_client_library, yield_seconds
from evalkit.capture.determinism.time.simulated_files import POLL_SECONDS
from evalkit.capture.patching import Patches

_CLOCK_RESOLUTION = 1e-9


def install(patches: Patches, asyncio: Any) -> None:
    """Patch the time of all loops, and the waiting of each loop when it first runs."""
    # Each loop owns its patches, and they are held weakly here, so that a finished loop can be freed.
    patched_loops: WeakSet[_PatchedLoop] = WeakSet()

    @patches.wrap(asyncio.BaseEventLoop, "run_forever")
    def run_forever(original: Any, loop: Any) -> None:
        if not hasattr(loop, "_evalkit_patched"):
            patches.require(loop, "_selector", "_ready", "_clock_resolution", "_write_to_self")
            patched_loops.add(_PatchedLoop(loop))
        original(loop)

    def restore_loops() -> None:
        for patched_loop in list(patched_loops):
            patched_loop.restore()

    patches.on_undo(restore_loops)
    patches.replace(asyncio.BaseEventLoop, "time", _loop_time)

    @patches.wrap(asyncio.tasks, "__sleep0")  # what `asyncio.sleep(0)` awaits
    def sleep_no_time(original: Any) -> Any:
        seconds = yield_seconds(sys._getframe())
        return asyncio.sleep(seconds) if seconds else original()

    @patches.wrap(asyncio, "_set_running_loop")  # only other libraries' loops call it by this name
    def set_running_loop(original: Any, loop: Any) -> None:
        if loop is not None and not isinstance(loop, asyncio.BaseEventLoop):
            clock.drift()
            clock.keep_real_pace_while(loop.is_running)
        original(loop)


def _loop_time(loop: Any) -> float:
    caller = sys._getframe(1)
    if is_client_library(str(caller.f_globals.get("__name__", ""))):
        # Not `clock.read()`: a task's own readings must not make the loop's timers early or late.
        return clock.now
    return clock.read_and_tick(caller)


class _PatchedLoop:
    """Makes one event loop wait on the clock, and not in its selector."""

    def __init__(self, loop: Any) -> None:
        self._loop = loop
        self._selector = loop._selector
        self._waiter = Waiter()
        self._patches = Patches()
        self._patches.replace(loop, "_clock_resolution", _CLOCK_RESOLUTION)
        self._patches.wrap(loop, "_write_to_self")(self._wake_up)
        self._patches.wrap(self._selector, "select")(self._select)
        loop._evalkit_patched = self

    def restore(self) -> None:
        """Make the loop wait in its selector again."""
        self._patches.undo()
        del self._loop._evalkit_patched
        clock.wake(self._waiter)

    def _wake_up(self, original: Any) -> None:
        original()
        clock.wake(self._waiter)

    def _select(self, original: Any, timeout: float | None = None) -> Any:
        self._waiter = Waiter()  # before looking for events, so that no wake-up is missed
        with simulated_files.watching(self._waiter):
            return self._wait_for_events(original, timeout)

    def _wait_for_events(self, original: Any, timeout: float | None) -> Any:
        events = original(0)
        if events or timeout == 0 or self._loop._ready:
            return events
        if self._has_real_files() or clock.is_paced():
            if timeout is None or timeout > POLL_SECONDS:
                timeout = POLL_SECONDS
            clock.keep_real_pace()
        task_ids.current.get().time = 0.0  # so that the wait counts from `clock.now`, as the loop's timers do
        clock.wait(self._waiter, timeout)
        return original(0)

    def _has_real_files(self) -> bool:
        """Return whether the loop watches sockets or pipes, besides the one that wakes it up."""
        if not hasattr(self._selector, "get_map"):  # as on Windows
            return False
        return simulated_files.count_real(self._selector.get_map()) > 1
