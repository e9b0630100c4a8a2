"""The adapter for aiohttp, at its connections: redirects, cookies, decoding and time-outs all run for real.

vcrpy's own stub sits above the redirects and reads a stream to its end, so it is not used here.
"""

import asyncio
from types import SimpleNamespace
from typing import Any, NoReturn, cast

import aiohttp

from evalkit.capture import playback, session, transport_errors
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import inside_call, within_call
from evalkit.capture.network import websockets
from evalkit.capture.patching import Patches
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Failure, Request

_READER_TURNS = 3  # turns of the event loop in which the program can take one piece of a body


def install(patches: Patches, library: Any) -> None:
    """Ask the session each time that aiohttp wants a connection, and record what real connections read."""
    patches.require(library, "BaseConnector", "client_proto", "connector")
    patches.require(library.client_proto, "ResponseHandler")
    patches.require(library.connector, "Connection")
    patches.wrap(library.BaseConnector, "connect")(_connect)
    patches.wrap(library.client_proto.ResponseHandler, "data_received")(_data_received)
    patches.wrap(library.client_proto.ResponseHandler, "connection_lost")(_connection_lost)


async def _connect(original: Any, connector: Any, req: Any, traces: Any, timeout: Any) -> Any:
    """Return a connection that plays or records the request. aiohttp passes some arguments by name."""
    request = await _to_request(req)
    exchange = None
    if websockets.is_handshake(request.headers):
        _note_websocket(req.url.host, req.url.port)
    else:
        exchange = session.current().answer(request)
    connect_timeout = min(filter(None, (timeout.connect, timeout.sock_connect)), default=None)
    if isinstance(exchange, Playback):
        return await _connect_to_playback(exchange, connector, req.connection_key, connect_timeout)

    try:
        with within_call():
            connection = await original(connector, req, traces, timeout)
    except BaseException as error:
        if exchange:
            expired_timeout = connect_timeout if isinstance(error, TimeoutError) else None
            exchange.fail(transport_errors.to_failure(error, "connect"), expired_timeout)
        raise
    if exchange:
        _record_until_released(connection, exchange, timeout.sock_read)
    return connection


def _note_websocket(host: str, port: int) -> None:
    """Note a WebSocket that a replay would need. It goes on in a live run, and is blocked at replay."""
    current = session.current()
    if inside_call.get() or current.allowed.address((host, port)):
        return
    current.escaped(f"{host}:{port}", websockets.NOT_RECORDED)
    if not current.live:
        raise aiohttp.ClientConnectionError(f"evalkit: {websockets.NOT_RECORDED}")


async def _to_request(client_request: Any) -> Request:
    body = await _body_of(client_request)
    headers = []
    for name, value in client_request.headers.items():
        headers.append((str(name), value.encode().decode("latin-1")))  # aiohttp sends them as UTF-8
    return Request(client_request.method, str(client_request.url), tuple(headers), body)


async def _body_of(client_request: Any) -> bytes:
    """Return a request's body, and leave it to be sent."""
    payload = client_request.body
    if not payload:
        return b""
    if hasattr(payload, "as_bytes"):  # from 3.12.1 on
        return bytes(await payload.as_bytes())
    if not isinstance(payload, aiohttp.Payload):  # a redirect hands on the body as it was
        return bytes(payload)
    body = bytearray()

    async def write(data: bytes, **_: Any) -> None:
        body.extend(data)

    with within_call():
        await payload.write(cast(Any, SimpleNamespace(write=write)))
    client_request.body = aiohttp.BytesPayload(bytes(body))  # a file or a generator can be read only once
    return bytes(body)


# Recording


def _record_until_released(connection: Any, live_call: LiveCall, read_timeout: float | None) -> None:
    """Report what the connection reads to the live call, until it goes back to its pool."""
    protocol = connection.protocol
    protocol._evalkit_live_call = live_call

    def on_release() -> None:
        protocol._evalkit_live_call = None
        if isinstance(protocol.exception(), TimeoutError):
            live_call.fail(Failure("timeout", message="timed out"), read_timeout)
        live_call.close()

    connection.add_callback(on_release)


