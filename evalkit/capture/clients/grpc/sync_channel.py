"""Stands in for the native channel of the sync API.

grpcio gives the core batches of operations, and gets an event for each batch once all of it is done.
"""

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from grpc._cython import cygrpc

from evalkit.capture.clients.grpc import native
from evalkit.capture.clients.grpc.replay import Replay
from evalkit.capture.clients.grpc.rpc import Exchange, Rpc
from evalkit.capture.clients.grpc.status import Status
from evalkit.capture.clients.grpc.sync_replay import EventQueue, PlayedCall, sent_by
from evalkit.capture.clients.grpc.watch import Watch
from evalkit.capture.live_call import LiveCall
from evalkit.capture.patching import Patches
from evalkit.capture.playback import Playback

_Operation = cygrpc.OperationType


def install(patches: Patches, channel_module: Any) -> None:
    """Put a `SyncChannel` in the place of each native one."""
    patches.require(channel_module, "_ChannelCallState")
    patches.replace(cygrpc, "Channel", partial(SyncChannel, channel_module._ChannelCallState, cygrpc.Channel))

    @patches.wrap(channel_module, "_channel_managed_call_management")
    def background_calls(original: Any, state: Any) -> Any:
        # This must hold `state`, which closes the channel when it is collected.
        return lambda *args: state.channel.background_call(original, *args)


class SyncChannel(native.Channel):
    """Has the methods that grpcio calls on `cygrpc.Channel`."""

    def __init__(self, call_state_class: Any, *args: Any) -> None:
        super().__init__(*args)
        self.on_close: list[Callable[[], None]] = []
        self._call_state_class = call_state_class
        self._call_state: Any = None  # grpcio's own, for the real calls in the background
        self._background = EventQueue()
        self._calls: weakref.WeakSet[PlayedCall | Watch] = weakref.WeakSet()

    def get_registered_call_handle(self, method: bytes) -> None:
        """Register nothing, since that only saves the core a little time."""

    def segregated_call(
        self,
        flags: int,
        method: bytes,
        host: Any,
        deadline: float | None,
        metadata: Any,
        credentials: Any,
        batches: Sequence[Any],
        *more: Any,
    ) -> Any:
        """Start a call whose events the caller takes from it."""
        rpc, exchange = self._begin(method, deadline, credentials, [batch for batch, _ in batches])
        if isinstance(exchange, Playback):
            return self._play(rpc, exchange, EventQueue(), batches)
        watch = self._watch(rpc, exchange)
        start = self.connect().segregated_call
        deadline = native.real_deadline(deadline)
        return _LiveCall(start(flags, method, host, deadline, metadata, credentials, batches, *more), watch)

    def background_call(
        self,
        starter_for: Any,
        flags: int,
        method: bytes,
        host: Any,
        deadline: float | None,
        metadata: Any,
        credentials: Any,
        batches: Sequence[Any],
        handler: Any,
        *more: Any,
    ) -> Any:
        """Start a call whose events another thread gives to `handler`."""
        rpc, exchange = self._begin(method, deadline, credentials, batches)
        if isinstance(exchange, Playback):
            call = self._play(rpc, exchange, self._background, [(batch, handler) for batch in batches])
            self._background.deliver_in_thread()
            return call
        watch = self._watch(rpc, exchange)
        with self._lock:
            channel = self.connect()
            self._call_state = self._call_state or self._call_state_class(channel)
        start = starter_for(self._call_state)
        deadline = native.real_deadline(deadline)
        handler = partial(_watch_and_handle, watch, handler)
        return _LiveCall(
            start(flags, method, host, deadline, metadata, credentials, batches, handler, *more), watch
        )

    def check_connectivity_state(self, try_to_connect: bool) -> Any:
        """Ask the real channel. Only a live subscription comes here."""
        return self.connect().check_connectivity_state(try_to_connect)

    def watch_connectivity_state(self, state: Any, deadline: float) -> Any:
        """Wait on the real channel."""
        return self.native.watch_connectivity_state(state, native.real_deadline(deadline))

    def close(self, code: int, details: str) -> None:
        """Cancel all calls, and refuse new ones."""
        self.is_closed = True
        for call in list(self._calls):
            if isinstance(call, Watch):
                call.abandon()
            else:
                call.cancel(code, details)
        while self.on_close:
            self.on_close.pop()()
        if self.native:
            self.native.close(code, details)

    def close_on_fork(self, code: int, details: str) -> None:
        """Pass on what grpcio does in a forked process."""
        if self.native:
            self.native.close_on_fork(code, details)

    def cancel_calls_on_fork(self, code: int, details: str) -> None:
        """Pass on what later versions of grpcio do in a forked process."""
        if self.native:
            self.native.cancel_calls_on_fork(code, details)

    def _begin(
        self, method: bytes, deadline: float | None, credentials: Any, batches: Sequence[Any]
    ) -> tuple[Rpc, Exchange]:
        if self.is_closed:
            raise ValueError("Cannot invoke RPC on closed channel!")
        operations = {operation.type(): operation for batch in batches for operation in batch}
        opening = operations[_Operation.send_initial_metadata]
        wait_for_ready = bool(opening._flags & cygrpc.InitialMetadataFlags.wait_for_ready)
        rpc = Rpc(self, method, deadline, credentials, wait_for_ready)
        metadata = (*(opening._initial_metadata or ()), *rpc.plugin_metadata())
        sending = operations.get(_Operation.send_message)
        streams_answers = _Operation.receive_message not in operations
        return rpc, rpc.begin(metadata, sending and sending._message, streams_answers=streams_answers)

    def _play(self, rpc: Rpc, playback: Playback, queue: EventQueue, batches: Sequence[Any]) -> PlayedCall:
        call = PlayedCall(Replay(rpc, playback), queue, batches)
        self._calls.add(call)
        return call

    def _watch(self, rpc: Rpc, live_call: LiveCall | None) -> Watch:
        watch = Watch(rpc, live_call)
        self._calls.add(watch)
        return watch


class _LiveCall:
    """A real call, which reports to a watch."""

    def __init__(self, call: Any, watch: Watch) -> None:
        self._call = call
        self._watch = watch

    def operate(self, batch: Sequence[Any], handler: Any) -> Any:
        for message in sent_by(batch):
            self._watch.send(message)
        return self._call.operate(batch, handler and partial(_watch_and_handle, self._watch, handler))

    def next_event(self) -> Any:
        try:
            event = self._call.next_event()
        except BaseException:  # from a signal's handler. The core has cancelled the call
            self._watch.abandon()
            raise
        _watch_event(self._watch, event)
        return event

    def cancel(self, code: int, details: str) -> None:
        self._watch.abandon()
        self._call.cancel(code, details)


def _watch_and_handle(watch: Watch, handler: Any, event: Any) -> Any:
    _watch_event(watch, event)
    return handler(event)


def _watch_event(watch: Watch, event: Any) -> None:
    for done in event.batch_operations:
        if done.type() == _Operation.receive_initial_metadata:
            watch.initial_metadata(done.initial_metadata())
        elif done.type() == _Operation.receive_message:
            watch.message(done.message())
        elif done.type() == _Operation.receive_status_on_client:
            watch.status(
                Status.from_core(done.code(), done.details(), done.trailing_metadata(), done.error_string())
            )
