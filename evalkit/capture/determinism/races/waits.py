"""One wait on several futures: what it saw is recorded, and preferred at replay.

The logic is written once for threads and tasks, as generators that yield each `Wait` for their caller to do.
"""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple

from evalkit.capture import session
from evalkit.capture.determinism import task_ids
from evalkit.capture.nested_calls import inside_call
from evalkit.cassette.calls import Race


class Wait(NamedTuple):
    futures: list[Any]  # none: only let the time pass
    timeout: float | None
    return_when: str = "ALL_COMPLETED"


class Futures(set[Any]):
    """A set's order follows memory addresses. This one's is the same in every run."""

    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(super().__iter__(), key=task_ids.identity))

    def pop(self) -> Any:
        for first in self:
            self.remove(first)
            return first
        return super().pop()


class RecordedWait:
    def __init__(self, kind: str, futures: Iterable[Any], timeout: float | None) -> None:
        self._log = session.current().races
        self.futures = sorted(dict.fromkeys(futures), key=task_ids.identity)
        self.pending = dict.fromkeys(self.futures)
        self.timeout, self.began = timeout, self._log.now()
        self._places = {future: place for place, future in enumerate(self.futures)}
        self._winners: list[int] = []
        self._at: list[int] = []
        self._finished: dict[Any, float] = {}
        self._ran_out, self._ended = False, self.began
        self._ready: deque[Any] = deque()
        self._recorded: Race | None = None
        if inside_call.get():
            return
        name = task_ids.current.get().number(f"{kind}({len(self.futures)})")
        self._log.watched[name], self._recorded = self._race, self._log.recorded.get(name)
        if self._recorded:  # should it no longer hold, those that finished meanwhile come in their order
            for future in self.futures:
                future.add_done_callback(lambda done: self._finished.setdefault(done, self._log.now()))

    def wait(self, return_when: str) -> Generator[Wait, Any, tuple[Futures, Futures]]:
        done = None
        if recorded := self._recorded:
            expected = self._expected(recorded.winners)
            if (yield from self._arrive(expected, recorded.at)) and (
                recorded.timeout is None or (yield from self._run_out())
            ):
                done = expected
        if done is None:
            done = yield Wait(self.futures, self.remaining(), return_when)
            enough = return_when == "FIRST_COMPLETED" or (
                return_when == "FIRST_EXCEPTION" and _any_failed(done)
            )
            self._ran_out = len(done) < len(self.futures) and not (done and enough)
        self._ended = self._log.now()
        for future in Futures(done):
            self.hand_over(future)
        return Futures(done), Futures(self.pending)

    def next(self) -> Generator[Wait, Any, Any]:
        """The next future to finish. Raises TimeoutError at the deadline."""
        if recorded := self._recorded:
            turn = slice(len(self._winners), len(self._winners) + 1)
            expected = self._expected(recorded.winners[turn])
            if expected and (yield from self._arrive(expected, recorded.at[turn])):
                return self.hand_over(expected[0])
            if not expected and recorded.timeout is not None and (yield from self._run_out()):
                raise self.time_out()
            self._recorded = None
        if not self._ready:
            done = Futures((yield Wait(list(self.pending), self.remaining(), "FIRST_COMPLETED")))
            self._ready.extend(sorted(done, key=lambda future: self._finished.get(future, math.inf)))
        if not self._ready:
            raise self.time_out()
        return self.hand_over(self._ready.popleft())

    def hand_over(self, future: Any) -> Any:
        del self.pending[future]
        self._winners.append(self._places[future])
        self._ended = self._log.now()
        self._at.append(math.ceil(self._ended * 1000))
        return future

    def time_out(self) -> TimeoutError:
        self._ran_out, self._ended = True, self._log.now()
        return TimeoutError(f"{len(self.pending)} (of {len(self.futures)}) futures unfinished")

    def remaining(self) -> float | None:
        return None if self.timeout is None else max(self.began + self.timeout - self._log.now(), 0)

    def _expected(self, places: Iterable[int]) -> list[Any]:
        return [self.futures[place] for place in places if place < len(self.futures)]

    def _arrive(self, expected: list[Any], at: Iterable[int]) -> Generator[Wait, Any, bool]:
        """Today's deadline still holds, and the wait is bounded, so changed code never hangs here."""
        if not all(future.done() for future in expected):
            bound, remaining = self._log.time_left(max(at, default=0) / 1000), self.remaining()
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
        return Race(
            tuple(self._winners), tuple(self._at), self.timeout if self._ran_out else None, self._ended
        )


def _any_failed(futures: Iterable[Any]) -> bool:
    return any(not future.cancelled() and future.exception() for future in futures)
