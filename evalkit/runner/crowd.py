"""How many more cases than cores may be in flight, where the cases mostly wait for their answers.

Those cases have deadlines on the real clock. So their computing gets only a part of the cores, and they
start one by one, since most of it comes at the start.
"""

import math
import time
from collections import deque
from threading import Lock
from typing import NamedTuple

_CORE_SHARE = 0.5  # that the cases in flight are expected to keep busy
_MAX_SLOTS = 32  # each holds a few open files
_EXTRA_MEMORY_BYTES = 2 * 2**30  # for all the slots beyond one a core
_CASES_REMEMBERED = 16
_PAUSE_SECONDS = 0.1  # before a slot that is not needed asks again


class Usage(NamedTuple):
    """What one replay took."""

    seconds: float
    busy_seconds: float  # in which it computed, or wanted to
    memory_bytes: int = 0


class Crowd:
    """Learns from the last replays how many slots to use, and tells those beyond the cores when to start."""

    def __init__(self, cores: int) -> None:
        self.cores = cores
        self.size = cores  # how many slots are to be at work
        self._recent: deque[Usage] = deque(maxlen=_CASES_REMEMBERED)
        self._busy_seconds = 0.0  # of one case
        self._next_start = 0.0
        self._lock = Lock()

    def add(self, usage: Usage) -> None:
        """Hear what a replay took."""
        with self._lock:
            self._recent.append(usage)
            if usage.busy_seconds >= usage.seconds and self.size == self.cores:
                return  # it waited for nothing, as most do
            busy = sum(recent.busy_seconds for recent in self._recent)
            seconds = sum(recent.seconds for recent in self._recent)
            memory = max(recent.memory_bytes for recent in self._recent)
            by_time = self.cores * _CORE_SHARE * seconds / busy if busy else math.inf
            by_memory = self.cores + _EXTRA_MEMORY_BYTES / max(memory, 1)
            self.size = max(self.cores, int(min(by_time, by_memory, _MAX_SLOTS)))
            self._busy_seconds = busy / len(self._recent)

    def delay(self, slot_number: int, start_up_seconds: float) -> float:
        """Return how long a slot must wait before it asks again, or 0 if it is to start a case now.

        Slots count from 0. `start_up_seconds` is what it will spend on starting a worker first.
        """
        if slot_number >= self.size:
            return _PAUSE_SECONDS
        with self._lock:
            now = time.monotonic()
            if slot_number >= self.cores and now < self._next_start:
                return self._next_start - now
            gap = (self._busy_seconds + start_up_seconds) / (self.cores * _CORE_SHARE)
            self._next_start = max(self._next_start, now + gap)
            return 0.0
