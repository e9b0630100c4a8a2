"""Tells a thread that is blocked where the clock cannot see from one that computes, or waits for a core.

Only for the first may time go on without it. Otherwise a slow or loaded machine would fire time-outs.
"""

import os
import sys
import time
from _thread import get_native_id
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from evalkit.capture.determinism.time import spins

# Taken before `time` is patched.
real_now = time.monotonic
_real_cpu_time = time.process_time
_real_thread_time = getattr(time, "thread_time", float)  # not every system has it

_GRACE_WHEN_BLOCKED = 1.0  # real seconds, after the timer is due
_GRACE_WHEN_BUSY = 60.0  # seconds of computing; the thread may be polling for what the timer would bring
_BUSY_CPU_SHARE = 0.1  # a process that uses more of a core than this is computing
_SHORTEST_LOOK = 0.04  # seconds between two looks
_LONGEST_LOOK = 0.1  # the most that one look counts for, since the whole process may have been stopped
_THREADS_FOLDER = "/proc/self/task"
_STATES_AT_WORK = (b"R", b"D")  # running or ready to run, and waiting for the disk


class CountedThread:
    """A thread that the clock counts. It has its ids once it has started."""

    __slots__ = ("ident", "native_id", "polls")

    def __init__(self) -> None:
        self.ident = 0
        self.native_id = 0
        self.polls = 0  # how often it has looked up from a wait


class _OwnWork:
    """What evalkit does in threads of its own while a case runs, which is not the program's computing."""

    def __init__(self) -> None:
        self.threads: set[int] = set()
        self.cpu_seconds = 0.0

    @contextmanager
    def counted(self) -> Iterator[None]:
        """Take what the calling thread does in this block for such work."""
        began = _real_thread_time()
        self.threads.add(get_native_id())
        try:
            yield
        finally:
            self.threads.discard(get_native_id())
            self.cpu_seconds += _real_thread_time() - began


own_work = _OwnWork()


class Machine:
    """What the system tells of this process."""

    def real_time(self) -> float:
        """Return the seconds on the real clock."""
        return real_now()

    def cpu_time(self) -> float:
        """Return the seconds for which the process has computed."""
        return _real_cpu_time() - own_work.cpu_seconds

    def wants_a_core(self, waiting: Collection[CountedThread]) -> bool:
        """Return whether any thread but these and the calling one is at work. Only Linux tells."""
        ignored = {get_native_id(), *own_work.threads.copy(), *(thread.native_id for thread in waiting)}
        with suppress(OSError):
            for name in os.listdir(_THREADS_FOLDER):
                if int(name) not in ignored and _state_of(name) in _STATES_AT_WORK:
                    return True
        return False


class StallWatch:
    """Watches the running threads while they hold up one timer."""

    def __init__(self, machine: Machine, timer_number: int) -> None:
        self.timer_number = timer_number
        self._machine = machine
        self._last_look = (machine.real_time(), machine.cpu_time())
        self._blocked_seconds = 0.0
        self._busy_seconds = 0.0

    def look(
        self, running: Collection[CountedThread], waiting: Collection[CountedThread], has_chore: bool
    ) -> None:
        """Count the time since the last look as blocked, or as spent at work."""
        real_time, cpu_time = self._machine.real_time(), self._machine.cpu_time()
        seconds = real_time - self._last_look[0]
        cpu_seconds = cpu_time - self._last_look[1]
        if seconds < _SHORTEST_LOOK:
            return
        self._last_look = (real_time, cpu_time)
        self._busy_seconds += min(cpu_seconds, seconds)
        is_at_work = has_chore or cpu_seconds > seconds * _BUSY_CPU_SHARE
        is_at_work = is_at_work or self._machine.wants_a_core(waiting)
        seconds = min(seconds, _LONGEST_LOOK)
        if not is_at_work:
            self._blocked_seconds += seconds
        elif _are_busy_waiting(running):
            self._blocked_seconds += min(cpu_seconds, seconds)  # its wait for a core does not count
        else:
            # One look may be wrong, as when a thread waits for the interpreter's lock. Most must agree.
            self._blocked_seconds = max(self._blocked_seconds - seconds, 0)

    def has_stalled(self, seconds_to_timer: float) -> bool:
        """Return whether the threads have used up their grace."""
        if self._busy_seconds >= _GRACE_WHEN_BUSY:
            return True
        return self._blocked_seconds >= seconds_to_timer + _GRACE_WHEN_BLOCKED


def _state_of(native_id: str) -> bytes:
    with suppress(OSError), open(f"{_THREADS_FOLDER}/{native_id}/stat", "rb") as file:
        return file.read().rpartition(b") ")[2][:1]  # it follows the thread's name
    return b""  # the thread has just ended


def _are_busy_waiting(threads: Collection[CountedThread]) -> bool:
    frames = sys._current_frames()
    return all(thread.ident in frames and spins.is_busy_waiting(frames[thread.ident]) for thread in threads)
