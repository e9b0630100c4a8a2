"""grpcio's native core, for the calls that really go out and for the target's own servers."""

import os
import re
import socket
import time
from _thread import RLock
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote, urlsplit

import time_machine
from grpc._cython import cygrpc

from evalkit.capture import session
from evalkit.capture.clients.grpc.messages import Types
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.network import explained, own_servers
from evalkit.capture.patching import Patches

_DEFAULT_PORT = 443
_RESOLVER = r"[\w-]+://[^/]*/|(dns|ipv4|ipv6):(?!\d+$)"  # as in dns:///host:port

_own_paths: set[str] = set()  # the Unix sockets of the target's own servers


class Channel:
    """What the stand-ins for the two kinds of native channel share. The real one is made on first use."""

    def __init__(self, make: Any, target: bytes, options: Any, credentials: Any, *more: Any) -> None:
        self.options = options
        self.credentials = credentials
        self.is_closed = False
        self.native: Any = None
        self._make: Callable[[], Any] = lambda: make(target, options, credentials, *more)
        self._target = target
        self._types: dict[str, Types] = {}
        self._lock = RLock()
        self.socket_path = _socket_path(target.decode())
        self.host = quote(self.socket_path, safe="") or _host_and_port(target.decode())

    @property
    def is_local_socket(self) -> bool:
        """Whether this leads to a Unix socket that stays live, which a URL cannot say."""
        path = self.socket_path
        if not path:
            return False
        return path in _own_paths or session.current().allowed.address(path)

    def target(self) -> bytes:
        """Return the target as the program gave it."""
        return self._target

    def types_of(self, method: str | bytes) -> Types:
        """Return the message classes of a method."""
        return self._types.setdefault(os.fsdecode(method), Types())

    def connect(self) -> Any:
        """Return the real channel, for something that is about to go out."""
        clock.keep_real_pace()
        with self._lock:
            if self.native is None:
                _prevent_forks()
                self.native = self._make()
            if session.current().has_real_keys:
                parts = urlsplit(f"//{self.host}")
                explained.add_address(self.socket_path.replace("@", "\0", 1) or (parts.hostname, parts.port))
        return self.native


def real_deadline(deadline: float | None) -> float | None:
    """Turn a date of the program's into one for the core, which reads the machine's own clock."""
    return None if deadline is None else deadline - time.time() + _real_time()


def install(patches: Patches) -> None:
    """Give the core the real date, and leave the target's own servers live."""
    real_dates = SimpleNamespace(**{**vars(time), "time": _real_time})
    patches.replace(cygrpc, "time", real_dates)
    patches.on_undo(_own_paths.clear)

    def patch_server(patches: Patches, module: Any) -> None:
        server_class = getattr(module, "_Server", None) or module.Server
        if hasattr(module, "time"):
            patches.replace(module, "time", real_dates)
        patches.wrap(server_class, "add_insecure_port")(_add_port)
        patches.wrap(server_class, "add_secure_port")(_add_port)

    patches.when_imported("grpc._server", patch_server)
    patches.when_imported("grpc.aio._server", patch_server)


def _add_port(original: Any, server: Any, address: str, *args: Any, **kwargs: Any) -> Any:
    port = original(server, address, *args, **kwargs)
    clock.keep_real_pace()
    path = _socket_path(address)
    if path:
        _own_paths.add(path)
    else:
        own_servers.expect()
    return port


@cache
def _prevent_forks() -> socket.socket:
    """Hold a socket, since a worker that has one does not fork. The core's threads would not survive it."""
    return socket.socket()


def _real_time() -> float:
    hatch = time_machine.escape_hatch
    return hatch.time.time() if hatch.is_travelling() else time.time()


def _socket_path(target: str) -> str:
    """Return the path of a Unix socket, or "" for any other target. An abstract one begins with @."""
    scheme, _, path = target.partition(":")
    if scheme == "unix-abstract":
        return f"@{path}"
    return path.removeprefix("//") if scheme == "unix" else ""


def _host_and_port(target: str) -> str:
    address = re.sub(f"^({_RESOLVER})", "", target).partition(",")[0]
    return address if re.search(r":\d+$", address) else f"{address}:{_DEFAULT_PORT}"
