"""Limits the live calls at once to one engine, by limiting how many cases run at once.

No call is ever held back: that would use up the program's deadlines, and change what is being recorded.
"""

from collections.abc import Callable
from threading import Condition

from evalkit.runner.protocol import Outcome


class Throttle:
    """Lets as many cases run at once as keep the calls to one engine within `limit`, and at least one."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._fan_out: int | None = None  # the most calls at once to one engine that any case has made
        self._running = 0
        self._changed = Condition()

    def run(self, run_live: Callable[[], Outcome]) -> Outcome:
        """Wait until there is room for one more case, and then run it."""
        with self._changed:
            self._changed.wait_for(self._has_room)
            self._running += 1
        fan_out = 0
        try:
            outcome = run_live()
            if outcome.recording:
                fan_out = outcome.recording.fan_out
            return outcome
        finally:
            with self._changed:
                self._running -= 1
                self._fan_out = max(self._fan_out or 1, fan_out)
                self._changed.notify_all()

    def _has_room(self) -> bool:
        if self._running == 0:
            return True
        if self._fan_out is None:  # the first case runs alone, to measure it
            return False
        return (self._running + 1) * self._fan_out <= self._limit
