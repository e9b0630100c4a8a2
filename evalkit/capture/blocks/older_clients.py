"""Keeps connections that were made before a block from going around it.

Those of HTTP clients are made anew. One that cannot be is refused, both when recording and at replay.
"""

import os
import socket
import sys
from _thread import get_ident
from functools import partial
from types import ModuleType
from typing import Any

from evalkit.capture import session
from evalkit.capture.clients.versions import is_too_old
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.network import allowed
from evalkit.capture.network.attempts import address_text
from evalkit.capture.network.unrecorded import unreachable
from evalkit.capture.patching import Patches
from evalkit.model import Finding

_OLDER = (
    "this connection was made outside a cassette, so evalkit cannot record it. Connect inside the cassette "
    "(for a pool, first close its connections, as `engine.dispose()` does), or add the address to `allow`"
)
_TAKEN_BY_NAME = (
    "`connect` was imported by name outside a cassette, so evalkit cannot record its connections. "
    "Call it as `psycopg.connect`, or add the address to `allow`"
)


def install(patches: Patches, live: bool) -> None:
    """Patch the clients that keep connections. Call this before their adapters are installed."""
    patches.when_imported("http.client", _patch_http_client)
    patches.when_imported("urllib3.connectionpool", _patch_urllib3)
    patches.when_imported("psycopg", _patch_psycopg)
    patches.when_imported("psycopg2", _patch_psycopg2)
    patches.when_imported("asyncpg", _patch_asyncpg)
    patches.when_imported("grpc", _patch_grpc)
    if not live:
        check = partial(_send, get_ident())
        patches.wrap(socket.socket, "send")(check)
        patches.wrap(socket.socket, "sendall")(check)
        patches.when_imported("ssl", lambda patches, ssl: patches.wrap(ssl.SSLSocket, "send")(check))


def _refuse(address: str, why: str = _OLDER) -> None:
    session.current().escaped(address, why)
    raise unreachable(address)


def _send(thread: int, original: Any, sock: socket.socket, *args: Any, **kwargs: Any) -> Any:
    """Block any other protocol's old connection to another machine.

    The test runner and debuggers have connections too, but those are local or in threads of their own.
    """
    if get_ident() == thread and sock.family in (socket.AF_INET, socket.AF_INET6):
        try:
            host, port, *_ = socket.socket.getpeername(sock)
        except (OSError, ValueError):  # it is not connected, or evalkit has taken it
            host, port = "", 0
        rules = session.current().allowed
        if isinstance(port, int) and not allowed.is_loopback(host):
            is_allowed = rules.address((host, port)) or rules.by_name(host, port)
            if not (is_allowed or allowed.learned.is_own_port(sock.getsockname()[1])):
                _refuse(address_text((host, port)))
    return original(sock, *args, **kwargs)


# HTTP


