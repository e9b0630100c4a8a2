"""`asyncio`: `wait` and `as_completed`. `wait_for` needs nothing: what it cancelled never answers."""

import asyncio
from collections.abc import Coroutine, Generator, Iterable, Iterator
from typing import Any

from evalkit.capture.determinism.races.waits import Futures, RecordedWait, Wait

_real_wait = asyncio.wait


def install(module: Any) -> None:
    module.wait, module.as_completed = _wait, _AsCompleted


async def _do(waits: Generator[Wait, Any, Any]) -> Any:
    done: Any = None
    try:
        while True:
            futures, timeout, return_when = waits.send(done)
            if futures:
                done, _ = await _real_wait(futures, timeout=timeout, return_when=return_when)
            else:
                await asyncio.sleep(timeout or 0)
    except StopIteration as result:
        return result.value


async def _wait(fs: Any, *, timeout: float | None = None, return_when: str = "ALL_COMPLETED") -> Any:
    fs = fs if asyncio.isfuture(fs) else list(fs)
    is_race = timeout is not None or return_when != "ALL_COMPLETED"
    if is_race and isinstance(fs, list) and fs and all(map(asyncio.isfuture, fs)):
        return await _do(RecordedWait("asyncio.wait", fs, timeout).wait(return_when))
    return tuple(map(Futures, await _real_wait(fs, timeout=timeout, return_when=return_when)))


class _AsCompleted:
    """Gives awaitables to `for`, and the tasks themselves to `async for`."""

    def __init__(self, fs: Iterable[Any], *, timeout: float | None = None) -> None:
        self._contest = RecordedWait(
            "asyncio.as_completed", map(asyncio.ensure_future, dict.fromkeys(fs)), timeout
        )
        self._left = len(self._contest.futures)
        self._turn = asyncio.Lock()

    def __iter__(self) -> Iterator[Coroutine[Any, Any, Any]]:
        return self

    def __aiter__(self) -> "_AsCompleted":
        return self

    def __next__(self) -> Coroutine[Any, Any, Any]:
        self._count(StopIteration)
        return self._result()

    async def __anext__(self) -> Any:
        self._count(StopAsyncIteration)
        return await self._next()

    def _count(self, stop: type[Exception]) -> None:
        if not self._left:
            raise stop
        self._left -= 1

    async def _next(self) -> Any:
        async with self._turn:
            try:
                return await _do(self._contest.next())
            except TimeoutError:
                raise TimeoutError from None

    async def _result(self) -> Any:
        return (await self._next()).result()
