"""Puts `signal.alarm` and `signal.setitimer` on the replay's clock, for deadlines that use a signal."""

import math
import threading
from typing import Any, NamedTuple

from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.patching import Patches


class _Setting(NamedTuple):
    timer: threading.Timer
    due: float
    interval: float


class _Alarm:
    """The process's one real-time interval timer, imitated by a thread that waits on the clock."""

    def __init__(self, signal: Any) -> None:
        self._signal = signal
        self._setting: _Setting | None = None

    def set(self, seconds: float, interval: float) -> tuple[float, float]:
        """Ring after `seconds`, or never if that is 0. Return the previous delay and interval."""
        previous = self.cancel()
        if seconds:
            timer = threading.Timer(seconds, self._ring, [interval])
            timer.daemon = True
            self._setting = _Setting(timer, clock.read() + seconds, interval)
            timer.start()
        return previous

    def cancel(self) -> tuple[float, float]:
        """Turn the alarm off. Return the delay that was left, and the interval."""
        setting = self._setting
        if setting is None:
            return 0.0, 0.0
        self._setting = None
        setting.timer.cancel()
        return max(setting.due - clock.read(), 0), setting.interval

    def _ring(self, interval: float) -> None:
        self.set(interval, interval)
        self._signal.pthread_kill(threading.main_thread().ident, self._signal.SIGALRM)
        clock.stand_still_for_signal()


def install(patches: Patches, signal: Any) -> None:
    """Patch `signal`, on the systems that have alarms."""
    if not hasattr(signal, "setitimer"):
        return
    process_alarm = _Alarm(signal)
    patches.on_undo(process_alarm.cancel)

    @patches.wrap(signal, "setitimer")
    def setitimer(original: Any, which: int, seconds: float, interval: float = 0.0) -> Any:
        if which == signal.ITIMER_REAL:
            return process_alarm.set(seconds, interval)
        return original(which, seconds, interval)

    def alarm(seconds: int) -> int:
        seconds_left, _ = process_alarm.set(seconds, 0.0)
        return math.ceil(seconds_left)

    patches.replace(signal, "alarm", alarm)
