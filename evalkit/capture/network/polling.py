"""Looks again and again at the TCP connections of a run, where no supervisor hears of them.

A connection that opens and closes between two looks is missed.
"""

import os
import posix
import shutil
import sys
from _thread import allocate_lock, start_new_thread
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from evalkit.capture.determinism.time.clock import real_now
from evalkit.capture.determinism.time.stalls import own_work
from evalkit.capture.network import allowed, procfs
from evalkit.capture.network.attempts import DNS_PORT, Attempt, HostAndPort, Origin

_SHORTEST_PAUSE = 0.005  # in seconds
_LONGEST_PAUSE = 0.1  # a busy machine slows each look, and must not space them out as well
_PAUSE_PER_LOOK = 3  # times as long as the look took, so that the run keeps most of a core


class OpenSocket(NamedTuple):
    """A TCP socket of the worker or of a descendant."""

    origin: Origin
    local: HostAndPort
    remote: HostAndPort | None  # None for a listener


Look = Callable[[], list[OpenSocket]]
_Ends = tuple[HostAndPort, HostAndPort]  # of a connection: the local and the remote


def choose_look(folder: Path, worker: int | None = None) -> Look | None:
    """Return this system's way to list the worker's sockets, if it has one. It may write in `folder`."""
    if sys.platform == "linux" and os.path.exists("/proc/self/net/tcp"):
        return ProcLook(worker)
    lsof = shutil.which("lsof") or shutil.which("/usr/sbin/lsof")
    return LsofLook(lsof, folder / "connections") if lsof else None


class Poller:
    """Looks from a thread, between each `start` and `stop`."""

    def __init__(self, look: Look) -> None:
        self._look = look
        self._servers: set[HostAndPort] = set()
        self._seen: set[_Ends] = set()  # so that a connection of the import is not taken for a case's
        self._attempts: dict[_Ends, Attempt] = {}
        self._since = 0.0  # when the latest look began
        self._is_abandoned = False
        self._looking = allocate_lock()
        self._stopping = allocate_lock()
        self._stopped = allocate_lock()
        self._stopping.acquire()
        self._stopped.acquire()

    def start(self, *, at_once: bool = True) -> None:
        """Begin to look, at once or after a pause."""
        self._attempts = {}
        self._since = real_now()
        start_new_thread(self._run, (at_once,))  # not a `Thread`, which the program would see

    def stop(self) -> list[Attempt]:
        """Return the new connections, apart from those to or from the run's own servers."""
        self._stopping.release()
        self._stopped.acquire()
        return self._new_connections()

    def look_now(self) -> list[Attempt]:
        """Look in the caller's thread, and return what `stop` would."""
        self._look_once()
        return self._new_connections()

    def abandon(self) -> None:
        """Stop for good, and do not wait for the thread, which takes long on a busy machine."""
        self._is_abandoned = True
        self._stopping.release()

    def _new_connections(self) -> list[Attempt]:
        with self._looking:
            return [attempt for ends, attempt in self._attempts.items() if not self._is_own(ends)]

    def _is_own(self, ends: _Ends) -> bool:
        if ends[::-1] in self._seen:
            return True
        return any(allowed.serves(server, end) for server in self._servers for end in ends)

    def _run(self, at_once: bool) -> None:
        try:
            is_last = not at_once and self._stopping.acquire(timeout=_SHORTEST_PAUSE)
            while not self._is_abandoned:
                began = real_now()
                self._look_once()
                if is_last:
                    return
                pause = max(_SHORTEST_PAUSE, (real_now() - began) * _PAUSE_PER_LOOK)
                is_last = self._stopping.acquire(timeout=min(pause, _LONGEST_PAUSE))
        finally:
            self._stopped.release()

    def _look_once(self) -> None:
        with self._looking, own_work.counted(), suppress(OSError):  # too many open files, say, may pass
            began = real_now()
            self._add(self._look(), self._since)
            self._since = began

    def _add(self, sockets: list[OpenSocket], since: float) -> None:
        for origin, local, remote in sockets:
            if remote is None:
                self._servers.add(local)
            elif remote[1] != DNS_PORT and (local, remote) not in self._seen:
                self._seen.add((local, remote))
                self._attempts[local, remote] = Attempt(remote, origin, since, real_now())


class ProcLook:
    """Lists sockets from Linux's /proc."""

    def __init__(self, worker: int | None = None) -> None:
        self._worker = worker or os.getpid()
        self._origins: dict[int, Origin | None] = {}  # None for a process that is not ours

    def __call__(self) -> list[OpenSocket]:
        """Return the sockets that are open now."""
        known = self._origins
        self._origins = {
            pid: known[pid] if pid in known else self._origin(pid) for pid in procfs.process_ids()
        }
        owners: dict[int, Origin] = {}
        # The eldest owner first, since a child holds its parent's sockets for a moment as it starts.
        ours = [(pid, origin) for pid, origin in self._origins.items() if origin]
        for pid, origin in sorted(ours, key=lambda item: len(item[1].processes)):
            for inode in procfs.socket_inodes(pid):
                owners.setdefault(inode, origin)
        if not owners:
            return []
        return [
            OpenSocket(owners[row.inode], row.local, None if row.is_listening else row.remote)
            for row in procfs.sockets(self._worker, "tcp")
            if row.inode in owners
        ]

    def _origin(self, pid: int) -> Origin | None:
        origin = procfs.origin_of(pid, (self._worker,))
        if self._worker in origin.processes:
            return origin
        with suppress(OSError):
            if os.getsid(pid) == os.getsid(0) and pid != os.getsid(0):  # an orphan
                return Origin((pid,))
        return None


class LsofLook:
    """Lists the sockets of the worker's process group with lsof, which comes with macOS."""

    def __init__(self, program: str, output: Path) -> None:
        self._program = program
        self._output = output  # not a pipe, which a fork by the target would keep open

    def __call__(self) -> list[OpenSocket]:
        """Return the sockets that are open now."""
        arguments = [self._program, "-nPw", "-a", "-g", str(os.getpgrp()), "-iTCP", "-FpRn"]
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        actions = [(os.POSIX_SPAWN_OPEN, 1, str(self._output), flags, 0o600)]
        pid = posix.posix_spawn(self._program, arguments, {}, file_actions=actions, setpgroup=0)
        posix.waitpid(pid, 0)
        sockets = parse_lsof(self._output.read_text(encoding="utf-8", errors="replace"))
        return sorted(sockets, key=lambda found: found.origin.processes[0] != os.getpid())  # as in `ProcLook`


def parse_lsof(text: str) -> Iterator[OpenSocket]:
    """Yield the sockets in lsof's output, where each line is a field's letter and its value."""
    processes: tuple[int, ...] = ()
    for line in text.splitlines():
        letter, value = line[:1], line[1:]
        if letter == "p":
            processes = (int(value),)
        elif letter == "R":
            processes += (int(value),)
        elif letter == "n":
            local, _, remote = value.partition("->")
            with suppress(ValueError):  # a socket that has no port yet
                yield OpenSocket(Origin(processes), _address(local), _address(remote) if remote else None)


def _address(text: str) -> HostAndPort:
    host, _, port = text.rpartition(":")
    host = host.strip("[]")
    if "." in host:  # IPv4, even if the socket is of IPv6
        host = host.rpartition(":")[2]
    return allowed.ANY_HOST[0] if host == "*" else host, int(port)
