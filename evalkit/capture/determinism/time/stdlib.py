"""Puts the standard library on the replay's clock."""

import os
import queue
import sys
import threading
import time
from functools import cache
from types import FrameType, SimpleNamespace
from typing import Any

from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.time import alarms, date, locks
from evalkit.capture.determinism.time.clock import TICK, Waiter, clock, real_now, real_sleep
from evalkit.capture.import_hooks import when_imported, wrap
from evalkit.capture.libraries import CLIENT_LIBRARIES

_REAL_TIME = SimpleNamespace(monotonic=real_now, sleep=real_sleep)

_origin = (0, 0.0)  # a date in nanoseconds, and the clock's reading at that date
_journey = date.told_by(lambda frame: _origin[0] + round((_read(frame) - _origin[1]) * 1e9))


def start(timestamp: float, skew: float) -> None:
    """Begins a case, or the import, at the date that it was recorded."""
    global _origin
    clock.now = clock.read()
    clock.tick = skew or TICK
    _origin = round((timestamp + skew * 81_000) * 1000) * 10**6, clock.now


def install() -> None:
    _journey.__enter__()
    for name in ("monotonic", "perf_counter", "process_time", "thread_time"):
        setattr(time, name, _Builtin(lambda frame: _read(frame)))
        setattr(time, f"{name}_ns", _Builtin(lambda frame: round(_read(frame) * 1e9)))
    time.sleep = clock.sleep  # type: ignore[assignment]
    vars(threading).update(Lock=locks.Lock, _allocate_lock=locks.Lock, _CRLock=None, _time=clock.read)
    vars(queue).update(SimpleQueue=locks.SimpleQueue, time=clock.read)
    _count_threads()
    when_imported("signal", alarms.install)
    when_imported("asyncio", _patch_loops)
    when_imported("subprocess", _patch_subprocess)
    when_imported("multiprocessing.connection", lambda module: setattr(module, "time", _REAL_TIME))
    when_imported("multiprocessing.process", _patch_processes)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=clock.reset, after_in_parent=clock.keep_real_pace)


class _Builtin:
    """Like a built-in function, it does not become a method when a class holds it."""

    def __init__(self, read: Any) -> None:
        self.read, self.__name__ = read, "clock"

    def __call__(self) -> Any:
        return self.read(sys._getframe(1))


def _read(frame: FrameType) -> float:
    return clock.read() if _is_plumbing(frame.f_globals.get("__name__", "")) else clock.read_by_target()


@cache
def _is_plumbing(module: str) -> bool:
    """How often it reads the clock varies with its version and thread timing, so it must not move it."""
    return module.partition(".")[0] in CLIENT_LIBRARIES


def _count_threads() -> None:
    @wrap(threading.Thread, "start")
    def start(original: Any, thread: Any) -> None:
        if thread.ident is not None:
            return original(thread)  # type: ignore[no-any-return]  # which refuses
        run, arrive, thread._evalkit_ended = thread.run, clock.enrol(), threading.Event()

        def counted() -> None:
            arrive()
            try:
                run()
            finally:
                thread._evalkit_ended.set()
                clock.leave()

        thread.run = counted
        return original(thread)  # type: ignore[no-any-return]

    @wrap(threading.Thread, "join")
    def join(original: Any, thread: Any, timeout: float | None = None) -> None:
        if not hasattr(thread, "_evalkit_ended") or thread is threading.current_thread():
            original(thread, timeout)
        elif thread._evalkit_ended.wait(timeout):
            original(thread)

    @wrap(threading.Thread, "is_alive")
    def is_alive(original: Any, thread: Any) -> bool:
        return (
            not thread._evalkit_ended.is_set()
            if hasattr(thread, "_evalkit_ended")
            else bool(original(thread))
        )


def _patch_loops(asyncio: Any) -> None:
    @wrap(asyncio.BaseEventLoop, "run_forever")
    def run_forever(original: Any, loop: Any) -> None:
        if not hasattr(loop, "_evalkit_waiter"):
            _wait_on_the_clock(loop)
        original(loop)

    # A task's own readings must not make the loop's timers early or late.
    asyncio.BaseEventLoop.time = lambda loop: clock.now if _is_plumbing(_caller()) else clock.read_by_target()


def _caller() -> str:
    return str(sys._getframe(2).f_globals.get("__name__", ""))


def _wait_on_the_clock(loop: Any) -> None:
    loop._evalkit_waiter, loop._clock_resolution = Waiter(), 1e-9
    watched = getattr(loop._selector, "get_map", tuple)

    @wrap(loop, "_write_to_self")
    def wake(original: Any) -> None:
        original()
        clock.wake(loop._evalkit_waiter)

    @wrap(loop._selector, "select")
    def select(original: Any, timeout: float | None = None) -> Any:
        waiter = loop._evalkit_waiter = Waiter()
        if (events := original(0)) or timeout == 0 or loop._ready:
            return events
        if len(watched()) > 1 or clock.is_paced():  # it has real sockets or pipes to watch
            timeout = 0.002 if timeout is None else min(timeout, 0.002)
            clock.keep_real_pace()
        task_ids.current.get().time = 0.0
        clock.wait(waiter, timeout)
        return original(0)


def _patch_subprocess(subprocess: Any) -> None:
    subprocess.time, subprocess._time = _REAL_TIME, real_now

    @wrap(subprocess.Popen, "__init__")
    def start(original: Any, process: Any, *args: Any, **kwargs: Any) -> None:
        original(process, *args, **kwargs)
        clock.outside.append(lambda: process.returncode is None)


def _patch_processes(module: Any) -> None:
    @wrap(module.BaseProcess, "start")
    def start(original: Any, process: Any) -> None:
        clock.keep_real_pace()
        original(process)
