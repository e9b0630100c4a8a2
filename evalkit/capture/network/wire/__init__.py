"""Records and replays HTTP/1.1 on any TCP socket of Python's that no adapter has claimed.

Such a socket never reaches the network itself. What the program writes goes to a `Connection`, which reads
requests from it and asks the session about each. TLS is left out on the program's side. A real connection,
made with the program's own TLS settings, is opened only in a live run.

This file decides which sockets are taken. The others are loaded when the first one is.
"""

import os
import socket
import sys
from contextvars import ContextVar
from typing import Any

from evalkit.capture import session
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.patching import Patches

# The host and port that a helper of the standard library is connecting to.
_connecting_to: ContextVar[tuple[Any, Any] | None] = ContextVar("connecting_to", default=None)


def install(patches: Patches) -> None:
    """Patch what a client may use before it connects."""
    patches.wrap(socket, "create_connection")(_create_connection)
    patches.when_imported("asyncio", _patch_asyncio)
    patches.when_imported("ssl", _patch_ssl)


def takes(sock: socket.socket, address: Any) -> bool:
    """Return whether a socket that is about to connect is to be served here."""
    if sock.type != socket.SOCK_STREAM or sock.family not in (socket.AF_INET, socket.AF_INET6):
        return False
    return isinstance(address, tuple) and len(address) > 1 and _takes_address(address)


def connect(patches: Patches, sock: socket.socket, address: Any, returns_errno: bool) -> int | None:
    """Take a socket over, and do what its `connect` or its `connect_ex` would."""
    from evalkit.capture.network.wire import taken_socket

    if returns_errno:
        return taken_socket.error_number(taken_socket.connect, patches, sock, address)
    taken_socket.connect(patches, sock, address)
    return None


def unresolved(host: Any = None, port: Any = None) -> list[Any] | None:
    """Return a result for `getaddrinfo` that keeps the host's name, if it is asked only in order to connect.

    The look-up is then a part of connecting, as with every other client, and no call of its own.
    """
    if _connecting_to.get() != (host, port) or not isinstance(host, str) or not str(port).isdecimal():
        return None
    if ":" in host or not _takes_address((host, int(port))):
        return None
    return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (host, int(port)))]


def _takes_address(address: tuple[Any, ...]) -> bool:
    if inside_call.get() or os.name != "posix" or _has_native_loop():
        return False
    current = session.current()
    return not (current.is_forked or current.allowed.address(address))


def _has_native_loop() -> bool:
    """Return whether a loop such as uvloop is running, which reads and writes sockets below Python."""
    asyncio = sys.modules.get("asyncio")
    loop = asyncio and asyncio._get_running_loop()
    return bool(asyncio and loop and not isinstance(loop, asyncio.BaseEventLoop))


def _create_connection(original: Any, address: Any, *args: Any, **kwargs: Any) -> Any:
    token = _connecting_to.set(tuple(address))
    try:
        return original(address, *args, **kwargs)
    finally:
        _connecting_to.reset(token)


def _patch_asyncio(patches: Patches, asyncio: Any) -> None:
    create_connection = asyncio.BaseEventLoop.create_connection

    async def connect_by_name(
        loop: Any, protocol_factory: Any, host: Any = None, port: Any = None, **options: Any
    ) -> Any:
        _connecting_to.set((host, port))
        try:
            return await create_connection(loop, protocol_factory, host, port, **options)
        finally:
            _connecting_to.set(None)  # not `reset`, since the collector may end this in another context

    patches.replace(asyncio.BaseEventLoop, "create_connection", connect_by_name)

    @patches.wrap(asyncio.BaseEventLoop, "getaddrinfo")
    async def getaddrinfo(original: Any, loop: Any, host: Any, port: Any, **options: Any) -> Any:
        return unresolved(host, port) or await original(loop, host, port, **options)


def _patch_ssl(patches: Patches, ssl: Any) -> None:
    @patches.wrap(ssl.SSLContext, "wrap_bio")
    def wrap_bio(original: Any, context: Any, incoming: Any, outgoing: Any, *args: Any, **kwargs: Any) -> Any:
        ssl_object = original(context, incoming, outgoing, *args, **kwargs)
        ssl_object._evalkit_buffers = (incoming, outgoing)  # Python has no way to ask for them
        return ssl_object
