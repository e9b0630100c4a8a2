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
from typing import Generic, TypeVar

from evalkit.model import Execution, Suite
from evalkit.runner.crowd import Crowd
from evalkit.runner.protocol import Task
from evalkit.runner.scratch import Scratch, explaining_full_disk
from evalkit.runner.slot import WorkerSlot
from evalkit.runner.turns import Turns

Item = TypeVar("Item")
Done = TypeVar("Done")

_LIMIT_CHECK_SECONDS = 0.1

# A few quick cases are over before a second worker would have imported the target. So the others wait.
_FEW_ITEMS = 8
_FIRST_SLOT_LEAD_SECONDS = 0.4


class Pool:
    """The slots of one suite, and their scratch folder."""

    def __init__(self) -> None:
        self._scratch = Scratch()
        self._turns = Turns()
        self._slots: list[WorkerSlot] = []

    def slots(self, count: int, suite: Suite) -> list[WorkerSlot]:
        """Return so many slots, new ones where there are too few."""
        suite = suite._replace(cases=())  # a worker needs only the settings
        while len(self._slots) < count:
            self._slots.append(self._new_slot(suite))
        for slot in self._slots:  # one that was started early does not know the command's isolation yet
            slot.suite = suite
        return self._slots[:count]

    def in_order(self, tasks: list[Task], suite: Suite) -> list[Task]:
        """Return a suite's tasks in the order to run them, with those together that share an import."""
        return sorted(tasks, key=lambda task: (task.version, task.startup, task.day))

    def close(self) -> None:
        """End every worker, and remove the scratch folder."""
        for slot in self._slots:  # all at once, since each takes a moment to end
            slot.stop()
        for slot in self._slots:
            slot.close()
        self._scratch.remove()

    def _new_slot(self, suite: Suite) -> WorkerSlot:
        return WorkerSlot(suite, self._scratch.path, self._turns)


# Pools that wait for their suite's next batch, by the suite's name.
_started_early: dict[str, Pool] = {}
_kept_warm: ContextVar[dict[str, Pool] | None] = ContextVar("kept_warm", default=None)
make_pool: ContextVar[Callable[[], Pool]] = ContextVar(
    "make_pool", default=Pool
)  # `check --watch` has its own


@contextmanager
def head_start(suite: Suite) -> Iterator[None]:
    """Start a worker for the suite's next replay. It loads while the cases and the baseline are read."""
    with explaining_full_disk():
        pool = Pool()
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
    if _kept_warm.get() is not None:
        yield
        return
    pools: dict[str, Pool] = {}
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
    with lent(suite) as pool:
        yield from Batch(pool, work, items, suite, execution).results(label)


class Batch(Generic[Item, Done]):
    """Runs items in a pool, with a thread for each slot that it uses. `cores` is by default all of them."""

    def __init__(
        self,
        pool: Pool,
        work: Callable[[WorkerSlot, Item], Done],
        items: Sequence[Item],
        suite: Suite,
        execution: Execution,
        cores: int | None = None,
    ) -> None:
        self._pool = pool
        self._work = work
        self._count = len(items)
        self._waiting = deque(items)
        self._suite = suite._replace(isolation=execution.isolation or suite.isolation)
        self._execution = execution
        self._crowd = Crowd(execution.jobs or cores or _core_count())
        self._slots: list[WorkerSlot] = []
        self._threads: list[Thread] = []
        self._finished: SimpleQueue[Done | BaseException] = SimpleQueue()
        self._all_done = Event()

    @property
    def is_crowded(self) -> bool:
        """Whether it has come to use more slots than cores."""
        return len(self._slots) > self._crowd.cores

    def results(self, label: str) -> Iterator[Done]:
        """Yield `work(slot, item)` for every item, as they finish. `label` names the progress bar."""
        try:
            self._add_slots()
            yield from _with_progress(self._collect(), self._count, self._execution, label)
        except BaseException:
            self._waiting.clear()
            for slot in self._slots:
                slot.stop()
            raise
        finally:
            self._all_done.set()
            for thread in self._threads:
                if thread.is_alive():
                    thread.join()

    def _add_slots(self) -> None:
        """Put as many slots to work as the crowd has room for."""
        count = min(self._crowd.size, self._count)
        if count <= len(self._slots):
            return
        self._slots = self._pool.slots(count, self._suite)
        for number in range(len(self._threads), count):
            self._threads.append(Thread(target=self._drive, args=(number,), daemon=True))
            self._threads[-1].start()

    def _drive(self, number: int) -> None:
        """Run items in one slot, until none is left."""
        slot = self._slots[number]
        try:
            if 0 < number < self._crowd.cores and self._count <= _FEW_ITEMS:
                self._all_done.wait(_FIRST_SLOT_LEAD_SECONDS)
            for item in _drain(self._waiting, lambda: self._wait_for_room(number)):
                done = self._work(slot, item)
                if slot.usage and not self._execution.jobs:  # which is a hard limit
                    self._crowd.add(slot.usage)
                self._finished.put(done)
        except BaseException as error:
            self._finished.put(error)

    def _wait_for_room(self, number: int) -> None:
        start_up_seconds = 0.0
        if not self._slots[number].start_up_seconds:
            start_up_seconds = max(slot.start_up_seconds for slot in self._slots[: self._crowd.cores])
        while self._waiting and (seconds := self._crowd.delay(number, start_up_seconds)):
            self._all_done.wait(seconds)

    def _collect(self) -> Iterator[Done]:
        """Yield the results, and meanwhile stop the workers that pass a limit."""
        remaining = self._count
        last_check = time.monotonic()
        while remaining:
            if time.monotonic() > last_check + _LIMIT_CHECK_SECONDS:
                last_check = time.monotonic()
                for slot in self._slots:
                    slot.enforce_limits()
            try:
                result = self._finished.get(timeout=_LIMIT_CHECK_SECONDS)
            except Empty:
                continue
            if isinstance(result, BaseException):
                raise result
            remaining -= 1
            self._add_slots()
            yield result


@contextmanager
def lent(suite: Suite) -> Iterator[Pool]:
    """Lend the suite's waiting pool, or a new one. It is closed afterwards, unless it is to be kept warm."""
    warm_pools = _kept_warm.get()
    with explaining_full_disk():
        if warm_pools and suite.name in warm_pools:
            pool = warm_pools.pop(suite.name)
        elif suite.name in _started_early:
            pool = _started_early.pop(suite.name)
        else:
            pool = make_pool.get()()
        try:
            yield pool
        except BaseException:
            pool.close()
            raise
    if warm_pools is None:
        pool.close()
    else:
        warm_pools[suite.name] = pool


def _drain(waiting: deque[Item], before_each: Callable[[], None]) -> Iterator[Item]:
    """Yield items until none is left. Several threads may do so at once."""
    while True:
        before_each()
        try:
            item = waiting.popleft()
        except IndexError:
            return
        yield item


def _with_progress(results: Iterator[Done], count: int, execution: Execution, label: str) -> Iterable[Done]:
    if not (execution.progress and sys.stderr.isatty()):
        return results
    from tqdm import tqdm

    return tqdm(results, desc=label, total=count, unit="case", delay=1, leave=False)


def _core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
