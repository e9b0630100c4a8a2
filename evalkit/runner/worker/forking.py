"""Runs cases in a forked process, and waits for it."""

import math
import mmap
import os
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from posix import fork  # not the patched one, which is for the target's own forks
from typing import NoReturn

from evalkit.capture.determinism.time.clock import real_now
from evalkit.runner.protocol import TIMED_OUT
from evalkit.runner.worker.keeper import end_with_parent

# The worker takes it by waiting for it, so the target's own handler is left alone.
_SIGNALS = {signal.SIGCHLD}
_ABORT_SECONDS = 2  # for a case that has timed out to print its stacks


class Deadline:
    """When the case that is running must end. A fork sets it for each case, and the worker reads it."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._time = memoryview(mmap.mmap(-1, 8)).cast("d")

    def set(self, *, is_on: bool) -> None:
        """Begin a case, or end one."""
        self._time[0] = real_now() + self.seconds if is_on else math.inf

    def seconds_left(self) -> float:
        """Return how long it is safe not to look again."""
        return min(self._time[0] - real_now(), self.seconds)


def run(cases: Callable[[], NoReturn], deadline: Deadline) -> int:
    """Return the exit status of `cases` in a forked process. Whatever it started ends with it."""
    deadline.set(is_on=True)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    child = fork()
    if child == 0:
        os.setpgid(0, 0)
        end_with_parent()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        cases()
    try:
        status = _wait(child, deadline.seconds_left)
        if status is not None:
            return status
        resource.prlimit(child, resource.RLIMIT_CORE, (0, 0))
        os.kill(child, signal.SIGABRT)  # faulthandler prints where each thread is
        end = real_now() + _ABORT_SECONDS
        _wait(child, lambda: end - real_now())
        return TIMED_OUT
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _wait(child: int, seconds_left: Callable[[], float]) -> int | None:
    """Return the child's exit status, or None if it is still running when no time is left."""
    while True:
        signal.sigtimedwait(_SIGNALS, max(seconds_left(), 0))
        pid, status = os.waitpid(child, os.WNOHANG)
        if pid:
            return os.waitstatus_to_exitcode(status)
        if seconds_left() <= 0:
            return None
