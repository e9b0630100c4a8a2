"""Ends the threads of pools that have nothing to do. Such a pool starts others when it next gets work.

So an idle pool keeps no worker from forking, and nothing stays in its threads from one case to the next.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from threading import Thread
from typing import Any

from evalkit.capture.determinism.time.clock import real_sleep

_LOOKS = 20  # a thread needs a moment to come back from its last task
_LOOK_SECONDS = 0.001


def end_threads(*, of_import: bool = False) -> None:
    """End the threads of each idle `ThreadPoolExecutor`. The import's `initializer` must not run again."""
    for pool in _pools():
        if not (of_import and _has_initializer(pool)) and _comes_to_rest(pool):
            _end_threads_of(pool)
    _end_anyio_threads()
    if of_import and (psycopg_pools := sys.modules.get("evalkit.capture.clients.postgres.psycopg_pool")):
        psycopg_pools.end_idle_threads()


def _end_anyio_threads() -> None:
    """In older versions of AnyIO, which have no such pool, the threads end with their task."""
    pool: Any = getattr(sys.modules.get("anyio._backends._asyncio"), "_threadpool", None)
    with suppress(AttributeError):
        if pool.workers and len(pool.idle_workers) == len(pool.workers):
            pool.shutdown()
            pool.stopping = False


def _pools() -> set[Any]:
    module = sys.modules.get("concurrent.futures.thread")
    threads = list(module._threads_queues) if module else []
    # A thread's first argument is a weak reference to its pool. It drops them as it ends.
    pools = {arguments[0]() for thread in threads if (arguments := getattr(thread, "_args", None))}
    return {pool for pool in pools if pool and not pool._shutdown}


def _has_initializer(pool: Any) -> bool:
    if hasattr(pool, "_create_worker_context"):  # from Python 3.14
        return bool(getattr(pool._create_worker_context(), "initializer", True))
    return bool(pool._initializer)


def _comes_to_rest(pool: Any) -> bool:
    for _ in range(_LOOKS):
        if pool._work_queue.empty() and all(map(_waits_for_work, pool._threads)):
            return True
        real_sleep(_LOOK_SECONDS)
    return False


def _waits_for_work(thread: Thread) -> bool:
    called = [name for name in _stack_of(thread) if name.startswith("concurrent.futures.thread:")]
    return called == ["concurrent.futures.thread:_worker"]


def _stack_of(thread: Thread) -> Iterator[str]:
    frame = sys._current_frames().get(thread.ident or 0)
    while frame:
        yield f"{frame.f_globals.get('__name__')}:{frame.f_code.co_name}"
        frame = frame.f_back


def _end_threads_of(pool: Any) -> None:
    """Shut the pool down, and open it again."""
    pool._shutdown = True
    pool._work_queue.put(None)
    for thread in pool._threads:
        thread.join()
    pool._work_queue.get_nowait()  # each thread passes the `None` on
    pool._threads.clear()
    pool._idle_semaphore._value = 0
    pool._shutdown = False
