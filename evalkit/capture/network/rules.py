"""The supervisor's decision on each socket call: let it go on or refuse it, and whether it is an attempt."""

import errno
import os
import socket
import struct
import time
from enum import Enum, auto

from evalkit.capture.network import allowed, procfs
from evalkit.capture.network.attempts import DNS_PORT, UNREADABLE, Address, HostAndPort, SharedLog, host_text
from evalkit.capture.network.seccomp import HeldCall

# Libraries ask these of their own accord, for users, logging, a screen, sound or a GPU. They are no engines.
_MACHINE_SERVICES = (
    "/run/systemd/",
    "/dev/log",
    "/var/lib/sss/",
    "/run/samba/",
    "/run/dbus/",
    "/run/avahi-daemon/",
    "/run/uuidd/",
    "/run/cups/",
    "/run/nvidia-",
    "/tmp/nvidia-mps/",
    "@cuda-",
    "@nvidia",
    "/tmp/.X11-unix/",
    "@/tmp/.X11-unix/",
    "@/tmp/dbus-",
)
_DESKTOP_SERVICES = ("bus", "at-spi/", "wayland-", "pulse/", "pipewire-")  # in /run/user/UID/
# These would ask a name server for their caller. The C library does without them, and asks one itself.
_NAME_CACHES = ("/run/nscd/", "/var/run/nscd/", "/run/systemd/resolve/")


class _Ruling(Enum):
    PASS = auto()
    ALLOWED = auto()  # it passes, as a connection to a service that stays live
    REFUSE_QUIETLY = auto()
    ATTEMPT = auto()


