"""`concurrent.futures`: `as_completed`, `wait`, and `result` with a time-out."""

import time
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from evalkit.capture import session
from evalkit.capture.determinism.races.waits import Futures, RecordedWait, Wait
from evalkit.capture.import_hooks import wrap


def install(futures: Any) -> None:
    real_wait, real_as_completed = futures.wait, futures.as_completed

    def do(waits: Generator[Wait, Any, Any]) -> Any:
        done = None
        try:
            while True:
                step = waits.send(done)
                if step.futures:
                    done = real_wait(*step).done
                else:
                    time.sleep(step.timeout or 0)
        except StopIteration as result:
            return result.value

    def wait(fs: Iterable[Any], timeout: float | None = None, return_when: str = "ALL_COMPLETED") -> Any:
        if timeout is None and return_when == "ALL_COMPLETED":  # no race
            sets = map(Futures, real_wait(fs))
        else:
            sets = do(RecordedWait("wait", fs, timeout).wait(return_when))
        return futures._base.DoneAndNotDoneFutures(*sets)

    def as_completed(fs: Iterable[Any], timeout: float | None = None) -> Iterator[Any]:
        contest = RecordedWait("as_completed", fs, timeout)
        if session.current().live:  # the real one takes no longer for a thousand futures than for each
            try:
                yield from map(contest.hand_over, real_as_completed(contest.futures, timeout))
            except TimeoutError:
                raise contest.time_out() from None
        while contest.pending:
            yield do(contest.next())

    @wrap(futures.Future, "result")
    def result(original: Any, future: Any, timeout: float | None = None) -> Any:
        if timeout is not None and not future.cancelled() and not wait([future], timeout).done:
            raise TimeoutError
        return original(future)

    futures.wait, futures.as_completed = wait, as_completed
