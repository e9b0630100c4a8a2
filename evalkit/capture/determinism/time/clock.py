"""The clock of a replay. It schedules nothing: threads run freely, and time moves only once all of them wait.

So a back-off or a recorded time-out costs no real time, and every run reads the same elapsed times.
"""

import heapq
import itertools
import threading
import time
from _thread import RLock, allocate_lock
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from evalkit.capture.determinism import task_ids

# Taken before `time` is patched.
real_now = time.monotonic
real_sleep = time.sleep
_real_cpu_time = time.process_time

TICK = 1e-6  # the seconds that one reading by the program takes
_START = 1000.0  # the first reading
_SHORTEST_SLEEP = 1e-9
_NO_TIMEOUT = -1  # as a lock takes it

# A thread that neither waits nor ends may be blocked on something that we cannot see, or be computing. After
# so many real seconds, time goes on without it.
_GRACE_WHEN_IDLE = 1.0
_GRACE_WHEN_BUSY = 10.0
_BUSY_CPU_SHARE = 0.1  # a process that uses more of a core than this is computing

# How often a waiting thread looks at the real time, in seconds.
_SHORTEST_POLL = 0.002
_LONGEST_POLL = 0.05

# A loop that only reads the clock must reach its deadline soon. So after many readings the tick grows.
_READINGS_AT_NORMAL_TICK = 100_000
_READINGS_PER_DOUBLING = 5_000
_MAX_DOUBLINGS = 20

# A loop that does real work between its readings would need too long for that. It gets the real time spent.
_SLOW_LOOP_READINGS = 20
_SLOW_LOOP_SECONDS = 2.0


class Waiter:
    """One wait by one thread."""

    __slots__ = ("gate", "since", "thread", "woken")

    def __init__(self) -> None:
        self.gate = allocate_lock()  # the thread blocks on this, until the wait ends
        self.gate.acquire()
        self.woken: bool | None = None  # None while it waits, and False once it has timed out
        self.thread: object = None
        self.since = (0.0, 0.0)  # the real time and the CPU time at which it began


class _Timer(NamedTuple):
    """The time-out of one wait. Timers fire in the order of these fields."""

    due: float
    task_path: str  # so that timers that are due together fire in the same order in every run
    number: int
    waiter: Waiter


