"""A lock and a queue whose waits the clock can see.

Conditions, events, the other queues and futures are all built on this lock. Threads that want one of the
project's own locks, or a semaphore, at the same moment get it by age, however the system runs them.
"""

import queue
import sys
import threading
import types
from _thread import allocate_lock
from collections import deque
from collections.abc import Callable
from typing import Any

from evalkit.capture.determinism.time.clock import Waiter, clock
from evalkit.capture.libraries import importer, is_installed
from evalkit.capture.patching import Patches


def install(patches: Patches) -> None:
    """Make `threading` and `queue` wait on the clock."""
    patches.replace(threading, "Lock", Lock)
    patches.replace(threading, "_allocate_lock", Lock)
    patches.require(threading, "_PyRLock")
    patches.replace(threading, "_CRLock", RLock)
    patches.replace(threading, "_time", clock.read)
    patches.replace(queue, "SimpleQueue", SimpleQueue)
    patches.replace(queue, "time", clock.read)
    patches.wrap(threading.Semaphore, "acquire")(_acquire_semaphore)
    patches.wrap(threading.Semaphore, "__enter__")(_acquire_semaphore)


class Lock:
    """Replaces `threading.Lock`."""

    __slots__ = ("__weakref__", "_lock", "_waiters", "is_projects")
    __name__ = "lock"  # as the real one is called, in the label of a task that is given one

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._waiters: deque[Waiter] | None = None  # made when needed, since most locks never have any
        self.is_projects = not is_installed(sys._getframe(1).f_code.co_filename)

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        """Take the lock, and return whether that succeeded. A negative time-out means no limit."""
        if self.is_projects:
            _take_turn()
        if self._lock.acquire(False):
            return True
        if not blocking or timeout == 0:
            return False
        with clock.mutex:
            if self._waiters is None:
                self._waiters = deque()
        limit = None if timeout < 0 else timeout
        return _wait_until(self._try_acquire, self._waiters, limit)

    def release(self, *_: object) -> None:
        """Free the lock, and wake the thread that has waited longest for it."""
        self._lock.release()
        if self._waiters:
            _wake_one(self._waiters)

    def locked(self) -> bool:
        """Return whether the lock is taken."""
        return self._lock.locked()

    def _at_fork_reinit(self) -> None:
        """Start afresh. The standard library calls this in a forked child."""
        self._lock = allocate_lock()
        self._waiters = None

    def _try_acquire(self) -> bool:
        return self._lock.acquire(False)

    __enter__ = acquire
    __exit__ = release


class RLock(threading._PyRLock):  # type: ignore[name-defined, misc]
    """What `threading.RLock` returns: the Python class, which uses our lock, under the usual name."""

    def __init__(self) -> None:
        super().__init__()
        self._block.is_projects = not is_installed(sys._getframe(2).f_code.co_filename)


class SimpleQueue:
    """Replaces `queue.SimpleQueue`. As there, `put` takes no lock that a finalizer could interrupt."""

    def __init__(self) -> None:
        self._items: deque[Any] = deque()
        self._waiters: deque[Waiter] = deque()

    def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
        """Add an item. This never blocks."""
        self._items.append(item)
        if self._waiters:
            _wake_one(self._waiters)

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        """Remove and return the oldest item. Raise `queue.Empty` if none comes in time."""
        taken = []

        def try_take() -> bool:
            try:
                taken.append(self._items.popleft())
            except IndexError:
                return False
            return True

        if not try_take() and block:
            _wait_until(try_take, self._waiters, timeout)
        if not taken:
            raise queue.Empty
        return taken[0]

    def get_nowait(self) -> Any:
        """Remove and return the oldest item. Raise `queue.Empty` if there is none."""
        return self.get(block=False)

    def qsize(self) -> int:
        """Return the number of items."""
        return len(self._items)

    def empty(self) -> bool:
        """Return whether there are no items."""
        return not self._items

    put_nowait = put
    __class_getitem__: Any = classmethod(types.GenericAlias)


def _acquire_semaphore(
    original: Any, semaphore: Any, blocking: bool = True, timeout: float | None = None
) -> Any:
    if blocking and timeout != 0:  # a thread pool only looks at its own
        _take_turn()
    return original(semaphore, blocking, timeout)


def _take_turn() -> None:
    # Not during an import, for which other threads may be waiting where the clock cannot see.
    if clock.needs_turn() and importer(sys._getframe()) is None:
        clock.take_turn()


def _wait_until(attempt: Callable[[], bool], waiters: deque[Waiter], timeout: float | None) -> bool:
    """Wait among `waiters`, and call `attempt` after each wake-up. Return whether it succeeded in time."""
    deadline = None
    if timeout is not None:
        deadline = clock.read() + timeout
    while True:
        waiter = Waiter()
        with clock.mutex:
            waiters.append(waiter)  # before the attempt, so that no wake-up is missed
            if attempt():
                waiters.remove(waiter)
                return True
        time_left = None
        if deadline is not None:
            time_left = max(deadline - clock.read(), 0)
        was_woken = clock.wait(waiter, time_left)
        if attempt():
            return True
        if not was_woken:
            return False


def _wake_one(waiters: deque[Waiter]) -> None:
    """Wake the first waiter that has not timed out."""
    with clock.mutex:
        while waiters:
            if clock.wake(waiters.popleft()):
                return
