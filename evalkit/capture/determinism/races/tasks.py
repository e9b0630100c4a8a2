"""Records and replays the races of `asyncio.wait` and `asyncio.as_completed`.

`wait_for` needs no patch: a call that it cancelled in the recording never answers at replay.

Do not rename `_wait`, `_AsCompleted` or its `_result`: cassettes hold the names of tasks that run them.
"""

import asyncio
from collections.abc import Coroutine, Iterable, Iterator
from typing import Any

from evalkit.capture.determinism.races.log import note_finish
from evalkit.capture.determinism.races.timetable import ALL_COMPLETED
from evalkit.capture.determinism.races.waits import Futures, Steps, begin_wait, is_race
from evalkit.capture.patching import Patches

_real_wait = asyncio.wait


def install(patches: Patches, module: Any) -> None:
    """Patch `asyncio`."""
    patches.replace(module, "wait", _wait)
    patches.replace(module, "as_completed", _AsCompleted)

    @patches.wrap(module.BaseEventLoop, "create_task")
    def create_task(original: Any, *args: Any, **options: Any) -> Any:
        task = original(*args, **options)
        task.add_done_callback(note_finish)
        return task


async def _run_steps(steps: Steps[Any]) -> Any:
    """Do each wait that a `RecordedWait` asks for, and return its result."""
    done: Any = None
    try:
        while True:
            step = steps.send(done)
            if step.futures:
                done, _ = await _real_wait(step.futures, timeout=step.timeout, return_when=step.return_when)
            else:
                await asyncio.sleep(step.timeout or 0)
    except StopIteration as stop:
        return stop.value


async def _wait(fs: Any, *, timeout: float | None = None, return_when: str = ALL_COMPLETED) -> Any:
    """Replaces `asyncio.wait`. Wrong arguments go to the real one, which raises the usual error."""
    if not asyncio.isfuture(fs):
        fs = list(fs)
        if is_race(timeout, return_when) and fs and all(map(asyncio.isfuture, fs)):
            return await _run_steps(begin_wait("asyncio.wait", fs, timeout).wait(return_when))
    done, pending = await _real_wait(fs, timeout=timeout, return_when=return_when)
    return Futures(done), Futures(pending)


class _AsCompleted:
    """Replaces `asyncio.as_completed`. It gives awaitables to `for`, and the tasks to `async for`."""

    def __init__(self, fs: Iterable[Any], *, timeout: float | None = None) -> None:
        futures = map(asyncio.ensure_future, dict.fromkeys(fs))
        self._race = begin_wait("asyncio.as_completed", futures, timeout)
        self._items_left = len(self._race.futures)
        self._lock = asyncio.Lock()  # the program may await several items at once

    def __iter__(self) -> Iterator[Coroutine[Any, Any, Any]]:
        return self

    def __aiter__(self) -> "_AsCompleted":
        return self

    def __next__(self) -> Coroutine[Any, Any, Any]:
        if not self._items_left:
            raise StopIteration
        self._items_left -= 1
        return self._result()

    async def __anext__(self) -> Any:
        if not self._items_left:
            raise StopAsyncIteration
        self._items_left -= 1
        return await self._next_finished()

    async def _next_finished(self) -> Any:
        async with self._lock:
            try:
                return await _run_steps(self._race.next_finished())
            except TimeoutError:
                raise TimeoutError from None  # asyncio's has no message

    async def _result(self) -> Any:
        future = await self._next_finished()
        return future.result()
