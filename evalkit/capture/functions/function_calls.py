"""Engines that are functions: their calls go into the cassette in place of whatever they do inside."""

import inspect
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from evalkit.capture import playback, session, transport_errors
from evalkit.capture.determinism import randomness
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import within_call
from evalkit.capture.playback import Event, Playback
from evalkit.cassette import function_values
from evalkit.cassette.calls import Failure, Request, Response, header
from evalkit.model import Finding

_END = object()


def call(
    engine: str,
    name: str,
    arguments: Mapping[str, Any],
    run: Callable[[], Any],
    pin: bool = False,
    shape: str = "",
) -> Any:
    """`shape` is what the function seems to return. What it did return, where that is recorded, wins."""
    now = session.current()
    body = function_values.dump_arguments(arguments)
    for folder, word in (
        (now.box, b"<sandbox>"),
        (now.suite.root, b"<project>"),
    ):  # other machines have others
        body = body.replace(json.dumps(f"{folder}/", ensure_ascii=False)[:-1].encode(), b'"%b/' % word)
    exchange = now.answer(Request.for_function(name, body), engine)
    if isinstance(exchange, Playback):
        response = exchange.call.response
        if response and not response.status and exchange.call.match == "exact":
            shape = header(response.headers, "returns")
        return _replayed(exchange, shape, run if pin else None)
    return _recorded(exchange, run) if exchange else run()


def _recorded(recording: LiveCall, run: Callable[[], Any]) -> Any:
    with _watching(recording):
        value = run()
        if inspect.isawaitable(value):
            recording.head(Response(headers=(("Returns", "awaitable"),)))
            return _record_awaited(recording, value)
        if not isinstance(value, Iterator | AsyncIterator):
            recording.head(Response())
            return _keep(recording, value)
    # Item by item, as the program asks for them: there may be no last one.
    shape = "iterator" if isinstance(value, Iterator) else "async iterator"
    recording.head(Response(headers=(("Returns", shape), ("Content-Type", "application/x-ndjson"))))
    return (
        _record_items(recording, value)
        if isinstance(value, Iterator)
        else _record_async_items(recording, value)
    )


async def _record_awaited(recording: LiveCall, value: Awaitable[Any]) -> Any:
    with _watching(recording):
        return _keep(recording, await value)


def _record_items(recording: LiveCall, items: Iterator[Any]) -> Iterator[Any]:
    while True:
        with _watching(recording):
            if not _keep_item(recording, item := next(items, _END)):
                return
        yield item


async def _record_async_items(recording: LiveCall, items: AsyncIterator[Any]) -> AsyncIterator[Any]:
    while True:
        with _watching(recording):
            if not _keep_item(recording, item := await anext(items, _END)):
                return
        yield item


def _keep(recording: LiveCall, value: Any) -> Any:
    recording.piece(function_values.dump(value))
    recording.end()
    return value


def _keep_item(recording: LiveCall, item: Any) -> bool:
    if item is _END:
        recording.end()
    else:
        recording.piece(function_values.dump(item) + b"\n")
    return item is not _END


@contextmanager
def _aside() -> Iterator[None]:
    with within_call(), randomness.aside():
        yield


@contextmanager
def _watching(recording: LiveCall) -> Iterator[None]:
    try:
        with _aside():
            yield
    except function_values.Unstorable as error:
        recording.fail(Failure("unstorable", message=f"{recording.request.url}: {error}"))
        raise
    except Exception as error:
        recording.fail(Failure("raised", message=function_values.dump(error).decode()))
        raise
    except BaseException:
        recording.close()
        raise


def _replayed(exchange: Playback, shape: str, pinned: Callable[[], Any] | None) -> Any:
    steps = exchange.connect_and_read(None, lambda: None)
    if shape == "awaitable":
        return _replay_awaited(exchange, steps, pinned)
    if shape == "iterator":
        return (
            _value(exchange, event) for event in playback.events(steps) if not isinstance(event, Response)
        )
    if shape:
        events = playback.async_events(steps)
        return (_value(exchange, event) async for event in events if not isinstance(event, Response))
    today = None
    with suppress(Exception), _aside():
        today = pinned and pinned()
    *_, last = playback.events(steps)
    return _filled_in(_value(exchange, last), today)


async def _replay_awaited(exchange: Playback, steps: playback.Steps, pinned: Callable[[], Any] | None) -> Any:
    today = None
    with suppress(Exception), _aside():
        today = pinned and await pinned()
    events = [event async for event in playback.async_events(steps)]
    return _filled_in(_value(exchange, events[-1]), today)


def _value(exchange: Playback, event: Event) -> Any:
    """A fresh copy each time, since pipelines edit results in place."""
    call = exchange.call
    if isinstance(event, Failure):
        raise (
            function_values.load(event.message.encode())
            if event.kind == "raised"
            else transport_errors.to_exception(event)
        )
    if call.response and call.response.status:  # only where an engine is made to fail
        raise OSError(f"{call.response.status} {call.response.reason}")
    try:
        return function_values.load(event if isinstance(event, bytes) else b"")
    except (function_values.Unstorable, ValueError, TypeError) as error:
        session.current().note(Finding("not_recorded", call.engine, f"{call.request}: {error}"))
        raise


def _filled_in(recorded: Any, today: Any) -> Any:
    """The recorded value wins; only the keys that it lacks come from today's code."""
    if isinstance(recorded, dict) and isinstance(today, Mapping):
        return {**today, **{key: _filled_in(value, today.get(key)) for key, value in recorded.items()}}
    return recorded
