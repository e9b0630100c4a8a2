"""Answers a worker's socket calls, from a thread of the worker's parent, which is outside its filter.

It must be the parent, which also adopts the worker's orphans: systems such as Ubuntu let a process read the
memory of its own descendants only.
"""

import gc
import marshal
import os
import select
import signal
import socket
import struct
from _thread import start_new_thread
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from evalkit.capture.network import procfs, seccomp, write_watch
from evalkit.capture.network.allowed import Allowed
from evalkit.capture.network.attempts import SharedLog
from evalkit.capture.network.rules import Rules
from evalkit.capture.network.write_watch import WriteWatch

# "0" does without the supervisor, under which a program such as sudo or a snap cannot gain privileges.
SWITCH_VARIABLE = "EVALKIT_SECCOMP"

_CAN_READ = b"y"
_DESCRIPTORS = "3i"  # the listener and the two logs
_MAX_SETTINGS_BYTES = 2**17

_channel: socket.socket | None = None  # a worker's end, until it has asked to be supervised


class Logs(NamedTuple):
    """What a worker and its supervisor tell each other."""

    events: SharedLog  # attempts, and the addresses of new servers
    news: SharedLog  # what allowed names resolved to, and when to watch only


def fork() -> int:
    """Fork a worker, as `os.fork` does, and stand ready to supervise it."""
    global _channel
    if os.environ.get(SWITCH_VARIABLE) == "0" or not (seccomp.is_supported() and procfs.is_ours()):
        return os.fork()
    our_end, worker_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
    worker = os.fork()
    if worker:
        worker_end.close()
        start_new_thread(_supervise, (worker, our_end))
    else:
        our_end.close()
        _channel = worker_end
    return worker


def submit(allow: tuple[str, ...], sandbox: Path, live: bool) -> Logs | None:
    """Put this worker and all that it starts under its supervisor. Return None where that cannot be done."""
    global _channel
    channel, _channel = _channel, None
    if channel is None:
        return None
    with channel:
        watch = write_watch.wanted
        listener = seccomp.install_filter(watch is not None) if channel.recv(1) == _CAN_READ else None
        if listener is None:
            return None
        logs = Logs(SharedLog.create(), SharedLog.create())
        descriptors = struct.pack(_DESCRIPTORS, listener, logs.events.file, logs.news.file)
        settings = marshal.dumps((tuple(allow), str(sandbox), live, watch and tuple(watch)))
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptors)
        channel.sendmsg([settings], [rights], seccomp.HANDOVER_FLAGS)
        os.close(listener)
        return logs


def _supervise(worker: int, channel: socket.socket) -> None:
    descriptors: list[int] = []
    with channel, suppress(OSError):
        os.close(os.open(f"/proc/{worker}/mem", os.O_RDONLY))  # some systems let no one do this
        channel.send(_CAN_READ)
        settings, descriptors, _, _ = socket.recv_fds(channel, _MAX_SETTINGS_BYTES, len(Logs._fields) + 1)
    if not descriptors:
        return
    try:
        allow, sandbox, live, watch = marshal.loads(settings)
        listener, events, news = descriptors
        rules = Rules(Allowed(allow, Path(sandbox)), live, worker, SharedLog(events), SharedLog(news))
        _answer_calls(listener, rules, WriteWatch(*watch) if watch else None)
    except BaseException:
        import traceback

        traceback.print_exc()
        os.kill(worker, signal.SIGKILL)  # or else its attempts would go unnoticed


def _answer_calls(listener: int, rules: Rules, watch: WriteWatch | None) -> None:
    """Answer each held call, until no process has the filter any more."""
    gc.freeze()
    gc.enable()
    poller = select.poll()
    poller.register(listener, select.POLLIN)
    while not any(events & select.POLLHUP for _, events in poller.poll()):
        call = seccomp.receive(listener)
        if call and watch and call.name == "open":
            watch.hear(call)
            call.answer(0)
        elif call:
            call.answer(rules.decide(call))
