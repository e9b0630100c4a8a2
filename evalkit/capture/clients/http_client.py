"""The adapter for http.client and all that is built on it: urllib, urllib3, requests, botocore.

vcrpy's stub takes the place of each connection and collects the request. The answer is then read by the real
connection's own code, from the real socket or from one that plays the recorded bytes. So a stream arrives
piece by piece, and each client turns a failure into the exception that it always does.
"""

import http.client
import socket
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

from evalkit.capture import playback, session, transport_errors
from evalkit.capture.clients.sockets import PlaybackSocket, RecordingSocket, recording_failures
from evalkit.capture.clients.vcr_stub import VCRConnection, VCRFakeSocket
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import within_call
from evalkit.capture.network import guard
from evalkit.capture.patching import Patches
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Failure, Headers, Request

# Set where the shortcut for requests has already asked the session, which must not be asked twice.
pending_exchange: ContextVar[LiveCall | Playback | None] = ContextVar("pending_exchange", default=None)

SKIP_HEADER = "@@@SKIP_HEADER@@@"  # the value with which urllib3 marks a header that is not to be sent


def install(patches: Patches, library: Any) -> None:
    """Make every new `HTTPConnection` a `StubConnection`."""
    patches.require(VCRConnection, "_url")

    def new_stub(connection_class: Any, *_: Any, **__: Any) -> Any:
        if issubclass(connection_class, StubConnection):
            return object.__new__(connection_class)
        return object.__new__(_stub_class_for(connection_class))

    # Once a class has had a `__new__`, Python cannot go back to having none: if it were only deleted,
    # `object.__new__` would refuse the constructor's arguments. So the last step leaves a neutral one.
    # Neither is a `staticmethod`, which vcrpy would copy to its own stub when it is imported.
    patches.on_undo(partial(setattr, library.HTTPConnection, "__new__", _new_connection))
    # On the class itself, so that subclasses and names that were imported earlier are caught too.
    patches.replace(library.HTTPConnection, "__new__", new_stub)


def _new_connection(connection_class: Any, *args: Any, **kwargs: Any) -> Any:
    """Make an instance as Python would if `HTTPConnection` had no `__new__`."""
    # Not by its name, under which vcrpy puts a class of its own.
    owner = next(each for each in connection_class.__mro__ if vars(each).get("__new__") is _new_connection)
    inherited: Any = super(owner, connection_class).__new__
    if inherited is object.__new__:
        return inherited(connection_class)
    return inherited(connection_class, *args, **kwargs)


@cache
def _stub_class_for(real_class: Any) -> type:
    """Return a subclass of both `StubConnection` and a client's own connection class."""
    is_secure = issubclass(real_class, http.client.HTTPSConnection)
    is_secure = is_secure or real_class.default_port == http.client.HTTPS_PORT
    attributes = {"_baseclass": real_class, "_protocol": "https" if is_secure else "http"}
    return type(real_class.__name__, (StubConnection, real_class), attributes)


