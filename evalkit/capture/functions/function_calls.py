"""Engines that are functions: their calls go into the cassette in place of whatever they do inside."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from evalkit.capture import model_watch, playback, session, transport_errors
from evalkit.capture.determinism import randomness
from evalkit.capture.functions import function_requests
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import within_call
from evalkit.capture.network import explained
from evalkit.capture.playback import Event, Playback
from evalkit.cassette import function_values, sqlalchemy_values
from evalkit.cassette.calls import Call, Failure, Response, header
from evalkit.model import Finding

# The shapes of what a function returns, as a cassette's `Returns` header names them.
PLAIN_VALUE = ""
AWAITABLE = "awaitable"
ITERATOR = "iterator"
ASYNC_ITERATOR = "async iterator"

_NO_MORE_ITEMS = object()


def record_or_replay(
    engine: str,
    name: str,
    arguments: Mapping[str, Any],
    run: Callable[[], Any],
    *,
    pin: bool = False,
    shape: str = PLAIN_VALUE,
) -> Any:
    """Return the result of one call of a function: from `run()` while recording, or else from the cassette.

    With `pin`, a replay calls `run()` too, for the keys that the recorded value lacks. `shape` is what the
    function seems to return. What it did return wins, where that is recorded.
    """
    exchange = function_requests.ask(engine, name, arguments, pin=pin)
    if exchange is None:
        return run()
    if not isinstance(exchange, Playback):
        return _record(exchange, run)
    return replay(exchange, recorded_shape(exchange, shape), run if pin else None)


def recorded_shape(exchange: Playback, seeming_shape: str) -> str:
    """Return what the function returned when it was recorded, or else what it seems to return."""
    response = exchange.call.response
    if response and not response.status and exchange.call.match == "exact":
        return header(response.headers, "returns")
    return seeming_shape


@contextmanager
def _inside_function(watch: model_watch.ModelWatch | None = None) -> Iterator[None]:
    """Keep a function's own calls out of the cassette, and its random numbers apart from the program's."""
    with within_call(watch), randomness.separate_sequence():
        yield


# Recording


def _record(live_call: LiveCall, run: Callable[[], Any]) -> Any:
    with recording_errors(live_call):
        value = run()
        if inspect.isawaitable(value):
            live_call.head(Response(headers=(("Returns", AWAITABLE),)))
            return _record_awaitable(live_call, value)
        if sqlalchemy_values.is_result(value) or not isinstance(value, Iterator | AsyncIterator):
            live_call.head(Response())
            return _record_value(live_call, value)
    # Item by item, as the program asks for them: there may be no last one.
    if isinstance(value, Iterator):
        live_call.head(_iterator_head(ITERATOR))
        return _record_items(live_call, value)
    live_call.head(_iterator_head(ASYNC_ITERATOR))
    return _record_async_items(live_call, value)


def _iterator_head(shape: str) -> Response:
    return Response(headers=(("Returns", shape), ("Content-Type", "application/x-ndjson")))


def _record_value(live_call: LiveCall, value: Any) -> Any:
    value = sqlalchemy_values.buffered(value)
    live_call.piece(function_values.dump(value))
    live_call.end()
    return value


async def _record_awaitable(live_call: LiveCall, awaitable: Awaitable[Any]) -> Any:
    with recording_errors(live_call):
        return _record_value(live_call, await awaitable)


def _record_items(live_call: LiveCall, items: Iterator[Any]) -> Iterator[Any]:
    while True:
        with recording_errors(live_call):
            item = next(items, _NO_MORE_ITEMS)
            if item is _NO_MORE_ITEMS:
                live_call.end()
                return
            live_call.piece(function_values.dump(item) + b"\n")
        yield item


async def _record_async_items(live_call: LiveCall, items: AsyncIterator[Any]) -> AsyncIterator[Any]:
    while True:
        with recording_errors(live_call):
            item = await anext(items, _NO_MORE_ITEMS)
            if item is _NO_MORE_ITEMS:
                live_call.end()
                return
            live_call.piece(function_values.dump(item) + b"\n")
        yield item


@contextmanager
def recording_errors(live_call: LiveCall) -> Iterator[None]:
    """Run the function's own code in this block. Report what it raises to the live call, and raise it."""
    watch = model_watch.of_function(live_call)
    try:
        with _inside_function(watch), explained.running_function(watch):
            yield
    except function_values.Unstorable as error:
        live_call.fail(Failure("unstorable", message=f"{live_call.request.url}: {error}"))
        raise
    except Exception as error:
        live_call.fail(Failure("raised", message=function_values.dump(error).decode()))
        raise
    except BaseException:
        live_call.close()
        raise