class Clock:
    """Simulated time, shared by the threads that it counts. Any other thread lives in real time."""

    def __init__(
        self, real_time: Callable[[], float] = real_now, cpu_time: Callable[[], float] = _real_cpu_time
    ) -> None:
        self.now = _START
        self.tick = TICK
        self._real_time = real_time
        self._cpu_time = cpu_time
        self._local = threading.local()  # in a counted thread, its `thread` is that thread's token
        self._timer_numbers = itertools.count()
        self.reset()

    def reset(self) -> None:
        """Forget all timers, and count only the calling thread, as is needed after a fork."""
        self.mutex = RLock()
        self._local.thread = object()
        self._running = {self._local.thread}
        self._stalled: set[object] = set()  # running threads that have used up their grace
        self._timers: list[_Timer] = []  # a heap
        self._last_moved = self._real_and_cpu_time()
        self._paced = False
        self._outside_work: list[Callable[[], bool]] = []

    def read(self) -> float:
        """Return the time as the current task sees it, without moving it."""
        if self._is_counted():
            return max(self.now, task_ids.current.get().time)
        return self._real_time()

    def read_and_tick(self) -> float:
        """Return a time that is later than the current task's last reading.

        The program reads the clock this way, so that nothing takes zero time and a loop on the clock ends.
        """
        task = task_ids.current.get()
        if task.time <= self.now:
            task.time = self.now
            task.readings = 0
            task.first_reading_at = self._real_time()
        task.readings += 1
        tick = self.tick
        if task.readings > _READINGS_AT_NORMAL_TICK:
            doublings = (task.readings - _READINGS_AT_NORMAL_TICK) // _READINGS_PER_DOUBLING
            tick *= 2 ** min(doublings, _MAX_DOUBLINGS)
        task.time += tick
        if task.readings > _SLOW_LOOP_READINGS:
            real_seconds = self._real_time() - task.first_reading_at
            if real_seconds > _SLOW_LOOP_SECONDS:
                task.time = max(task.time, self.now + real_seconds)
        return task.time

    def keep_real_pace(self) -> None:
        """Make all later waits take as long as they say, since something live may end them."""
        self._paced = True

    def keep_real_pace_while(self, is_at_work: Callable[[], bool]) -> None:
        """Make waits take as long as they say, until something outside this process stops working."""
        self._outside_work.append(is_at_work)

    @contextmanager
    def restoring_pace(self) -> Iterator[None]:
        """Take back any `keep_real_pace` of the block, at its end."""
        was_paced = self._paced
        yield
        self._paced = was_paced

    def is_paced(self) -> bool:
        """Return whether waits take real time."""
        if self._outside_work:
            self._outside_work = [is_at_work for is_at_work in self._outside_work if is_at_work()]
        return self._paced or bool(self._outside_work)

    def add_thread(self) -> object:
        """Count a thread that is about to start as running, and return its token for `enter_thread`."""
        token = object()
        with self.mutex:
            self._running.add(token)
        return token

    def enter_thread(self, token: object) -> None:
        """Make the calling thread the one that was given this token. It must end with `exit_thread`."""
        self._local.thread = token

    def exit_thread(self) -> None:
        """Stop counting the calling thread as running, for good."""
        with self.mutex:
            self._stop_running()
            self._advance()

    def sleep(self, seconds: float) -> None:
        """Wait for so many simulated seconds. This replaces `time.sleep`."""
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        is_alone = len(self._running) == 1 and not self._timers
        if is_alone and not self.is_paced() and self._is_counted():
            self.now = self.read() + seconds
        else:
            self.wait(Waiter(), max(seconds, _SHORTEST_SLEEP))

    def rewind(self, to: float) -> bool:
        """Set the time back and return True, unless a thread, a timer or something live is still at work."""
        if len(self._running) > 1 or self._next_timer() or self.is_paced():
            return False
        self.now = to
        return True

    def settle(self) -> None:
        """Let every other thread get as far as it can without time passing."""
        if len(self._running) > 1:
            self.sleep(0)

    def wait(self, waiter: Waiter, timeout: float | None) -> bool:
        """Block until `wake` is called or the time is up. Return whether the waiter was woken."""
        if not self._is_counted():
            return self._wait_in_real_time(waiter, timeout)
        with self.mutex:
            if waiter.woken is not None:
                return waiter.woken
            waiter.thread = self._stop_running()
            if timeout is not None:
                self._add_timer(waiter, timeout)
            self._advance()
        poll_seconds: float = _NO_TIMEOUT
        if timeout is not None:
            poll_seconds = min(max(timeout, _SHORTEST_POLL), _LONGEST_POLL)
        try:
            while not waiter.gate.acquire(timeout=poll_seconds):
                self._follow_real_time()
        except BaseException:  # raised by a signal's handler
            self.wake(waiter, woken=False)
            raise
        return bool(waiter.woken)

    def wake(self, waiter: Waiter, woken: bool = True) -> bool:
        """End a wait, which then returns `woken`. Return False if it had already ended."""
        with self.mutex:
            if waiter.woken is not None:
                return False
            waiter.woken = woken
            if waiter.thread:
                self._running.add(waiter.thread)
            waiter.gate.release()
            return True

    def _is_counted(self) -> bool:
        """Return False in a thread that `threading` did not start, such as the proxy's."""
        return hasattr(self._local, "thread")

    def _real_and_cpu_time(self) -> tuple[float, float]:
        return self._real_time(), self._cpu_time()

    def _wait_in_real_time(self, waiter: Waiter, timeout: float | None) -> bool:
        if timeout is None:
            timeout = _NO_TIMEOUT
        if waiter.gate.acquire(timeout=timeout):
            return True
        timed_out = self.wake(waiter, woken=False)  # False if it was woken at the last moment
        return not timed_out

    def _stop_running(self) -> object:
        """Stop counting the calling thread as running, and return its token."""
        token = self._local.thread
        self._running.discard(token)
        self._stalled.discard(token)
        return token

    def _add_timer(self, waiter: Waiter, timeout: float) -> None:
        waiter.since = self._real_and_cpu_time()
        timer = _Timer(self.read() + timeout, task_ids.current.get().path, next(self._timer_numbers), waiter)
        heapq.heappush(self._timers, timer)

    def _next_timer(self) -> _Timer | None:
        """Return the earliest timer whose wait has not ended, and drop those before it."""
        while self._timers:
            timer = self._timers[0]
            if timer.waiter.woken is None:
                return timer
            heapq.heappop(self._timers)
        return None

    def _fire_next_timer(self) -> None:
        timer = heapq.heappop(self._timers)
        self.now = max(self.now, timer.due)
        self._last_moved = self._real_and_cpu_time()
        self.wake(timer.waiter, woken=False)

    def _advance(self) -> None:
        """Jump to the next timer, if every thread is waiting."""
        while not self._running and self._next_timer() and not self.is_paced():
            self._fire_next_timer()

    def _follow_real_time(self) -> None:
        """Fire the next timer if it is due in real time, although the clock could not jump to it."""
        with self.mutex:
            self._advance()
            timer = self._next_timer()
            if timer is None:
                return
            real_since, cpu_since = max(timer.waiter.since, self._last_moved)
            real_seconds = self._real_time() - real_since
            cpu_seconds = self._cpu_time() - cpu_since
            if real_seconds >= timer.due - self.now + self._grace(real_seconds, cpu_seconds):
                self._stalled = set(self._running)
                self._fire_next_timer()

    def _grace(self, real_seconds: float, cpu_seconds: float) -> float:
        """Return for how many real seconds the running threads may delay a timer that is due."""
        if self._running <= self._stalled or self.is_paced():
            return 0.0
        if cpu_seconds > real_seconds * _BUSY_CPU_SHARE:
            return _GRACE_WHEN_BUSY
        return _GRACE_WHEN_IDLE


clock = Clock()
