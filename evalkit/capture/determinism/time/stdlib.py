"""Puts the standard library on the replay's clock."""

import sys
import threading
import time
from typing import Any

from evalkit.capture.determinism.time import alarms, children, locks, readings
from evalkit.capture.determinism.time.clock import TICK, clock
from evalkit.capture.patching import Patches

# A skewed replay shows which outputs depend on the time. Its date is later by this many times the skew.
_DATE_SHIFT_PER_SKEW = 81_000


def start(timestamp: float, skew: float) -> None:
    """Begin a case, or the import of the target, at the date when it was recorded.

    With a `skew`, each reading of the clock takes that many seconds, and the date is shifted.
    """
    clock.begin_case(skew or TICK)
    readings.calendar.set_date(timestamp + skew * _DATE_SHIFT_PER_SKEW)


def install(patches: Patches) -> None:
    """Patch everything in the standard library that reads the time or waits."""
    clock.reset()
    # Locks that were made under the patches outlive them. Their waits must then take real time.
    patches.on_undo(clock.keep_real_pace)
    readings.install(patches)
    patches.replace(time, "sleep", _Sleep())
    locks.install(patches)
    _patch_threads(patches)
    patches.when_imported("signal", alarms.install)
    patches.when_imported("asyncio", _patch_event_loops)
    children.install(patches)


class _Sleep(readings.BuiltIn):
    """Replaces `time.sleep`."""

    __name__ = "sleep"

    def __call__(self, seconds: float) -> None:
        clock.sleep(seconds or readings.yield_seconds(sys._getframe(1)))


def _patch_threads(patches: Patches) -> None:
    """Make the clock count each new thread, and see the waits for its end."""

    @patches.wrap(threading.Thread, "start")
    def start(original: Any, thread: Any) -> None:
        if thread.ident is None:
            _start_counted(original, thread)
        else:  # it was started before, so this raises
            original(thread)

    @patches.wrap(threading.Thread, "join")
    def join(original: Any, thread: Any, timeout: float | None = None) -> None:
        if not hasattr(thread, "_evalkit_ended") or thread is threading.current_thread():
            original(thread, timeout)
        elif thread._evalkit_ended.wait(timeout):
            original(thread)

    @patches.wrap(threading.Thread, "is_alive")
    def is_alive(original: Any, thread: Any) -> bool:
        if hasattr(thread, "_evalkit_ended"):
            return not thread._evalkit_ended.is_set()
        return bool(original(thread))


def _start_counted(start: Any, thread: Any) -> None:
    """Start a thread, and make the clock count it until it ends."""
    run = thread.run
    token = clock.add_thread()
    thread._evalkit_ended = threading.Event()

    def run_counted() -> None:
        clock.enter_thread(token)
        try:
            run()
        finally:
            thread._evalkit_ended.set()
            clock.remove_thread(token)

    thread.run = run_counted
    try:
        start(thread)
    except RuntimeError:  # the system has no thread to give
        thread.run = run
        del thread._evalkit_ended
        clock.remove_thread(token)
        raise


def _patch_event_loops(patches: Patches, asyncio: Any) -> None:
    from evalkit.capture.determinism.time import event_loops  # most programs never need it

    event_loops.install(patches, asyncio)
