"""The parent of a worker. It sees that nothing the worker started outlives the worker or the command.

It runs none of the target's code, so it can act whatever the target is doing. The command starts it, and
takes its exit status for the worker's.
"""

import os
import signal
import sys
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn

# From Linux's headers.
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36

_POLL_SECONDS = 0.05  # where the system cannot tell us that the command has ended


def fork_worker(command_pid: int, scratch: str) -> None:
    """Return in a new process, which is to be the worker. This process stays behind as its keeper.

    SIGTERM tells the keeper to end the worker. If the command is killed, it also removes `scratch`.
    """
    if not hasattr(os, "fork"):
        from evalkit.runner.worker.windows_job import end_children_with_worker

        end_children_with_worker()
        return
    from evalkit.capture.network import supervisor  # it imports only on Unix

    signals = {signal.SIGCHLD, signal.SIGALRM, signal.SIGTERM}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # where it is ignored, no exit status is kept
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    adopt_orphans()
    worker = supervisor.fork()  # from a thread, this process also answers the worker's socket calls
    if worker == 0:
        os.setpgid(0, 0)
        end_with_parent()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return

    status = _wait(worker, command_pid, signals)
    end_descendants(worker, is_running=status is None)
    if os.getppid() != command_pid:
        from evalkit.runner.scratch import remove_tree

        remove_tree(scratch)
    _exit_as(status or 0)


def adopt_orphans() -> None:
    """Have Linux make our descendants' orphans our children, even those in a session of their own."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def end_with_parent() -> None:
    """Have Linux kill this process when the thread that forked it ends."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _wait(worker: int, command_pid: int, signals: set[signal.Signals]) -> int | None:
    """Return the worker's exit status, or None if the command has ended or wants the worker ended."""
    # This signal also comes when only the thread that started us ends. So it is just a reason to look.
    if not _prctl(_PR_SET_PDEATHSIG, signal.SIGALRM):
        signal.setitimer(signal.ITIMER_REAL, _POLL_SECONDS, _POLL_SECONDS)
    while os.getppid() == command_pid:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == worker:
            return os.waitstatus_to_exitcode(status)
        if pid == 0 and signal.sigwait(signals) == signal.SIGTERM:
            break
    return None


def end_descendants(worker: int, is_running: bool) -> None:
    """Kill the worker's process group, and then each generation of the orphans that this leaves to us."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker, signal.SIGKILL)
    children = [worker] if is_running else _children()
    while killed := [pid for pid in children if _kill(pid)]:
        for pid in killed:
            os.waitpid(pid, 0)
        children = _children()


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):  # it has become another user's, as through sudo
        return False
    return True


def _children() -> list[int]:
    """Return the ids of this process's children. Only Linux leaves it any but the worker."""
    if sys.platform != "linux" or not _has_child(os.P_ALL, 0) or not os.path.isdir("/proc"):
        return []
    pids = [int(name) for name in os.listdir("/proc") if name.isdecimal()]
    return [pid for pid in pids if _has_child(os.P_PID, pid)]


def _has_child(id_type: int, pid: int) -> bool:
    try:
        os.waitid(id_type, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _exit_as(status: int) -> NoReturn:
    """End this process with an exit status, or by the signal that a negative one stands for."""
    if status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler to take back
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
        os.kill(os.getpid(), -status)
    os._exit(status)


def _prctl(option: int, value: int) -> bool:
    """Set one of Linux's options for this process, and say whether that worked."""
    if sys.platform != "linux":
        return False
    return bool(_c_library().prctl(option, value, 0, 0, 0) == 0)


@cache
def _c_library() -> Any:
    import ctypes

    return ctypes.CDLL(None)