def _live_call_of(protocol: Any) -> LiveCall | None:
    return getattr(protocol, "_evalkit_live_call", None)


def _data_received(original: Any, protocol: Any, data: bytes) -> None:
    live_call = _live_call_of(protocol)
    if live_call and data:
        live_call.bytes_read(bytes(data))
    original(protocol, data)


def _connection_lost(original: Any, protocol: Any, error: BaseException | None) -> None:
    live_call = _live_call_of(protocol)
    if live_call and error:
        live_call.fail(transport_errors.to_failure(error, "read"))
    elif live_call:
        live_call.bytes_read(b"")
        live_call.end()
    original(protocol, error)


# Replay


async def _connect_to_playback(exchange: Playback, connector: Any, key: Any, timeout: float | None) -> Any:
    async for failure in playback.async_events(exchange.connect(timeout)):
        assert isinstance(failure, Failure)
        _raise_connect_failure(failure, key)
    loop = asyncio.get_running_loop()
    transport = _PlaybackTransport(exchange, loop)
    return aiohttp.connector.Connection(connector, key, transport.protocol, loop)


def _raise_connect_failure(failure: Failure, key: Any) -> NoReturn:
    """Raise what aiohttp raises for such a failure to connect."""
    error = transport_errors.to_exception(failure)
    if isinstance(error, TimeoutError):
        raise error
    error_class: Any
    if failure.kind == "dns":
        error_class = getattr(aiohttp, "ClientConnectorDNSError", aiohttp.ClientConnectorError)
    elif failure.kind == "certificate":
        error_class = aiohttp.ClientConnectorCertificateError
    elif transport_errors.is_tls(failure):
        error_class = aiohttp.ClientConnectorSSLError
    else:
        error_class = aiohttp.ClientConnectorError
    raise error_class(key, error) from error


class _PlaybackTransport(asyncio.Transport):
    """A transport that takes any request, and answers with the recorded bytes."""

    def __init__(self, exchange: Playback, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__()
        self.protocol = aiohttp.client_proto.ResponseHandler(loop)
        self.protocol.connection_made(self)
        self.protocol.force_close()  # so that the connection is never pooled
        self._exchange = exchange
        self._loop = loop
        self._closed = False
        self._task: asyncio.Task[None] | None = None
        exchange.is_awaited = self._is_awaited

    def write(self, data: Any) -> None:
        """Discard the data. The first write starts the answer."""
        if self._task is None:
            with within_call():
                self._task = self._loop.create_task(self._play_answer())

    def writelines(self, list_of_data: Any) -> None:
        self.write(b"")

    def is_closing(self) -> bool:
        return self._closed

    def close(self, error: Exception | None = None) -> None:
        if self._closed:
            return
        self._closed = True
        self._loop.call_soon(self.protocol.connection_lost, error)
        if self._task and self._task is not asyncio.current_task(self._loop):
            self._task.cancel()

    abort = close

    def pause_reading(self) -> None:
        """Do nothing, since the whole body is in memory already."""

    resume_reading = pause_reading

    def _is_awaited(self) -> bool:
        """Return whether the program is waiting for the head, or for more of the body."""
        # These private names exist only on instances, so `install` cannot check them.
        payload = self.protocol._payload
        return payload is None or payload._waiter is not None

    async def _play_answer(self) -> None:
        steps = self._exchange.on_the_wire(self._exchange.read(lambda: None))  # aiohttp times out by itself
        async for event in playback.async_events(steps):
            if self._closed:
                return
            if isinstance(event, Failure):
                self.close(transport_errors.to_exception(event))
                return
            assert isinstance(event, bytes)
            self.protocol.data_received(event)
            # In the live run, the program took each piece before the next one came.
            for _ in range(_READER_TURNS):
                await asyncio.sleep(0)
        self.close()
