"""A socket that has been taken over. It keeps its identity and its descriptor, and gets another class."""

import errno
import os
import socket
import sys
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from evalkit.capture import session
from evalkit.capture.determinism.time import simulated_files
from evalkit.capture.network.wire.connection import Connection
from evalkit.capture.patching import Patches

_TLS_HANDSHAKE = b"\x16"  # the first byte of a TLS connection

_connections: dict[int, Connection] = {}  # by descriptor, which an `SSLSocket` takes from the plain socket


def connect(patches: Patches, sock: Any, address: Any) -> None:
    """Take a socket over, and do what its `connect` would."""
    _install(patches)
    host = address[0].decode() if isinstance(address[0], bytes) else address[0]
    _close_connection(sock.fileno())  # of an earlier socket that was closed below Python
    connection = _connections[sock.fileno()] = Connection(sock.fileno(), (host, address[1]))
    _change_class(sock)
    sock.settimeout(sock.gettimeout())  # the descriptor has a new file, with flags of its own
    if getattr(sock, "_sslobj", None):
        from evalkit.capture.network.wire import tls

        sock._sslobj = tls.OnSocket(sock._sslobj, connection)
    connection.route.connect()
    _wait_until_connected(connection, sock.gettimeout())


def _wait_until_connected(connection: Connection, timeout: float | None) -> None:
    opening = connection.route.opening
    if timeout == 0:
        raise BlockingIOError(errno.EINPROGRESS, os.strerror(errno.EINPROGRESS))
    if not opening.ended.wait(timeout):
        opening.give_up(timeout)
        raise TimeoutError("timed out")
    if opening.error:
        raise opening.error


class TakenSocket(socket.socket):
    """Reads and writes through its `Connection`."""

    __slots__ = ()

    @property
    def _connection(self) -> Connection:
        if self.fileno() not in _connections:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        return _connections[self.fileno()]

    def connect(self, address: Any) -> None:
        """Say that the socket is connected or, after a failure, try again."""
        opening = self._connection.route.opening
        if not opening.ended.is_set() and self.gettimeout() == 0:
            raise BlockingIOError(errno.EALREADY, os.strerror(errno.EALREADY))
        if opening.ended.is_set() and not opening.error:
            raise OSError(errno.EISCONN, os.strerror(errno.EISCONN))
        _close_connection(self.fileno())
        with socket.socket(self.family) as fresh:
            os.dup2(fresh.fileno(), self.fileno(), inheritable=False)
        self.__class__ = type(self)._own_class  # type: ignore[attr-defined]
        self.settimeout(self.gettimeout())
        socket.socket.connect(self, address)

    def connect_ex(self, address: Any) -> int:
        """Connect, and return an error's number in place of raising it."""
        return error_number(TakenSocket.connect, self, address)

    def send(self, data: Any, flags: int = 0) -> int:
        """Take all the data."""
        data = bytes(data)
        connection = self._connection
        if connection.route.opening.error:
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))
        if data.startswith(_TLS_HANDSHAKE) and "ssl" in sys.modules:
            from evalkit.capture.network.wire import tls

            if tls.take_hello(data, connection):
                return len(data)
        connection.send(data)
        return len(data)

    def sendall(self, data: Any, flags: int = 0) -> None:
        """Take all the data."""
        TakenSocket.send(self, data)

    def sendmsg(self, buffers: Any, *_: Any) -> int:
        """Take all the data."""
        return TakenSocket.send(self, b"".join(buffers))

    def sendfile(self, file: Any, offset: int = 0, count: int | None = None) -> int:
        """Take a file's bytes."""
        return int(self._sendfile_use_send(file, offset, count))  # type: ignore[attr-defined]

    def recv(self, size: int, flags: int = 0) -> bytes:
        """Return bytes of the next piece."""
        timeout = 0 if flags & socket.MSG_DONTWAIT else self.gettimeout()
        data = self._connection.receive(size, timeout, peek=bool(flags & socket.MSG_PEEK))
        if flags == socket.MSG_WAITALL:
            parts = [data]
            while parts[-1] and (size := size - len(parts[-1])):
                parts.append(self._connection.receive(size, timeout))
            return b"".join(parts)
        return data

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        """Put bytes of the next piece into a buffer."""
        with memoryview(buffer) as view, view.cast("B") as room:
            data = TakenSocket.recv(self, nbytes or len(room), flags)
            room[: len(data)] = data
        return len(data)

    def recvfrom(self, size: int, flags: int = 0) -> tuple[bytes, None]:
        """Return bytes of the next piece, with no address, as for any stream."""
        return TakenSocket.recv(self, size, flags), None

    def getpeername(self) -> Any:
        """Return the address that the program connected to."""
        return self._connection.route.peer

    def getsockname(self) -> Any:
        """Return a local address that is the same in every run."""
        return ("::1", 0, 0, 0) if self.family == socket.AF_INET6 else ("127.0.0.1", 0)

    def getsockopt(self, level: int, option: int, *size: Any) -> Any:
        """Return an option, or how connecting has failed."""
        if level != socket.SOL_SOCKET:
            return bytes(*size) if size else 0
        error = self._connection.route.opening.error
        if option != socket.SO_ERROR or error is None:
            return super().getsockopt(level, option, *size)
        if isinstance(error, socket.gaierror) or not error.errno:  # no number can say this
            raise error
        return error.errno

    def setsockopt(self, *_: Any) -> None:
        """Ignore an option, which could only tune the connection."""

    def shutdown(self, how: int) -> None:
        """End the writing, the reading or both."""
        if how != socket.SHUT_WR:
            self._connection.inbox.put(b"")
        if how != socket.SHUT_RD:
            self._connection.end_writing()

    def _real_close(self) -> None:
        _close_connection(self.fileno())
        super()._real_close()  # type: ignore[misc]

    def __del__(self) -> None:
        with suppress(OSError):
            TakenSocket._real_close(self)


