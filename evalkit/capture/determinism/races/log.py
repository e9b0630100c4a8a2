"""The races of one case: how they end while recording, and how they should end at replay."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from evalkit.capture.determinism.races.trust import Trust
from evalkit.capture.determinism.time.clock import clock, real_now
from evalkit.cassette.calls import Race

SAME_TIME_SECONDS = 0.0005  # two times on the replay's clock that are this close are the same

# Where a race has no times from a proof, or real time moves the clock: how much later than in the recording
# something may happen. That is some seconds, and a tenth of its recorded time.
_SLACK_SECONDS = 0.05
_SLACK_DIVISOR = 10
_PACED_SLACK_SECONDS = 10.0  # instead of both, where waits take real time and so depend on the machine


class RaceLog:
    """Holds the recorded races of a case, and collects those of this run. Both are keyed by name."""

    def __init__(self, recorded: Mapping[str, Race], trust: Trust | None = None) -> None:
        self.recorded = recorded
        self.trust = trust or Trust()
        self.watched: dict[str, Callable[[], Race]] = {}  # each is called when the case ends
        self.replayed: dict[str, Callable[[], Race]] = {}  # the same, for what the proof stores of a race
        self.begun: list[str] = []  # the names of the pool tasks that have begun
        self.begun_at_cancel = 0  # how many of them had begun at the last cancellation
        self._started = time.monotonic()
        self._started_on_clock = clock.now

    def now(self) -> float:
        """Return the seconds since the case began."""
        if time.monotonic is real_now:
            return real_now() - self._started
        return clock.read() - self._started_on_clock  # the import's log is older than the patches

    def shared_now(self) -> float:
        """Return the same at replay, without what the current task's own readings of the clock have added."""
        return clock.now - self._started_on_clock

    def finish_time(self, future: Any) -> float:
        """Return when a future that is done finished, in seconds since the replay of the case began."""
        return note_finish(future) - self._started_on_clock

    def time_left(self, recorded_time: float) -> float:
        """Return how many more seconds to wait for something that happened at this time in the recording.

        A replay runs ahead of its recording. So if the thing is later than that, the code must have changed.
        """
        if not self.trust.ask():
            return 0
        slack = _SLACK_SECONDS + recorded_time / _SLACK_DIVISOR
        if clock.is_paced():
            slack = _PACED_SLACK_SECONDS
        return max(recorded_time + slack - self.now(), 0)

    def outcomes(self) -> dict[str, Race]:
        """Return the races of this run, as they are at this moment."""
        watched = list(self.watched.items())  # a copy, since other threads may still add to it
        return {name: outcome() for name, outcome in watched}


def note_finish(future: Any) -> float:
    """Return the clock's time when this was first called for a future, which should be as it finishes."""
    finished: float = getattr(future, "_evalkit_finished", clock.now)
    future._evalkit_finished = finished
    return finished
