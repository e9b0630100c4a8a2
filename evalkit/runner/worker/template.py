"""A worker that loads the libraries with which the project's import begins, and is copied for each round.

A copy is made without Python's hooks for forks. So it goes on as this very process would, with the same
clock, seeds and calls of the import.
"""

import _socket  # type: ignore[import-not-found, unused-ignore]
import ctypes
import gc
import linecache
import os
import pickle
import signal
import struct
import sys
from _signal import pthread_sigmask, sigtimedwait, sigwait  # type: ignore[import-not-found, unused-ignore]

from evalkit.capture import secret_variables, session
from evalkit.runner.watch.messages import STARTED, STATUS, Unfit
from evalkit.runner.worker import keeper
from evalkit.runner.worker import main as worker
from evalkit.runner.worker.loading import Loading
from evalkit.runner.worker.serving import Pipes, exit_now, flush
from evalkit.runner.workspace.view import View

_SIGNALS = {signal.SIGCHLD, signal.SIGUSR1}  # with the second, the command asks for a copy's end
_DESCRIPTORS = struct.Struct("2i")

_fork_without_hooks = ctypes.PyDLL(None).fork


def main() -> None:
    """Serve the command that started this process."""
    worker.main(_wait_as_template)


def _wait_as_template(pipes: Pipes, view: View) -> None:
    """Return only in a copy, which has the pipes of a new worker."""
    channel = _socket.socket(fileno=os.dup(pipes.inbox.fileno()))
    reply = Loading(view, _fork_without_hooks).run(pickle.load(pipes.inbox))
    flush()
    pickle.dump(reply, pipes.outbox)
    if isinstance(reply, Unfit):
        exit_now()
    gc.freeze()  # so that a copy's garbage collector, and its guard, copy none of the libraries' pages
    keeper.adopt_orphans()
    mask = pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    while descriptors := _next_pipes(channel):
        while sigtimedwait(_SIGNALS, 0):  # meant for the last copy
            pass
        os.write(channel.fileno(), STARTED)
        copy = _fork_without_hooks()
        if copy == 0:
            channel.close()
            pthread_sigmask(signal.SIG_SETMASK, mask)
            _become_worker(pipes, descriptors, view)
            return
        for descriptor in descriptors:
            os.close(descriptor)
        os.write(channel.fileno(), STATUS.pack(_outlive(copy) if copy > 0 else 1))
    exit_now()


def _next_pipes(channel: _socket.socket) -> tuple[int, ...]:
    _, messages, _, _ = channel.recvmsg(len(STARTED), _socket.CMSG_LEN(_DESCRIPTORS.size))
    return _DESCRIPTORS.unpack(messages[0][2]) if messages else ()


def _outlive(copy: int) -> int:
    """Wait until a copy ends or is to be ended, end all that it started, and return its exit status."""
    status = None
    while status is None:
        pid, ending = os.waitpid(-1, os.WNOHANG)
        if pid == copy:
            status = os.waitstatus_to_exitcode(ending)
        elif pid == 0 and sigwait(_SIGNALS) == signal.SIGUSR1:
            break
    keeper.end_descendants(copy, is_running=status is None)
    return status or 0


def _become_worker(pipes: Pipes, descriptors: tuple[int, ...], view: View) -> None:
    os.setpgid(0, 0)
    keeper.end_with_parent()
    for pipe, descriptor in zip(pipes, descriptors, strict=True):
        os.dup2(descriptor, pipe.fileno(), inheritable=False)
        os.close(descriptor)
    pickle.load(pipes.inbox)  # a new worker's first message, which says what the template's did
    with secret_variables.unseen():
        view.refresh()
    session.current().go_on_in_copy()
    linecache.clearcache()
    for folder, finder in sys.path_importer_cache.items():
        if "-packages" not in folder and hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()  # type: ignore[union-attr, unused-ignore]
