"""Spreads work over several worker slots, and leaves no process behind."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import TypeVar

from evalkit.model import Execution, Suite
from evalkit.runner.scratch import Scratch, explaining_full_disk
from evalkit.runner.slot import WorkerSlot

Item = TypeVar("Item")
Done = TypeVar("Done")

_LIMIT_CHECK_SECONDS = 0.1

# A few quick cases are over before a second worker would have imported the target. So the others wait.
_FEW_ITEMS = 8
_FIRST_SLOT_LEAD_SECONDS = 0.4


class _Pool:
    """The slots of one suite, and their scratch folder."""

    def __init__(self) -> None:
        self._scratch = Scratch()
        self._slots: list[WorkerSlot] = []

    def slots(self, count: int, suite: Suite) -> list[WorkerSlot]:
        """Return so many slots, new ones where there are too few."""
        suite = suite._replace(cases=())  # a worker needs only the settings
        while len(self._slots) < count:
            self._slots.append(WorkerSlot(suite, self._scratch.path))
        for slot in self._slots:  # one that was started early does not know the command's isolation yet
            slot.suite = suite
        return self._slots[:count]

    def close(self) -> None:
        for slot in self._slots:  # all at once, since each takes a moment to end
            slot.stop()
        for slot in self._slots:
            slot.close()
        self._scratch.remove()


# Pools that wait for their suite's next `run_all`, by the suite's name.
_started_early: dict[str, _Pool] = {}
_kept_warm: ContextVar[dict[str, _Pool] | None] = ContextVar("kept_warm", default=None)


@contextmanager
def head_start(suite: Suite) -> Iterator[None]:
    """Start a worker for the suite's next replay. It loads while the cases and the baseline are read."""
    with explaining_full_disk():
        pool = _Pool()
    _started_early[suite.name] = pool
    try:
        with explaining_full_disk():
            pool.slots(1, suite)[0].start_early()
        yield
    finally:
        was_never_used = _started_early.pop(suite.name, None) is not None
        if was_never_used:
            pool.close()


@contextmanager
def kept_warm() -> Iterator[None]:
    """Keep each suite's workers from one replay to the next, so that the target is imported only once."""
    pools: dict[str, _Pool] = {}
    token = _kept_warm.set(pools)
    try:
        yield
    finally:
        _kept_warm.reset(token)
        for pool in pools.values():
            pool.close()


def run_all(
    work: Callable[[WorkerSlot, Item], Done],
    items: Sequence[Item],
    suite: Suite,
    execution: Execution,
    label: str,
) -> Iterator[Done]:
    """Yield `work(slot, item)` for every item, as they finish. `label` names the progress bar."""
    suite = suite._replace(isolation=execution.isolation or suite.isolation)
    slot_count = min(execution.jobs or _core_count(), len(items))
    waiting = deque(items)
    finished: SimpleQueue[Done | BaseException] = SimpleQueue()
    all_done = Event()

    def drive(slot: WorkerSlot) -> None:
        try:
            if slot is not slots[0] and len(items) <= _FEW_ITEMS:
                all_done.wait(_FIRST_SLOT_LEAD_SECONDS)
            for item in _drain(waiting):
                finished.put(work(slot, item))
        except BaseException as error:
            finished.put(error)

    with explaining_full_disk(), _pool_for(suite) as pool:
        slots = pool.slots(slot_count, suite)
        threads = [Thread(target=drive, args=(slot,), daemon=True) for slot in slots]
        try:
            for thread in threads:
                thread.start()
            results = _collect(finished, len(items), slots)
            yield from _with_progress(results, len(items), execution, label)
        except BaseException:
            waiting.clear()
            for slot in slots:
                slot.stop()
            raise
        finally:
            all_done.set()
            for thread in threads:
                if thread.is_alive():
                    thread.join()


@contextmanager
def _pool_for(suite: Suite) -> Iterator[_Pool]:
    """Lend the suite's waiting pool, or a new one. It is closed afterwards, unless it is to be kept warm."""
    warm_pools = _kept_warm.get()
    if warm_pools and suite.name in warm_pools:
        pool = warm_pools.pop(suite.name)
    elif suite.name in _started_early:
        pool = _started_early.pop(suite.name)
    else:
        pool = _Pool()
    try:
        yield pool
    except BaseException:
        pool.close()
        raise
    if warm_pools is None:
        pool.close()
    else:
        warm_pools[suite.name] = pool


def _drain(waiting: deque[Item]) -> Iterator[Item]:
    """Yield items until none is left. Several threads may do so at once."""
    while True:
        try:
            item = waiting.popleft()
        except IndexError:
            return
        yield item


def _collect(
    finished: SimpleQueue[Done | BaseException], count: int, slots: list[WorkerSlot]
) -> Iterator[Done]:
    """Yield `count` results, and meanwhile stop the workers that pass a limit."""
    last_check = time.monotonic()
    while count:
        if time.monotonic() > last_check + _LIMIT_CHECK_SECONDS:
            last_check = time.monotonic()
            for slot in slots:
                slot.enforce_limits()
        try:
            result = finished.get(timeout=_LIMIT_CHECK_SECONDS)
        except Empty:
            continue
        if isinstance(result, BaseException):
            raise result
        count -= 1
        yield result


def _with_progress(results: Iterator[Done], count: int, execution: Execution, label: str) -> Iterable[Done]:
    if not (execution.progress and sys.stderr.isatty()):
        return results
    from tqdm import tqdm

    return tqdm(results, desc=label, total=count, unit="case", delay=1, leave=False)


def _core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
