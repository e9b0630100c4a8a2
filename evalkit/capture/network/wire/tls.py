"""Leaves TLS out between the program and its `Connection`, by standing in for OpenSSL's object."""

import ssl
from typing import Any
from weakref import WeakValueDictionary

from evalkit.capture.network.wire.connection import Connection
from evalkit.capture.network.wire.upstream import Handshake
from evalkit.capture.patching import Patches

_HELLO_BYTES = 43  # of a client's first message, up to the end of its random number

# An `SSLObject` does not know its socket. So it begins for real, and is found by the first thing it sends.
_by_hello: WeakValueDictionary[bytes, Any] = WeakValueDictionary()


def watch_handshakes(patches: Patches) -> None:
    """Note the first message of each `SSLObject`."""

    @patches.wrap(ssl.SSLObject, "do_handshake")
    def do_handshake(original: Any, ssl_object: Any) -> None:
        try:
            original(ssl_object)
        finally:
            if hasattr(ssl_object, "_evalkit_buffers") and not hasattr(ssl_object, "_evalkit_hello"):
                _, outgoing = ssl_object._evalkit_buffers
                ssl_object._evalkit_hello = outgoing.read()
                outgoing.write(ssl_object._evalkit_hello)
                _by_hello[ssl_object._evalkit_hello[:_HELLO_BYTES]] = ssl_object


def take_hello(data: bytes, connection: Connection) -> bool:
    """If these bytes are the first message of an `SSLObject`, take that object over and return True."""
    ssl_object = _by_hello.pop(data[:_HELLO_BYTES], None)
    if ssl_object is None:
        return False
    ssl_object._sslobj = _OnBuffers(ssl_object._sslobj, connection, *ssl_object._evalkit_buffers)
    connection.route.start_tls(ssl_object.context, ssl_object.server_hostname, on_buffers=True)
    return True


class _NoTls:
    """Passes plain text on. What it is asked about the peer, the real connection answers if there is one."""

    def __init__(self, unused: Any, connection: Connection) -> None:
        self._unused = unused  # OpenSSL's object, which still knows the program's settings
        self._connection = connection
        self._has_shaken_hands = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real() or self._unused, name)

    def do_handshake(self) -> None:
        if not self._has_shaken_hands:
            self._receive(1)  # the sign that it has ended
            self._has_shaken_hands = True
        if self._connection.route.opening.error:
            raise self._connection.route.opening.error

    def read(self, size: int, buffer: Any = None) -> bytes | int:
        self.do_handshake()
        if buffer is None:
            return self._receive(size)
        with memoryview(buffer) as view, view.cast("B") as room:
            data = self._receive(min(size, len(room)) if size > 0 else len(room))
            room[: len(data)] = data
        return len(data)

    def write(self, data: Any) -> int:
        self.do_handshake()
        data = bytes(data)
        self._send(data)
        return len(data)

    def getpeercert(self, binary_form: bool = False) -> Any:
        handshake = self._handshake()
        return handshake.certificate_bytes if binary_form else handshake.certificate

    def version(self) -> str | None:
        return self._handshake().version

    def pending(self) -> int:
        return 0

    def shutdown(self) -> Any:
        return None

    def _handshake(self) -> Handshake:
        upstream = self._connection.route.upstream
        return upstream.handshake if upstream else Handshake()

    def _real(self) -> Any:
        upstream = self._connection.route.upstream
        return getattr(upstream and upstream.sock, "_sslobj", None)

    def _receive(self, size: int) -> bytes:
        raise NotImplementedError

    def _send(self, data: bytes) -> None:
        raise NotImplementedError


class OnSocket(_NoTls):
    """For an `SSLSocket`."""

    def __init__(self, unused: Any, connection: Connection) -> None:
        super().__init__(unused, connection)
        self._has_begun = False

    def do_handshake(self) -> None:
        """Begin the handshake, and wait for it as long as the socket allows."""
        if not self._has_begun:
            self._has_begun = True
            self._connection.route.start_tls(self._unused.context, self._unused.server_hostname)
        super().do_handshake()

    def shutdown(self) -> Any:
        """Return the socket, as `unwrap` does."""
        return self._unused.owner

    def _receive(self, size: int) -> bytes:
        try:
            return self._connection.receive(size, self._unused.owner.gettimeout())
        except BlockingIOError:
            raise _nothing_to_read() from None
        except TimeoutError:
            operation = "read" if self._has_shaken_hands else "handshake"
            raise TimeoutError(f"The {operation} operation timed out") from None

    def _send(self, data: bytes) -> None:
        self._connection.send(data)


class _OnBuffers(_NoTls):
    """For an `SSLObject`, whose owner carries the bytes between two buffers and the socket."""

    def __init__(self, unused: Any, connection: Connection, incoming: Any, outgoing: Any) -> None:
        super().__init__(unused, connection)
        self._incoming = incoming
        self._outgoing = outgoing

    def _receive(self, size: int) -> bytes:
        if not (self._incoming.pending or self._incoming.eof):
            raise _nothing_to_read()
        data: bytes = self._incoming.read(size)
        return data

    def _send(self, data: bytes) -> None:
        self._outgoing.write(data)


def _nothing_to_read() -> ssl.SSLWantReadError:
    return ssl.SSLWantReadError(ssl.SSL_ERROR_WANT_READ, "The operation did not complete (read)")
