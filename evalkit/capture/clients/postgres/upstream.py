"""The connection to a real server. Only a live call needs one."""

import errno
import getpass
import os
import socket
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from evalkit.capture.clients.postgres import wire
from evalkit.capture.clients.postgres.login import Login
from evalkit.capture.clients.postgres.pump import Result, SocketWait, Work
from evalkit.capture.clients.postgres.server import Server
from evalkit.capture.clients.postgres.wire import Message
from evalkit.capture.determinism.time.clock import real_now
from evalkit.capture.nested_calls import within_call

_PROTOCOL_VERSION = 3 << 16
_CANCEL_REQUEST = 80877102
_TLS_REQUEST = 80877103
_NOT_LET_IN = "28000"  # by pg_hba.conf, which may have another rule with TLS or without it
_READ_BYTES = 2**16
_CANCEL_SECONDS = 5
# An sslmode → whether each attempt asks for TLS. Any other makes one attempt, and must get it.
_OPTIONAL_TLS = {"disable": (False,), "allow": (False, True), "prefer": (True, False)}


class Upstream:
    """A socket that never blocks, and the messages that have arrived on it."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._socket: Any = None
        self._address: tuple[int, Any] = (0, None)  # with its family
        self._cancel_key = b""
        self._deadline: float | None = None
        self._buffer = bytearray()
        self._arrived: deque[Message] = deque()

    def open(self, answer: list[Message]) -> Work[None]:
        """Connect and log in. Add the server's settings to `answer`, or else its error."""
        if self._server.security.unsupported:
            raise NotImplementedError(f"a connection with {self._server.security.unsupported}")
        timeout = self._server.connect_timeout
        self._deadline = real_now() + timeout if timeout else None
        sslmode = "disable" if self._server.socket_path else self._server.security.sslmode
        for wants_tls in _OPTIONAL_TLS.get(sslmode, (True,)):
            answer.clear()
            yield from self._connect()
            if wants_tls:
                yield from self._start_tls(is_required=sslmode not in _OPTIONAL_TLS)
            yield from self._log_in(answer)
            if answer[-1].kind != wire.ERROR or wire.report_fields(answer[-1].content)["C"] != _NOT_LET_IN:
                break
        self._deadline = None

    def exchange(self, data: bytes, last_kinds: str, answer: list[Message]) -> Work[None]:
        """Send messages, and add those that come back to `answer`, up to one of the last kinds."""
        with suppress(BrokenPipeError):  # the server may have said why it left
            yield from self._send(data)
        while not answer or answer[-1].kind not in last_kinds:
            answer.append(self._arrived.popleft() if self._arrived else (yield from self._receive()))

    def cancel(self) -> None:
        """Ask the server to stop the statement that is running, and wait until it has heard."""
        family, address = self._address
        with suppress(OSError), within_call(), socket.socket(family) as other:
            other.settimeout(_CANCEL_SECONDS)
            other.connect(address)
            other.sendall(_untyped(_CANCEL_REQUEST, self._cancel_key))
            other.recv(1)

    def close(self) -> None:
        """Hang up. The server rolls back what was not committed."""
        if self._socket:
            with suppress(OSError):
                self._socket.send(wire.pack(Message(wire.TERMINATE)))
            self._socket.close()
        self._socket = None
        self._buffer.clear()
        self._arrived.clear()

    def _connect(self) -> Work[None]:
        for self._address in self._addresses():  # noqa: B020
            family, address = self._address
            self.close()
            with within_call():
                self._socket = socket.socket(family)
                self._socket.setblocking(False)
                code = self._socket.connect_ex(address)
            while code in (errno.EINPROGRESS, errno.EALREADY):
                yield self._wait(to_write=True)
                code = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) or self._progress()
            if not code:
                if family != socket.AF_UNIX:
                    self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return
        raise OSError(code, os.strerror(code))

    def _progress(self) -> int:
        try:
            self._socket.getpeername()
        except OSError:
            return errno.EINPROGRESS
        return 0

    def _addresses(self) -> list[tuple[int, Any]]:
        server = self._server
        if server.socket_path:
            is_abstract = server.socket_path.startswith("@")
            return [(socket.AF_UNIX, f"\0{server.socket_path[1:]}" if is_abstract else server.socket_path)]
        with within_call():
            found = socket.getaddrinfo(server.ip_address or server.host, server.port, type=socket.SOCK_STREAM)
        return [(family, address) for family, *_, address in found]

    def _start_tls(self, is_required: bool) -> Work[None]:
        security = self._server.security
        if not security.is_direct_tls:
            yield from self._send(_untyped(_TLS_REQUEST))
            if (yield from self._when_ready(partial(self._socket.recv, 1))) != b"S":
                if is_required:
                    raise ConnectionError("server does not support SSL, but SSL was required")
                return
        with within_call():
            self._socket = security.tls_context().wrap_socket(
                self._socket, server_hostname=self._server.host, do_handshake_on_connect=False
            )
        yield from self._when_ready(self._socket.do_handshake)

    def _log_in(self, answer: list[Message]) -> Work[None]:
        server = self._server
        user = server.user or getpass.getuser()
        settings = {"user": user, "database": server.database or user, **server.settings}
        pairs = b"".join(wire.strings(*pair) for pair in settings.items())
        yield from self._send(_untyped(_PROTOCOL_VERSION, pairs + b"\0"))
        has_tls = isinstance(self._socket, ssl.SSLSocket)
        login = Login(user, server.security, self._socket.getpeercert(True) if has_tls else None)
        while not answer or answer[-1].kind not in (wire.READY, wire.ERROR):
            message = yield from self._receive()
            if not login.is_done and message.kind not in (wire.AUTHENTICATION, wire.ERROR):
                raise OSError("expected authentication request from server")
            if message.kind == wire.CANCEL_KEY:
                self._cancel_key = message.content
            elif message.kind != wire.AUTHENTICATION:
                answer.append(message)
            elif reply := login.reply(message.content):
                yield from self._send(wire.pack(Message(wire.PASSWORD, reply)))

    def _send(self, data: bytes) -> Work[None]:
        unsent = memoryview(data)
        while unsent:
            count = yield from self._when_ready(partial(self._socket.send, unsent), to_write=True)
            unsent = unsent[count:]

    def _receive(self) -> Work[Message]:
        while not self._arrived:
            data = yield from self._when_ready(partial(self._socket.recv, _READ_BYTES))
            if not data:
                raise ConnectionResetError("server closed the connection unexpectedly")
            self._buffer += data
            self._arrived += wire.take_messages(self._buffer)
        return self._arrived.popleft()

    def _when_ready(self, operation: Callable[[], Result], to_write: bool = False) -> Work[Result]:
        while True:
            try:
                with within_call():
                    return operation()
            except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError) as error:
                if isinstance(error, ssl.SSLError):
                    to_write = isinstance(error, ssl.SSLWantWriteError)
            yield self._wait(to_write)

    def _wait(self, to_write: bool) -> SocketWait:
        seconds = None if self._deadline is None else self._deadline - real_now()
        if seconds is not None and seconds <= 0:
            raise TimeoutError("timeout expired")
        return SocketWait(self._socket.fileno(), to_write, seconds)


def _untyped(code: int, content: bytes = b"") -> bytes:
    """Return the first message of a connection, which has no letter."""
    return wire.int32(len(content) + 8) + wire.int32(code) + content
