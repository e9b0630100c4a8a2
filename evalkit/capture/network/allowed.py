"""The addresses that stay live: the `allow` setting, and what the target itself listens on."""

import ipaddress
import os
import socket
import weakref
from _socket import getaddrinfo  # not the patched one
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

_DEFAULT_PORTS = {
    "http": 80,
    "https": 443,
    "postgres": 5432,
    "postgresql": 5432,
    "mysql": 3306,
    "redis": 6379,
}
ANY_HOST = ("0.0.0.0", "::")
_LOCAL_ADDRESSES = ("127.0.0.1", "::1", "", *ANY_HOST)


class LearnedAddresses:
    """The addresses that become known while the target runs.

    They belong to the process, not to a case: a server that the import started serves every case.
    """

    def __init__(self) -> None:
        self._listeners: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._proxy_port: int | None = None
        self._host_names: dict[str, str] = {}  # an allowed host's IP address → its name
        self._looked_up: dict[str, list[str]] = {}  # any IP address → the names that resolved to it
        self.served_ports: set[int] = set()  # all that the target's servers have been seen to listen on
        self.chosen_ports: set[int] = set()  # those that the system chose, as far as Python has seen
        self.worker = 0  # the process whose descendants' servers are the target's
        self.search: Callable[[int], bool] | None = None  # finds their ports, once there may be any

    def add_listener(self, sock: socket.socket) -> None:
        """Note a socket that the target listens on."""
        self._listeners.add(sock)
        self.served_ports.add(sock.getsockname()[1])

    def set_proxy(self, sock: socket.socket) -> None:
        """Note the socket that evalkit's proxy listens on, which is not one of the target's."""
        self._listeners.discard(sock)
        self._proxy_port = sock.getsockname()[1]
        self.served_ports.discard(self._proxy_port)

    def add_look_up(self, host: str, ip_addresses: Iterable[str]) -> None:
        """Note what a name resolved to."""
        for ip_address in ip_addresses:
            names = [name for name in self._looked_up.get(ip_address, ()) if name != host.lower()]
            self._looked_up[ip_address] = [*names, host.lower()]

    def names_of(self, ip_address: str) -> list[str]:
        """Return the names that have resolved to an IP address, the latest last."""
        return self._looked_up.get(ip_address, [])

    def add_host(self, host: str, ip_addresses: Iterable[str]) -> None:
        """Note what the name of an allowed host resolved to."""
        self._host_names.update(dict.fromkeys(ip_addresses, host))

    def clear(self) -> None:
        """Forget everything."""
        self._listeners.clear()
        self._proxy_port = None
        self._host_names.clear()
        self._looked_up.clear()
        self.served_ports.clear()
        self.chosen_ports.clear()
        self.search = None

    def has_listeners(self) -> bool:
        """Return whether the target has, or had, a server of its own."""
        return bool(self._listeners or self.served_ports)

    def may_have_servers(self) -> bool:
        """Return whether any port may be the target's own."""
        return bool(self._listeners or self.search)

    def is_own_port(self, port: int | None) -> bool:
        """Return whether the proxy or the target listens on this local port."""
        if port == self._proxy_port:
            return True
        if any(sock.fileno() >= 0 and sock.getsockname()[1] == port for sock in self._listeners):
            return True
        if not (port and self.search and self.search(port)):
            return False
        self.served_ports.add(port)
        return True

    def name_of(self, host: Any) -> str:
        """Return the name of the allowed host that has this IP address, or else the address as text."""
        return self._host_names.get(host) or str(host)


learned = LearnedAddresses()


