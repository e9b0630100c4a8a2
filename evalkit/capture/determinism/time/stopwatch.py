"""Measures a case's time on the replay's clock."""

from evalkit.capture.determinism.time.clock import clock

_MICROSECOND_DECIMALS = 3


class Stopwatch:
    """Starts when it is made, which must be after `clock.begin_case`."""

    def __init__(self) -> None:
        self._started = clock.read()
        self._stopped = self._started

    def stop(self) -> None:
        """Hear that the target has returned."""
        self._stopped = clock.read()

    def elapsed_ms(self) -> int | None:
        """Return the milliseconds from start to stop, or None if real time has had a part in the case."""
        clock.settle()  # a thread that was left behind may be about to start a child
        if clock.met_real_time:
            return None
        milliseconds = (self._stopped - self._started) * 1000
        return round(round(milliseconds, _MICROSECOND_DECIMALS))  # float error must not decide a half
