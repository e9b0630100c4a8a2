"""Marks the chores of psycopg's pools, and has a pool filled by the time that it is open.

Otherwise its connections would be made during the import in one run, and during the case in another.
"""

import asyncio
import time
from collections.abc import Iterator
from typing import Any

from evalkit.capture.clients.postgres.chores import Chore, as_async_chore, as_chore
from evalkit.capture.patching import Patches

_POLL_SECONDS = 0.002
_MAX_POLLS = 5000


def install(patches: Patches, library: Any) -> None:
    """Patch the pool for threads, and that for asyncio."""
    patches.require(library, "ConnectionPool", "AsyncConnectionPool")
    patches.wrap(library.ConnectionPool, "_connect")(as_chore(Chore.SETUP))
    patches.wrap(library.AsyncConnectionPool, "_connect")(as_async_chore(Chore.SETUP))
    patches.wrap(library.ConnectionPool, "__init__")(_open)
    patches.wrap(library.ConnectionPool, "open")(_open)
    patches.wrap(library.AsyncConnectionPool, "open")(_open_async)


def _open(original: Any, pool: Any, *args: Any, **keywords: Any) -> None:
    was_closed = getattr(pool, "closed", True)
    original(pool, *args, **keywords)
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
