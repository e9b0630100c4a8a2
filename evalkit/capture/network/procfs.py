"""What Linux's /proc says about processes and their sockets."""

import os
import socket
import struct
import time
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import NamedTuple

from evalkit.capture.network.attempts import Birth, HostAndPort, Origin, host_text

_LISTENING = b"0A"
_TABLE_BUFFER_BYTES = 256  # the kernel makes only as much of a table as is asked for, and all of it is slow
_LOAD_AVERAGE_BYTES = 128
# Places in /proc/PID/stat, counted from the field after the program's name.
_PARENT_FIELD = 1
_START_FIELD = 19

_clock_gettime = getattr(time, "clock_gettime", None)  # taken before `time` is patched


class SocketRow(NamedTuple):
    """One socket in the kernel's tables."""

    inode: int
    local: HostAndPort
    remote: HostAndPort
    is_listening: bool


def is_ours() -> bool:
    """Return whether /proc is there, and knows processes by the same ids as we do."""
    with suppress(OSError):
        return os.readlink("/proc/self") == str(os.getpid()) and os.path.exists("/proc/loadavg")
    return False


def process_ids() -> list[int]:
    """Return the id of every process."""
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def origin_of(thread: int, roots: Container[int]) -> Origin:
    """Return a thread's process and its ancestors below `roots`, as far as they are still there."""
    processes = []
    birth = None
    with suppress(OSError):
        pid = _process_of(thread)
        processes.append(pid)
        while pid and pid not in roots:
            fields = _stat_fields(pid)
            birth = (int(fields[_START_FIELD]), pid)
            pid = int(fields[_PARENT_FIELD])
            processes.append(pid)
    return Origin(tuple(processes), birth)


def latest_birth() -> Birth:
    """Return a birth that no process so far comes after, and that every later process does."""
    assert _clock_gettime
    descriptor = os.open("/proc/loadavg", os.O_RDONLY)
    latest_pid = int(os.read(descriptor, _LOAD_AVERAGE_BYTES).split()[-1])
    os.close(descriptor)
    return int(_clock_gettime(time.CLOCK_BOOTTIME) * os.sysconf("SC_CLK_TCK")), latest_pid


def socket_inodes(pid: int) -> list[int]:
    """Return the inodes of the sockets that a process has open."""
    inodes = []
    with suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                name = os.readlink(f"/proc/{pid}/fd/{descriptor}")
                if name.startswith("socket:["):
                    inodes.append(int(name.removeprefix("socket:[").removesuffix("]")))
    return inodes


def sockets(pid: int, protocol: str, *, listening_only: bool = False) -> Iterator[SocketRow]:
    """Yield the "tcp" or "udp" sockets of the network that a process is in."""
    for table in (protocol, f"{protocol}6"):
        with suppress(FileNotFoundError), open(f"/proc/{pid}/net/{table}", "rb", _TABLE_BUFFER_BYTES) as file:
            next(file, None)  # the columns' names
            for line in file:
                _, local, remote, state, _, _, _, _, _, inode, *_ = line.split()
                if listening_only and state != _LISTENING:  # those come first
                    break
                yield SocketRow(int(inode), _address(local), _address(remote), state == _LISTENING)


def _address(text: bytes) -> HostAndPort:
    """Parse an address of a table: words of 32 bits in the machine's byte order, and a port, all in hex."""
    host, port = text.split(b":")
    words = [int(host[start : start + 8], 16) for start in range(0, len(host), 8)]
    family = socket.AF_INET if len(words) == 1 else socket.AF_INET6
    return host_text(family, struct.pack(f"{len(words)}I", *words)), int(port, 16)


def _stat_fields(pid: int) -> list[bytes]:
    with open(f"/proc/{pid}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()


def _process_of(thread: int) -> int:
    with open(f"/proc/{thread}/status", "rb") as file:
        return int(file.read().partition(b"\nTgid:")[2].split()[0])
