"""The rules of the replay's clock, and of the lock and the queue that wait on it. Nothing here sleeps."""

import queue
import sys
import threading
import time
from collections import deque
from types import SimpleNamespace

import pytest

from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.time import locks
from evalkit.capture.determinism.time.clock import TICK, Clock, Waiter

HOUR = 3600.0
HANG_SECONDS = 20


class Machine:
    """The real time and the CPU time that the clock sees. They move only when a test moves them."""

    def __init__(self):
        self.seconds = 0.0
        self.cpu_seconds = 0.0
        self.is_busy = False
        self.is_descheduled_until = 0.0
        self._give_up_at = time.monotonic() + HANG_SECONDS

    def real_time(self):
        assert time.monotonic() < self._give_up_at, "the clock hangs"
        return self.seconds

    def cpu_time(self):
        return self.cpu_seconds

    def wants_a_core(self, waiting):
        return self.seconds < self.is_descheduled_until

    def seconds_to_wait(self, clock, timeout):
        """Wait on the clock until the time-out, and return the real seconds that it would have taken."""
        waiter = Waiter()
        waiter.gate = Gate(self)
        began = self.seconds
        assert clock.wait(waiter, timeout) is False
        return self.seconds - began


class Gate:
    """A waiter's lock that does not block, but moves the machine's time on."""

    def __init__(self, machine):
        self.machine = machine
        self.is_open = False

    def acquire(self, timeout):
        if not self.is_open:
            self.machine.seconds += timeout
            if self.machine.is_busy:
                self.machine.cpu_seconds += timeout
        return self.is_open

    def release(self):
        self.is_open = True


@pytest.fixture
def machine():
    return Machine()


@pytest.fixture
def clock(machine, monkeypatch):
    """A clock at zero, which counts the test's thread."""
    clock = Clock(machine)
    clock.now = 0.0
    monkeypatch.setattr(locks, "clock", clock)
    token = task_ids.current.set(task_ids.TaskState(""))
    yield clock
    task_ids.current.reset(token)


def start_thread(clock, function, *args, path="thread"):
    """Run the function in a thread that the clock counts."""
    token = clock.add_thread()

    def run():
        clock.enter_thread(token)
        task_ids.current.set(task_ids.TaskState(path))
        try:
            function(*args)
        finally:
            clock.remove_thread(token)

    threading.Thread(target=run, daemon=True).start()


def in_uncounted_thread(function):
    """Return the function's result in a thread that the clock does not know."""
    results = queue.Queue()
    threading.Thread(target=lambda: results.put(function()), daemon=True).start()
    return results.get(timeout=HANG_SECONDS)


def reading(clock):
    """Read the clock as the calling code would."""
    return clock.read_and_tick(sys._getframe(1))


def about(seconds):
    """A waiting thread looks at the real time every 0.05 s, and its first look counts for nothing."""
    return pytest.approx(seconds, abs=0.11)


