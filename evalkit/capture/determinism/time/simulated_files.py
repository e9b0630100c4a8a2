"""Descriptors that only evalkit's own threads make ready. To wait for them takes no real time at replay."""

import select
import selectors
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from evalkit.capture.determinism.time.clock import Waiter, clock
from evalkit.capture.patching import Patches

POLL_SECONDS = 0.002  # how often a wait looks at real sockets and pipes

_descriptors: set[int] = set()
_waiters: set[Waiter] = set()


def add(descriptor: int) -> None:
    """Note such a descriptor. Whoever makes it ready must call `wake_waiters`."""
    _descriptors.add(descriptor)


def remove(descriptor: int) -> None:
    """Forget a descriptor that is being closed."""
    _descriptors.discard(descriptor)


def count_real(descriptors: Iterable[int]) -> int:
    """Return how many of these are ordinary sockets and pipes."""
    return len(set(descriptors) - _descriptors)


def wake_waiters() -> None:
    """Have all that wait for descriptors look again."""
    for waiter in list(_waiters):
        clock.wake(waiter)


@contextmanager
def watching(waiter: Waiter) -> Iterator[None]:
    """Have `wake_waiters` end this wait. Enter the block before looking, so that nothing is missed."""
    _waiters.add(waiter)
    try:
        yield
    finally:
        _waiters.discard(waiter)


def install(patches: Patches) -> None:
    """Put `select` and the selectors on the replay's clock, where they wait for such a descriptor."""

    @patches.wrap(select, "select")
    def wait_for_lists(original: Any, read: Any, write: Any, error: Any, timeout: float | None = None) -> Any:
        lists = [list(read), list(write), list(error)]
        descriptors = [
            file.fileno() if hasattr(file, "fileno") else file for files in lists for file in files
        ]
        return _wait(lambda seconds: original(*lists, seconds), descriptors, timeout)

    def wait_for_map(original: Any, selector: Any, timeout: float | None = None) -> Any:
        return _wait(lambda seconds: original(selector, seconds), selector.get_map() or (), timeout)

    for name in ("SelectSelector", "PollSelector", "EpollSelector", "KqueueSelector"):
        if hasattr(selectors, name):
            patches.wrap(getattr(selectors, name), "select")(wait_for_map)


def _wait(look: Callable[[float | None], Any], descriptors: Iterable[int], timeout: float | None) -> Any:
    if (timeout is not None and timeout <= 0) or _descriptors.isdisjoint(descriptors):
        return look(timeout)
    deadline = None if timeout is None else clock.read() + timeout
    while True:
        waiter = Waiter()
        with watching(waiter):
            ready = look(0)
            if any(ready):
                return ready
            left = None if deadline is None else max(deadline - clock.read(), 0)
            if count_real(descriptors) and (left is None or left > POLL_SECONDS):
                clock.keep_real_pace()
                clock.wait(waiter, POLL_SECONDS)
            elif not clock.wait(waiter, left):
                return look(0)
