"""Engines that are functions: their calls go into the cassette in place of whatever they do inside."""

import inspect
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from evalkit.capture import playback, session, transport_errors
from evalkit.capture.determinism import randomness
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import within_call
from evalkit.capture.network import explained
from evalkit.capture.playback import Event, Playback
from evalkit.cassette import function_values
from evalkit.cassette.calls import Failure, Request, Response, header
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
    current = session.current()
    body = function_values.dump_arguments(arguments)
    body = _replace_folder(body, current.sandbox, b"<sandbox>")
    body = _replace_folder(body, current.suite.root, b"<project>")
    exchange = current.answer(Request.for_function(name, body), engine)
    if exchange is None:
        return run()
    if not isinstance(exchange, Playback):
        return _record(exchange, run)
    response = exchange.call.response
    if response and not response.status and exchange.call.match == "exact":
        shape = header(response.headers, "returns")
    return _replay(exchange, shape, run if pin else None)


def _replace_folder(body: bytes, folder: Path, placeholder: bytes) -> bytes:
    """Replace a folder at the start of any JSON string, since it is elsewhere on other machines."""
    string_start = json.dumps(f"{folder}/", ensure_ascii=False).removesuffix('"')
    return body.replace(string_start.encode(), b'"%b/' % placeholder)


@contextmanager
def _inside_function() -> Iterator[None]:
    """Keep a function's own calls out of the cassette, and its random numbers apart from the program's."""
    with within_call(), randomness.separate_sequence():
        yield


# Recording


def _record(live_call: LiveCall, run: Callable[[], Any]) -> Any:
    with _recording_errors(live_call):
        value = run()
        if inspect.isawaitable(value):
            live_call.head(Response(headers=(("Returns", AWAITABLE),)))
            return _record_awaitable(live_call, value)
        if not isinstance(value, Iterator | AsyncIterator):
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
    live_call.piece(function_values.dump(value))
    live_call.end()
    return value


async def _record_awaitable(live_call: LiveCall, awaitable: Awaitable[Any]) -> Any:
    with _recording_errors(live_call):
        return _record_value(live_call, await awaitable)


def _record_items(live_call: LiveCall, items: Iterator[Any]) -> Iterator[Any]:
    while True:
        with _recording_errors(live_call):
            item = next(items, _NO_MORE_ITEMS)
            if item is _NO_MORE_ITEMS:
                live_call.end()
                return
            live_call.piece(function_values.dump(item) + b"\n")
        yield item


async def _record_async_items(live_call: LiveCall, items: AsyncIterator[Any]) -> AsyncIterator[Any]:
    while True:
        with _recording_errors(live_call):
            item = await anext(items, _NO_MORE_ITEMS)
            if item is _NO_MORE_ITEMS:
                live_call.end()
                return
            live_call.piece(function_values.dump(item) + b"\n")
        yield item


@contextmanager
def _recording_errors(live_call: LiveCall) -> Iterator[None]:
    """Run the function's own code in this block. Report what it raises to the live call, and raise it."""
    try:
        with _inside_function(), explained.running_function():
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


def _replay(exchange: Playback, shape: str, run_pinned: Callable[[], Any] | None) -> Any:
    steps = exchange.connect_and_read(None, lambda: None)  # a function has no time-outs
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
    try:
        return function_values.load(event if isinstance(event, bytes) else b"")
    except (function_values.Unstorable, ValueError, TypeError) as error:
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