class TestWaiting:
    def test_a_lone_sleep_moves_the_time_at_once(self, clock):
        clock.sleep(HOUR)
        assert clock.read() == HOUR

    def test_a_negative_sleep_is_refused(self, clock):
        with pytest.raises(ValueError, match="non-negative"):
            clock.sleep(-1)

    def test_a_wait_that_nothing_ends_times_out_in_no_real_time(self, clock, machine):
        assert machine.seconds_to_wait(clock, 5) == 0
        assert clock.now == 5

    def test_time_moves_only_when_all_threads_wait(self, clock):
        is_waiting = threading.Event()
        waiter = Waiter()
        real_gate = waiter.gate

        def acquire(timeout):
            is_waiting.set()
            return real_gate.acquire(timeout=timeout)

        waiter.gate = SimpleNamespace(acquire=acquire, release=real_gate.release)
        start_thread(clock, clock.wait, waiter, 5)
        assert is_waiting.wait(HANG_SECONDS)
        assert (clock.now, waiter.woken) == (0, None)
        clock.sleep(7)
        assert (clock.now, waiter.woken) == (7, False)

    def test_timers_fire_in_order_of_time(self, clock):
        woke = []

        def sleep(name, seconds):
            clock.sleep(seconds)
            woke.append((name, clock.now))

        for name, seconds in [("a", 30), ("b", 10), ("c", 20)]:
            start_thread(clock, sleep, name, seconds, path=name)
        clock.sleep(HOUR)
        assert woke == [("b", 10), ("c", 20), ("a", 30)]

    def test_timers_that_are_due_together_fire_by_task_name_whichever_was_set_first(self, clock):
        woke = []

        def sleep(name, first_seconds):
            clock.sleep(first_seconds)
            clock.sleep(10 - first_seconds)
            woke.append(name)

        for name, first_seconds in [("c", 1), ("a", 2), ("b", 3)]:
            start_thread(clock, sleep, name, first_seconds, path=name)
        clock.sleep(HOUR)
        assert woke == ["a", "b", "c"]

    def test_a_wake_up_ends_a_wait_and_its_timer_never_fires(self, clock):
        waiter = Waiter()
        start_thread(clock, lambda: (clock.sleep(2), clock.wake(waiter)))
        assert clock.wait(waiter, HOUR) is True
        clock.sleep(1)
        assert clock.now == 3

    def test_a_wake_up_before_the_wait_is_not_lost(self, clock):
        waiter = Waiter()
        assert clock.wake(waiter) is True
        assert clock.wait(waiter, HOUR) is True
        assert clock.now == 0

    def test_a_wake_up_after_the_time_out_is_refused(self, clock):
        waiter = Waiter()
        clock.wait(waiter, 1)
        assert clock.wake(waiter) is False

    def test_an_error_from_a_signal_handler_ends_the_wait(self, clock, machine):
        def interrupt(timeout):
            raise KeyError

        clock.add_thread()
        waiter = Waiter()
        waiter.gate = Gate(machine)
        waiter.gate.acquire = interrupt
        with pytest.raises(KeyError):
            clock.wait(waiter, HOUR)
        assert waiter.woken is False

    def test_settling_lets_other_threads_run_until_they_wait(self, clock):
        steps = []
        start_thread(clock, lambda: (steps.append("before"), clock.sleep(1), steps.append("after")))
        clock.settle()
        assert steps == ["before"]
        assert clock.now == pytest.approx(0, abs=TICK)
        clock.sleep(2)
        assert steps == ["before", "after"]

    def test_an_uncounted_thread_lives_in_real_time(self, clock, machine):
        machine.seconds = 77.0
        assert in_uncounted_thread(clock.read) == 77
        assert in_uncounted_thread(lambda: machine.seconds_to_wait(clock, 5)) == 5
        assert clock.now == 0


class TestReadings:
    def test_only_the_programs_readings_tick(self, clock):
        assert [clock.read(), clock.read()] == [0, 0]
        assert [reading(clock), reading(clock)] == [TICK, 2 * TICK]
        assert clock.read() == 2 * TICK

    def test_one_tasks_readings_do_not_move_anothers(self, clock):
        reading(clock)
        task_ids.current.set(task_ids.TaskState("other"))
        assert clock.read() == 0

    def test_a_sleep_counts_from_the_tasks_last_reading(self, clock):
        before = reading(clock)
        clock.sleep(1)
        assert clock.read() == before + 1

    def test_any_loop_on_the_clock_reaches_a_far_deadline(self, clock):
        readings = next(count for count in range(200_000) if reading(clock) > 60)
        assert readings > 100_000

    def test_real_time_between_readings_does_not_count(self, clock, machine):
        for _ in range(1000):
            reading(clock)
            machine.seconds += 1
        assert clock.read() == pytest.approx(1000 * TICK)


class TestStalledThreads:
    def test_a_thread_that_is_blocked_unseen_holds_the_clock_only_for_a_while(self, clock, machine):
        clock.add_thread()
        assert machine.seconds_to_wait(clock, 3) == about(4)
        assert (clock.now, clock.met_real_time, clock.is_exact()) == (3, True, False)

    def test_a_thread_that_computes_holds_it_for_a_minute_of_computing(self, clock, machine):
        clock.add_thread()
        machine.is_busy = True
        assert machine.seconds_to_wait(clock, 3) == about(60)

    def test_a_thread_that_waits_for_a_core_holds_it_for_as_long_as_that_takes(self, clock, machine):
        clock.add_thread()
        machine.is_descheduled_until = 100
        assert machine.seconds_to_wait(clock, 3) == about(104)

    def test_so_does_a_busy_wait_that_gets_no_core(self, clock, machine, monkeypatch):
        monkeypatch.setattr("evalkit.capture.determinism.time.stalls._are_busy_waiting", lambda threads: True)
        clock.add_thread()
        machine.is_descheduled_until = 100
        assert machine.seconds_to_wait(clock, 3) == about(104)

    def test_so_does_a_chore(self, clock, machine):
        clock.add_thread()
        clock.stand_still_while(lambda: machine.seconds < 100)
        assert machine.seconds_to_wait(clock, 3) == about(104)

    def test_each_stalled_thread_gets_its_grace_once(self, clock, machine):
        clock.add_thread()
        machine.seconds_to_wait(clock, 3)
        assert machine.seconds_to_wait(clock, 3) == about(3)
        clock.add_thread()
        assert machine.seconds_to_wait(clock, 3) == about(4)

    def test_a_reset_forgets_other_threads_and_the_pace(self, clock, machine):
        clock.add_thread()
        clock.keep_real_pace()
        clock.reset()
        assert machine.seconds_to_wait(clock, 3) == 0


