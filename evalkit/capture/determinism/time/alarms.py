"""`signal.alarm` and `setitimer` on the replay's clock, for deadlines that are kept with a signal."""

import math
import threading
from typing import Any

from evalkit.capture.determinism.time.clock import clock, real_sleep
from evalkit.capture.import_hooks import wrap

_set: list[tuple[threading.Timer, float, float]] = []  # the timer, when it is due, and its interval


def install(signal: Any) -> None:
    if not hasattr(signal, "setitimer"):
        return

    def ring(interval: float) -> None:
        arm(interval, interval)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM)
        real_sleep(0.05)  # holds the clock while the main thread takes the signal

    def arm(seconds: float, interval: float) -> tuple[float, float]:
        was = 0.0, 0.0
        if _set:
            timer, due, its_interval = _set.pop()
            timer.cancel()
            was = max(due - clock.read(), 0), its_interval
        if seconds:
            timer = threading.Timer(seconds, ring, [interval])
            timer.daemon = True
            _set.append((timer, clock.read() + seconds, interval))
            timer.start()
        return was

    @wrap(signal, "setitimer")
    def setitimer(original: Any, which: int, seconds: float, interval: float = 0.0) -> Any:
        return arm(seconds, interval) if which == signal.ITIMER_REAL else original(which, seconds, interval)

    signal.alarm = lambda seconds: math.ceil(arm(seconds, 0.0)[0])
