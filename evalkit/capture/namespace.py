"""On Linux, a replay's own network: nothing but loopback, so not even native code or a child gets out."""

import os
import socket
import struct
import sys
from contextlib import suppress

from evalkit.capture import allowed

_NEW_NETWORK, _NEW_USER = 0x40000000, 0x10000000
_SET_FLAGS, _UP = 0x8914, 1

_inside = False


def enter() -> None:
    """Where the system allows it. Call this before any thread starts."""
    global _inside
    if sys.platform != "linux":
        return
    if _unshare(_NEW_NETWORK):
        _inside = _raise_loopback()
        return
    # Some systems grant a user namespace and then forbid all in it, which cannot be undone. So try it first.
    if (pid := os.fork()) == 0:
        os._exit(0 if _enter_as_user() else 1)
    _inside = os.waitpid(pid, 0)[1] == 0 and _enter_as_user()


def counters() -> tuple[int, int]:
    """What the kernel has turned away for want of a route, and for want of a listener."""
    if not _inside:
        return 0, 0
    with open("/proc/self/net/snmp", "rb", buffering=0) as file:
        lines = file.read(2**16).splitlines()

    def counter(name: bytes) -> int:
        at = next(index for index, line in enumerate(lines) if name in line)
        return int(lines[at + 1].split()[lines[at].split().index(name)])

    unrouted = counter(b"OutNoRoutes")
    with suppress(OSError), open("/proc/self/net/snmp6", "rb", buffering=0) as file:
        unrouted += int(file.read(1024).partition(b"Ip6OutNoRoutes")[2].split()[0])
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
