"""Runs one case in a forked process, and waits for it."""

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


def run(case: Callable[[], NoReturn], timeout: float) -> int:
    """Return the exit status of `case` in a forked process. Whatever it started ends with it."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    child = fork()
    if child == 0:
        os.setpgid(0, 0)
        end_with_parent()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        case()
    try:
        status = _wait(child, timeout)
        if status is not None:
            return status
        resource.prlimit(child, resource.RLIMIT_CORE, (0, 0))
        os.kill(child, signal.SIGABRT)  # faulthandler prints where each thread is
        _wait(child, _ABORT_SECONDS)
        return TIMED_OUT
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _wait(child: int, seconds: float) -> int | None:
    """Return the child's exit status, or None if it is still running after so long."""
    deadline = real_now() + seconds
    while signal.sigtimedwait(_SIGNALS, max(deadline - real_now(), 0)):
        pid, status = os.waitpid(child, os.WNOHANG)
        if pid:
            return os.waitstatus_to_exitcode(status)
    return None
