"""The races of one case: how they end while recording, and how they should end at replay."""

import time
from collections.abc import Callable, Mapping

from evalkit.capture.determinism.time.clock import clock
from evalkit.cassette.calls import Race

# How much later than in the recording something may happen: some seconds, and a tenth of its recorded time.
_SLACK_SECONDS = 0.05
_SLACK_DIVISOR = 10
_PACED_SLACK_SECONDS = 10.0  # instead of both, where waits take real time and so depend on the machine


class RaceLog:
    """Holds the recorded races of a case, and collects those of this run. Both are keyed by name."""

    def __init__(self, recorded: Mapping[str, Race]) -> None:
        self.recorded = recorded
        self.watched: dict[str, Callable[[], Race]] = {}  # each is called when the case ends
        self.begun: list[str] = []  # the names of the pool tasks that have begun
        self.begun_at_cancel = 0  # how many of them had begun at the last cancellation
        self._started = time.monotonic()

    def now(self) -> float:
        """Return the seconds since the case began."""
        return time.monotonic() - self._started

    def time_left(self, recorded_time: float) -> float:
        """Return how many more seconds to wait for something that happened at this time in the recording.

        A replay runs ahead of its recording. So if the thing is later than that, the code must have changed.
        """
        slack = _SLACK_SECONDS + recorded_time / _SLACK_DIVISOR
        if clock.is_paced():
            slack = _PACED_SLACK_SECONDS
        return max(recorded_time + slack - self.now(), 0)

    def outcomes(self) -> dict[str, Race]:
        """Return the races of this run, as they are at this moment."""
        watched = list(self.watched.items())  # a copy, since other threads may still add to it
        return {name: outcome() for name, outcome in watched}
