"""The real connection behind a taken socket, in a live run."""

import _socket
import errno
import os
import selectors
import socket
from _thread import start_new_thread
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import Any, NamedTuple

from evalkit.capture.nested_calls import within_call
from evalkit.capture.network.wire.inbox import Inbox

_READ_BYTES = 2**16
_MAX_UNREAD_PIECES = 64  # then the server must wait for the program, as it would without evalkit
_PAUSE_SECONDS = 0.005

Done = Callable[[OSError | None], None]


class Handshake(NamedTuple):
    """What TLS has settled. OpenSSL does not tell this while another thread reads a session ticket."""

    certificate: Any = None
    certificate_bytes: bytes | None = None
    version: str | None = None


class Upstream:
    """Does each step in turn on a thread of its own, and puts all that the server sends into the inbox."""

    def __init__(self, inbox: Inbox) -> None:
        self.sock: Any = None
        self.handshake = Handshake()
        self._inbox = inbox
        self._steps: deque[Callable[[], None]] = deque()
        self._error: OSError | None = None  # once a step has failed, the later ones do so too
        self._has_ended = False
        self._looks_below_tls = False
        self._bell, self._ringing = _socket.socketpair()
        self._bell.setblocking(False)
        start_new_thread(copy_context().run, (self._run,))  # not a `Thread`, which the program would see

    def connect(self, address: tuple[str, int], done: Done | None = None) -> None:
        """Open the connection."""

        def step() -> None:
            self.sock = socket.create_connection(address, timeout=None)
            self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        self._add(step, done)

    def open_tunnel(self, request: bytes) -> None:
        """Send the program's CONNECT request to its proxy, and read the answer."""

        def step() -> None:
            self.sock.sendall(request)
            with self.sock.makefile("rb", buffering=0) as file:
                status = file.readline().decode("latin-1").partition(" ")[2].strip()
                while file.readline().strip():
                    pass
            if not status.startswith("2"):
                raise OSError(f"Tunnel connection failed: {status}")

        self._add(step)

    def start_tls(self, context: Any, host: str | None, on_buffers: bool, done: Done | None = None) -> None:
        """Do the handshake with the program's own context. `on_buffers` is true for an `SSLObject`."""
        self._looks_below_tls = on_buffers

        def step() -> None:
            self.sock = context.wrap_socket(self.sock, server_hostname=host)
            self.sock.suppress_ragged_eofs = not on_buffers
            self.handshake = Handshake(
                self.sock.getpeercert(), self.sock.getpeercert(True), self.sock.version()
            )

        self._add(step, done)

    def send(self, data: bytes, done: Done | None = None) -> None:
        """Send bytes."""
        self._add(lambda: self._send(data), done)

    def end_writing(self) -> None:
        """Tell the server that nothing more will come."""
        self._add(lambda: socket.socket.shutdown(self.sock, socket.SHUT_WR))

    def close(self) -> None:
        """Have the thread end, after the steps that are left. The inbox must be closed first."""
        self._bell.close()

    def _send(self, data: bytes) -> None:
        # A server may answer and hang up before it has read everything. Reading tells which it was.
        with suppress(BrokenPipeError, ConnectionResetError):
            self.sock.sendall(data)

    def _add(self, step: Callable[[], None], done: Done | None = None) -> None:
        self._steps.append(lambda: self._do(step, done))
        with suppress(OSError):
            self._bell.send(b"!")

    def _do(self, step: Callable[[], None], done: Done | None) -> None:
        if self._error is None:
            try:
                with within_call():
                    step()
            except OSError as error:
                self._error = error
            except Exception as error:  # such as a host name that cannot be encoded
                self._error = OSError(str(error))
        if done:
            done(self._error)

    def _run(self) -> None:
        while True:
            is_last_round = self._inbox.closed.is_set()
            while self._steps:
                self._steps.popleft()()
            if is_last_round:
                break
            if self._wait_for_server():
                self._read()
        self._ringing.close()
        if self.sock:
            self.sock.close()

    def _wait_for_server(self) -> bool:
        """Wait until there is something to do, and return whether that is to read."""
        is_open = self.sock is not None and self._error is None and not self._has_ended
        is_behind = len(self._inbox) > _MAX_UNREAD_PIECES
        with selectors.PollSelector() as selector:
            selector.register(self._ringing, selectors.EVENT_READ)
            if is_open and not is_behind:
                selector.register(self.sock, selectors.EVENT_READ)
            ready = [key.fileobj for key, _ in selector.select(_PAUSE_SECONDS if is_behind else None)]
        if self._ringing in ready:
            self._ringing.recv(_READ_BYTES)
        return self.sock in ready

    def _read(self) -> None:
        self.sock.setblocking(False)  # TLS may have sent something other than data
        try:
            data = self._receive_with_resets() if self._looks_below_tls else self.sock.recv(_READ_BYTES)
            self._has_ended = not data
            self._inbox.put(data)
        except OSError as error:
            if not isinstance(error, BlockingIOError) and type(error).__name__ != "SSLWantReadError":
                self._has_ended = True
                self._inbox.put(error)
        self.sock.setblocking(True)

    def _receive_with_resets(self) -> bytes:
        """Raise for a reset, which the program would see, and an `SSLSocket` may take for the end."""
        from ssl import SSLEOFError

        socket.socket.recv(self.sock, 1, socket.MSG_PEEK)
        try:
            return bytes(self.sock.recv(_READ_BYTES))
        except SSLEOFError as error:  # a reset may have come right behind a message of TLS's own
            # OpenSSL 3 names an orderly close, and older ones leave the socket connected after it.
            if error.reason == "UNEXPECTED_EOF_WHILE_READING" or _is_connected(self.sock):
                return b""
            raise ConnectionResetError(errno.ECONNRESET, os.strerror(errno.ECONNRESET)) from None


def _is_connected(sock: Any) -> bool:
    with suppress(OSError):
        return bool(sock.getpeername())
    return False
