"""The rules by which a wait on several futures is recorded and replayed, on a timeline made by the test."""

import math
from concurrent.futures import Future

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.capture.determinism.races import log as race_log
from evalkit.capture.determinism.races import waits
from evalkit.capture.determinism.races.timetable import ALL_COMPLETED, FIRST_COMPLETED, FIRST_EXCEPTION
from evalkit.capture.determinism.races.waits import (
    Futures,
    RecordedWait,
)
from evalkit.capture.determinism.time.clock import Clock
from evalkit.cassette.calls import Race

NAME = "wait#1"
NEVER = math.inf


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(race_log, "clock", clock)
    monkeypatch.setattr(waits, "clock", clock)
    return clock


class Timeline(race_log.RaceLog):
    """A log whose futures finish at given times. Its time moves only when a wait is done on it."""

    def __init__(self, recorded=None, failing="", **finish_times):
        super().__init__({NAME: recorded} if recorded else {})
        self.seconds = 0.0
        self.failing = failing
        self.finish_times = finish_times
        self.futures = {}
        for age, name in enumerate(finish_times):
            future = Future()
            future.name = name
            future._evalkit_sort_key = (name, age)
            self.futures[name] = future

    def now(self):
        return self.seconds

    shared_now = now

    def finish_time(self, future):
        return self.finish_times[future.name]

    def wait(self, return_when, timeout=None, name=NAME):
        """Return the names of the futures that `wait` says are done."""
        race = RecordedWait(self, name, self.futures.values(), timeout)
        done, pending = self._run(race.wait(return_when))
        assert pending == set(self.futures.values()) - done
        return "".join(future.name for future in done)

    def as_completed(self, timeout=None):
        """Return the names in the order that `as_completed` gives them, and "!" for a time-out."""
        race = RecordedWait(self, NAME, self.futures.values(), timeout)
        names = ""
        try:
            while race.pending:
                names += self._run(race.next_finished()).name
        except TimeoutError:
            names += "!"
        return names

    def pass_time(self, until, is_over=lambda: False):
        """Finish the futures in turn, until that time or until `is_over()`."""
        for name, seconds in sorted(self.finish_times.items(), key=lambda item: item[1]):
            future = self.futures[name]
            if is_over() or seconds > until or seconds == NEVER:
                break
            if future.done():
                continue
            self.seconds = max(self.seconds, seconds)
            if name in self.failing:
                future.set_exception(ValueError())
            else:
                future.set_result(name)
        if not is_over():
            assert until != NEVER, "the wait hangs"
            self.seconds = until

    def _run(self, steps):
        done = None
        while True:
            try:
                step = steps.send(done)
            except StopIteration as stop:
                return stop.value
            done = self._do(step)

    def _do(self, step):
        def done():
            return {future for future in step.futures if future.done()}

        def is_over():
            if not done():
                return False
            if step.return_when == FIRST_EXCEPTION and any(future.exception() for future in done()):
                return True
            return step.return_when == FIRST_COMPLETED or len(done()) == len(step.futures)

        self.pass_time(NEVER if step.timeout is None else self.seconds + step.timeout, is_over)
        return done()


class TestRecording:
    def test_winners_are_logged_by_position_with_their_times_rounded_up(self):
        timeline = Timeline(a=3, b=1.0001, c=2)
        assert timeline.as_completed() == "bca"
        assert timeline.outcomes() == {NAME: Race((1, 2, 0), (1001, 2000, 3000), None, 3)}

    def test_positions_follow_the_work_and_not_the_order_it_was_started_in(self):
        timeline = Timeline(b=1, a=2)
        timeline.as_completed()
        assert timeline.outcomes()[NAME].winners == (1, 0)

    def test_as_completed_logs_its_time_out(self):
        timeline = Timeline(a=1, b=NEVER)
        assert timeline.as_completed(timeout=5) == "a!"
        assert timeline.outcomes() == {NAME: Race((0,), (1000,), 5, 5)}

    @pytest.mark.parametrize(
        ("return_when", "failing", "timeout", "done", "logged_timeout"),
        [
            (ALL_COMPLETED, "", 5, "a", 5),
            (ALL_COMPLETED, "", 20, "ab", None),
            (FIRST_COMPLETED, "", 5, "a", None),
            (FIRST_COMPLETED, "", 0.5, "", 0.5),
            (FIRST_EXCEPTION, "a", 5, "a", None),
            (FIRST_EXCEPTION, "", 5, "a", 5),
        ],
    )
    def test_wait_logs_a_time_out_only_if_it_ran_out(
        self, return_when, failing, timeout, done, logged_timeout
    ):
        timeline = Timeline(failing=failing, a=1, b=10)
        assert timeline.wait(return_when, timeout) == done
        assert timeline.outcomes()[NAME].timeout == logged_timeout

    def test_a_wait_without_a_name_is_neither_logged_nor_replayed(self):
        timeline = Timeline(Race((1,), (2000,)), a=1, b=2)
        assert timeline.wait(FIRST_COMPLETED, name=None) == "a"
        assert timeline.outcomes() == {}