# Replay


def steps_of(exchange: Playback) -> playback.Steps:
    """Return the steps that play a function's call."""
    return exchange.connect_and_read(None, lambda: None)  # a function has no time-outs


def replay(exchange: Playback, shape: str, run_pinned: Callable[[], Any] | None = None) -> Any:
    """Return a recorded value in the given shape."""
    steps = steps_of(exchange)
    if shape == PLAIN_VALUE:
        return _replay_value(exchange, steps, run_pinned)
    if shape == AWAITABLE:
        return _replay_awaitable(exchange, steps, run_pinned)
    if shape == ITERATOR:
        return _replay_items(exchange, steps)
    return _replay_async_items(exchange, steps)


def _replay_value(exchange: Playback, steps: playback.Steps, run_pinned: Callable[[], Any] | None) -> Any:
    fresh = None
    with suppress(Exception), _inside_function():
        if run_pinned:
            fresh = run_pinned()
    events = list(playback.events(steps))
    return _add_new_keys(_load_value(exchange, events[-1]), fresh)


async def _replay_awaitable(
    exchange: Playback, steps: playback.Steps, run_pinned: Callable[[], Any] | None
) -> Any:
    fresh = None
    with suppress(Exception), _inside_function():
        if run_pinned:
            fresh = await run_pinned()
    events = [event async for event in playback.async_events(steps)]
    return _add_new_keys(_load_value(exchange, events[-1]), fresh)


def _replay_items(exchange: Playback, steps: playback.Steps) -> Iterator[Any]:
    for event in playback.events(steps):
        if not isinstance(event, Response):
            yield _load_value(exchange, event)


async def _replay_async_items(exchange: Playback, steps: playback.Steps) -> AsyncIterator[Any]:
    async for event in playback.async_events(steps):
        if not isinstance(event, Response):
            yield _load_value(exchange, event)


def _load_value(exchange: Playback, event: Event) -> Any:
    """Return the value that an event holds, or raise its error.

    The value is a new copy each time, since pipelines edit results in place.
    """
    call = exchange.call
    if isinstance(event, Failure):
        if event.kind == "raised":
            raise function_values.load(event.message.encode())
        raise transport_errors.to_exception(event)
    if call.response and call.response.status:  # only where an engine is made to fail
        raise OSError(f"{call.response.status} {call.response.reason}")
    with noting_errors(call):
        return function_values.load(event if isinstance(event, bytes) else b"")


@contextmanager
def noting_errors(call: Call) -> Iterator[None]:
    """Make the case stale if a call's value cannot be rebuilt in this block."""
    try:
        yield
    except (function_values.Unstorable, ValueError, TypeError, LookupError) as error:
        session.current().note(Finding("not_recorded", call.engine, f"{call.request}: {error}"))
        raise


def _add_new_keys(recorded: Any, fresh: Any) -> Any:
    """Return the recorded value, with the keys that it lacks taken from what the code returns today."""
    if not (isinstance(recorded, dict) and isinstance(fresh, Mapping)):
        return recorded
    merged = dict(fresh)
    for key, value in recorded.items():
        merged[key] = _add_new_keys(value, fresh.get(key))
    return merged