class StubConnection(VCRConnection):  # type: ignore[misc]
    """A connection that asks the session about each request, and then records it or plays it back.

    vcrpy passes every assignment on to the real connection, so our own state goes straight into `__dict__`.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        real = object.__new__(self._baseclass)
        real.__init__(*args, **kwargs)
        self.__dict__.update(real_connection=real, _sock=None, _exchange=None, _sent=False)

    @property
    def is_connected(self) -> bool:
        """Whether the real connection is open. urllib3 asks this."""
        return bool(self.real_connection.is_connected)

    @property
    def is_verified(self) -> bool:
        """Whether certificates are going to be checked. urllib3 asks before we connect, in order to warn."""
        return getattr(self.real_connection, "cert_reqs", None) not in (0, "CERT_NONE")

    @property
    def has_connected_to_proxy(self) -> bool:
        """Whether the real connection has reached its proxy. urllib3 asks this."""
        return bool(self.real_connection.has_connected_to_proxy)

    def connect(self) -> None:
        """Only pretend to connect. Whether a real connection is needed depends on the request."""
        self.__dict__["_sock"] = VCRFakeSocket()

    def close(self) -> None:
        """Close the real connection, and drop the fake socket."""
        self.__dict__["_sock"] = None
        super().close()

    def putrequest(self, *args: Any, **kwargs: Any) -> None:
        """Begin a request that comes in parts. `getresponse` sends it."""
        super().putrequest(*args, **kwargs)
        self.__dict__["_sent"] = False

    def putheader(self, header: str, *values: Any) -> None:
        """Add a header to a request that comes in parts."""
        self._vcr_request.headers[header] = ", ".join(map(_as_text, values))

    def request(
        self, method: str, url: str, body: Any = None, headers: Any = None, *args: Any, **options: Any
    ) -> None:
        """Send a whole request.

        It is sent from here, not from `getresponse`: urllib makes a URLError only of what is raised here.
        """
        body, headers = self._collect(method, url, body, headers)
        self._send(
            partial(self.real_connection.request, method, url, body, headers, *args, **options), headers
        )

    def request_chunked(self, method: str, url: str, body: Any = None, headers: Any = None) -> None:
        """Send a whole request in chunks, as urllib3 1.26 does with a body of unknown length."""
        body, headers = self._collect(method, url, body, headers)
        self._send(partial(self.real_connection.request_chunked, method, url, body, headers), headers)

    def _collect(self, method: str, url: str, body: Any, headers: Any) -> tuple[Any, dict[Any, Any]]:
        """Hand a request to vcrpy's stub, and return the body and the headers to send."""
        headers = headers or {}
        headers = {name: value for name, value in headers.items() if _as_text(name).lower() != "expect"}
        body = _read_whole_body(body)
        super().request(method, url, body, headers)
        return body, headers

    def getresponse(self, *args: Any, **kwargs: Any) -> Any:
        """Return the real connection's response, which reads from a socket that records or plays."""
        if "buffering" in kwargs:  # urllib3 1.26 tries Python 2's argument first, and then calls again
            raise TypeError("getresponse() got an unexpected keyword argument 'buffering'")
        real = self.real_connection
        collected = self._vcr_request
        if not self._sent:
            collected.body = _read_whole_body(collected.body)
            url = self._url(collected.uri)
            headers = dict(collected.headers)
            self._send(partial(real.request, collected.method, url, collected.body or None, headers), headers)
        sock = real.sock
        if isinstance(self._exchange, LiveCall) and sock:
            real.sock = RecordingSocket(sock, self._exchange)
        try:
            return real.getresponse(*args, **kwargs)
        finally:
            if real.sock:  # kept alive for the next request, which a played socket cannot serve
                real.sock = None if isinstance(sock, PlaybackSocket) else sock

    def _send(self, send: Callable[[], None], headers: dict[Any, Any]) -> None:
        """Have the real connection send the request, to the server or to a socket that plays the answer."""
        real = self.real_connection
        collected = self._vcr_request
        request = Request(collected.method, collected.uri, header_pairs(headers), collected.body or b"")
        exchange = self._exchange_for(request)
        self.__dict__.update(_exchange=exchange, _sent=True)
        timeout = real.timeout
        if not isinstance(timeout, int | float | None):  # a client's marker for "the default"
            timeout = socket.getdefaulttimeout()

        if isinstance(exchange, Playback):
            self._connect_to_playback(exchange, timeout)
            send()
            return
        with within_call():
            if real.sock is None:
                with recording_failures(exchange, "connect", timeout):
                    real.connect()
            with recording_failures(exchange, "send", timeout):
                send()

    def _exchange_for(self, request: Request) -> LiveCall | Playback | None:
        if http.client.HTTPConnection.__new__ is _new_connection:  # a pool has kept this beyond `undo`
            return None
        return pending_exchange.get() or session.current().answer(request)

    def _connect_to_playback(self, exchange: Playback, timeout: float | None) -> None:
        real = self.real_connection
        if real.sock:
            real.close()
        for failure in playback.events(exchange.connect(timeout)):
            assert isinstance(failure, Failure)
            self._raise_failure(failure, timeout)
        real.sock = PlaybackSocket(exchange, timeout)

    def _raise_failure(self, failure: Failure, timeout: float | None) -> None:
        """Raise a recorded failure to connect or to send, in the way that the client first met it."""
        if failure.raised == transport_errors.WRONG_HOST_NAME and "urllib3" in sys.modules:
            raise sys.modules["urllib3"].connection.CertificateError(failure.message)
        error = transport_errors.to_exception(failure)
        if failure.phase == "send":  # urllib3 goes on to read what the server said before it hung up
            self.real_connection.sock = PlaybackSocket(self._exchange, timeout)
        elif not transport_errors.is_tls(failure):
            token = guard.pending_error.set(error)
            try:
                self.real_connection.connect()
            finally:
                guard.pending_error.reset(token)
        raise error


def header_pairs(headers: Any) -> Headers:
    """Return the headers of a mapping that are going to be sent, as pairs of text."""
    pairs = [(_as_text(name), _as_text(value)) for name, value in headers.items() if value != SKIP_HEADER]
    return tuple(pairs)


def _read_whole_body(body: Any) -> str | bytes | None:
    """Return the content of a body. A file or an iterator can perhaps be read only once."""
    if isinstance(body, str | bytes | None):
        return body
    if hasattr(body, "read"):
        parts = [body.read()]
    elif isinstance(body, bytearray | memoryview):
        parts = [body]
    else:
        parts = body
    encoded = []
    for part in parts:
        encoded.append(part.encode() if isinstance(part, str) else part)
    return b"".join(encoded)


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return str(value)
