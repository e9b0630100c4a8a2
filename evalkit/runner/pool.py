"""Spreads work over several lanes, and leaves no process behind."""

import os
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any, TypeVar

from evalkit.model import Execution, Suite
from evalkit.runner.slot import WorkerSlot

Item = TypeVar("Item")
Done = TypeVar("Done")

_WATCH_EVERY = 0.1
_FEW, _FIRST_ALONE = 8, 0.4


class _Lanes:
    """The lanes of one suite, and their scratch folder."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="evalkit-", ignore_cleanup_errors=True)
        self._lanes: list[WorkerSlot] = []

    def first(self, count: int, suite: Suite) -> list[WorkerSlot]:
        scratch = Path(self._folder.name).resolve()
        self._lanes += [WorkerSlot(suite, scratch) for _ in range(count - len(self._lanes))]
        for lane in self._lanes:  # one that was started early does not yet know the command's isolation
            lane.suite = suite._replace(cases=())
        return self._lanes[:count]

    def close(self) -> None:
        for lane in self._lanes:
            lane.close()
        self._folder.cleanup()


_warm: ContextVar[dict[str, _Lanes] | None] = ContextVar("warm", default=None)
_started: dict[str, _Lanes] = {}


@contextmanager
def head_start(suite: Suite) -> Iterator[None]:
    """Starts a worker for the suite's next replay, to load while we read the cases and the baseline."""
    lanes = _started[suite.name] = _Lanes()
    try:
        lanes.first(1, suite)[0].start_early()
        yield
    finally:
        if _started.pop(suite.name, None):
            lanes.close()


@contextmanager
def kept_warm() -> Iterator[None]:
    """For many replays of the same code: each suite's workers serve them all, and import the target once."""
    kept: dict[str, _Lanes] = {}
    token = _warm.set(kept)
    try:
        yield
    finally:
        _warm.reset(token)
        for lanes in kept.values():
            lanes.close()


def each(
    work: Callable[[WorkerSlot, Item], Done],
    items: Sequence[Item],
    suite: Suite,
    execution: Execution,
    doing: str,
) -> Iterator[Done]:
    """The result of `work` for every item, as they finish."""
    suite = suite._replace(isolation=execution.isolation or suite.isolation)
    waiting = deque(items)
    finished: SimpleQueue[Done | BaseException] = SimpleQueue()
    all_done = Event()

    def drive(lane: WorkerSlot) -> None:
        try:
            if lane is not lanes[0] and len(items) <= _FEW:
                all_done.wait(_FIRST_ALONE)  # a few quick cases are over before a second import would be
            while item := _take(waiting):
                finished.put(work(lane, *item))
        except BaseException as error:
            finished.put(error)

    warm = _warm.get()
    pool = (warm or {}).pop(suite.name, None) or _started.pop(suite.name, None) or _Lanes()
    lanes = pool.first(min(execution.jobs or _cores(), len(items)), suite)
    threads = [Thread(target=drive, args=(lane,), daemon=True) for lane in lanes]
    try:
        for thread in threads:
            thread.start()
        yield from _with_progress(_collect(finished, len(items), lanes), len(items), execution, doing)
    except BaseException:
        warm = None
        waiting.clear()
        for lane in lanes:
            lane.stop()
        raise
    finally:
        all_done.set()
        for thread in filter(Thread.is_alive, threads):
            thread.join()
        if warm is None:
            pool.close()
        else:
            warm[suite.name] = pool


def _take(waiting: deque[Item]) -> tuple[Item] | None:
    with suppress(IndexError):
        return (waiting.popleft(),)
    return None


def _collect(
    finished: SimpleQueue[Done | BaseException], count: int, lanes: list[WorkerSlot]
) -> Iterator[Done]:
    watched = time.monotonic()
    while count:
        if time.monotonic() > watched + _WATCH_EVERY:
            watched = time.monotonic()
            for lane in lanes:
                lane.watch()
        try:
            result = finished.get(timeout=_WATCH_EVERY)
        except Empty:
            continue
        if isinstance(result, BaseException):
            raise result
        count -= 1
        yield result


def _with_progress(results: Iterator[Done], count: int, execution: Execution, doing: str) -> Any:
    if not (execution.progress and sys.stderr.isatty()):
        return results
    from tqdm import tqdm

    return tqdm(results, desc=doing, total=count, unit="case", delay=1, leave=False)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
