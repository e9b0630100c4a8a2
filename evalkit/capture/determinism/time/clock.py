"""The clock of a replay. Threads run freely, and time moves only once all of them wait.

So a back-off or a recorded time-out costs no real time, and every run reads the same elapsed times.
"""

import heapq
import itertools
import threading
import time
from _thread import RLock, allocate_lock, get_ident, get_native_id
from types import FrameType
from typing import NamedTuple

from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.time.pace import Pace
from evalkit.capture.determinism.time.spins import Spin
from evalkit.capture.determinism.time.stalls import CountedThread, Machine, StallWatch

# Taken before `time` is patched.
real_now = time.monotonic
real_sleep = time.sleep

TICK = 1e-6  # the seconds that one reading by the program takes
_START = 1000.0  # the first reading
_SHORTEST_SLEEP = 1e-9
_NO_TIMEOUT = -1  # as a lock takes it

# How often a waiting thread looks at the real time, in seconds.
_SHORTEST_POLL = 0.002
_LONGEST_POLL = 0.05


class Waiter:
    """One wait by one thread."""

    __slots__ = ("gate", "since", "task", "thread", "woken")

    def __init__(self) -> None:
        self.gate = allocate_lock()  # the thread blocks on this, until the wait ends
        self.gate.acquire()
        self.woken: bool | None = None  # None while it waits, and False once it has timed out
        self.thread: CountedThread | None = None
        self.since = 0.0  # the real time at which it began
        self.task = task_ids.current.get()


class _Timer(NamedTuple):
    """The time-out of one wait. Timers fire in the order of these fields."""

    due: float
    rank: str  # so that timers that are due together fire in the same order in every run
    number: int
    waiter: Waiter


