"""Limits the live calls at once to one engine, by how many cases run at once.

No call is ever held back: that would eat into the program's deadlines, and change what is being recorded.
"""

from collections.abc import Callable
from threading import Condition

from evalkit.runner.protocol import Outcome


class Throttle:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._fan_out = 0  # the most calls at once to one engine that a case has made; unknown at first
        self._running = 0
        self._changed = Condition()

    def run(self, live: Callable[[], Outcome]) -> Outcome:
        with self._changed:
            self._changed.wait_for(self._has_room)
            self._running += 1
        fan_out = 1
        try:
            outcome = live()
            fan_out = max(outcome.fan_out, 1)
            return outcome
        finally:
            with self._changed:
                self._running -= 1
                self._fan_out = max(self._fan_out, fan_out)
                self._changed.notify_all()

    def _has_room(self) -> bool:
        return not self._running or 0 < (self._running + 1) * self._fan_out <= self._limit
