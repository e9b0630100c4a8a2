"""One case's races: what they saw while recording, and what they are to see at replay."""

import time
from collections.abc import Callable, Mapping

from evalkit.cassette.calls import Race

SLACK = 1.0  # how much later than recorded a thing may happen; past that, the code must have changed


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

    def time_left(self, race: Race) -> float:
        return max(race.ended - self.now(), 0) + SLACK

    def outcomes(self) -> dict[str, Race]:
        return {name: outcome() for name, outcome in list(self.watched.items())}
