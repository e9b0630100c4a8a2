"""The adapter for httpx and httpx2, at the transports that use the network.

ASGI, WSGI and mock transports run for real. vcrpy's own stub reads a stream to its end before the client
sees a byte, so it is not used here. The library is passed around as `httpx`, since it may be either one.
"""

import logging
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from evalkit.capture import playback, session, transport_errors
from evalkit.capture.clients.warm_up import WARM_UP_BODY, WARM_UP_CALLS, WARM_UP_HEAD, WARM_UP_URL
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import within_call
from evalkit.capture.patching import Patches
from evalkit.capture.playback import Event, Playback
from evalkit.cassette.calls import Failure, Headers, Phase, Request, Response

# The phase of a failure → the name of httpx's exception class, and of its time-out setting.
_TIMEOUT_CLASSES = {"connect": "ConnectTimeout", "send": "WriteTimeout", "read": "ReadTimeout"}
_ERROR_CLASSES = {"connect": "ConnectError", "send": "WriteError", "read": "ReadError"}
_TIMEOUT_SETTINGS = {"connect": "connect", "send": "write", "read": "read"}


def install(patches: Patches, httpx: Any) -> None:
    """Send every request of the sync and the async network transport through the session."""

    class Stream(_Stream, httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        """httpx accepts only streams of its own classes."""

    @patches.wrap(httpx.HTTPTransport, "handle_request")
    def handle_request(original: Any, transport: Any, request: Any) -> Any:
        exchange = _exchange_for(request, request.read())
        if isinstance(exchange, Playback):
            steps = _playback_steps(exchange, request)
            events = playback.events(steps)
            head = _raise_if_failure(httpx, next(events))
            pieces: Iterator[bytes] = (_raise_if_failure(httpx, event) for event in events)
            return _build_response(httpx, head, Stream(pieces, steps))

        with within_call(), _recording_failures(httpx, exchange, request):
            response = original(transport, request)
        if exchange:
            exchange.head(_head_of(response))
            pieces = _record_pieces(httpx, exchange, request, response.stream)
            response.stream = Stream(pieces, response.stream, exchange)
        return response

    @patches.wrap(httpx.AsyncHTTPTransport, "handle_async_request")
    async def handle_async_request(original: Any, transport: Any, request: Any) -> Any:
        exchange = _exchange_for(request, await request.aread())
        if isinstance(exchange, Playback):
            steps = _playback_steps(exchange, request)
            events = playback.async_events(steps)
            head = _raise_if_failure(httpx, await anext(events))
            pieces: AsyncIterator[bytes] = (_raise_if_failure(httpx, event) async for event in events)
            return _build_response(httpx, head, Stream(pieces, steps))

        with within_call(), _recording_failures(httpx, exchange, request):
            response = await original(transport, request)
        if exchange:
            exchange.head(_head_of(response))
            pieces = _record_async_pieces(httpx, exchange, request, response.stream)
            response.stream = Stream(pieces, response.stream, exchange)
        return response


def warm_up(httpx: Any) -> None:
    """Run httpx on a made-up answer, so that no case pays for its slow first calls. See warm_up.py."""

    def answer(request: Any) -> Any:
        return _build_response(httpx, WARM_UP_HEAD, httpx.ByteStream(WARM_UP_BODY))

    with Patches() as patches:
        patches.replace(logging.getLogger(httpx.__name__), "disabled", True)  # httpx logs every request
        with httpx.Client(transport=httpx.MockTransport(answer)) as client:
            for _ in range(WARM_UP_CALLS):
                client.get(WARM_UP_URL).json()


class _Stream:
    """A response's body, sync or async. `source` is the real stream, or else the steps of a playback."""

    def __init__(self, pieces: Any, source: Any, live_call: LiveCall | None = None) -> None:
        self.pieces = pieces
        self.source = source
        self.live_call = live_call

    def __iter__(self) -> Any:
        return self.pieces

    __aiter__ = __iter__

    def close(self) -> None:
        if self.live_call:
            self.live_call.close()
        self.source.close()

    async def aclose(self) -> None:
        if self.live_call:
            self.live_call.close()
            await self.source.aclose()
        else:
            with suppress(ValueError):  # another task is still reading it
                self.source.close()


def _exchange_for(request: Any, body: bytes) -> LiveCall | Playback | None:
    headers = _header_pairs(request.headers)
    return session.current().answer(Request(request.method, str(request.url), headers, body))


def _header_pairs(headers: Any) -> Headers:
    pairs = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers.raw]
    return tuple(pairs)


