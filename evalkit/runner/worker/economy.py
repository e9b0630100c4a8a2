"""Makes a worker's process cheaper to run, in ways that change no result."""

import gc
import os
import sys
from contextlib import suppress

_ALLOCATIONS_BETWEEN_COLLECTIONS = 10_000  # at Python's 700, a large import is searched again and again


def collect_less_often() -> None:
    """Look for cycles less often. The program may still set a threshold of its own."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


def switch_less_often() -> None:
    """Have a thread that is woken wait for its core, since it would only wait for Python's lock there.

    It is for a replay on the simulated clock, where nothing is late for that.
    """
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