class TestRealPace:
    def test_waits_take_as_long_as_they_say_with_no_grace(self, clock, machine):
        clock.keep_real_pace()
        assert machine.seconds_to_wait(clock, 3) == about(3)
        clock.add_thread()
        assert machine.seconds_to_wait(clock, 3) == about(3)

    def test_outside_work_sets_the_pace_until_it_ends(self, clock, machine):
        clock.keep_real_pace_while(lambda: machine.seconds < 2)
        assert machine.seconds_to_wait(clock, HOUR) == about(2)
        assert clock.now == HOUR
        assert not clock.is_paced()

    @pytest.mark.parametrize("was_paced", [False, True])
    def test_an_unaffected_block_leaves_the_pace_as_it_was(self, clock, was_paced):
        if was_paced:
            clock.keep_real_pace()
        with clock.restoring_pace():
            clock.keep_real_pace()
        assert clock.is_paced() is was_paced


class TestRewind:
    def test_a_quiet_clock_goes_back(self, clock):
        clock.sleep(5)
        assert clock.rewind(1) is True
        assert clock.now == 1

    @pytest.mark.parametrize("keep_busy", [Clock.add_thread, Clock.keep_real_pace])
    def test_a_running_thread_or_the_real_pace_prevents_it(self, clock, keep_busy):
        keep_busy(clock)
        assert clock.rewind(-1) is False
        assert clock.now == 0

    def test_a_sleeping_thread_prevents_it(self, clock):
        start_thread(clock, clock.sleep, 5)
        clock.sleep(1)
        assert clock.rewind(0) is False
        clock.sleep(5)
        assert clock.rewind(0) is True


@pytest.mark.usefixtures("clock")
class TestLock:
    def test_it_is_taken_for_the_length_of_a_block(self):
        lock = locks.Lock()
        with lock:
            assert lock.locked()
        assert not lock.locked()

    @pytest.mark.parametrize(
        ("options", "seconds"), [({"blocking": False}, 0), ({"timeout": 0}, 0), ({"timeout": HOUR}, HOUR)]
    )
    def test_waiting_for_a_taken_lock_fails_at_the_time_out(self, clock, options, seconds):
        lock = locks.Lock()
        lock.acquire()
        assert lock.acquire(**options) is False
        assert clock.now == seconds

    def test_waiters_get_it_in_turn_and_one_that_gave_up_is_skipped(self, clock):
        lock = locks.Lock()
        turns = []

        def take_turn(name, delay, timeout):
            clock.sleep(delay)
            if lock.acquire(timeout=timeout):
                turns.append((name, clock.now))
                clock.sleep(10)
                lock.release()

        with lock:
            start_thread(clock, take_turn, "impatient", 1, 1)
            start_thread(clock, take_turn, "second", 3, -1)
            start_thread(clock, take_turn, "first", 2, -1)
            clock.sleep(10)
        clock.sleep(HOUR)
        assert turns == [("first", 10), ("second", 20)]


@pytest.mark.usefixtures("clock")
class TestSimpleQueue:
    def test_items_come_out_in_order(self):
        items = locks.SimpleQueue[str]()
        items.put("a")
        items.put_nowait("b")
        assert (items.qsize(), items.empty()) == (2, False)
        assert [items.get(), items.get_nowait()] == ["a", "b"]
        assert items.empty()

    @pytest.mark.parametrize(("block", "seconds"), [(False, 0), (True, HOUR)])
    def test_an_empty_queue_raises_at_the_time_out(self, clock, block, seconds):
        with pytest.raises(queue.Empty):
            locks.SimpleQueue().get(block, timeout=HOUR)
        assert clock.now == seconds

    def test_a_put_wakes_the_thread_that_waits(self, clock):
        items = locks.SimpleQueue()
        start_thread(clock, lambda: (clock.sleep(5), items.put(None)))
        assert items.get(timeout=HOUR) is None
        assert clock.now == 5

    def test_a_wake_up_that_finds_nothing_keeps_the_first_deadline(self, clock):
        items = locks.SimpleQueue()

        def put_an_item_that_is_lost():
            clock.sleep(5)
            items._items = deque(maxlen=0)  # as if another thread took the item first
            items.put("lost")

        start_thread(clock, put_an_item_that_is_lost)
        with pytest.raises(queue.Empty):
            items.get(timeout=8)
        assert clock.now == 8