class Rules:
    """Decides on the calls of a worker and its descendants. In a live run it only watches."""

    def __init__(
        self, services: allowed.Allowed, live: bool, worker: int, events: SharedLog, news: SharedLog
    ) -> None:
        """Attempts and new servers are written to `events`. The worker writes to `news`."""
        self._services = services
        self._live = live
        self._roots: tuple[int, ...] = (worker, os.getpid())
        self._events = events
        self._news = news
        self._own_sockets: set[int] = set()  # by inode
        self._bound: dict[int, Address] = {}  # until the socket listens, since binding it may have failed
        self._own_paths: set[str] = set()

    def decide(self, call: HeldCall) -> int:
        """Return the errno that the call fails with, or 0 to let it go on."""
        self._read_news()
        try:
            return self._decide(call)
        except (OSError, struct.error) as error:  # some programs, such as ssh-agent, let no one read them
            if self._live or call.name in ("bind", "listen"):
                return 0
            if isinstance(error, FileNotFoundError):  # it has no such descriptor
                return errno.EBADF
            return self._report(call, UNREADABLE)

    def _read_news(self) -> None:
        for kind, facts in self._news.take():
            if kind == "look-up":
                self._services.add_addresses(*facts)
            elif kind == "copy":  # it stands for the worker, and knows nothing of earlier copies
                self._roots = (*self._roots[:2], facts)
                self._own_paths.clear()
            else:
                self._live = facts

    def _decide(self, call: HeldCall) -> int:
        if call.name == "listen":
            self._note_listener(call)
            return 0
        for raw in call.read_addresses():
            address = parse_address(raw, call.thread)
            if address is None:
                continue
            inode = os.stat(call.socket_file()).st_ino
            self._own_sockets.add(inode)
            if call.name == "bind":
                self._note_bind(call, inode, address)
                continue
            ruling = self._rule_on_path(address) if isinstance(address, str) else self._rule_on(call, address)
            if ruling is _Ruling.ATTEMPT:
                return self._report(call, address)
            if ruling is _Ruling.ALLOWED:
                self._events.append(("allowed", address))
            if ruling is _Ruling.REFUSE_QUIETLY and not self._live:
                return errno.ECONNREFUSED
        return 0

    def _note_bind(self, call: HeldCall, inode: int, address: Address) -> None:
        if isinstance(address, tuple):
            if not _is_datagram(call):
                self._bound[inode] = address
                if address[1]:
                    self._events.append(("fixed port", address))
        elif not os.path.lexists(address):  # or else binding fails, and the socket is another program's
            self._own_paths.add(address)
            self._events.append(("served", address))

    def _note_listener(self, call: HeldCall) -> None:
        inode = os.stat(call.socket_file()).st_ino
        self._own_sockets.add(inode)
        if address := self._bound.pop(inode, None):
            self._events.append(("served", address))

    def _rule_on_path(self, path: str) -> _Ruling:
        if path in self._own_paths or self._services.real_path(path):
            return _Ruling.PASS
        if path.startswith(_NAME_CACHES):
            return _Ruling.PASS if self._services.needs_name_server() else _Ruling.REFUSE_QUIETLY
        if _is_machine_service(path):
            return _Ruling.PASS
        return _Ruling.ATTEMPT

    def _rule_on(self, call: HeldCall, address: HostAndPort) -> _Ruling:
        is_datagram = _is_datagram(call)
        is_local = allowed.is_this_machine(address[0])
        if self._services.address(address):
            return _Ruling.PASS if is_datagram else _Ruling.ALLOWED
        if is_local and self._is_own(call, address, is_datagram):
            return _Ruling.PASS
        if address[1] == DNS_PORT and (self._live or self._services.needs_name_server()):
            return _Ruling.PASS
        if is_datagram and call.name == "connect" and self._may_be_sorting(address, is_local):
            return _Ruling.PASS
        if not self._live and self._services.by_name(*address):  # a look-up would add to a recorded latency
            return _Ruling.PASS if is_datagram else _Ruling.ALLOWED
        return _Ruling.ATTEMPT

    def _may_be_sorting(self, address: HostAndPort, is_local: bool) -> bool:
        """Return whether a datagram socket may just be a resolver's, which connects it to sort addresses."""
        if is_local:
            return not _has_receiver(address)
        return self._live or self._services.by_name(address[0], None)

    def _is_own(self, call: HeldCall, address: HostAndPort, is_datagram: bool) -> bool:
        """Return whether the worker or a descendant of it receives at this local address."""
        if is_datagram:
            rows = procfs.sockets(call.thread, "udp")
        else:
            rows = procfs.sockets(call.thread, "tcp", listening_only=True)
        return any(row.inode in self._own_sockets and allowed.serves(row.local, address) for row in rows)

    def _report(self, call: HeldCall, address: Address) -> int:
        origin = procfs.origin_of(call.thread, self._roots)
        if origin.processes and call.is_waiting():
            self._events.append(("attempt", (address, tuple(origin), time.monotonic())))
        if self._live:
            return 0
        # A program that waits for a server of its own tries again only after a refusal.
        if isinstance(address, str):
            return errno.ECONNREFUSED if os.path.exists(address) else errno.ENOENT
        return errno.ECONNREFUSED if allowed.is_this_machine(address[0]) else errno.ENETUNREACH


def parse_address(raw: bytes, thread: int) -> Address | None:
    """Return the address in a thread's struct sockaddr, or None unless it is of IP or a Unix socket."""
    family = int.from_bytes(raw[:2], "little")
    port = int.from_bytes(raw[2:4], "big")
    if family == socket.AF_INET and len(raw) >= 8:
        return host_text(family, raw[4:8]), port
    if family == socket.AF_INET6 and len(raw) >= 24:
        return host_text(family, raw[8:24]), port
    name = raw[2:]
    if family != socket.AF_UNIX or not name:
        return None
    if name.startswith(b"\0"):
        return "@" + os.fsdecode(name.strip(b"\0").replace(b"\0", b"@"))
    path = os.fsdecode(name.partition(b"\0")[0]).replace("/proc/self/", f"/proc/{thread}/")
    return os.path.realpath(os.path.join(f"/proc/{thread}/cwd", path))


def _is_machine_service(path: str) -> bool:
    if path.startswith("/run/user/"):
        _, _, name = path.removeprefix("/run/user/").partition("/")
        return name.startswith(_DESKTOP_SERVICES)
    return path.startswith(_MACHINE_SERVICES)


def _is_datagram(call: HeldCall) -> bool:
    return os.getxattr(call.socket_file(), "system.sockprotoname").startswith(b"UDP")


def _has_receiver(address: HostAndPort) -> bool:
    """Return whether any program receives datagrams at this local address, outside a worker's namespace."""
    return any(allowed.serves(row.local, address) for row in procfs.sockets(os.getpid(), "udp"))