class TestWinners:
    def test_wait_prefers_the_recorded_winner_and_leaves_the_others_pending(self):
        assert Timeline(Race((1,), (2000,)), a=1, b=2).wait(FIRST_COMPLETED) == "b"

    def test_as_completed_prefers_the_recorded_order(self):
        assert Timeline(Race((2, 0, 1), (3000, 3000, 3000)), a=1, b=2, c=3).as_completed() == "cab"

    @pytest.mark.parametrize(("finish_time", "winner"), [(2.24, "b"), (2.26, "a")])
    def test_a_winner_may_be_late_by_50_ms_and_a_tenth(self, finish_time, winner):
        assert Timeline(Race((1,), (2000,)), a=1, b=finish_time).wait(FIRST_COMPLETED) == winner

    @pytest.mark.parametrize(("finish_time", "winner"), [(11.9, "b"), (12.1, "a")])
    def test_at_the_real_pace_a_winner_may_be_late_by_ten_seconds(self, clock, finish_time, winner):
        clock.keep_real_pace()
        assert Timeline(Race((1,), (2000,)), a=1, b=finish_time).wait(FIRST_COMPLETED) == winner

    def test_after_a_late_winner_the_rest_come_in_the_order_that_they_finished(self):
        timeline = Timeline(Race((3, 0, 1, 2), (5000,) * 4), a=3, b=1, c=2, d=60)
        assert timeline.as_completed() == "bcad"

    def test_a_shorter_time_out_holds_against_a_recorded_winner(self):
        timeline = Timeline(Race((1,), (2000,)), a=NEVER, b=2)
        assert timeline.wait(FIRST_COMPLETED, timeout=1) == ""
        assert timeline.now() == 1

    def test_the_natural_order_follows_the_last_recorded_winner(self):
        assert Timeline(Race((2,), (3000,)), a=2, b=1, c=3).as_completed() == "cba"

    def test_a_recorded_position_that_does_not_exist_is_skipped(self):
        assert Timeline(Race((7,), (1000,)), a=2, b=1).as_completed() == "ba"


class TestTimeOuts:
    """In each recording `a` won, and the time ran out for `b`. At replay `b` would be in time."""

    @pytest.mark.parametrize(
        ("timeout", "done", "seconds"), [(5, "a", 5), (4, "a", 4), (5.1, "ab", 2), (None, "ab", 2)]
    )
    def test_wait_runs_out_again_unless_its_time_out_is_longer(self, timeout, done, seconds):
        timeline = Timeline(Race((0,), (5000,), 5, 5), a=1, b=2)
        assert timeline.wait(ALL_COMPLETED, timeout) == done
        assert timeline.now() == seconds

    @pytest.mark.parametrize(
        ("timeout", "order", "seconds"), [(5, "a!", 5), (4, "a!", 4), (5.1, "ab", 2), (None, "ab", 2)]
    )
    def test_as_completed_runs_out_again_unless_its_time_out_is_longer(self, timeout, order, seconds):
        timeline = Timeline(Race((0,), (1000,), 5, 5), a=1, b=2)
        assert timeline.as_completed(timeout) == order
        assert timeline.now() == seconds

    @pytest.mark.parametrize(
        ("recorded_timeout", "timeout", "done"),
        [(1.23456, 5, "a"), (0, 5, "a"), (1.23456, 5.01, "ab"), (1.5, 5, "ab")],
        ids=["computed", "used up", "a later deadline", "written in the code"],
    )
    def test_a_computed_time_out_is_compared_by_its_deadline(self, recorded_timeout, timeout, done):
        timeline = Timeline(Race((0,), (5000,), recorded_timeout, 5), a=1, b=2)
        assert timeline.wait(ALL_COMPLETED, timeout) == done

    def test_the_deadline_counts_from_the_start_of_the_wait(self):
        timeline = Timeline(a=4, b=NEVER)
        timeline.pass_time(3)
        assert timeline.as_completed(timeout=5) == "a!"
        assert timeline.now() == 8


class TestProvedRaces:
    """Races that have the times of their proof's replay. Times are in whole milliseconds, and all differ."""

    TIMES = st.lists(st.integers(1, 40), min_size=4, max_size=4, unique=True)

    @staticmethod
    def timeline(race, milliseconds):
        return Timeline(race, **{name: time / 1000 for name, time in zip("abcd", milliseconds, strict=True)})

    def proved(self, live, at_replay, timeout=None):
        """Return the live run's order, and its race as the proof would store it."""
        recording = self.timeline(None, live)
        order = recording.as_completed(timeout)
        proof = self.timeline(recording.outcomes()[NAME], at_replay)
        assert proof.as_completed(timeout) == order
        return order, proof.replayed[NAME]()

    @given(TIMES, TIMES, st.integers(0, 9000))
    def test_an_order_that_computing_decided_survives_a_delay_of_all(self, live, at_replay, delay):
        order, race = self.proved(live, at_replay)
        assert self.timeline(race, [time + delay for time in at_replay]).as_completed() == order

    @given(TIMES, TIMES, st.integers(1, 45), st.integers(1, 45))
    def test_changed_waits_give_the_order_that_a_live_run_would(self, before, after, old_limit, new_limit):
        _, race = self.proved(before, before, (old_limit + 0.25) / 1000)
        timeout = (new_limit + 0.25) / 1000
        expected = self.timeline(None, after).as_completed(timeout)
        assert self.timeline(race, after).as_completed(timeout) == expected


def test_a_set_of_futures_has_the_order_of_their_work():
    futures = Futures(Timeline(**dict.fromkeys("dbeac", 0)).futures.values())
    assert [future.name for future in futures] == list("abcde")
    assert [futures.pop().name for _ in range(5)] == list("abcde")
    with pytest.raises(KeyError):
        futures.pop()
