"""Runs the work of a connection in its caller's thread or task.

That work is a generator of waits. It never waits itself, so the same code serves threads and asyncio.
"""

import selectors
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, NamedTuple, TypeAlias, TypeVar

from evalkit.capture.playback import on_event_loop

Result = TypeVar("Result")

_SHORTEST_INTERRUPTED_PAUSE = 0.01  # seconds; a plain sleep is quicker


class SocketWait(NamedTuple):
    """A wait for a real socket."""

    descriptor: int
    to_write: bool
    seconds: float | None = None


Work: TypeAlias = Generator[float | SocketWait, None, Result]  # a number is seconds to pause


class Pump:
    """Does the waiting for one connection."""

    def __init__(self) -> None:
        self._wake: Callable[[], object] | None = None

    def run(self, work: Work[Result]) -> Result:
        """Do the work in this thread, and return its result."""
        with closing(work):
            while True:
                try:
                    step = next(work)
                except StopIteration as end:
                    return end.value  # type: ignore[no-any-return]
                if isinstance(step, SocketWait):
                    wait_for(step)
                else:
                    self._pause(step)

    async def run_async(self, work: Work[Result]) -> Result:
        """Do the work in this task, and return its result."""
        with closing(work):
            while True:
                try:
                    step = next(work)
                except StopIteration as end:
                    return end.value  # type: ignore[no-any-return]
                await self._wait_async(step)

    def interrupt(self) -> None:
        """End the pause that is under way, from any thread."""
        wake = self._wake
        if wake:
            wake()

    def _pause(self, seconds: float) -> None:
        if not seconds:
            return
        if seconds < _SHORTEST_INTERRUPTED_PAUSE:
            time.sleep(seconds)
            return
        interrupted = threading.Event()
        self._wake = interrupted.set
        interrupted.wait(seconds)

    async def _wait_async(self, step: float | SocketWait) -> None:
        import asyncio

        loop: Any = asyncio.get_running_loop()
        over = loop.create_future()

        def end() -> None:
            if not over.done():
                over.set_result(None)

        seconds = step.seconds if isinstance(step, SocketWait) else on_event_loop(step)
        timer = None if seconds is None else loop.call_later(seconds, end)
        if isinstance(step, SocketWait):
            (loop.add_writer if step.to_write else loop.add_reader)(step.descriptor, end)
        self._wake = lambda: loop.call_soon_threadsafe(end)
        try:
            await over
        finally:
            self._wake = None
            if timer:
                timer.cancel()
            if isinstance(step, SocketWait):
                (loop.remove_writer if step.to_write else loop.remove_reader)(step.descriptor)


def wait_for(wait: SocketWait) -> bool:
    """Block until a socket is ready or the time is up, and say whether it is ready."""
    with selectors.PollSelector() as selector:
        selector.register(wait.descriptor, selectors.EVENT_WRITE if wait.to_write else selectors.EVENT_READ)
        return bool(selector.select(wait.seconds))
