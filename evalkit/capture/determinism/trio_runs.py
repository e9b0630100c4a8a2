"""Names the tasks of trio and, at replay, puts its runs on the clock. anyio starts a run the same way."""

import random
import sys
from _thread import RLock
from typing import Any

from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.time.clock import Waiter, clock
from evalkit.capture.determinism.time.readings import yield_seconds
from evalkit.capture.determinism.time.simulated_files import POLL_SECONDS
from evalkit.capture.patching import Patches

_NO_DEADLINE = float("inf")


def install(patches: Patches, trio: Any, live: bool) -> None:
    """Patch `trio`."""
    patches.require(trio._core, "_run", "_entry_queue")
    run_clocks: set[_RunClock] = set()

    @patches.wrap(trio, "run")
    def run(original: Any, *args: Any, instruments: Any = (), **options: Any) -> Any:
        options["instruments"] = [*instruments, _TaskNamer()]
        if live or options.get("clock"):
            return original(*args, **options)
        patches.replace(trio._core._run, "_r", random.Random(0))  # it shuffles the tasks that are ready
        options["clock"] = run_clock = _RunClock(trio)
        run_clocks.add(run_clock)
        try:
            return original(*args, **options)
        finally:
            run_clocks.remove(run_clock)

    if not live:
        _patch_entry_queue(patches, trio._core._entry_queue.EntryQueue, run_clocks)
        _patch_sleep(patches, trio)


def _patch_entry_queue(patches: Patches, queue_class: Any, run_clocks: "set[_RunClock]") -> None:
    """Patch the queue by which threads and signals give a run work."""

    @patches.wrap(queue_class, "run_sync_soon")
    def run_sync_soon(original: Any, *args: Any, **kwargs: Any) -> None:
        original(*args, **kwargs)
        for run_clock in list(run_clocks):
            run_clock.wake_up()

    @patches.wrap(queue_class, "__init__")
    def create_queue(original: Any, queue: Any) -> None:
        original(queue)
        patches.require(queue, "lock")
        queue.lock = RLock()  # trio insists on the real kind, which a signal's handler may take


def _patch_sleep(patches: Patches, trio: Any) -> None:
    real_sleep = trio.sleep

    async def sleep(seconds: float) -> None:
        await real_sleep(seconds or yield_seconds(sys._getframe()))

    patches.replace(trio, "sleep", sleep)


class _TaskNamer:
    """An instrument that gives each new task its `TaskState`."""

    def task_spawned(self, task: Any) -> None:
        task.context.run(task_ids.current.set, task_ids.current.get().new_child(task.coro))


class _RunClock:
    """The clock of one run. It does the run's waiting itself, so that trio never blocks in the system."""

    def __init__(self, trio: Any) -> None:
        self._trio = trio
        self._waiter = Waiter()

    def start_clock(self) -> None:
        """Do nothing, since the replay's clock is going already."""

    def current_time(self) -> float:
        return clock.now

    def deadline_to_sleep_time(self, deadline: float) -> float:
        """Wait until the deadline, or until a thread has work for the run. Leave trio no time to sleep."""
        timeout = None if deadline == _NO_DEADLINE else max(deadline - clock.now, 0)
        if self._has_real_files():
            clock.keep_real_pace()
        if clock.is_paced() and (timeout is None or timeout > POLL_SECONDS):
            timeout = POLL_SECONDS
        task_ids.current.get().time = 0.0  # so that the wait counts from `clock.now`, as the deadline does
        clock.wait(self._waiter, timeout)
        self._waiter = Waiter()  # before trio looks for events, so that no wake-up is missed
        return 0.0

    def wake_up(self) -> None:
        clock.wake(self._waiter)

    def _has_real_files(self) -> bool:
        """Return whether the run watches sockets or pipes, besides the one that wakes it up."""
        statistics = self._trio.lowlevel.current_statistics().io_statistics
        counts = [getattr(statistics, name) for name in dir(statistics) if name.startswith("tasks_waiting")]
        return bool(sum(counts) > 1)