class Clock(Pace):
    """Simulated time, shared by the threads that it counts. Any other thread lives in real time."""

    def __init__(self, machine: Machine | None = None) -> None:
        self.now = _START
        self.tick = TICK
        self._machine = machine or Machine()
        self._real_time = self._machine.real_time
        self._local = threading.local()  # in a counted thread, its `thread` is that thread's token
        self._timer_numbers = itertools.count()
        self.reset()

    def reset(self) -> None:
        """Forget all timers and the pace, and count only the calling thread."""
        super().reset()
        self.mutex = RLock()
        self._running: set[CountedThread] = set()
        self._waiting: set[CountedThread] = set()
        self._stalled: set[CountedThread] = set()  # running threads that have used up their grace
        self._stall_watch: StallWatch | None = None
        self._timers: list[_Timer] = []  # a heap
        self._last_moved = self._real_time()
        self._task_with_turn: task_ids.TaskState | None = None  # the one whose timer fired last
        self.enter_thread(self.add_thread())

    def enter_fork(self) -> None:
        """Start afresh in a forked process, which has none of its parent's threads and children."""
        was_paced = self.is_paced()
        self.reset()
        self._forked_while_paced = was_paced

    def begin_case(self, tick: float) -> None:
        """Forget what real time did to the import and to earlier cases, unless it is still at work."""
        self.now = self.read()
        self.tick = tick
        self._stalled.discard(self._local.thread)  # it may have waited long for this case
        self.met_real_time = self.is_paced() or self._forked_while_paced
        self._has_drifted = self.met_real_time or tick != TICK

    def read(self) -> float:
        """Return the time as the current task sees it, without moving it."""
        if self._is_counted():
            return max(self.now, task_ids.current.get().time)
        return self._real_time()

    def read_and_tick(self, caller: FrameType) -> float:
        """Return a time that is later than the current task's last reading.

        The program reads the clock this way, so that nothing takes zero time and a loop on the clock ends.
        """
        task = task_ids.current.get()
        if task.time <= self.now or task.readings is None:
            task.readings = Spin()
        doublings = task.readings.count_reading(caller)
        if doublings and self.is_exact() and self._is_counted():
            self.sleep(0)  # the other threads keep up, since the loop may be waiting for one
        task.time = max(task.time, self.now) + self.tick * 2.0**doublings
        return task.time

    def add_thread(self) -> CountedThread:
        """Count a thread that is about to start as running, and return its token for `enter_thread`."""
        token = CountedThread()
        with self.mutex:
            self._running.add(token)
        return token

    def enter_thread(self, token: CountedThread) -> None:
        """Make the calling thread the one that was given this token. It must end with `remove_thread`."""
        token.ident = get_ident()
        token.native_id = get_native_id()
        self._local.thread = token

    def remove_thread(self, token: CountedThread) -> None:
        """Stop counting a thread that has ended, or that could not start."""
        with self.mutex:
            self._stop_running(token)
            self._advance()

    def sleep(self, seconds: float) -> None:
        """Wait for so many simulated seconds."""
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        if not self._is_counted():  # as when the proxy plays a call to native code
            self.drift()
        is_alone = len(self._running) == 1 and not self._timers
        if is_alone and not self.is_paced() and self._is_counted():
            self.now = self.read() + seconds
            self._task_with_turn = task_ids.current.get()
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

    def needs_turn(self) -> bool:
        """Return whether the current task could get ahead of another by chance, unless it takes its turn."""
        if task_ids.current.get() is self._task_with_turn or not self._is_counted():
            return False
        return self.is_exact() and self._local.thread in self._running  # a finalizer may run inside a wait

    def take_turn(self) -> None:
        """Wait, for no time, until the other threads wait and older tasks have had their turn."""
        ages = []
        task: task_ids.TaskState | None = task_ids.current.get()
        while task:
            ages.append(f"{task.created:020}")
            task = task.parent
        self._wait_until(Waiter(), self.now, rank="".join(reversed(ages)))

    def wait(self, waiter: Waiter, timeout: float | None) -> bool:
        """Block until `wake` is called or the time is up. Return whether the waiter was woken."""
        if not self._is_counted():
            return self._wait_in_real_time(waiter, timeout)
        due = None if timeout is None else self.read() + timeout
        return self._wait_until(waiter, due, rank=task_ids.current.get().path)

    def wake(self, waiter: Waiter, woken: bool = True) -> bool:
        """End a wait, which then returns `woken`. Return False if it had already ended."""
        with self.mutex:
            if waiter.woken is not None:
                return False
            waiter.woken = woken
            if waiter.thread:
                self._waiting.discard(waiter.thread)
                self._running.add(waiter.thread)
            waiter.gate.release()
            return True

    def stand_still_for_signal(self) -> None:
        """Let no time pass until the main thread has taken a signal, however long it waits for a core."""
        main = threading.main_thread().ident
        for thread in list(self._waiting):
            enough = thread.polls + 2  # the first may have begun before the signal came
            while thread.ident == main and thread in self._waiting and thread.polls < enough:
                real_sleep(_SHORTEST_POLL)

    def _is_counted(self) -> bool:
        """Return False in a thread that `threading` did not start, such as the proxy's."""
        return hasattr(self._local, "thread")

    def _wait_until(self, waiter: Waiter, due: float | None, rank: str) -> bool:
        with self.mutex:
            if waiter.woken is not None:
                return waiter.woken
            waiter.thread = self._local.thread
            self._stop_running(self._local.thread)
            self._waiting.add(self._local.thread)
            if due is not None:
                waiter.since = self._real_time()
                heapq.heappush(self._timers, _Timer(due, rank, next(self._timer_numbers), waiter))
            self._advance()
        # The main thread always looks up now and then, since only it can take a signal.
        poll_seconds = _LONGEST_POLL if get_ident() == threading.main_thread().ident else _NO_TIMEOUT
        if due is not None:
            poll_seconds = min(max(due - self.now, _SHORTEST_POLL), _LONGEST_POLL)
        try:
            while not waiter.gate.acquire(timeout=poll_seconds):
                self._local.thread.polls += 1
                self._follow_real_time()
                if not (self.is_paced() or self._stalled):  # looking must not pass for computing
                    poll_seconds = _LONGEST_POLL
        except BaseException:  # raised by a signal's handler
            self.wake(waiter, woken=False)
            raise
        return bool(waiter.woken)

    def _wait_in_real_time(self, waiter: Waiter, timeout: float | None) -> bool:
        if timeout is None:
            timeout = _NO_TIMEOUT
        if waiter.gate.acquire(timeout=timeout):
            return True
        timed_out = self.wake(waiter, woken=False)  # False if it was woken at the last moment
        return not timed_out

    def _stop_running(self, token: CountedThread) -> None:
        self._running.discard(token)
        self._stalled.discard(token)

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
        self._last_moved = self._real_time()
        self._task_with_turn = timer.waiter.task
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
            if timer and self._is_overdue(timer):
                self.drift()
                self._stalled = set(self._running)
                self._fire_next_timer()

    def _is_overdue(self, timer: _Timer) -> bool:
        """Return whether the running threads may delay the next timer no longer."""
        if self._running <= self._stalled or self.is_paced():
            real_seconds = self._real_time() - max(timer.waiter.since, self._last_moved)
            return real_seconds >= timer.due - self.now
        if self._stall_watch is None or self._stall_watch.timer_number != timer.number:
            self._stall_watch = StallWatch(self._machine, timer.number)
        has_chore = any(is_at_work() for is_at_work in self._chores)
        self._stall_watch.look(self._running, self._waiting, has_chore)
        return self._stall_watch.has_stalled(timer.due - self.now)


clock = Clock()
