"""The clock of a replay. It schedules nothing: threads run freely, and time moves only once all of them wait.

So a back-off or a recorded time-out costs no real time, and every run reads the same elapsed times.
"""

import heapq
import itertools
import threading
from _thread import RLock, allocate_lock
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic, process_time, sleep

from evalkit.capture.determinism import task_ids

real_now, real_sleep, _cpu_time = monotonic, sleep, process_time

TICK = 1e-6
# A thread that neither waits nor ends may be blocked on something that we cannot see, or be spinning. After
# so many real seconds, time goes on without it.
_GRACE_IDLE, _GRACE_BUSY = 1.0, 10.0


class Waiter:
    """One wait by one thread."""

    __slots__ = ("gate", "since", "thread", "woken")

    def __init__(self) -> None:
        self.gate = allocate_lock()
        self.gate.acquire()
        self.woken: bool | None = None  # false once it has timed out
        self.thread: object = None
        self.since = (0.0, 0.0)


class Clock:
    def __init__(self) -> None:
        self.now = 1000.0
        self.tick = TICK
        self._this = threading.local()
        self._order = itertools.count()
        self.reset()

    def reset(self) -> None:
        """Counts this thread alone, as after a fork."""
        self.mutex = RLock()
        self.outside: list[
            Callable[[], bool]
        ] = []  # each is true while something beyond the process is at work
        self._this.thread = object()
        self._running = {self._this.thread}
        self._stalled: set[object] = set()
        self._timers: list[tuple[float, str, int, Waiter]] = []
        self._moved = (real_now(), _cpu_time())
        self._paced = False

    def read(self) -> float:
        return max(self.now, task_ids.current.get().time) if self._is_counted() else real_now()

    def read_by_target(self) -> float:
        """Each reading is later than the last, so nothing takes no time and a loop on the clock ends."""
        strand = task_ids.current.get()
        if strand.time <= self.now:
            strand.time, strand.reads, strand.read_since = self.now, 0, real_now()
        strand.reads += 1
        strand.time += self.tick * 2 ** min(max(strand.reads - 100_000, 0) // 5_000, 20)
        if strand.reads > 20 and (spent := real_now() - strand.read_since) > 2 * _GRACE_IDLE:
            strand.time = max(strand.time, self.now + spent)  # the loop does real work between readings
        return strand.time

    def keep_real_pace(self) -> None:
        """From here on waits take as long as they say, since something live may end them."""
        self._paced = True

    @contextmanager
    def unaffected(self) -> Iterator[None]:
        paced = self._paced
        yield
        self._paced = paced

    def is_paced(self) -> bool:
        if self.outside:
            self.outside = [at_work for at_work in self.outside if at_work()]
        return self._paced or bool(self.outside)

    def enrol(self) -> Callable[[], None]:
        """Counts a thread that is about to start. It calls what is returned, and `leave` at its end."""
        thread = object()
        with self.mutex:
            self._running.add(thread)
        return lambda: setattr(self._this, "thread", thread)

    def leave(self) -> None:
        with self.mutex:
            self._stop_running()
            self._advance()

    def sleep(self, seconds: float) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        if len(self._running) == 1 and not self._timers and not self.is_paced() and self._is_counted():
            self.now = self.read() + seconds  # alone, so there is no one to wait for
        else:
            self.wait(Waiter(), max(seconds, 1e-9))

    def rewind(self, to: float) -> bool:
        """Only where nothing is running or due."""
        if len(self._running) > 1 or self._next() or self.is_paced():
            return False
        self.now = to
        return True

    def settle(self) -> None:
        """Lets every other thread get as far as it can without time passing."""
        if len(self._running) > 1:
            self.sleep(0)

    def wait(self, waiter: Waiter, timeout: float | None) -> bool:
        """Until `wake` (true) or the time-out (false)."""
        if not self._is_counted():
            return waiter.gate.acquire(timeout=-1 if timeout is None else timeout) or not self.wake(
                waiter, False
            )
        with self.mutex:
            if waiter.woken is not None:
                return waiter.woken
            waiter.thread = self._stop_running()
            if timeout is not None:
                waiter.since = real_now(), _cpu_time()
                entry = self.read() + timeout, task_ids.current.get().path, next(self._order), waiter
                heapq.heappush(self._timers, entry)
            self._advance()
        try:
            while not waiter.gate.acquire(timeout=-1 if timeout is None else min(max(timeout, 0.002), 0.05)):
                self._follow_real_time()
        except BaseException:  # from a signal's handler
            self.wake(waiter, woken=False)
            raise
        return bool(waiter.woken)

    def wake(self, waiter: Waiter, woken: bool = True) -> bool:
        """False if it was no longer waiting."""
        with self.mutex:
            if waiter.woken is not None:
                return False
            waiter.woken = woken
            if waiter.thread:
                self._running.add(waiter.thread)
            waiter.gate.release()
            return True

    def _is_counted(self) -> bool:
        """A thread that `threading` did not start, such as the proxy's, lives in real time."""
        return hasattr(self._this, "thread")

    def _stop_running(self) -> object:
        thread = self._this.thread
        self._running.discard(thread)
        self._stalled.discard(thread)
        return thread

    def _advance(self) -> None:
        while not self._running and self._next() and not self.is_paced():
            self._fire()

    def _next(self) -> bool:
        while self._timers and self._timers[0][3].woken is not None:
            heapq.heappop(self._timers)
        return bool(self._timers)

    def _fire(self) -> None:
        due, _, _, waiter = heapq.heappop(self._timers)
        self.now, self._moved = max(self.now, due), (real_now(), _cpu_time())
        self.wake(waiter, woken=False)

    def _follow_real_time(self) -> None:
        with self.mutex:
            self._advance()
            if not self._next():
                return
            due, _, _, waiter = self._timers[0]
            since, cpu_since = max(waiter.since, self._moved)
            spent = real_now() - since
            grace = _GRACE_BUSY if _cpu_time() - cpu_since > spent / 10 else _GRACE_IDLE
            if spent >= due - self.now + (0 if self._running <= self._stalled or self.is_paced() else grace):
                self._stalled = set(self._running)
                self._fire()


clock = Clock()
