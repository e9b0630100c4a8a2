"""On Linux, a process's own network: nothing but loopback, so not even native code or a child gets out."""

import os
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

# From Linux's headers.
_CAP_NET_ADMIN = 12
_CLONE_NEWNET = 0x40000000
_CLONE_NEWUSER = 0x10000000
_SIOCSIFFLAGS = 0x8914  # sets the flags of a network interface
_IFF_UP = 1
_IFREQ_FORMAT = "16sH22x"  # struct ifreq: the interface's name, its flags, and padding

_COUNTER_PATHS = ("/proc/self/net/snmp", "/proc/self/net/snmp6")
_COUNTER_BYTES = 4096  # the counters that we read are within the start of each file

_counter_files: list[int] = []  # open descriptors, once the process is in its namespace


class Counters(NamedTuple):
    """How often the kernel has refused to send."""

    no_route: int = 0
    no_listener: int = 0
    no_receiver: int = 0  # for a datagram


def enter() -> None:
    """Move this process into a network of its own, where the system allows it. This cannot be undone.

    Call it before any thread starts.
    """
    if sys.platform == "linux" and _try_to_enter():
        for path in _COUNTER_PATHS:
            if os.path.exists(path):
                _counter_files.append(os.open(path, os.O_RDONLY))


def enter_as_user(kinds: int, set_up: Callable[[], None]) -> bool:
    """Enter new namespaces through a user namespace, which needs no privilege, and say whether that worked.

    `kinds` has their flags for unshare(2). `set_up` runs in them, and raises an `OSError` if it may not.
    """
    # Some systems grant a user namespace and then forbid everything in it. So try it in a fork first.
    pid = os.fork()
    if pid == 0:
        os._exit(0 if _enter_as_user(kinds, set_up) else 1)
    _, status = os.waitpid(pid, 0)
    return status == 0 and _enter_as_user(kinds, set_up)


def is_entered() -> bool:
    """Return whether this process has a network of its own."""
    return bool(_counter_files)


def counters() -> Counters:
    """Return the namespace's counters, which stay at zero where there is no namespace."""
    if not _counter_files:
        return Counters()
    tables = [os.pread(file, _COUNTER_BYTES, 0) for file in _counter_files]
    return _parse_counters(*tables)


def has_blocked_since(before: Counters, *, has_own_servers: bool = False) -> bool:
    """Return whether the kernel has stopped an attempt to get out since `counters` returned `before`."""
    now = counters()
    if now.no_route > before.no_route or now.no_receiver > before.no_receiver:
        return True
    # A target that waits for a server of its own to start is refused too, and that is harmless.
    return now.no_listener > before.no_listener and not has_own_servers


@lru_cache(1)  # they seldom change
def _parse_counters(ipv4_table: bytes, ipv6_table: bytes = b"") -> Counters:
    lines = ipv4_table.splitlines()
    return Counters(
        no_route=_ipv4_counter(lines, b"OutNoRoutes") + _ipv6_counter(ipv6_table, b"Ip6OutNoRoutes"),
        no_listener=_ipv4_counter(lines, b"AttemptFails"),
        no_receiver=_ipv4_counter(lines, b"NoPorts") + _ipv6_counter(ipv6_table, b"Udp6NoPorts"),
    )


def _ipv6_counter(table: bytes, name: bytes) -> int:
    """Return one counter from a table with a name and a value on each line, or 0 if it is not there."""
    return int(table.partition(name)[2].partition(b"\n")[0] or 0)


def _ipv4_counter(lines: list[bytes], name: bytes) -> int:
    """Return one counter from a table in which each line of names is followed by a line of values."""
    row = next(index for index, line in enumerate(lines) if name in line)
    column = lines[row].split().index(name)
    return int(lines[row + 1].split()[column])


def _try_to_enter() -> bool:
    if _may_start_loopback() and _unshare(_CLONE_NEWNET):
        _start_loopback()
        return True
    return enter_as_user(_CLONE_NEWNET, _start_loopback)


def _may_start_loopback() -> bool:
    """Return whether we could start a new network's loopback. Making the network takes another privilege."""
    with suppress(OSError), open("/proc/self/status", "rb") as file:
        capabilities = int(file.read().partition(b"\nCapEff:")[2].split()[0], 16)
        return bool(capabilities >> _CAP_NET_ADMIN & 1)
    return False


def _enter_as_user(kinds: int, set_up: Callable[[], None]) -> bool:
    """Enter the namespaces, and keep the same user and group there."""
    user = os.getuid()
    group = os.getgid()
    if not _unshare(_CLONE_NEWUSER | kinds):
        return False
    settings = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    try:
        for name, text in settings.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
        set_up()
    except OSError:
        return False
    return True


def _unshare(flags: int) -> bool:
    import ctypes

    return bool(ctypes.CDLL(None).unshare(flags) == 0)


def _start_loopback() -> None:
    import fcntl

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack(_IFREQ_FORMAT, b"lo", _IFF_UP))
