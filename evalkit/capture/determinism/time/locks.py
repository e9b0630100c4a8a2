"""Waits that the clock can see. Conditions, events, queues and futures are all built on this lock."""

import queue
import types
from _thread import allocate_lock
from collections import deque
from collections.abc import Callable
from typing import Any

from evalkit.capture.determinism.time.clock import Waiter, clock


def _wait_until(attempt: Callable[[], bool], waiters: deque[Waiter], timeout: float | None) -> bool:
    due = None if timeout is None else clock.read() + timeout
    while True:
        waiter = Waiter()
        with clock.mutex:
            waiters.append(waiter)
            if attempt():
                waiters.remove(waiter)
                return True
        if not clock.wait(waiter, None if due is None else max(due - clock.read(), 0)) or attempt():
            return waiter.woken or attempt()


def _wake_one(waiters: deque[Waiter]) -> None:
    with clock.mutex:
        while waiters and not clock.wake(waiters.popleft()):
            pass


class Lock:
    __slots__ = ("__weakref__", "_lock", "_waiters")

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._waiters: deque[Waiter] | None = None

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._lock.acquire(False):
            return True
        if not blocking or timeout == 0:
            return False
        with clock.mutex:
            if self._waiters is None:
                self._waiters = deque()
        return _wait_until(lambda: self._lock.acquire(False), self._waiters, None if timeout < 0 else timeout)

    def release(self, *_: object) -> None:
        self._lock.release()
        if self._waiters:
            _wake_one(self._waiters)

    def locked(self) -> bool:
        return self._lock.locked()

    __enter__, __exit__, _at_fork_reinit = acquire, release, __init__


class SimpleQueue:
    """As the built-in one, `put` takes no lock that a finalizer could interrupt."""

    def __init__(self) -> None:
        self._items: deque[Any] = deque()
        self._waiters: deque[Waiter] = deque()

    def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
        self._items.append(item)
        if self._waiters:
            _wake_one(self._waiters)

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        taken = []

        def take() -> bool:
            try:
                taken.append(self._items.popleft())
            except IndexError:
                return False
            return True

        if take() or (block and _wait_until(take, self._waiters, timeout)):
            return taken[0]
        raise queue.Empty

    def get_nowait(self) -> Any:
        return self.get(block=False)

    def qsize(self) -> int:
        return len(self._items)

    def empty(self) -> bool:
        return not self._items

    put_nowait = put
    __class_getitem__: Any = classmethod(types.GenericAlias)
