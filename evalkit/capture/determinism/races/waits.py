"""One wait on several futures. Its winners are recorded, and a replay prefers them.

The logic is written once for threads and for asyncio, as generators. They yield each `Wait` for their caller
to do, and are sent the futures that were done at its end.
"""

import math
from collections import deque
from collections.abc import Collection, Generator, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from evalkit.capture import session
from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.races.log import RaceLog, note_finish
from evalkit.capture.determinism.races.timetable import (
    ALL_COMPLETED,
    FIRST_COMPLETED,
    FIRST_EXCEPTION,
    Timetable,
    to_replayed,
)
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.nested_calls import inside_call
from evalkit.cassette.calls import Race

_SAME_TIMEOUT_SECONDS = 1e-6  # two time-outs this close are the same
_SAME_DEADLINE_SECONDS = 0.002  # and so are two deadlines this close
_WRITTEN_DECIMALS = 3  # a time-out with more decimals was computed, not written in the code


class Wait(NamedTuple):
    """The arguments of one call of the library's own `wait`."""

    futures: list[Any]  # if empty, only let the time pass
    timeout: float | None
    return_when: str = ALL_COMPLETED


_Result = TypeVar("_Result")
Steps: TypeAlias = Generator[Wait, Any, _Result]


class Futures(set[Any]):
    """A set of futures whose order is the same in every run. A plain set's follows memory addresses."""

    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(super().__iter__(), key=task_ids.sort_key))

    def pop(self) -> Any:
        """Remove and return the first future."""
        if not self:
            return super().pop()  # raises the usual error
        first = next(iter(self))
        self.remove(first)
        return first


def is_race(timeout: float | None, return_when: str) -> bool:
    """Return whether the result of a `wait` with these arguments depends on timing."""
    return timeout is not None or return_when != ALL_COMPLETED


def begin_wait(kind: str, futures: Iterable[Any], timeout: float | None) -> "RecordedWait":
    """Return a new wait of the current task, in the log of the current case. `kind` begins its name."""
    log = session.current().races
    distinct = list(dict.fromkeys(futures))
    name = None
    if not inside_call.get():
        name = task_ids.current.get().next_name(f"{kind}({len(distinct)})")
    return RecordedWait(log, name, distinct, timeout)


