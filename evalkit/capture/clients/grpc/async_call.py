"""Stands in for the native call of `grpc.aio`."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any

from grpc import StatusCode
from grpc._cython import cygrpc

from evalkit.capture.clients.grpc.replay import Replay
from evalkit.capture.clients.grpc.rpc import Rpc
from evalkit.capture.clients.grpc.status import Metadata, Status
from evalkit.capture.clients.grpc.watch import Watch
from evalkit.capture.playback import Playback


class AsyncCall:
    """Has the methods of `cygrpc._AioCall`. Once it has begun, it has either a real call or a replay."""

    def __init__(self, rpc: Rpc, go_out: Callable[[], Any], loop: Any) -> None:
        self._status: Any = None  # grpcio reads this, and the next
        self._initial_metadata: Metadata | None = None
        self._rpc = rpc
        self._go_out = go_out
        self._loop = loop
        self._real: Any = None
        self._watch = Watch(rpc, None)
        self._replay: Replay | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._waiters: list[asyncio.Future[None]] = []
        self._callbacks: list[Callable[[], None]] = []
        self._is_locally_cancelled = False

    def __repr__(self) -> str:
        return repr(self._real) if self._real else "<_AioCall object>"

    def done(self) -> bool:
        return self._status is not None

    def is_ok(self) -> bool:
        return self.done() and self._status.code() == cygrpc.StatusCode.ok

    def cancelled(self) -> bool:
        return self.done() and self._status.code() == cygrpc.StatusCode.cancelled

    def is_locally_cancelled(self) -> bool:
        return self._is_locally_cancelled

    def time_remaining(self) -> float | None:
        return None if self._rpc.deadline is None else max(self._rpc.deadline - time.monotonic(), 0)

    def add_done_callback(self, callback: Callable[[], None]) -> None:
        if self.done():
            callback()
        else:
            self._callbacks.append(callback)

    def cancel(self, details: str) -> None:
        self._is_locally_cancelled = True
        self._watch.abandon()
        status = Status(StatusCode.CANCELLED, details)
        if self._real:
            self._real.cancel(details)
        elif self._replay:
            self._replay.cancel(status)
            self._advance()
        else:
            self._end_with(status)

    def set_internal_error(self, error: str) -> None:
        self._real.set_internal_error(error)

    async def status(self) -> Any:
        await self._until(self.done)
        return self._status

    async def initial_metadata(self) -> Any:
        await self._until(lambda: self._real or self._initial_metadata is not None)
        return await self._live(self._real.initial_metadata()) if self._real else self._initial_metadata

    async def unary_unary(self, request: bytes | None, metadata: Metadata, *more: Any) -> Any:
        await self._begin(metadata, request or b"", streams_answers=False)
        if self._real:
            return await self._live_message(self._real.unary_unary(request, metadata, *more))
        return await self._only_message()

    async def initiate_unary_stream(self, request: bytes | None, metadata: Metadata, *more: Any) -> None:
        await self._begin(metadata, request or b"", streams_answers=True)
        if self._real:
            await self._live(self._real.initiate_unary_stream(request, metadata, *more))
        else:
            await self.initial_metadata()

    async def stream_unary(self, metadata: Metadata, on_sent: Callable[[], None], *more: Any) -> Any:
        await self._begin(metadata, None, streams_answers=False)
        if self._real:
            return await self._live_message(self._real.stream_unary(metadata, on_sent, *more))
        on_sent()
        return await self._only_message()

    async def initiate_stream_stream(
        self, metadata: Metadata, on_sent: Callable[[], None], *more: Any
    ) -> None:
        await self._begin(metadata, None, streams_answers=True)
        if self._real:
            await self._live(self._real.initiate_stream_stream(metadata, on_sent, *more))
        else:
            on_sent()
            await self.initial_metadata()

    async def receive_serialized_message(self) -> Any:
        if self._real:
            return await self._live_message(self._real.receive_serialized_message())
        replay = self._replay
        if replay is None:
            return cygrpc.EOF
        await self._read_until(lambda: replay.messages or self.done())
        message = replay.messages.popleft() if replay.messages else cygrpc.EOF
        self._loop.call_soon(self._advance)  # as with the core, the status comes after the last message
        return message

    async def send_serialized_message(self, message: bytes | None) -> None:
        await self._send(message or b"")
        if self._real:
            await self._real.send_serialized_message(message)

    async def send_receive_close(self) -> None:
        await self._until(lambda: self._real or self._replay or self.done())
        await self._send(None)
        if self._real:
            await self._real.send_receive_close()

    async def _begin(self, metadata: Metadata, request: bytes | None, *, streams_answers: bool) -> None:
        if self._rpc.has_plugins:  # they may block, and may need this loop
            metadata = (*metadata, *await asyncio.to_thread(self._rpc.plugin_metadata))
        if self.done():
            return
        exchange = self._rpc.begin(metadata, request, streams_answers=streams_answers)
        if isinstance(exchange, Playback):
            self._replay = Replay(self._rpc, exchange, is_async=True)
            self._advance()
        else:
            self._watch = Watch(self._rpc, exchange)
            self._real = self._go_out()
            self._real.add_done_callback(self._on_real_status)
            self._wake()

    async def _send(self, message: bytes | None) -> None:
        self._watch.send(message)
        replay = self._replay
        if replay:
            replay.send(message)
            self._advance()
            await self._until(lambda: replay.has_sent_all)

    async def _until(self, is_reached: Callable[[], object]) -> None:
        while not is_reached():
            waiter = self._loop.create_future()
            self._waiters.append(waiter)
            await waiter

    def _wake(self) -> None:
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            if not waiter.done() and not self._loop.is_closed():
                waiter.set_result(None)

    def _end(self, status: Any) -> None:
        if self.done():
            return
        self._status = status
        self._initial_metadata = self._initial_metadata or ()
        self._wake()
        for callback in self._callbacks:
            callback()

    # Live

    async def _live(self, operation: Awaitable[Any]) -> Any:
        result = await operation
        self._note_initial_metadata()
        return result

    async def _live_message(self, operation: Awaitable[Any]) -> Any:
        message = await self._live(operation)
        if isinstance(message, bytes):
            self._watch.message(message)
        return message

    def _note_initial_metadata(self) -> None:
        self._initial_metadata = self._real._initial_metadata
        self._watch.initial_metadata(self._initial_metadata)

    def _on_real_status(self) -> None:
        status = self._real._status
        self._note_initial_metadata()
        parts = (status.code(), status.details(), status.trailing_metadata(), status.debug_error_string())
        self._watch.status(Status.from_core(*parts))
        self._end(status)

    # Replay

    async def _only_message(self) -> bytes | None:
        await self._read_until(self.done)
        return self._replay.messages[0] if self._replay and self._replay.messages else None

    async def _read_until(self, is_reached: Callable[[], object]) -> None:
        if self._replay:
            self._replay.is_reading = True
            self._advance()
            await self._until(is_reached)
            self._replay.is_reading = False

    def _advance(self, reached: float = 0.0) -> None:
        replay = self._replay
        assert replay
        replay.advance(reached)
        if self._timer:
            self._timer.cancel()
        if replay.wake_at < math.inf:
            self._timer = self._loop.call_later(replay.wake_at - replay.now, self._advance, replay.wake_at)
        self._initial_metadata = replay.initial_metadata
        if replay.status:
            self._end_with(replay.status)
        self._wake()

    def _end_with(self, status: Status) -> None:
        self._end(cygrpc.AioRpcStatus(status.number, status.details, status.trailing_metadata, status.debug))
