"""Marks the chores of psycopg's pools, and has a pool filled by the time that it is open.

Otherwise its connections would be made during the import in one run, and during the case in another.
"""

import asyncio
import time
from collections.abc import Iterator
from contextvars import Context
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from evalkit.capture.clients.postgres.chores import Chore, as_async_chore, as_chore
from evalkit.capture.determinism import task_ids
from evalkit.capture.patching import Patches

_POLL_SECONDS = 0.002
_MAX_POLLS = 5000

_pools: WeakSet[Any] = WeakSet()  # those that have threads
_resting: WeakKeyDictionary[Any, Context] = WeakKeyDictionary()  # a pool → where it starts its threads again


def install(patches: Patches, library: Any) -> None:
    """Patch the pool for threads, and that for asyncio."""
    patches.require(library, "ConnectionPool", "AsyncConnectionPool")
    patches.require(library.ConnectionPool, "_signal_stop_worker", "_start_workers")
    patches.wrap(library.ConnectionPool, "_connect")(as_chore(Chore.SETUP))
    patches.wrap(library.AsyncConnectionPool, "_connect")(as_async_chore(Chore.SETUP))
    patches.wrap(library.ConnectionPool, "__init__")(_open)
    patches.wrap(library.ConnectionPool, "open")(_open)
    patches.wrap(library.AsyncConnectionPool, "open")(_open_async)
    patches.wrap(library.ConnectionPool, "run_task")(_run_task)


def end_idle_threads() -> None:
    """End the threads of each pool that has just its first connections, all idle. New work starts others."""
    for pool in list(_pools):
        counts = pool.get_stats()
        if pool.closed or not counts["pool_available"] == counts["pool_size"] == pool.min_size:
            continue
        for thread in pool._signal_stop_worker():
            thread.join()
        # They stay the import's tasks, whichever of a case's tasks happens to need them first.
        context = Context()
        context.run(task_ids.current.set, task_ids.current.get())
        _resting[pool] = context
        if not pool._tasks.empty():  # another thread has given it work meanwhile
            _wake(pool)


def _run_task(original: Any, pool: Any, task: Any) -> None:
    original(pool, task)
    _wake(pool)


def _wake(pool: Any) -> None:
    context = _resting.pop(pool, None)
    if context is not None:
        context.run(pool._start_workers)


def _open(original: Any, pool: Any, *args: Any, **keywords: Any) -> None:
    was_closed = getattr(pool, "closed", True)
    original(pool, *args, **keywords)
    _pools.add(pool)
    for seconds in _pauses_until_filled(pool) if was_closed else ():
        time.sleep(seconds)


async def _open_async(original: Any, pool: Any, *args: Any, **keywords: Any) -> None:
    was_closed = pool.closed
    await original(pool, *args, **keywords)
    for seconds in _pauses_until_filled(pool) if was_closed else ():
        await asyncio.sleep(seconds)


def _pauses_until_filled(pool: Any) -> Iterator[float]:
    """Yield pauses until each of the first connections has been made or has failed."""
    for _ in range(_MAX_POLLS):
        counts = pool.get_stats()
        if pool.closed or counts["pool_available"] + counts.get("connections_errors", 0) >= pool.min_size:
            return
        yield _POLL_SECONDS