class Allowed:
    """Says whether a URL, a host or a socket address stays live, and so is neither recorded nor blocked."""

    def __init__(self, entries: Iterable[str], sandbox: Path) -> None:
        """`entries` are those of the `allow` setting. Unix sockets in `sandbox` are allowed too."""
        paths = [str(sandbox)]
        self._hosts_and_ports: set[tuple[str, int | None]] = set()  # with no port, any port is allowed
        for entry in entries:
            if entry.startswith(("/", "@")):
                paths.append(entry)
            else:
                parts = urlsplit(f"//{entry}")
                self._hosts_and_ports.add((_normalise_host(parts.hostname or ""), parts.port))
        self._socket_paths = tuple(paths)
        self._resolved: set[tuple[str, str]] = set()  # each name, with every IP address that it has had

    def url(self, url: str) -> bool:
        """Return whether the URL's host and port are allowed."""
        if not self._hosts_and_ports and not learned.may_have_servers():
            return False
        return self.address(address_of(url))

    def was_served(self, url: str) -> bool:
        """Return whether a server of the target's has been at this URL. It may have been tried too early."""
        return bool(learned.served_ports) and was_served(address_of(url))

    def host(self, host: str) -> bool:
        """Return whether the `allow` setting names the host, with any port."""
        host = _normalise_host(host)
        return any(allowed_host == host for allowed_host, _ in self._hosts_and_ports)

    def address(self, address: Any) -> bool:
        """Return whether an address, as `socket.connect` takes it, is allowed."""
        if not isinstance(address, tuple):  # a Unix socket
            return str(address).startswith(self._socket_paths) or self._is_allowed_postgres(str(address))
        host = _normalise_host(learned.name_of(address[0]))
        port = address[1]
        if self._is_listed(host, port):
            return True
        return host == "localhost" and learned.is_own_port(port)

    def real_path(self, path: str) -> bool:
        """Return whether a Unix socket is allowed, given its path without symbolic links."""
        return self.address(path) or path.startswith(tuple(map(os.path.realpath, self._socket_paths)))

    def needs_name_server(self) -> bool:
        """Return whether an allowed host has a name that must be looked up."""
        return not all(is_local_or_numeric(host) for host, _ in self._hosts_and_ports)

    def add_addresses(self, name: str, ip_addresses: Iterable[str]) -> None:
        """Note what the name of an allowed host resolved to, for `by_name`."""
        self._resolved.update((name.lower(), _normalise_host(address)) for address in ip_addresses)

    def by_name(self, ip_address: str, port: int | None) -> bool:
        """Return whether an allowed name has this IP address, for this port or else for any.

        The name is looked up if need be.
        """
        host = _normalise_host(ip_address)
        names = [name for name, its_port in self._hosts_and_ports if port is None or its_port in (port, None)]
        if not any((name, host) in self._resolved for name in names):
            for name in names:
                with suppress(OSError, UnicodeError):
                    self.add_addresses(name, [str(found[4][0]) for found in getaddrinfo(name, None)])
        return any((name, host) in self._resolved for name in names)

    def _is_listed(self, host: str, port: int) -> bool:
        return (host, port) in self._hosts_and_ports or (host, None) in self._hosts_and_ports

    def _is_allowed_postgres(self, path: str) -> bool:
        """Return whether a Unix socket is that of an allowed PostgreSQL, which names it after its port."""
        _, mark, port = path.rpartition("/.s.PGSQL.")
        return bool(mark) and port.isdecimal() and self._is_listed("localhost", int(port))


def address_of(url: str) -> tuple[str, int]:
    """Return a URL's host and port, which are "?" and 0 where it does not tell them."""
    try:
        parts = urlsplit(url)
        scheme = parts.scheme.partition("+")[0]  # as in postgresql+psycopg://
        return parts.hostname or "?", parts.port or _DEFAULT_PORTS.get(scheme, 0)
    except ValueError:
        return "?", 0


def was_served(address: tuple[str, int]) -> bool:
    """Return whether a server of the target's has been at this address."""
    return is_loopback(address[0]) and address[1] in learned.served_ports


def is_loopback(host: str) -> bool:
    """Return whether a host is one of the usual ways to say "this machine"."""
    return _normalise_host(host) == "localhost"


def serves(server: tuple[str, int] | str, address: tuple[str, int] | str) -> bool:
    """Return whether a server that is bound to one address is the one meant by another address."""
    if isinstance(server, str) or isinstance(address, str):
        return server == address
    if server[1] != address[1]:
        return False
    if server[0] in ANY_HOST:
        return is_this_machine(address[0])
    return _normalise_host(server[0]) == _normalise_host(address[0])


def is_this_machine(host: str) -> bool:
    """Return whether an IP address is this machine's."""
    if host.startswith("127.") or host in ("::1", *ANY_HOST):
        return True
    if ipaddress.ip_address(host).is_multicast or host.endswith(".255"):  # these can be bound too
        return False
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.bind((host, 0))
        return True
    return False


def is_local_or_numeric(host: str) -> bool:
    """Return whether the host can be looked up without asking a name server."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host.lower() in ("", "localhost")
    return True


def _normalise_host(host: str) -> str:
    if host in _LOCAL_ADDRESSES:
        return "localhost"
    return host.lower()
