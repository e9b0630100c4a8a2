"""Keeps the order in which threads draw from a generator that the program has seeded, and that they share.

Each change of hands is stored as a race, whose `winners` holds only the number of draws before it.
Its `replayed` holds how long the proof's replay waited for those.
"""

import sys
import threading
from _thread import RLock
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from evalkit.capture import session
from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.races.log import SAME_TIME_SECONDS, RaceLog
from evalkit.capture.determinism.randomness.draws import TURN
from evalkit.capture.determinism.time.clock import clock
from evalkit.cassette.calls import Race


class Turns:
    """Counts the draws through one module. It records each change of hands, or at replay waits for it."""

    def __init__(self, source: str) -> None:
        self._kind = f"{TURN} {source}"
        self._lock = RLock()
        self._total = 0
        self._counts: Counter[str] = Counter()  # by task
        self._holder: str | None = None  # the task that drew last, once the generator has been shared
        self._waiting: dict[int, threading.Event] = {}  # by the total that each waits for
        self._has_given_up = False

    @contextmanager
    def take(self, is_shared: Callable[[], bool]) -> Iterator[None]:
        """Make one draw in this block. `is_shared` says whether it is from the shared generator."""
        task = task_ids.current.get()
        name = task.next_name(self._kind)
        current = session.current()
        race = current.races.recorded.get(name)
        if race and not self._has_given_up:
            self._replay(name, race, current.races)
        with self._lock:
            if current.live and (self._holder is not None or is_shared()):
                self._record(name, task.path)
            self._total += 1
            self._counts[task.path] += 1
            if self._total in self._waiting:
                self._waiting.pop(self._total).set()  # its thread gets the lock only after this draw
            yield

    def _record(self, name: str, path: str) -> None:
        others_drew = self._total > self._counts[path]
        if others_drew and path != self._holder and not _is_in_event_loop():
            log = session.current().races
            race = Race(winners=(self._total,), ended=log.now())
            log.watched[name] = lambda: race
        self._holder = path

    def _replay(self, name: str, race: Race, log: RaceLog) -> None:
        """Wait for the draws before this one, but no longer than the proof's replay had to."""
        if race.replayed and clock.is_exact():
            seconds = race.replayed[0] / 1000 + SAME_TIME_SECONDS
        else:
            seconds = log.time_left(race.ended)
        began = log.now()
        self._wait_for(sum(race.winners), seconds)
        proved = race._replace(replayed=(max(log.now() - began, 0) * 1000,))
        log.replayed[name] = lambda: proved

    def _wait_for(self, total: int, seconds: float) -> None:
        with self._lock:
            if self._total >= total:
                return
            reached = self._waiting.setdefault(total, threading.Event())
        if not reached.wait(seconds):  # the code has changed, so the natural order takes over
            with self._lock:
                self._has_given_up = True
                for event in self._waiting.values():
                    event.set()


def _is_in_event_loop() -> bool:
    """An asyncio task must not block its loop. The order of its answers keeps that of its draws."""
    asyncio = sys.modules.get("asyncio")
    return asyncio is not None and asyncio._get_running_loop() is not None
