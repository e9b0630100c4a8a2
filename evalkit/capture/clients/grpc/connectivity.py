"""Records and plays the states of a channel, as `channel_ready_future` and `channel_ready` wait for them.

Each question is one call, whose answer is the states that the program was told of.
"""

import asyncio
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from grpc import ChannelConnectivity

from evalkit.capture import playback
from evalkit.capture.clients.grpc.rpc import Exchange, ask
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import within_call
from evalkit.capture.patching import Patches
from evalkit.capture.playback import Event, Playback, Steps
from evalkit.cassette.calls import SILENT_FAILURES, Failure, Response, header
from evalkit.cassette.protocols.grpc import WATCH

_READY = ChannelConnectivity.READY
_FAILING = ChannelConnectivity.TRANSIENT_FAILURE
_STATES = "application/x-ndjson"
_LONGEST_WAIT = 600.0  # seconds, for a state that is not going to come


def install(patches: Patches, sync_channel: Any, async_channel: Any) -> None:
    """Patch every way to ask a channel for its state."""
    patches.wrap(sync_channel, "subscribe")(_subscribe)
    patches.wrap(sync_channel, "unsubscribe")(_unsubscribe)
    patches.wrap(async_channel, "get_state")(_get_state)
    patches.wrap(async_channel, "wait_for_state_change")(_wait_for_state_change)
    patches.wrap(async_channel, "channel_ready")(_channel_ready)


class _Subscription:
    """One callback of a sync channel."""

    def __init__(self, callback: Callable[[Any], None], exchange: Exchange) -> None:
        self.callback = callback
        self._exchange = exchange
        self._stopped = threading.Event()

    def record(self, state: Any) -> None:
        if isinstance(self._exchange, LiveCall):
            _report(self._exchange, state)
            if state is _READY:
                self._exchange.end()
        self.callback(state)

    def play(self, exchange: Playback) -> None:
        with closing(_steps_of(exchange)) as steps:
            for step in steps:
                if self._stopped.wait(step if isinstance(step, float | int) else 0):
                    return
                if not isinstance(step, float | int) and (state := _state_in(exchange, step)):
                    self.callback(state)

    def stop(self) -> None:
        self._stopped.set()
        if isinstance(self._exchange, LiveCall):
            self._exchange.close()


def _subscribe(original: Any, channel: Any, callback: Any, try_to_connect: Any = None) -> None:
    exchange = _ask(channel, subscribe=True, try_to_connect=bool(try_to_connect))
    subscription = _Subscription(callback, exchange)
    vars(channel).setdefault("_evalkit_subscriptions", []).append(subscription)
    channel._channel.on_close.append(subscription.stop)
    if isinstance(exchange, Playback):
        threading.Thread(target=subscription.play, args=(exchange,), daemon=True).start()
    else:
        original(channel, subscription.record, try_to_connect)


def _unsubscribe(original: Any, channel: Any, callback: Any) -> None:
    subscriptions = vars(channel).get("_evalkit_subscriptions", [])
    for subscription in list(subscriptions):
        if subscription.callback == callback:
            subscriptions.remove(subscription)
            subscription.stop()
            original(channel, subscription.record)
            return


def _get_state(original: Any, channel: Any, try_to_connect: bool = False) -> Any:
    exchange = _ask(channel, try_to_connect=bool(try_to_connect))
    if isinstance(exchange, Playback):
        states = [_state_in(exchange, event) for event in playback.events(_steps_of(exchange))]
        return next(filter(None, states), ChannelConnectivity.CONNECTING)
    with _recording(exchange):
        state = original(channel, try_to_connect)
        if exchange:
            _report(exchange, state)
    return state


async def _wait_for_state_change(original: Any, channel: Any, last_observed_state: Any) -> None:
    exchange = _ask(channel, until_not=last_observed_state.name)
    if isinstance(exchange, Playback):
        await _play_until(exchange, lambda state: state is not last_observed_state)
        return
    with _recording(exchange):
        await original(channel, last_observed_state)
        if exchange:
            _report(exchange, channel.get_state())


async def _channel_ready(original: Any, channel: Any) -> None:
    exchange = _ask(channel, until=_READY.name)
    if isinstance(exchange, Playback):
        await _play_until(exchange, lambda state: state is _READY)
        return
    with _recording(exchange):
        await original(channel)
        if exchange:
            _report(exchange, _READY)


def _ask(channel: Any, **question: object) -> Exchange:
    if channel._channel.is_closed:
        return None
    return ask(channel._channel, WATCH, "/", (), json.dumps(question).encode())


@contextmanager
def _recording(live_call: LiveCall | None) -> Iterator[None]:
    """End the live call with this block. The channel's own questions inside it are not recorded."""
    try:
        with within_call():
            yield
        if live_call:
            live_call.end()
    finally:
        if live_call:
            live_call.close()


def _report(live_call: LiveCall, state: Any) -> None:
    status = (503, "UNAVAILABLE") if state is _FAILING else (200, "OK")
    live_call.revise(Response(*status, headers=(("Content-Type", _STATES),)))
    live_call.piece(json.dumps(state.name).encode() + b"\n")


def _steps_of(exchange: Playback) -> Steps:
    return exchange.connect_and_read(None, lambda: None)


def _state_in(exchange: Playback, event: Event) -> Any:
    """Return the state that an event tells of, if any. An engine whose answers are made up is ready."""
    if isinstance(event, Failure):
        return None if event.kind in SILENT_FAILURES else _FAILING
    head = exchange.call.response
    if head and header(head.headers, "content-type") == _STATES:
        return ChannelConnectivity[json.loads(event)] if isinstance(event, bytes) else None
    return _READY if isinstance(event, Response) else None


async def _play_until(exchange: Playback, is_wanted: Callable[[Any], bool]) -> None:
    states = [_state_in(exchange, event) async for event in playback.async_events(_steps_of(exchange))]
    was_answered = exchange.call.response is not None and exchange.call.response.body.startswith(b'"')
    if not (was_answered or any(map(is_wanted, filter(None, states)))):
        await asyncio.sleep(_LONGEST_WAIT)
        raise RuntimeError(f"evalkit: the channel to {exchange.call.engine} never reaches that state")
