"""Puts the standard library on the replay's clock."""

import os
import threading
import time
from types import SimpleNamespace
from typing import Any

from evalkit.capture.determinism.time import alarms, locks, readings
from evalkit.capture.determinism.time.clock import TICK, clock, real_now, real_sleep
from evalkit.capture.patching import Patches

# In place of `time`, for the modules that wait for other processes.
_REAL_TIME = SimpleNamespace(monotonic=real_now, sleep=real_sleep)

# A skewed replay shows which outputs depend on the time. Its date is later by this many times the skew.
_DATE_SHIFT_PER_SKEW = 81_000


def start(timestamp: float, skew: float) -> None:
    """Begin a case, or the import of the target, at the date when it was recorded.

    With a `skew`, each reading of the clock takes that many seconds, and the date is shifted.
    """
    clock.now = clock.read()
    clock.tick = skew or TICK
    readings.calendar.set_date(timestamp + skew * _DATE_SHIFT_PER_SKEW)


def install(patches: Patches) -> None:
    """Patch everything in the standard library that reads the time or waits."""
    clock.reset()
    # Locks that were made under the patches outlive them. Their waits must then take real time.
    patches.on_undo(clock.keep_real_pace)
    readings.install(patches)
    patches.replace(time, "sleep", clock.sleep)
    locks.install(patches)
    _patch_threads(patches)
    patches.when_imported("signal", alarms.install)
    patches.when_imported("asyncio", _patch_event_loops)
    patches.when_imported("subprocess", _patch_subprocess)
    patches.when_imported("multiprocessing.connection", _patch_multiprocessing_connection)
    patches.when_imported("multiprocessing.process", _patch_multiprocessing_process)
    if hasattr(os, "register_at_fork"):
        _watch_forks(patches)


def _patch_threads(patches: Patches) -> None:
    """Make the clock count each new thread, and see the waits for its end."""

    @patches.wrap(threading.Thread, "start")
    def start(original: Any, thread: Any) -> None:
        if thread.ident is None:  # otherwise it was started before, and the original raises
            _count_thread(thread)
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


def _count_thread(thread: Any) -> None:
    """Make the clock count a thread that is about to start, until it ends."""
    run = thread.run
    token = clock.add_thread()
    thread._evalkit_ended = threading.Event()

    def run_counted() -> None:
        clock.enter_thread(token)
        try:
            run()
        finally:
            thread._evalkit_ended.set()
            clock.exit_thread()

    thread.run = run_counted


def _patch_event_loops(patches: Patches, asyncio: Any) -> None:
    from evalkit.capture.determinism.time import event_loops  # most programs never need it

    event_loops.install(patches, asyncio)


def _patch_subprocess(patches: Patches, subprocess: Any) -> None:
    patches.replace(subprocess, "time", _REAL_TIME)
    patches.replace(subprocess, "_time", real_now)

    @patches.wrap(subprocess.Popen, "__init__")
    def start(original: Any, process: Any, *args: Any, **kwargs: Any) -> None:
        original(process, *args, **kwargs)
        clock.keep_real_pace_while(lambda: process.returncode is None)


def _patch_multiprocessing_connection(patches: Patches, module: Any) -> None:
    patches.replace(module, "time", _REAL_TIME)


def _patch_multiprocessing_process(patches: Patches, module: Any) -> None:
    @patches.wrap(module.BaseProcess, "start")
    def start(original: Any, process: Any) -> None:
        clock.keep_real_pace()
        original(process)


def _watch_forks(patches: Patches) -> None:
    def in_child() -> None:
        if patches.is_active:
            clock.reset()

    def in_parent() -> None:
        if patches.is_active:
            clock.keep_real_pace()

    os.register_at_fork(after_in_child=in_child, after_in_parent=in_parent)
