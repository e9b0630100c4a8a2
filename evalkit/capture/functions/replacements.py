"""What takes the place of a function that the settings name."""

import inspect
import re
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from typing import Any

from evalkit.capture import session
from evalkit.capture.functions import function_calls
from evalkit.capture.nested_calls import inside_call
from evalkit.errors import EvalkitError
from evalkit.model import Function

_SHAPE_TESTS = {
    function_calls.AWAITABLE: inspect.iscoroutinefunction,
    function_calls.ITERATOR: inspect.isgeneratorfunction,
    function_calls.ASYNC_ITERATOR: inspect.isasyncgenfunction,
}
_MAX_ENGINE_NAME = 100  # characters


def make_replacement(name: str, settings: Function, function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that records or replays the calls of `function`."""
    signature = _signature_of(function)
    if settings.engine_arg and not _accepts_argument(signature, settings.engine_arg):
        raise EvalkitError(
            f"`engine_arg` is {settings.engine_arg!r}, but {name} takes {signature}. "
            "Set it to the name of one of those parameters."
        )
    if settings.batch and settings.batch not in signature.parameters:
        raise EvalkitError(
            f"`batch` is {settings.batch!r}, but {name} takes {signature}. "
            "Set it to the name of the parameter that lists the keys."
        )
    shape = _shape_of(function)
    if settings.cache:
        return _MISSES[function_calls.AWAITABLE if _is_declared_awaitable(signature) else shape]
    stored_name = name.replace(":", ".")
    default_engine = settings.engine or re.split("[.:]", name)[-1]

    def replacement(*args: Any, **kwargs: Any) -> Any:
        if inside_call.get():
            return function(*args, **kwargs)
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        by_name = {**kwargs, **bound.arguments}
        engine_value = by_name.get(settings.engine_arg or "")  # a name, or an object that has one
        engine = str(getattr(engine_value, "name", engine_value) or default_engine)[:_MAX_ENGINE_NAME]
        if settings.batch and session.current().cassette.version > 1:
            return _call_batch(engine, stored_name, function, bound, settings.batch, shape)
        run = partial(function, *args, **kwargs)
        return function_calls.record_or_replay(
            engine, stored_name, bound.arguments, run, pin=settings.pin, shape=shape
        )

    return replacement


def _call_batch(
    engine: str,
    name: str,
    function: Callable[..., Any],
    bound: inspect.BoundArguments,
    batch: str,
    shape: str,
) -> Any:
    """Record or replay a call whose parameter `batch` lists keys."""
    from evalkit.capture.functions import batches

    is_iterator = isinstance(bound.arguments[batch], Iterator)
    if is_iterator:
        bound.arguments[batch] = list(bound.arguments[batch])
    arguments = dict(bound.arguments)

    def run(keys: Any) -> Any:
        bound.arguments[batch] = iter(keys) if is_iterator else keys
        return function(*bound.args, **bound.kwargs)

    keys = arguments[batch]
    if not batches.has_keys(keys):
        return function_calls.record_or_replay(engine, name, arguments, partial(run, keys), shape=shape)
    del arguments[batch]
    return batches.Batch(keys, run, shape).record_or_replay(engine, name, arguments)


async def _miss_later(*_: Any, **__: Any) -> None:
    return None


async def _no_items(*_: Any, **__: Any) -> AsyncIterator[Any]:
    return
    yield


# What takes the place of a function with `cache = true`, by its shape.
_MISSES: dict[str, Callable[..., Any]] = {
    function_calls.PLAIN_VALUE: lambda *_, **__: None,
    function_calls.AWAITABLE: _miss_later,
    function_calls.ITERATOR: lambda *_, **__: iter(()),
    function_calls.ASYNC_ITERATOR: _no_items,
}


def _is_declared_awaitable(signature: inspect.Signature) -> bool:
    return bool(re.fullmatch(r"[\w.]*(Awaitable|Coroutine|Future)\[.*\]", str(signature.return_annotation)))


def _signature_of(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # some built-in functions have none
        return inspect.signature(lambda *args, **kwargs: None)


def _accepts_argument(signature: inspect.Signature, name: str) -> bool:
    if name in signature.parameters:
        return True
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())


def _shape_of(function: Callable[..., Any]) -> str:
    """Return what the function seems to return, by its own definition or the one under its decorators."""
    undecorated = inspect.unwrap(function)
    for shape, has_shape in _SHAPE_TESTS.items():
        if has_shape(function) or has_shape(undecorated):
            return shape
    return function_calls.PLAIN_VALUE
