"""An attempt to reach an address, and the logs that a worker shares with its supervisor."""

import marshal
import os
import socket
from typing import Any, NamedTuple

HostAndPort = tuple[str, int]
Address = HostAndPort | str  # or a Unix socket's path; an abstract one begins with @
Birth = tuple[int, int]  # the clock tick at which a process began, and its id. A later one is greater

DNS_PORT = 53
UNREADABLE = "an unknown address"

_IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"
_SIZE_BYTES = 4


class Origin(NamedTuple):
    """The process that made an attempt."""

    processes: tuple[int, ...]  # its id, and then those of its ancestors
    birth: Birth | None = None  # of the eldest of them that the worker started, if there is one


class Attempt(NamedTuple):
    """A connection or a datagram for an address that is not known to be allowed."""

    address: Address
    origin: Origin
    earliest: float  # it was made between these two real times
    latest: float


class SharedLog:
    """Plain values that some processes append, and that others take. It is neither a socket nor on disk."""

    def __init__(self, file: int) -> None:
        self.file = file  # processes share its position, so each entry is taken once

    @classmethod
    def create(cls) -> "SharedLog":
        """Return a new, empty log."""
        import fcntl

        file = os.memfd_create("evalkit")
        fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
        return cls(file)

    def append(self, entry: Any) -> None:
        """Add an entry."""
        data = marshal.dumps(entry)
        framed = len(data).to_bytes(_SIZE_BYTES, "little") + data
        os.pwrite(self.file, framed, 0)  # Linux appends it, in one piece, and leaves the position alone

    def take(self) -> list[Any]:
        """Return the entries that no one has taken yet."""
        entries = []
        while head := os.read(self.file, _SIZE_BYTES):
            size = int.from_bytes(head, "little")
            data = os.read(self.file, size)
            if len(head) < _SIZE_BYTES or len(data) < size:  # it is still being written
                os.lseek(self.file, -len(head) - len(data), os.SEEK_CUR)
                break
            entries.append(marshal.loads(data))
        return entries


def host_text(family: int, packed: bytes) -> str:
    """Return an IP address as text. One of IPv4 reads the same from a socket of either family."""
    if family == socket.AF_INET6 and packed.startswith(_IPV4_IN_IPV6):
        return socket.inet_ntop(socket.AF_INET, packed.removeprefix(_IPV4_IN_IPV6))
    return socket.inet_ntop(family, packed)


def address_text(address: Address) -> str:
    """Return an address as the `allow` setting would name it."""
    if isinstance(address, str):
        return address.encode(errors="replace").decode()
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
