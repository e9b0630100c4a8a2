"""Records and replays the races of `concurrent.futures`: `wait`, `as_completed` and a timed `result`."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from evalkit.capture import session
from evalkit.capture.determinism.races.timetable import ALL_COMPLETED
from evalkit.capture.determinism.races.waits import Futures, Steps, begin_wait, is_race
from evalkit.capture.patching import Patches


def install(patches: Patches, module: Any) -> None:
    """Patch `concurrent.futures`."""
    patches.require(module, "wait", "as_completed", "_base")
    patches.require(module._base, "DoneAndNotDoneFutures")
    real_wait = module.wait
    real_as_completed = module.as_completed

    def wait(fs: Iterable[Any], timeout: float | None = None, return_when: str = ALL_COMPLETED) -> Any:
        fs = list(fs)
        if fs and is_race(timeout, return_when):
            race = begin_wait("wait", fs, timeout)
            done, pending = _run_steps(race.wait(return_when), real_wait)
        else:
            done, pending = map(Futures, real_wait(fs))
        return module._base.DoneAndNotDoneFutures(done, pending)

    def as_completed(fs: Iterable[Any], timeout: float | None = None) -> Iterator[Any]:
        race = begin_wait("as_completed", fs, timeout)
        if session.current().live:
            # The real one costs no more for each future when there are a thousand. Repeated waits would.
            try:
                for future in real_as_completed(race.futures, timeout):
                    yield race.add_winner(future)
            except TimeoutError:
                raise race.time_out() from None
        while race.pending:
            yield _run_steps(race.next_finished(), real_wait)

    @patches.wrap(module.Future, "result")
    def result(original: Any, future: Any, timeout: float | None = None) -> Any:
        if timeout is not None and not future.cancelled():
            done, _ = wait([future], timeout)
            if not done:
                raise TimeoutError
        return original(future)

    patches.replace(module, "wait", wait)
    patches.replace(module, "as_completed", as_completed)


def _run_steps(steps: Steps[Any], real_wait: Callable[..., Any]) -> Any:
    """Do each wait that a `RecordedWait` asks for, and return its result."""
    done = None
    try:
        while True:
            step = steps.send(done)
            if step.futures:
                done = real_wait(step.futures, step.timeout, step.return_when).done
            else:
                time.sleep(step.timeout or 0)
    except StopIteration as stop:
        return stop.value
