"""Lets a thread skip a recorded latency, unless another thread may be keeping a deadline for it.

Locks are left alone in a block, so what the other threads wait for is read from their stacks. In doubt the
latency really passes, which is slower and never wrong.
"""

import sys
import threading
from collections.abc import Iterator
from types import FrameType

_SPARE_SECONDS = 1.0  # for the program's own work
_POOLS_AND_LOOPS = ("asyncio.", "concurrent.futures.")


class ThreadSkipping:
    """The threads of one block. `longest` is what all its calls take, one after the other, in seconds."""

    def __init__(self, longest: float) -> None:
        self.skipped = 0.0  # by all threads together
        self.waiting: dict[int, float] = {}  # the threads that wait for a latency, and when each is due
        self._far_off = longest + _SPARE_SECONDS
        self._older = set(threading.enumerate()) - {threading.current_thread()}

    def is_alone(self) -> bool:
        """Say whether no other thread may have a part in this block."""
        return next(self._others(), None) is None

    def may_skip(self, due: float) -> bool:
        """Say whether nothing would happen in any other thread until this one's wait is due."""
        waiting = self.waiting.copy()
        return all(
            waiting[thread] >= due if thread in waiting else self._is_at_rest(stack)
            for thread, stack in self._others()
        )

    def _others(self) -> Iterator[tuple[int, list[FrameType]]]:
        """Yield the stacks. An older thread, such as a server's, counts only in a pool or an event loop."""
        frames = sys._current_frames()
        for thread in threading.enumerate():
            if thread.ident is None or thread.ident == threading.get_ident():
                continue
            stack = list(_outwards(frames.get(thread.ident)))
            if thread not in self._older or any(_place(each).startswith(_POOLS_AND_LOOPS) for each in stack):
                yield thread.ident, stack

    def _is_at_rest(self, stack: list[FrameType]) -> bool:
        """Say whether a thread waits, with no time-out that the recorded calls could use up."""
        place = _place(stack[0]) if stack else ""
        if place == "concurrent.futures.thread._worker":
            return "work_item" not in stack[0].f_locals
        is_loop = place == "selectors.select" and any(_place(each).startswith("asyncio.") for each in stack)
        if not (is_loop or place in ("threading.wait", "threading.join", "threading._wait_for_tstate_lock")):
            return False
        if "threading.start" in map(_place, stack):  # that wait is about to end
            return False
        names = stack[0].f_locals
        if "waiter" in names and not names["waiter"].locked():  # it has been woken
            return False
        timeout = names.get("timeout")
        return timeout is None or not 0 <= timeout <= self._far_off


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _place(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