def _timeout_of(request: Any, phase: Phase) -> float | None:
    timeouts: dict[str, float | None] = request.extensions.get("timeout", {})
    return timeouts.get(_TIMEOUT_SETTINGS.get(phase, phase))


def _usual_class_name(failure: Failure) -> str:
    """Return the name of the exception that httpx usually raises for such a failure."""
    if failure.kind in ("disconnected", "protocol"):
        return "RemoteProtocolError"
    if failure.kind == "timeout":
        return _TIMEOUT_CLASSES[failure.phase]
    return _ERROR_CLASSES[failure.phase]


# Recording


def _head_of(response: Any) -> Response:
    reason = response.extensions.get("reason_phrase", b"").decode("latin-1")
    headers = _header_pairs(response.headers)
    return Response(response.status_code, reason, headers, version=response.http_version)


def _record_pieces(httpx: Any, live_call: LiveCall, request: Any, stream: Any) -> Iterator[bytes]:
    with _recording_failures(httpx, live_call, request):
        for piece in stream:
            live_call.piece(piece)
            yield piece
    live_call.end()


async def _record_async_pieces(
    httpx: Any, live_call: LiveCall, request: Any, stream: Any
) -> AsyncIterator[bytes]:
    with _recording_failures(httpx, live_call, request):
        async for piece in stream:
            live_call.piece(piece)
            yield piece
    live_call.end()


@contextmanager
def _recording_failures(httpx: Any, live_call: LiveCall | None, request: Any) -> Iterator[None]:
    """Report an error in this block to the live call, if there is one, and let the error go on."""
    try:
        yield
    except httpx.TransportError as error:
        if live_call:
            phase = _phase_of(error)
            live_call.fail(_to_failure(httpx, error, phase), _timeout_of(request, phase))
        raise
    except BaseException:
        if live_call:
            live_call.close()
        raise


def _phase_of(error: Exception) -> Phase:
    class_name = type(error).__name__
    if class_name.startswith("Write"):
        return "send"
    if class_name.startswith("Re"):  # ReadError, ReadTimeout, RemoteProtocolError
        return "read"
    return "connect"


def _to_failure(httpx: Any, error: Exception, phase: Phase) -> Failure:
    """Describe httpx's error for a cassette. Its class and text are added where they are not the usual."""
    failure = transport_errors.to_failure(error, phase)
    if isinstance(error, httpx.TimeoutException):
        failure = failure._replace(kind="timeout")
    elif isinstance(error, httpx.RemoteProtocolError):
        failure = failure._replace(kind="disconnected")
    class_name = type(error).__name__
    if class_name != _usual_class_name(failure) or str(error) != failure.message:
        failure = failure._replace(raised=f"{class_name}: {error}")
    return failure


# Replay


def _playback_steps(exchange: Playback, request: Any) -> playback.Steps:
    failure = exchange.call.failure
    first_timeout = _timeout_of(request, failure.phase if failure else "connect")
    read_timeout = _timeout_of(request, "read")
    return exchange.connect_and_read(first_timeout, lambda: read_timeout)


def _build_response(httpx: Any, head: Response, stream: Any) -> Any:
    headers = [(name.encode("latin-1"), value.encode("latin-1", "replace")) for name, value in head.headers]
    extensions = {"http_version": head.version.encode()}
    if head.reason or head.version.startswith("HTTP/1"):
        extensions["reason_phrase"] = head.reason.encode("latin-1", "replace")
    return httpx.Response(head.status, headers=headers, stream=stream, extensions=extensions)


def _raise_if_failure(httpx: Any, event: Event) -> Any:
    """Return the event or, if it is a failure, raise what httpx raised for it."""
    if not isinstance(event, Failure):
        return event
    class_name, _, message = event.raised.partition(": ")
    error_class = getattr(httpx, class_name, None)
    if not (isinstance(error_class, type) and issubclass(error_class, httpx.TransportError)):
        error_class = getattr(httpx, _usual_class_name(event))
        message = event.message
    raise error_class(message) from _cause_of(httpx, error_class.__name__, event)


def _cause_of(httpx: Any, class_name: str, failure: Failure) -> Exception:
    """Return the chain of causes that a live failure has: httpcore's error, caused by the system's."""
    system_error = transport_errors.to_exception(failure)
    httpcore = sys.modules.get(httpx.__name__.replace("httpx", "httpcore"))
    core_class = getattr(httpcore, class_name, None)
    if not core_class:
        return system_error
    core_error: Exception = core_class(system_error)
    core_error.__cause__ = system_error
    return core_error