def _patch_http_client(patches: Patches, library: Any) -> None:
    @patches.wrap(library.HTTPConnection, "putrequest")
    def putrequest(original: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        is_plain = type(connection.sock).__module__ in ("socket", "ssl")
        if is_plain and not inside_call.get() and connection.auto_open:
            connection.close()  # it connects again by itself, through a socket that evalkit takes
        return original(connection, *args, **kwargs)


def _patch_urllib3(patches: Patches, module: Any) -> None:
    from evalkit.capture.clients.http_client import StubConnection

    @patches.wrap(module.HTTPConnectionPool, "_get_conn")
    def get_connection(original: Any, pool: Any, *args: Any, **kwargs: Any) -> Any:
        connection = original(pool, *args, **kwargs)
        if isinstance(connection, StubConnection):
            return connection
        connection.close()
        return pool._new_conn()


# PostgreSQL


def _engine_address(options: dict[str, Any]) -> str | None:
    """Return the address of a connection's server, unless it is a relay or is left alone."""
    from evalkit.capture.clients.postgres import conninfo

    for server in conninfo.servers_of(conninfo.with_defaults(options)):
        is_relay = os.path.basename(server.host).startswith(f"evalkit-{os.getpid()}-")
        if not (is_relay or server.is_left_alone()):
            return server.socket_path or address_text((server.host, server.port))
    return None


def _engine_address_of(connection: Any) -> str | None:
    return _engine_address({"host": connection.info.host, "port": connection.info.port})


def _check_libpq(connection: Any) -> None:
    if address := _engine_address_of(connection):
        _refuse(address)


def _patch_psycopg(patches: Patches, psycopg: Any) -> None:
    def wait(original: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        if not (getattr(connection, "_evalkit_relay", None) or connection.closed):
            _check_libpq(connection)
        return original(connection, *args, **kwargs)

    def connect(original: Any, text: str, *args: Any, **kwargs: Any) -> Any:
        if address := _engine_address(psycopg.conninfo.conninfo_to_dict(text)):
            _refuse(address, _TAKEN_BY_NAME)
        return original(text, *args, **kwargs)

    if not is_too_old(psycopg):
        patches.wrap(psycopg.Connection, "wait")(wait)
        patches.wrap(psycopg.AsyncConnection, "wait")(wait)
        name = "connect_start" if hasattr(psycopg.generators, "connect_start") else "connect"
        patches.wrap(psycopg.generators, name)(connect)


def _patch_psycopg2(patches: Patches, psycopg2: Any) -> None:
    from evalkit.capture.clients.postgres import psycopg2 as adapter

    @patches.wrap(adapter, "_wait")
    def wait(original: Any, connection: Any) -> None:
        if not (adapter._connecting.get() or connection in adapter._relays):
            _check_libpq(connection)
        original(connection)

    extensions = psycopg2.extensions
    patches.on_undo(partial(extensions.set_wait_callback, extensions.get_wait_callback()))
    # With any callback psycopg2 refuses COPY, which a database under `allow` may need.
    if _cut_off_psycopg2(patches, extensions) or adapter._relays or not session.current().suite.allow:
        extensions.set_wait_callback(adapter._wait)


def _cut_off_psycopg2(patches: Patches, extensions: Any) -> bool:
    """Cut off each older connection to an engine, and say whether there may be any."""
    if os.name != "posix":
        return True
    from evalkit.capture.blocks import older_psycopg2

    current, has_any = session.current(), False
    for connection in older_psycopg2.open_connections(extensions.connection):
        if address := _engine_address_of(connection):
            cut = older_psycopg2.CutOff(
                connection, partial(current.note, Finding("escaped", address, _OLDER))
            )
            patches.on_undo(cut.restore)
            has_any = True
    return has_any


def _patch_asyncpg(patches: Patches, asyncpg: Any) -> None:
    @patches.wrap(asyncpg.Connection, "_check_open")
    def check_open(original: Any, connection: Any) -> None:
        original(connection)
        address = connection._addr
        is_ours = type(connection._transport).__module__.startswith("evalkit.")
        if not (is_ours or session.current().allowed.address(address)):
            _refuse(address_text(address))


# gRPC


def _patch_grpc(patches: Patches, grpc: ModuleType) -> None:
    from evalkit.capture.clients.grpc import native

    def call(original: Any, method: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(method._channel, native.Channel):
            channel = native.Channel(None, method._channel.target(), (), None)
            if not (channel.is_local_socket or session.current().allowed.url(f"grpc://{channel.host}")):
                _refuse(channel.socket_path or channel.host)
        return original(method, *args, **kwargs)

    __import__("grpc._channel")
    for module in (sys.modules["grpc._channel"], sys.modules["grpc.aio._channel"]):
        for name, method_class in list(vars(module).items()):
            if name.endswith("MultiCallable"):
                for way in vars(method_class).keys() & {"__call__", "with_call", "future"}:
                    patches.wrap(method_class, way)(call)
