"""Measures a case's time on the replay's clock."""

from evalkit.capture.determinism.time.clock import clock


class Stopwatch:
    """Starts when it is made."""

    def __init__(self) -> None:
        self._started = clock.read()

    def elapsed_ms(self) -> int | None:
        """Return the milliseconds since the start, or None if real time has had a part in them."""
        if clock.is_paced():
            return None
        return round((clock.read() - self._started) * 1000)
