"""On Linux, a replay's own network: nothing but loopback, so not even native code or a child gets out."""

import os
import socket
import struct
import sys
from contextlib import suppress
from functools import lru_cache

from evalkit.capture.network import allowed

_NEW_NETWORK, _NEW_USER = 0x40000000, 0x10000000
_SET_FLAGS, _UP = 0x8914, 1

_tables: list[int] = []  # the namespace's counters, open


def enter() -> None:
    """Where the system allows it. Call this before any thread starts."""
    if sys.platform == "linux" and _try_to_enter():
        paths = filter(os.path.exists, ("/proc/self/net/snmp", "/proc/self/net/snmp6"))
        _tables.extend(os.open(path, os.O_RDONLY) for path in paths)


def _try_to_enter() -> bool:
    if _unshare(_NEW_NETWORK):
        return _raise_loopback()
    # Some systems grant a user namespace and then forbid all in it, which cannot be undone. So try it first.
    if (pid := os.fork()) == 0:
        os._exit(0 if _enter_as_user() else 1)
    return os.waitpid(pid, 0)[1] == 0 and _enter_as_user()


def counters() -> tuple[int, int]:
    """What the kernel has turned away for want of a route, and for want of a listener."""
    if not _tables:
        return 0, 0
    return _read_counters(*(os.pread(table, 4096, 0) for table in _tables))


@lru_cache(1)  # they seldom change
def _read_counters(ipv4: bytes, ipv6: bytes = b"Ip6OutNoRoutes 0") -> tuple[int, int]:
    lines = ipv4.splitlines()

    def counter(name: bytes) -> int:
        at = next(index for index, line in enumerate(lines) if name in line)
        return int(lines[at + 1].split()[lines[at].split().index(name)])

    unrouted = counter(b"OutNoRoutes") + int(ipv6.partition(b"Ip6OutNoRoutes")[2].split()[0])
    return unrouted, counter(b"AttemptFails") + counter(b"NoPorts")


def turned_away(before: tuple[int, int]) -> bool:
    """Since `before`. A target that waits for a server of its own to come up is refused too, harmlessly."""
    unrouted, refused = counters()
    return unrouted > before[0] or (refused > before[1] and not allowed.listening)


def _unshare(flags: int) -> bool:
    import ctypes

    return bool(ctypes.CDLL(None).unshare(flags) == 0)


def _enter_as_user() -> bool:
    user, group = os.getuid(), os.getgid()
    if not _unshare(_NEW_USER | _NEW_NETWORK):
        return False
    with suppress(OSError):
        for name, text in (
            ("setgroups", "deny"),
            ("uid_map", f"{user} {user} 1"),
            ("gid_map", f"{group} {group} 1"),
        ):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
        return _raise_loopback()
    return False


def _raise_loopback() -> bool:
    import fcntl

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    return True
