"""One case's races: what they saw while recording, and what they are to see at replay."""

import time
from collections.abc import Callable, Mapping

from evalkit.capture.determinism.time.clock import clock
from evalkit.cassette.calls import Race

_SLACK = 0.05
_PACED_SLACK = 10.0  # where waits take real time, and so depend on the machine


class RaceLog:
    def __init__(self, recorded: Mapping[str, Race]) -> None:
        self.recorded = recorded
        self.watched: dict[str, Callable[[], Race]] = {}  # asked when the case ends
        self.begun: list[str] = []  # pool tasks
        self.begun_at_cancel = 0
        self._started = time.monotonic()

    def now(self) -> float:
        """Seconds since the case began."""
        return time.monotonic() - self._started

    def time_left(self, recorded: float) -> float:
        """Until what happened then is so late that the code must have changed: a replay runs ahead."""
        slack = _PACED_SLACK if clock.is_paced() else _SLACK + recorded / 10
        return max(recorded + slack - self.now(), 0)

    def outcomes(self) -> dict[str, Race]:
        return {name: outcome() for name, outcome in list(self.watched.items())}
