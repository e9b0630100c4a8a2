"""Tells whether a race still runs as it did in the proof's replay, so that its recorded outcome holds.

A future's shift is how much later it finishes than it did then. The recorded winners hold for as long as no
future is shifted less than they are. So a delay of the whole race changes nothing, and one of a winner does.
"""

import heapq
import math
from collections import deque
from collections.abc import Collection, Sequence
from typing import Any

from evalkit.capture.determinism.races.log import SAME_TIME_SECONDS, RaceLog

# asyncio and concurrent.futures use the same values.
ALL_COMPLETED = "ALL_COMPLETED"
FIRST_COMPLETED = "FIRST_COMPLETED"
FIRST_EXCEPTION = "FIRST_EXCEPTION"

# A race's `replayed` has a place in this list, the wait's start, its deadline, and each future's finish.
_RETURN_WHENS = (ALL_COMPLETED, FIRST_COMPLETED, FIRST_EXCEPTION)

_MOMENT_SECONDS = 1e-9  # a wait this long lets other threads finish what takes no time


def to_replayed(
    log: RaceLog, futures: Sequence[Any], return_when: str, began: float, deadline: float
) -> tuple[float, ...]:
    """Return what a race stores of this replay. An unfinished future gets the earliest time it could."""
    soonest = log.now() + SAME_TIME_SECONDS
    finishes = [log.finish_time(future) if future.done() else soonest for future in futures]
    milliseconds = [seconds * 1000 for seconds in (began, deadline, *finishes)]
    return (_RETURN_WHENS.index(return_when), *milliseconds)


class Timetable:
    """The times of one race in the proof's replay, beside those of this one."""

    def __init__(self, log: RaceLog, futures: Sequence[Any], replayed: Sequence[float]) -> None:
        self._log = log
        self._futures = futures
        self._return_when = replayed[0]
        self._began, self._deadline, *finishes = (milliseconds / 1000 for milliseconds in replayed[1:])
        self._finishes = dict(zip(futures, finishes, strict=True))
        self._arrivals: deque[tuple[float, int]] = deque()  # other threads add to it
        self._shifts: list[tuple[float, int]] = []  # a heap, with each future's position
        self._bells: list[Any] = []
        self._positions = {future: position for position, future in enumerate(futures)}
        for future in futures:
            if future.done():
                self._arrive(future)
            else:
                future.add_done_callback(self._arrive)

    @staticmethod
    def fits(futures: Sequence[Any], replayed: Sequence[float]) -> bool:
        """Return whether a race has times, and they are for so many futures."""
        return len(replayed[3:]) == len(futures) > 0

    def is_for(self, return_when: str) -> bool:
        """Return whether the proof's wait had this rule for its end."""
        return _RETURN_WHENS.index(return_when) == self._return_when

    def in_order(self, futures: Collection[Any]) -> list[Any]:
        """Return these futures in the order in which they finished in the proof's replay."""
        return sorted(futures, key=self._finishes.__getitem__)

    def next_finish(self) -> Any:
        """Return a future that is done as soon as another of the race's futures is."""
        bell = _new_future(like=self._futures[0])
        self._bells.append(bell)
        return bell

    def time_left(self, winner: Any, pending: Collection[Any]) -> float:
        """Return for how many more seconds a winner can be on time, given the futures that have finished."""
        latest = self._finishes[winner] + self._least_shift(pending) + SAME_TIME_SECONDS
        return max(latest - self._log.shared_now(), _MOMENT_SECONDS)

    def are_on_time(self, winners: Collection[Any], pending: Collection[Any]) -> bool:
        """Return whether no pending future has gained on these finished ones."""
        limit = self._least_shift(pending) + SAME_TIME_SECONDS
        return all(self._shift(winner) <= limit for winner in winners)

    def has_gained_on_start(self, losers: Collection[Any], began: float) -> bool:
        """Return whether a loser has finished before the wait began, and further ahead of it than it did."""
        early = [loser for loser in losers if loser.done() and self._log.finish_time(loser) < began]
        return any(self._shift(loser) < began - self._began - SAME_TIME_SECONDS for loser in early)

    def has_gained_on_deadline(self, losers: Collection[Any], deadline: float) -> bool:
        """Return whether a loser has finished further ahead of the deadline than it did."""
        return self._least_shift(losers) < deadline - self._deadline - SAME_TIME_SECONDS

    def _shift(self, future: Any) -> float:
        return self._log.finish_time(future) - self._finishes[future]

    def _least_shift(self, among: Collection[Any]) -> float:
        """Return the least shift of those futures that have finished. Any other is forgotten for good."""
        while self._arrivals:
            heapq.heappush(self._shifts, self._arrivals.popleft())
        while self._shifts:
            shift, position = self._shifts[0]
            if self._futures[position] in among:
                return shift
            heapq.heappop(self._shifts)
        return math.inf

    def _arrive(self, future: Any) -> None:
        self._arrivals.append((self._shift(future), self._positions[future]))
        while self._bells:
            try:
                bell = self._bells.pop()
            except IndexError:  # another thread has rung it
                return
            bell.set_result(None)


def _new_future(like: Any) -> Any:
    if hasattr(like, "get_loop"):
        return like.get_loop().create_future()
    from concurrent.futures import Future

    return Future()
