"""Functions with the `batch` setting, which look up several keys at once.

Each call is still one call in the cassette, with the time of one round trip. But its keys are not in the
request. They are in the response, each with its items, and the answer is put together from those.
"""

import hashlib
import inspect
import json
from collections.abc import Awaitable, Callable, Collection, Generator, Iterator, Mapping
from time import monotonic
from typing import Any, TypeAlias

from evalkit.capture import playback, session
from evalkit.capture.functions import batch_answers, function_calls, function_requests
from evalkit.capture.functions.batch_answers import OWN_ORDER, Answer, Key, Returned
from evalkit.capture.live_call import LiveCall
from evalkit.capture.playback import Playback
from evalkit.cassette import function_values
from evalkit.cassette.calls import Call, Response, header
from evalkit.cassette.function_values import Unstorable
from evalkit.cassette.protocols import is_write
from evalkit.model import Finding
from evalkit.text import shorten

# Yields keys to call the function with, is sent what that gave, and returns the value for the program.
_Fetching: TypeAlias = Generator[Any, Any, Any]

_ALL_KEYS = "each"  # in the `Keys` header. A call that failed has a digest of its keys there
_MAX_SHOWN = 80  # characters of keys, in a message


def has_keys(value: object) -> bool:
    """Say whether an argument lists keys. A call with none, or with one by itself, is recorded as a whole."""
    if not isinstance(value, Collection) or isinstance(value, str | bytes | Mapping):
        return False
    try:
        return bool(_keys_of(value))
    except Unstorable:
        return False


