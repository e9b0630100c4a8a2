"""The addresses that stay live: the `allow` setting, and what the target itself listens on."""

import ipaddress
import socket
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

_PORTS = {"http": 80, "https": 443, "postgres": 5432, "postgresql": 5432, "mysql": 3306, "redis": 6379}

listening: weakref.WeakSet[socket.socket] = weakref.WeakSet()
proxy_port: int | None = None
resolved: dict[str, str] = {}  # an allowed host's addresses → its name


class Allowed:
    def __init__(self, entries: Iterable[str], box: Path) -> None:
        self._paths = (str(box), *(entry for entry in entries if entry.startswith("/")))
        places = (urlsplit(f"//{entry}") for entry in entries if not entry.startswith("/"))
        self._places = {(_host(place.hostname or ""), place.port) for place in places}

    def url(self, url: str) -> bool:
        if not (self._places or listening):
            return False
        with suppress(ValueError):
            parts = urlsplit(url)
            return self.address(
                (parts.hostname or "?", parts.port or _PORTS.get(parts.scheme.partition("+")[0]))
            )
        return False

    def host(self, host: str) -> bool:
        return any(name == _host(host) for name, _ in self._places)

    def address(self, address: Any) -> bool:
        if not isinstance(address, tuple):  # a Unix socket
            return str(address).startswith(self._paths)
        host, port = _host(resolved.get(address[0]) or str(address[0])), address[1]
        if self._places & {(host, port), (host, None)} or (host, port) == ("localhost", proxy_port):
            return True
        return host == "localhost" and any(
            own.fileno() >= 0 and own.getsockname()[1] == port for own in listening
        )


def is_local_or_numeric(host: str) -> bool:
    """Whether looking it up asks no one."""
    with suppress(ValueError):
        ipaddress.ip_address(host)
        return True
    return host.lower() in ("", "localhost")


def _host(host: str) -> str:
    return "localhost" if host in ("127.0.0.1", "::1", "0.0.0.0", "") else host.lower()
