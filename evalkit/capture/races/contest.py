"""One wait on several futures: what it saw is recorded, and preferred at replay.

The logic is written once for threads and tasks, as generators that yield each `Wait` for their caller to do.
"""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple

from evalkit.capture import session, strands
from evalkit.cassette.calls import Race

_SLACK = 1.0  # how much later than recorded a winner may be; past that, the code must have changed


class Wait(NamedTuple):
    futures: list[Any]  # none: only let the time pass
    timeout: float | None
    return_when: str = "ALL_COMPLETED"


class Futures(set[Any]):
    """A set's order follows memory addresses. This one's is the same in every run."""

    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(super().__iter__(), key=strands.identity))

    def pop(self) -> Any:
        for first in self:
            self.remove(first)
            return first
        return super().pop()


class Contest:
    def __init__(self, kind: str, futures: Iterable[Any], timeout: float | None) -> None:
        self.session = session.current()
        self.futures = sorted(dict.fromkeys(futures), key=strands.identity)
        self.pending = dict.fromkeys(self.futures)
        self.timeout, self.began = timeout, self._now()
        self._places = {future: place for place, future in enumerate(self.futures)}
        self._winners: list[int] = []
        self._ran_out, self._ended = False, self.began
        self._ready: deque[Any] = deque()
        self._recorded: Race | None = None
        if strands.inside_call.get():
            return
        name = strands.current.get().number(f"{kind}({len(self.futures)})")
        if self.session.live:
            self.session.races[name] = self._race
        elif not self.session.mode.fault:
            self._recorded = self.session.cassette.races.get(name)

    def wait(self, return_when: str) -> Generator[Wait, Any, tuple[Futures, Futures]]:
        done = None
        if recorded := self._recorded:
            expected = self._expected(recorded.winners)
            if (yield from self._arrive(expected)) and (
                recorded.timeout is None or (yield from self._run_out())
            ):
                done = expected
        if done is None:
            done = yield Wait(self.futures, self.remaining(), return_when)
            enough = return_when == "FIRST_COMPLETED" or (
                return_when == "FIRST_EXCEPTION" and _any_failed(done)
            )
            self._ran_out = len(done) < len(self.futures) and not (done and enough)
        self._ended = self._now()
        for future in Futures(done):
            self.hand_over(future)
        return Futures(done), Futures(self.pending)

    def next(self) -> Generator[Wait, Any, Any]:
        """The next future to finish. Raises TimeoutError at the deadline."""
        if recorded := self._recorded:
            expected = self._expected(recorded.winners[len(self._winners) : len(self._winners) + 1])
            if expected and (yield from self._arrive(expected)):
                return self.hand_over(expected[0])
            if not expected and recorded.timeout is not None and (yield from self._run_out()):
                raise self.time_out()
            self._recorded = None
        if not self._ready:
            self._ready.extend(Futures((yield Wait(list(self.pending), self.remaining(), "FIRST_COMPLETED"))))
        if not self._ready:
            raise self.time_out()
        return self.hand_over(self._ready.popleft())

    def hand_over(self, future: Any) -> Any:
        del self.pending[future]
        self._winners.append(self._places[future])
        self._ended = self._now()
        return future

    def time_out(self) -> TimeoutError:
        self._ran_out, self._ended = True, self._now()
        return TimeoutError(f"{len(self.pending)} (of {len(self.futures)}) futures unfinished")

    def remaining(self) -> float | None:
        return None if self.timeout is None else max(self.began + self.timeout - self._now(), 0)

    def _expected(self, places: Iterable[int]) -> list[Any]:
        return [self.futures[place] for place in places if place < len(self.futures)]

    def _arrive(self, expected: list[Any]) -> Generator[Wait, Any, bool]:
        """Today's deadline still holds, and the wait is bounded, so changed code never hangs here."""
        assert self._recorded
        if not all(future.done() for future in expected):
            bound, remaining = max(self._recorded.ended - self._now(), 0) + _SLACK, self.remaining()
            yield Wait(expected, bound if remaining is None else min(bound, remaining))
        return all(future.done() for future in expected)

    def _run_out(self) -> Generator[Wait, Any, bool]:
        """The losers lose again, unless the deadline has been put off."""
        assert self._recorded and self._recorded.timeout is not None
        was = self._recorded.timeout
        if self.timeout is None:
            return False
        # A time-out worked out from a deadline grows at replay, where computing takes no time.
        computed = was != round(was, 3) or was == 0
        if self.timeout > was + 1e-6 and not (
            computed and self.began + self.timeout <= self._recorded.ended + 0.002
        ):
            return False
        yield Wait([], self.remaining())
        return True

    def _race(self) -> Race:
        return Race(tuple(self._winners), self.timeout if self._ran_out else None, self._ended)

    def _now(self) -> float:
        return time.monotonic() - self.session.started


def _any_failed(futures: Iterable[Any]) -> bool:
    return any(not future.cancelled() and future.exception() for future in futures)
