"""Makes a worker's process cheaper to run, in ways that change no result."""

import gc
import os
import sys
from contextlib import suppress

from evalkit.cassette.calls import Cassette

_ALLOCATIONS_BETWEEN_COLLECTIONS = 10_000  # at Python's 700, a large import is searched again and again
_BYTES_BETWEEN_COLLECTIONS = 2**19


class SpentCassettes:
    """Frees the cassettes of the cases that a process has run.

    Their sessions hold them in cycles, and Python's collector goes by the count of objects, not their size.
    """

    def __init__(self) -> None:
        self._size = 0

    def add(self, cassette: Cassette) -> None:
        """Hear that a case has ended."""
        for call in cassette.calls:
            self._size += len(call.request.body) + (len(call.response.body) if call.response else 0)

    def free_if_large(self) -> None:
        """Search only the young objects, which is quick however much the libraries have built."""
        if self._size > _BYTES_BETWEEN_COLLECTIONS:
            self._size = 0
            gc.collect(1)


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