class RecordedWait:
    """One call of `wait` or `as_completed`, on distinct futures.

    It follows the race that the log has recorded under `name`, if there is one, and logs its own outcome.
    Without a name it does neither.
    """

    def __init__(self, log: RaceLog, name: str | None, futures: Iterable[Any], timeout: float | None) -> None:
        self.futures = sorted(futures, key=task_ids.sort_key)
        self.pending = dict.fromkeys(self.futures)  # those that the program has not been given yet
        self._positions = {future: position for position, future in enumerate(self.futures)}
        self._log = log
        self._timeout = timeout
        self._return_when = FIRST_COMPLETED
        self._began = log.now()

        # The outcome so far.
        self._winners: list[int] = []
        self._winner_times_ms: list[int] = []
        self._timed_out = False
        self._ended = self._began

        self._recorded: Race | None = None
        self._timetable: Timetable | None = None
        self._ready: deque[Any] = deque()  # finished futures, in the order that the program will get them
        if name is not None:
            log.watched[name] = self._outcome
            self._recorded = log.recorded.get(name)
        if name is not None and self._recorded:
            for future in self.futures:  # where the recorded order fails, they come in their own
                future.add_done_callback(note_finish)
            log.replayed[name] = partial(self._as_replayed, self._recorded)
            if Timetable.fits(self.futures, self._recorded.replayed):
                self._timetable = Timetable(log, self.futures, self._recorded.replayed)

    def wait(self, return_when: str) -> Steps[tuple[Futures, Futures]]:
        """Return the done and the pending futures, as the library's `wait` does."""
        self._return_when = return_when
        done = None
        if self._recorded:
            done = yield from self._repeat_wait(self._recorded)
        if done is None:
            done = yield Wait(self.futures, self._time_to_deadline(), return_when)
            ended_early = _is_enough(done, return_when)
            self._timed_out = len(done) < len(self.futures) and not ended_early
        self._ended = self._log.now()
        for future in Futures(done):
            self.add_winner(future)
        return Futures(done), Futures(self.pending)

    def next_finished(self) -> Steps[Any]:
        """Return the next future of `as_completed`. Raise `TimeoutError` at the deadline."""
        if self._recorded:
            winner = yield from self._repeat_next(self._recorded)
            if winner is not None:
                return self.add_winner(winner)
            self._recorded = None  # the code has changed, so the natural order takes over
        if not self._ready:
            done = yield Wait(list(self.pending), self._time_to_deadline(), FIRST_COMPLETED)
            self._ready.extend(sorted(Futures(done), key=self._log.finish_time))
        if not self._ready:
            raise self.time_out()
        return self.add_winner(self._ready.popleft())

    def add_winner(self, future: Any) -> Any:
        """Log that the program is given this future next, and return it."""
        del self.pending[future]
        self._winners.append(self._positions[future])
        self._ended = self._log.now()
        self._winner_times_ms.append(math.ceil(self._ended * 1000))
        return future

    def time_out(self) -> TimeoutError:
        """Log that the time ran out, and return the error to raise."""
        self._timed_out = True
        self._ended = self._log.now()
        return TimeoutError(f"{len(self.pending)} (of {len(self.futures)}) futures unfinished")

    def _repeat_wait(self, recorded: Race) -> Steps[list[Any] | None]:
        """Return the recorded winners, or None if the wait cannot end as it did in the recording."""
        winners = self._futures_at(recorded.winners)
        if not winners and recorded.timeout is None:  # the case ended first
            return None
        timetable = self._exact_timetable()
        if timetable:
            losers = self.pending.keys() - winners
            if not timetable.is_for(self._return_when) or timetable.has_gained_on_start(losers, self._began):
                return None
        in_time = yield from self._wait_for_winners(winners, recorded.at)
        if not in_time:
            return None
        if recorded.timeout is None:
            return winners
        self._timed_out = yield from self._wait_for_deadline(recorded, self.pending.keys() - winners)
        return winners if self._timed_out else None

    def _repeat_next(self, recorded: Race) -> Steps[Any]:
        """Return the next recorded winner, or None if it is late or there is none.

        Raise `TimeoutError` where the recording did.
        """
        turn = len(self._winners)
        winners = self._futures_at(recorded.winners[turn : turn + 1])
        if winners:
            in_time = yield from self._wait_for_winners(winners, recorded.at[turn : turn + 1])
            return winners[0] if in_time else None
        timed_out = yield from self._wait_for_deadline(recorded, self.pending)
        if timed_out:
            raise self.time_out()
        return None

    def _exact_timetable(self) -> Timetable | None:
        """Return the proof's times, unless this replay's cannot be held to them."""
        return self._timetable if clock.is_exact() else None

    def _wait_for_winners(self, winners: list[Any], recorded_times_ms: Iterable[int]) -> Steps[bool]:
        """Return whether all these futures finish in time.

        The program's own deadline still holds. The wait has a limit too, so changed code never hangs here.
        """
        for winner in self._timetable.in_order(winners) if self._timetable else ():
            while not winner.done() and (timetable := self._exact_timetable()):
                next_finish = timetable.next_finish()
                limit = self._within_deadline(timetable.time_left(winner, self.pending))
                if not (yield Wait([winner, next_finish], limit, FIRST_COMPLETED)):
                    return False
        if timetable := self._exact_timetable():
            return timetable.are_on_time(winners, self.pending)
        is_contest = len(self.futures) > 1
        if is_contest and not self._log.trust.ask():
            return False
        if not _all_done(winners):
            limit = self._log.time_left(max(recorded_times_ms, default=0) / 1000)
            yield Wait(winners, self._within_deadline(limit))
        return _all_done(winners)

    def _wait_for_deadline(self, recorded: Race, losers: Collection[Any]) -> Steps[bool]:
        """Let the time run out and return True, if it did in the recording and no loser is now in time."""
        if recorded.timeout is None or self._timeout is None:
            return False
        timetable = self._exact_timetable()
        if timetable is None:
            if not self._log.trust.ask():
                return False
            if not self._times_out_again(recorded.timeout, self._timeout, recorded.ended):
                return False
            yield Wait([], self._time_to_deadline())
            return True
        while True:
            next_finish = timetable.next_finish()
            if timetable.has_gained_on_deadline(losers, self._began + self._timeout):
                return False
            if not (yield Wait([next_finish], self._time_to_deadline())):
                return True

    def _times_out_again(self, recorded_timeout: float, timeout: float, recorded_end: float) -> bool:
        """Return whether the program has not made its time-out longer, going by the live run alone."""
        is_longer = timeout > recorded_timeout + _SAME_TIMEOUT_SECONDS
        if not is_longer:
            return True
        # A time-out that is computed from a deadline grows at replay, where computing takes no time.
        # So compare the deadlines.
        was_computed = recorded_timeout == 0 or recorded_timeout != round(recorded_timeout, _WRITTEN_DECIMALS)
        return was_computed and self._began + timeout <= recorded_end + _SAME_DEADLINE_SECONDS

    def _time_to_deadline(self) -> float | None:
        if self._timeout is None:
            return None
        return max(self._began + self._timeout - self._log.now(), 0)

    def _within_deadline(self, seconds: float) -> float | None:
        """Return the time-out for a wait of so many seconds, which may be endless."""
        if self._timeout is not None:
            seconds = min(seconds, self._began + self._timeout - self._log.now())
        return None if seconds == math.inf else max(seconds, 0)

    def _futures_at(self, positions: Iterable[int]) -> list[Any]:
        return [self.futures[position] for position in positions if position < len(self.futures)]

    def _as_replayed(self, recorded: Race) -> Race:
        """Return the recorded race with this replay's times, and with its outcome where that differs."""
        outcome = self._outcome()
        is_same = outcome.winners == recorded.winners and self._timed_out == (recorded.timeout is not None)
        deadline = self._began + (self._timeout or 0)
        replayed = to_replayed(self._log, self.futures, self._return_when, self._began, deadline)
        return (recorded if is_same else outcome)._replace(replayed=replayed)

    def _outcome(self) -> Race:
        return Race(
            winners=tuple(self._winners),
            at=tuple(self._winner_times_ms),
            timeout=self._timeout if self._timed_out else None,
            ended=self._ended,
        )


def _all_done(futures: Iterable[Any]) -> bool:
    return all(future.done() for future in futures)


def _is_enough(done: Collection[Any], return_when: str) -> bool:
    """Return whether these futures end a wait, even if others are pending."""
    if return_when == FIRST_COMPLETED:
        return bool(done)
    if return_when == FIRST_EXCEPTION:
        return any(not future.cancelled() and future.exception() for future in done)
    return False
