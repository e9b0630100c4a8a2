"""Lists the sockets that listen on a TCP port, on Linux."""

import os
import socket
import struct
from _socket import socket as plain_socket  # not the patched one
from collections.abc import Iterator

from evalkit.capture.network import procfs

# See sock_diag(7).
_NETLINK_SOCK_DIAG = 4
_BY_FAMILY = 20  # the type of the request, and of each message that tells of a socket
_DONE = 3
_DUMP_REQUEST = 0x301
_LISTENING = 1 << 10
_REQUEST = struct.Struct("=IHH8xBB2xI48x")  # its size, type and flags; the family, protocol and states
_HEAD = struct.Struct("=IH10x")  # a message's size and type
_SOCKET = struct.Struct("=4x2s62xI")  # its local port and its inode
_MAX_REPLY_BYTES = 32768


def inodes_on(port: int) -> frozenset[int]:
    """Return the inodes of the listeners on a port, in this process's network.

    This is asked at each call to a local engine. /proc takes a hundred times as long as netlink, since the
    kernel goes through its whole table of connections for it.
    """
    try:
        listeners = list(_from_netlink())
    except (OSError, AttributeError):  # a kernel or a sandbox without it
        rows = procfs.sockets(os.getpid(), "tcp", listening_only=True)
        listeners = [(row.local[1], row.inode) for row in rows]
    return frozenset(inode for its_port, inode in listeners if its_port == port)


def _from_netlink() -> Iterator[tuple[int, int]]:
    """Yield each listener's port and inode."""
    kernel = plain_socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG)
    try:
        for family in socket.AF_INET, socket.AF_INET6:
            kernel.send(
                _REQUEST.pack(
                    _REQUEST.size, _BY_FAMILY, _DUMP_REQUEST, family, socket.IPPROTO_TCP, _LISTENING
                )
            )
            for content in _answers(kernel):
                port, inode = _SOCKET.unpack_from(content)
                yield int.from_bytes(port), inode
    finally:
        kernel.close()


def _answers(kernel: plain_socket) -> Iterator[bytes]:
    while True:
        data = kernel.recv(_MAX_REPLY_BYTES)
        start = 0
        while start < len(data):
            size, kind = _HEAD.unpack_from(data, start)
            content = data[start + _HEAD.size : start + size]
            if kind == _DONE and not any(content):  # or else it holds an error's number
                return
            if kind != _BY_FAMILY:
                raise OSError("the kernel does not list its sockets")
            yield content
            start += size
