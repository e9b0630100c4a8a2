"""aiohttp, at its connections: redirects, cookies, decoding and time-outs all run for real.

vcrpy's own stub sits above the redirects and reads a stream to its end, so it is not used here.
"""

import asyncio
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection

from evalkit.capture import playback, session, transport_errors
from evalkit.capture.import_hooks import wrap
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import within_call
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Failure, Request


def install(_: Any) -> None:
    wrap(aiohttp.BaseConnector, "connect")(_connect)

    @wrap(ResponseHandler, "data_received")
    def data_received(original: Any, protocol: Any, data: bytes) -> None:
        if data and (recording := _recording_of(protocol)):
            recording.bytes_read(bytes(data))
        original(protocol, data)

    @wrap(ResponseHandler, "connection_lost")
    def connection_lost(original: Any, protocol: Any, error: BaseException | None) -> None:
        if (recording := _recording_of(protocol)) and error:
            recording.fail(transport_errors.to_failure(error, "read"))
        elif recording:
            recording.bytes_read(b"")
            recording.end()
        original(protocol, error)


def _recording_of(protocol: Any) -> LiveCall | None:
    return getattr(protocol, "_evalkit_recording", None)


async def _connect(original: Any, connector: Any, req: Any, traces: Any, timeout: Any) -> Any:
    body = await req.body.as_bytes() if req.body else b""
    headers = tuple((str(name), value.encode().decode("latin-1")) for name, value in req.headers.items())
    exchange = session.current().answer(Request(req.method, str(req.url), headers, bytes(body)))
    connect_timeout = min(filter(None, (timeout.connect, timeout.sock_connect)), default=None)
    if isinstance(exchange, Playback):
        async for failure in playback.async_events(exchange.connect(connect_timeout)):
            assert isinstance(failure, Failure)
            _raise(failure, req.connection_key)
        loop = asyncio.get_running_loop()
        return Connection(connector, req.connection_key, _Played(exchange, loop).protocol, loop)
    try:
        with within_call():
            connection = await original(connector, req, traces, timeout)
    except BaseException as error:
        if exchange:
            exchange.fail(
                transport_errors.to_failure(error, "connect"),
                connect_timeout if isinstance(error, TimeoutError) else None,
            )
        raise
    if exchange:
        _watch(connection, exchange, timeout.sock_read)
    return connection


def _watch(connection: Any, recording: LiveCall, read_timeout: float | None) -> None:
    protocol = connection.protocol
    protocol._evalkit_recording = recording

    def released() -> None:
        protocol._evalkit_recording = None
        if isinstance(protocol.exception(), TimeoutError):
            recording.fail(Failure("timeout", message="timed out"), read_timeout)
        recording.close()

    connection.add_callback(released)


def _raise(failure: Failure, key: Any) -> None:
    error = transport_errors.to_exception(failure)
    if isinstance(error, TimeoutError):
        raise error
    kinds: dict[str, Any] = {
        "dns": aiohttp.ClientConnectorDNSError,
        "certificate": aiohttp.ClientConnectorCertificateError,
    }
    other = (
        aiohttp.ClientConnectorSSLError if transport_errors.is_tls(failure) else aiohttp.ClientConnectorError
    )
    raise kinds.get(failure.kind, other)(key, error) from error


class _Played(asyncio.Transport):
    """A transport that takes any request, and answers with the recorded bytes."""

    def __init__(self, exchange: Playback, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__()
        self.protocol = ResponseHandler(loop)
        self.protocol.connection_made(self)
        self.protocol.force_close()  # never pooled
        self._exchange, self._loop, self._closed = exchange, loop, False
        exchange.is_awaited = self._is_awaited
        self._task: asyncio.Task[None] | None = None

    def write(self, data: Any) -> None:
        with within_call():
            self._task = self._task or self._loop.create_task(self._answer())

    def writelines(self, list_of_data: Any) -> None:
        self.write(b"")

    def is_closing(self) -> bool:
        return self._closed

    def close(self, error: Exception | None = None) -> None:
        if not self._closed:
            self._closed = True
            self._loop.call_soon(self.protocol.connection_lost, error)
            if self._task and self._task is not asyncio.current_task(self._loop):
                self._task.cancel()

    abort = close

    def pause_reading(self) -> None:
        """The whole body is in memory already."""

    resume_reading = pause_reading

    def _is_awaited(self) -> bool:
        payload = self.protocol._payload
        return payload is None or payload._waiter is not None

    async def _answer(self) -> None:
        exchange = self._exchange
        async for event in playback.async_events(exchange.on_the_wire(exchange.read(lambda: None))):
            if self._closed:
                return
            if isinstance(event, Failure):
                self.close(transport_errors.to_exception(event))
                return
            assert isinstance(event, bytes)
            self.protocol.data_received(event)
            for _ in range(3):  # the reader's turn: it got the last piece before this one came
                await asyncio.sleep(0)
        self.close()
