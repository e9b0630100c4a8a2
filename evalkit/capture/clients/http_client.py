"""http.client and all that is built on it: urllib, urllib3, requests, botocore.

vcrpy's stub stands in for each connection and gathers the request. The answer is then read by the real
connection's own code, from the real socket or from one that plays the recorded bytes. So a stream arrives
piece by piece, and each client turns a failure into the exception that it always does.
"""

import http.client
import io
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

from evalkit.capture import playback, session, transport_errors
from evalkit.capture.clients.vcr_stub import VCRConnection, VCRFakeSocket
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import within_call
from evalkit.capture.network import guard
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Failure, Headers, Phase, Request

# Set by the shortcut for requests, where it has asked already and then leaves the call to us.
answered: ContextVar[LiveCall | Playback | None] = ContextVar("answered", default=None)

_UNSENT = "@@@SKIP_HEADER@@@"  # urllib3's mark


def install(module: Any) -> None:
    # On the class itself, so that subclasses and names that were imported earlier are caught too.
    def new(kind: Any, *_: Any, **__: Any) -> Any:
        return object.__new__(kind if issubclass(kind, Connection) else _stub_for(kind))

    module.HTTPConnection.__new__ = new


@cache
def _stub_for(kind: Any) -> type:
    secure = issubclass(kind, http.client.HTTPSConnection) or kind.default_port == 443
    return type(
        kind.__name__, (Connection, kind), {"_baseclass": kind, "_protocol": "https" if secure else "http"}
    )


class Connection(VCRConnection):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        real = object.__new__(self._baseclass)
        real.__init__(*args, **kwargs)
        self.__dict__.update(real_connection=real, _sock=None, _exchange=None, _sent=False)

    @property
    def is_connected(self) -> bool:
        return bool(self.real_connection.is_connected)

    @property
    def is_verified(self) -> bool:
        """urllib3 asks before we connect, to warn where certificates are not going to be checked."""
        return getattr(self.real_connection, "cert_reqs", None) not in (0, "CERT_NONE")

    @property
    def has_connected_to_proxy(self) -> bool:
        return bool(self.real_connection.has_connected_to_proxy)

    def connect(self) -> None:
        """Put off until the request is known."""
        self.__dict__["_sock"] = VCRFakeSocket()

    def close(self) -> None:
        self.__dict__["_sock"] = None
        super().close()

    def putrequest(self, *args: Any, **kwargs: Any) -> None:
        super().putrequest(*args, **kwargs)
        self.__dict__["_sent"] = False

    def putheader(self, header: str, *values: Any) -> None:
        self._vcr_request.headers[header] = ", ".join(map(_text, values))

    def request(
        self, method: str, url: str, body: Any = None, headers: Any = None, *args: Any, **options: Any
    ) -> None:
        # Sent from here, not from `getresponse`: urllib makes a URLError only of what is raised here.
        headers = {name: value for name, value in (headers or {}).items() if _text(name).lower() != "expect"}
        if not isinstance(body, str | bytes | None):
            body = _gathered(body)
        super().request(method, url, body, headers)
        self._send(url, body, headers, *args, **options)

    def getresponse(self, *args: Any, **kwargs: Any) -> Any:
        real, gathered = self.real_connection, self._vcr_request
        if not self._sent:
            self._send(self._url(gathered.uri), gathered.body_bytes or None, dict(gathered.headers))
        own = real.sock
        if isinstance(self._exchange, LiveCall) and own:
            real.sock = _Watched(own, self._exchange)
        try:
            return real.getresponse(*args, **kwargs)
        finally:
            if real.sock:
                real.sock = None if isinstance(own, _Played) else own

    def _send(self, url: str, body: Any, headers: dict[Any, Any], *args: Any, **options: Any) -> None:
        real, gathered = self.real_connection, self._vcr_request
        request = Request(gathered.method, gathered.uri, header_pairs(headers), gathered.body_bytes or b"")
        exchange = answered.get() or session.current().answer(request)
        self.__dict__.update(_exchange=exchange, _sent=True)
        timeout = real.timeout if isinstance(real.timeout, int | float | None) else socket.getdefaulttimeout()
        send = partial(real.request, gathered.method, url, body, headers, *args, **options)
        if isinstance(exchange, Playback):
            if real.sock:
                real.close()
            for failure in playback.events(exchange.connect(timeout)):
                assert isinstance(failure, Failure)
                self._fail(failure, timeout)
            real.sock = _Played(exchange, timeout)
            send()
            return
        with within_call():
            if real.sock is None:
                with _noting(exchange, "connect", timeout):
                    real.connect()
            with _noting(exchange, "send", timeout):
                send()

    def _fail(self, failure: Failure, timeout: float | None) -> None:
        error = transport_errors.to_exception(failure)
        if failure.phase == "send":  # urllib3 goes on to read what the server said before it hung up
            self.real_connection.sock = _Played(self._exchange, timeout)
        elif not transport_errors.is_tls(failure):
            token = guard.pending_error.set(error)
            try:
                self.real_connection.connect()
            finally:
                guard.pending_error.reset(token)
        raise error


@contextmanager
def _noting(recording: LiveCall | None, phase: Phase, timeout: float | None) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if recording:
            # Reading fails only with a system error. Anything else is the program's own, as from an alarm.
            if phase == "read" and not isinstance(error, OSError):
                recording.close()
            else:
                recording.fail(transport_errors.to_failure(error, phase), timeout)
        raise


class _Reader(io.RawIOBase):
    def __init__(self, read: Callable[[int], bytes], close: Callable[[], None]) -> None:
        self._read, self._close = read, close

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._close()
        super().close()


class _Watched:
    """A real socket whose reader tells the recording what passes through it."""

    def __init__(self, own: Any, recording: LiveCall) -> None:
        self._own, self._recording = own, recording

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def makefile(self, *_: Any) -> io.BufferedReader:
        file, recording = self._own.makefile("rb"), self._recording

        def read(size: int) -> bytes:
            with _noting(recording, "read", self._own.gettimeout()):
                data: bytes = file.read1(size)
            recording.bytes_read(data)
            if not data:
                recording.end()
            return data

        def close() -> None:
            recording.close()
            file.close()

        return io.BufferedReader(_Reader(read, close), 2**16)


class _Played(VCRFakeSocket):  # type: ignore[misc]
    """A socket that takes any request, and answers with the recorded bytes."""

    def __init__(self, exchange: Playback, timeout: float | None) -> None:
        self._timeout = timeout
        self._steps = exchange.on_the_wire(exchange.read(self.gettimeout))
        self._events = playback.events(self._steps)
        self._unread = memoryview(b"")

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        return self._timeout

    def sendall(self, data: bytes) -> None:
        pass

    def makefile(self, *_: Any) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self._read, self._steps.close), 2**16)

    def _read(self, size: int) -> bytes:
        if not self._unread:
            event = next(self._events, b"")
            if isinstance(event, Failure):
                raise transport_errors.to_exception(event)
            assert isinstance(event, bytes)
            self._unread = memoryview(event)
        data, self._unread = self._unread[:size], self._unread[size:]
        return bytes(data)


def _gathered(body: Any) -> bytes:
    """A file or an iterator can be read only once, so it is sent as the bytes that it held."""
    parts = (
        [body.read()]
        if hasattr(body, "read")
        else [body]
        if isinstance(body, bytearray | memoryview)
        else body
    )
    return b"".join(part.encode() if isinstance(part, str) else part for part in parts)


def header_pairs(headers: Any) -> Headers:
    return tuple([(_text(name), _text(value)) for name, value in headers.items() if value != _UNSENT])


def _text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
