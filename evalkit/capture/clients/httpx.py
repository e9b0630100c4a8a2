"""httpx and httpx2, at the transports that use the network. ASGI, WSGI and mock transports run for real.

vcrpy's own stub reads a stream to its end before the client sees a byte, so it is not used here.
"""

import logging
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from evalkit.capture import playback, session, transport_errors
from evalkit.capture.clients.warm_up import REHEARSALS, REHEARSED_HEAD, REHEARSED_URL
from evalkit.capture.import_hooks import wrap
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import within_call
from evalkit.capture.playback import Event, Playback
from evalkit.cassette.calls import Failure, Headers, Request, Response

_TIMEOUTS = {"connect": "ConnectTimeout", "send": "WriteTimeout", "read": "ReadTimeout"}
_ERRORS = {"connect": "ConnectError", "send": "WriteError", "read": "ReadError"}


def install(httpx: Any) -> None:
    class Stream(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, pieces: Any, source: Any, recording: LiveCall | None = None) -> None:
            self.pieces, self.source, self.recording = pieces, source, recording

        def __iter__(self) -> Any:
            return self.pieces

        __aiter__ = __iter__

        def close(self) -> None:
            if self.recording:
                self.recording.close()
            self.source.close()

        async def aclose(self) -> None:
            if self.recording:
                self.recording.close()
                await self.source.aclose()
            else:
                with suppress(ValueError):  # another task is still reading it
                    self.source.close()

    @wrap(httpx.HTTPTransport, "handle_request")
    def handle_request(original: Any, transport: Any, request: Any) -> Any:
        exchange = _answer(request, request.read())
        if isinstance(exchange, Playback):
            steps = _steps(exchange, request)
            events = playback.events(steps)
            head = _raising(httpx, next(events))
            return _response(httpx, head, Stream((_raising(httpx, event) for event in events), steps))
        with within_call(), _noting(httpx, exchange, request):
            response = original(transport, request)
        if exchange:
            exchange.head(_head(response))
            response.stream = Stream(
                _watched(httpx, exchange, request, response.stream), response.stream, exchange
            )
        return response

    @wrap(httpx.AsyncHTTPTransport, "handle_async_request")
    async def handle_async_request(original: Any, transport: Any, request: Any) -> Any:
        exchange = _answer(request, await request.aread())
        if isinstance(exchange, Playback):
            steps = _steps(exchange, request)
            events = playback.async_events(steps)
            head = _raising(httpx, await anext(events))
            return _response(httpx, head, Stream((_raising(httpx, event) async for event in events), steps))
        with within_call(), _noting(httpx, exchange, request):
            response = await original(transport, request)
        if exchange:
            exchange.head(_head(response))
            pieces = _watched_async(httpx, exchange, request, response.stream)
            response.stream = Stream(pieces, response.stream, exchange)
        return response

    if not session.current().live:
        _rehearse(httpx)


def _rehearse(httpx: Any) -> None:
    """As for requests."""

    def answer(request: Any) -> Any:
        return _response(httpx, REHEARSED_HEAD, httpx.ByteStream(b"{}"))

    log = logging.getLogger(httpx.__name__)
    was_disabled, log.disabled = log.disabled, True
    with httpx.Client(transport=httpx.MockTransport(answer)) as client:
        for _ in range(REHEARSALS):
            client.get(REHEARSED_URL).json()
    log.disabled = was_disabled


def _answer(request: Any, body: bytes) -> LiveCall | Playback | None:
    return session.current().answer(
        Request(request.method, str(request.url), _headers(request.headers), body)
    )


def _headers(headers: Any) -> Headers:
    return tuple([(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers.raw])


def _head(response: Any) -> Response:
    reason = response.extensions.get("reason_phrase", b"").decode("latin-1")
    return Response(response.status_code, reason, _headers(response.headers), version=response.http_version)


def _watched(httpx: Any, recording: LiveCall, request: Any, stream: Any) -> Iterator[bytes]:
    with _noting(httpx, recording, request):
        for piece in stream:
            recording.piece(piece)
            yield piece
    recording.end()


async def _watched_async(httpx: Any, recording: LiveCall, request: Any, stream: Any) -> AsyncIterator[bytes]:
    with _noting(httpx, recording, request):
        async for piece in stream:
            recording.piece(piece)
            yield piece
    recording.end()


@contextmanager
def _noting(httpx: Any, recording: LiveCall | None, request: Any) -> Iterator[None]:
    try:
        yield
    except httpx.TransportError as error:
        name = type(error).__name__
        phase: Any = "send" if name.startswith("Write") else "read" if name.startswith("Re") else "connect"
        failure = transport_errors.to_failure(error, phase)
        if isinstance(error, httpx.TimeoutException):
            failure = failure._replace(kind="timeout")
        elif isinstance(error, httpx.RemoteProtocolError):
            failure = failure._replace(kind="disconnected")
        if (name, str(error)) != (_class_name(failure), failure.message):
            failure = failure._replace(raised=f"{name}: {error}")
        if recording:
            recording.fail(failure, _timeout(request, phase))
        raise
    except BaseException:
        if recording:
            recording.close()
        raise


def _timeout(request: Any, phase: str) -> float | None:
    limit: float | None = request.extensions.get("timeout", {}).get("write" if phase == "send" else phase)
    return limit


def _steps(exchange: Playback, request: Any) -> playback.Steps:
    failure, limit = exchange.call.failure, _timeout(request, "read")
    return exchange.connect_and_read(
        _timeout(request, failure.phase if failure else "connect"), lambda: limit
    )


def _response(httpx: Any, head: Response, stream: Any) -> Any:
    headers = [(name.encode("latin-1"), value.encode("latin-1", "replace")) for name, value in head.headers]
    extensions = {"http_version": head.version.encode()}
    if head.reason or head.version.startswith("HTTP/1"):
        extensions["reason_phrase"] = head.reason.encode("latin-1", "replace")
    return httpx.Response(head.status, headers=headers, stream=stream, extensions=extensions)


def _raising(httpx: Any, event: Event) -> Any:
    if not isinstance(event, Failure):
        return event
    name, _, message = event.raised.partition(": ")
    kind = getattr(httpx, name, None)
    if not (isinstance(kind, type) and issubclass(kind, httpx.TransportError)):
        kind, message = getattr(httpx, _class_name(event)), event.message
    cause: Exception = transport_errors.to_exception(event)
    core = getattr(sys.modules.get(httpx.__name__.replace("httpx", "httpcore")), kind.__name__, None)
    if core:  # the chain that a live failure has
        cause, cause.__cause__ = core(cause), cause
    raise kind(message) from cause


def _class_name(failure: Failure) -> str:
    if failure.kind in ("disconnected", "protocol"):
        return "RemoteProtocolError"
    return (_TIMEOUTS if failure.kind == "timeout" else _ERRORS)[failure.phase]