class Batch:
    """One call. `run` calls the function with other keys in place of `passed`."""

    def __init__(self, passed: Any, run: Callable[[Any], Any], shape: str) -> None:
        self._passed = passed
        self._run = run
        self._shape = shape
        self._keys = _keys_of(passed)
        self._originals = dict(zip(self._keys, passed, strict=True))
        self._digest = hashlib.sha256(repr(self._keys).encode()).hexdigest()[:16]

    def record_or_replay(self, engine: str, name: str, other_arguments: Mapping[str, Any]) -> Any:
        """Return the call's result, from the function or from the cassette."""
        exchange = function_requests.ask(engine, name, other_arguments, pin=False)
        if exchange is None:
            return self._run(self._passed)
        if isinstance(exchange, LiveCall):
            return self._record(exchange, known=None)
        self._shape = function_calls.recorded_shape(exchange, self._shape)
        response = exchange.call.response
        if response is None or header(response.headers, "keys") in ("", self._digest):
            return function_calls.replay(exchange, self._shape)

        known = _answer_in(exchange.call)
        if not self._is_answered_by(known):
            known = self._with_other_calls(known, exchange.call)
            live_call = function_requests.ask_for_more(exchange, name, other_arguments)
            if live_call:
                return self._record(live_call, known)
        if self._shape == function_calls.AWAITABLE:
            return self._replay_awaitable(exchange, known)
        list(playback.events(function_calls.steps_of(exchange)))
        return self._value(exchange.call, known)

    def _is_answered_by(self, known: Answer | None) -> bool:
        return known is not None and known.items_for(self._keys) is not None

    def _with_other_calls(self, known: Answer | None, played: Call) -> Answer | None:
        """Add what the same look-up gave elsewhere in the case, unless a write may have come between."""
        current = session.current()
        calls = current.cassette.calls
        if any(is_write(call) for call in calls if call.kind != "http" or call.engine == played.engine):
            return known
        for call in calls:
            if (call.engine, call.request) != (played.engine, played.request):
                continue
            other = _answer_in(current.redactor.masker.restore(call))
            if self._is_answered_by(other):
                return other
            if other and not set(other.asked).isdisjoint(self._keys):
                known = (known.joined(other) or known) if known else other
        return known

    async def _replay_awaitable(self, exchange: Playback, known: Answer | None) -> Any:
        async for _ in playback.async_events(function_calls.steps_of(exchange)):
            pass
        return self._value(exchange.call, known)

    def _value(self, call: Call, known: Answer | None) -> Any:
        items = known.items_for(self._keys) if known else None
        if items is None:
            self._note_unknown(call, known)
        if known is None:
            raise ConnectionRefusedError("evalkit: this call is not recorded")
        with function_calls.noting_errors(call):
            return known.rebuild(known.made_up_for(self._keys) if items is None else items)

    def _note_unknown(self, call: Call, known: Answer | None) -> None:
        unknown = ", ".join(self._unknown_keys(known))
        why = f"it was not recorded for {shorten(unknown, _MAX_SHOWN)}"
        if not unknown:
            why = "the recording does not show how it orders these keys, or repeats them"
        session.current().note(Finding("not_recorded", call.engine, f"{call.request}: {why}"))

    def _unknown_keys(self, known: Answer | None) -> list[Key]:
        asked = set(known.asked if known else ())
        return [key for key in batch_answers.distinct(self._keys) if key not in asked]

    def _record(self, live_call: LiveCall, known: Answer | None) -> Any:
        fetching = self._fetch(live_call, known)
        if self._shape == function_calls.AWAITABLE:
            return self._record_awaitable(live_call, fetching, _nothing())
        with function_calls.recording_errors(live_call):
            value = None
            while not inspect.isawaitable(value):
                try:
                    keys = fetching.send(value)
                except StopIteration as end:
                    return end.value
                value = self._run(keys)
        self._shape = function_calls.AWAITABLE  # although it did not look so
        return self._record_awaitable(live_call, fetching, value)

    async def _record_awaitable(
        self, live_call: LiveCall, fetching: _Fetching, pending: Awaitable[Any]
    ) -> Any:
        with function_calls.recording_errors(live_call):
            while True:
                value = await pending
                try:
                    keys = fetching.send(value)
                except StopIteration as end:
                    return end.value
                pending = self._run(keys)

    def _fetch(self, live_call: LiveCall, known: Answer | None) -> _Fetching:
        """Look up the keys that are not known, or all where only that shows their order."""
        live_call.head(self._head(self._digest))
        unknown = self._unknown_keys(known)
        if known and unknown and OWN_ORDER not in known.orders:
            _, added = yield from self._look_up(live_call, self._like_passed(unknown))
            known = known.joined(added)
        if known and (items := known.items_for(self._keys)) is not None:
            value = known.rebuild(items)
        else:
            value, known = yield from self._look_up(live_call, self._passed)
        live_call.head(self._head(_ALL_KEYS))
        live_call.piece(known.dump())
        live_call.end()
        return value

    def _look_up(self, live_call: LiveCall, passed: Any) -> Generator[Any, Any, tuple[Any, Answer]]:
        keys = _keys_of(passed)
        value = yield passed
        returned = Returned.of(value)
        if isinstance(value, Iterator):
            value = iter(function_values.decode(returned.items))
        checks_began = monotonic()
        learning = batch_answers.learn(keys, returned)
        try:
            others = next(learning)
            while True:
                passed = self._like_passed(others)
                others = learning.send((_keys_of(passed), Returned.of((yield passed))))
        except StopIteration as end:
            live_call.started += monotonic() - checks_began  # the program's own call did not take that time
            return value, end.value

    def _like_passed(self, keys: list[Key]) -> Any:
        """Return some of the keys as the program would pass them."""
        items = [self._originals[key] for key in keys]
        kind = type(self._passed)
        if kind.__name__ == "ndarray":
            import numpy

            return numpy.array(items, dtype=self._passed.dtype)
        return kind(items) if kind in (tuple, set, frozenset) else items

    def _head(self, keys: str) -> Response:
        shape = (("Returns", self._shape),) if self._shape == function_calls.AWAITABLE else ()
        return Response(headers=(*shape, ("Keys", keys)))


def _keys_of(passed: Any) -> list[Key]:
    keys = json.loads(function_requests.portable(function_values.dump(list(passed))))
    return list(map(json.dumps, keys))


def _answer_in(call: Call) -> Answer | None:
    if call.failure or not call.response or header(call.response.headers, "keys") != _ALL_KEYS:
        return None
    with function_calls.noting_errors(call):
        return Answer.load(call.response.body)


async def _nothing() -> None:
    return None
