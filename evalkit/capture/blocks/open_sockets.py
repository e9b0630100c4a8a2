"""Lists this process's sockets in a few microseconds each, whoever has opened them. It is for Unix."""

import _socket
from _socket import AF_UNIX, SO_TYPE, SOCK_STREAM, SOL_SOCKET, getdefaulttimeout
from _socket import socket as plain_socket
from contextlib import suppress
from posix import fstat, get_blocking, listdir, set_blocking  # not of `os`, which a test may mock
from stat import S_ISSOCK
from sys import platform
from typing import Any, NamedTuple

from evalkit.capture.network.attempts import Address

_FOLDER = "/proc/self/fd" if platform == "linux" else "/dev/fd"
_KEEP_MODE = getattr(_socket, "SOCK_NONBLOCK", 0)  # or Python applies its default time-out to the socket
_TCP_CONNECTION_INFO, _TCPS_LISTEN = 0x106, b"\x01"  # of macOS


class Ends(NamedTuple):
    """The addresses of a stream socket."""

    local: Address
    remote: Address | None  # None for a listener
    inode: int  # tells apart the clients of one Unix socket


def streams() -> set[Ends]:
    """Return the ends of each TCP or Unix stream socket that is connected or listens."""
    found = set()
    with suppress(OSError):
        for descriptor in map(int, listdir(_FOLDER)):
            try:
                status = fstat(descriptor)
                if S_ISSOCK(status.st_mode) and (ends := _ends_of(descriptor, status.st_ino)):
                    found.add(ends)
            except OSError:  # it has been closed meanwhile, as the folder's own always is
                continue
    return found


def _ends_of(descriptor: int, inode: int) -> Ends | None:
    is_blocking = get_blocking(descriptor)
    view = plain_socket(AF_UNIX, SOCK_STREAM | _KEEP_MODE, 0, descriptor)  # that family holds any address
    try:
        if not _KEEP_MODE and is_blocking and getdefaulttimeout() is not None:
            set_blocking(descriptor, True)
        if view.getsockopt(SOL_SOCKET, SO_TYPE) != SOCK_STREAM:
            return None
        local = _address(view.getsockname())
        with suppress(OSError):
            return Ends(local, _address(view.getpeername()), inode)
        return Ends(local, None, inode) if _is_listening(view) else None
    finally:
        view.detach()


def _is_listening(view: Any) -> bool:
    if platform == "darwin":  # it lacks the usual option, and gives the state as the first byte
        return bool(view.getsockopt(_socket.IPPROTO_TCP, _TCP_CONNECTION_INFO, 1) == _TCPS_LISTEN)
    return bool(view.getsockopt(SOL_SOCKET, _socket.SO_ACCEPTCONN))


def _address(address: Any) -> Address:
    if isinstance(address, tuple):
        return str(address[0]).removeprefix("::ffff:"), address[1]
    return str(address)