def error_number(connect: Any, *args: Any) -> int:
    """Call a `connect`, and return what `connect_ex` would."""
    try:
        connect(*args)
    except socket.gaierror:
        raise
    except OSError as error:
        return error.errno or errno.EAGAIN
    return 0


def _close_connection(descriptor: int) -> None:
    connection = _connections.pop(descriptor, None)
    if connection:
        connection.close()


def _change_class(sock: Any) -> None:
    sock.__class__ = _taken_class(sock.__class__)


@cache
def _taken_class(own_class: type) -> Any:
    """Return a class in which `TakenSocket` comes right above the plain socket, and below `own_class`."""
    bases = (TakenSocket,) if own_class is socket.socket else (own_class, TakenSocket)
    return type(own_class.__name__, bases, {"__slots__": (), "_own_class": own_class})


@lru_cache(1)
def _install(patches: Patches) -> None:
    if not session.current().live:
        simulated_files.install(patches)
    patches.when_imported("ssl", _patch_ssl)
    patches.when_imported("trio", _patch_trio)


def _patch_trio(patches: Patches, trio: Any) -> None:
    """Have trio use a socket's own `send` and `recv`, and not those of the plain class."""
    patches.require(trio._socket, "_SocketType")

    @patches.wrap(trio._socket._SocketType, "_nonblocking_helper")
    def call_method(original: Any, wrapper: Any, wait: Any, method: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(wrapper._sock, TakenSocket):
            method = getattr(TakenSocket, method.__name__)
        return original(wrapper, wait, method, *args, **kwargs)


def _patch_ssl(patches: Patches, ssl: Any) -> None:
    from evalkit.capture.network.wire import tls

    tls.watch_handshakes(patches)

    @patches.wrap(ssl.SSLContext, "_wrap_socket")
    def wrap_socket(original: Any, context: Any, sock: Any, *args: Any, **kwargs: Any) -> Any:
        openssl_object = original(context, sock, *args, **kwargs)
        connection = _connections.get(sock.fileno())
        if connection is None:
            return openssl_object
        if not isinstance(sock, TakenSocket):
            _change_class(sock)
        return tls.OnSocket(openssl_object, connection)
