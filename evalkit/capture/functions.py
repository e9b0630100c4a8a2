"""Engines that are functions: their calls go into the cassette in place of whatever they do inside."""

import inspect
import re
import types
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial, reduce
from importlib import import_module
from typing import Any

from evalkit.capture import chance, failures, playback, session, strands
from evalkit.capture.imports import when_imported
from evalkit.capture.playback import Event, Playback
from evalkit.capture.recording import Recording
from evalkit.cassette import values
from evalkit.cassette.calls import FUNCTION, Failure, Request, Response
from evalkit.errors import EvalkitError
from evalkit.model import Finding, Function, Json

_swapped: set[str] = set()
_ABSENT = object()


def install(functions: Mapping[str, Function]) -> None:
    """Swaps each as soon as its module is imported, before anyone can take it by name."""
    for name, settings in functions.items():
        for module in _modules(name):
            when_imported(module, partial(_swap, name, settings))


def require(functions: Mapping[str, Function]) -> None:
    """A name that matches nothing would leave its engine live, so it is an error."""
    for name in functions:
        for module in _modules(name):
            if name not in _swapped:
                with suppress(ModuleNotFoundError):
                    import_module(module)
        if name not in _swapped:
            raise EvalkitError(f"the setting `functions` names {name}, which is not a function that exists")


def call(engine: str, name: str, arguments: Json, run: Callable[[], Any], pin: bool = False) -> Any:
    exchange = _answer(engine, name, arguments)
    if isinstance(exchange, Playback):
        today = _ABSENT
        if pin:
            with suppress(Exception), _aside():
                today = run()
        return _outcome(exchange, list(playback.events(_steps(exchange))), today)
    if exchange is None:
        return run()
    with _recording(exchange):
        return _keep(exchange, run())


async def call_async(
    engine: str, name: str, arguments: Json, run: Callable[[], Awaitable[Any]], pin: bool
) -> Any:
    exchange = _answer(engine, name, arguments)
    if isinstance(exchange, Playback):
        today = _ABSENT
        if pin:
            with suppress(Exception), _aside():
                today = await run()
        return _outcome(exchange, [event async for event in playback.async_events(_steps(exchange))], today)
    if exchange is None:
        return await run()
    with _recording(exchange):
        return _keep(exchange, await run())


def _answer(engine: str, name: str, arguments: Json) -> Recording | Playback | None:
    body = values.dump(arguments, _outline) if arguments else b""
    return session.current().answer(Request(FUNCTION, name, body=body), engine)


def _outline(value: object) -> Json:
    """An argument that is not data, such as a client, matches by what it says of itself."""
    text = getattr(value, "__qualname__", None) or repr(value)
    return type(value).__name__ if re.search(r"0x[0-9a-f]{6}", text, re.IGNORECASE) else text


def _steps(exchange: Playback) -> playback.Steps:
    yield from exchange.connect(None)
    if not (exchange.call.failure and exchange.call.failure.phase != "read"):
        yield from exchange.read(lambda: None)


@contextmanager
def _aside() -> Iterator[None]:
    with strands.calling(), chance.aside():
        yield


@contextmanager
def _recording(recording: Recording) -> Iterator[None]:
    try:
        with _aside():
            yield
    except values.Unstorable as error:
        recording.fail(Failure("unstorable", message=f"{recording.request.url}: {error}"))
        raise
    except Exception as error:
        recording.fail(Failure("raised", message=values.dump(error).decode()))
        raise
    finally:
        recording.close()


def _keep(recording: Recording, value: Any) -> Any:
    if isinstance(value, Iterator):
        value = iter(list(value))
    body = values.dump(value)
    recording.head(Response())
    recording.piece(body)
    recording.end()
    return value


def _outcome(exchange: Playback, events: list[Event], today: Any) -> Any:
    """A fresh copy each time, since pipelines edit results in place."""
    last, call = events[-1], exchange.call
    if isinstance(last, Failure):
        raise values.load(last.message.encode()) if last.kind == "raised" else failures.rebuild(last)
    assert call.response
    if call.response.status:  # only where an engine is made to fail
        raise OSError(f"{call.response.status} {call.response.reason}")
    try:
        return _filled_in(values.load(call.response.body), today)
    except (values.Unstorable, ValueError, TypeError) as error:
        session.current().note(Finding("not_recorded", call.engine, f"{call.request}: {error}"))
        raise


def _filled_in(recorded: Any, today: Any) -> Any:
    """The recorded value wins; only the keys that it lacks come from today's code."""
    if isinstance(recorded, dict) and isinstance(today, Mapping):
        return {**today, **{key: _filled_in(value, today.get(key)) for key, value in recorded.items()}}
    return recorded


def _modules(name: str) -> list[str]:
    """Every module that a dotted name could start with."""
    parts = name.replace(":", ".").split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts))]


def _swap(name: str, settings: Function, module: types.ModuleType) -> None:
    *path, last = name[len(module.__name__) + 1 :].split(".")
    owner = reduce(lambda found, part: getattr(found, part, None), path, module)  # type: ignore[arg-type,return-value]
    function = getattr(owner, last, None)
    if name in _swapped or not callable(function):
        return
    _swapped.add(name)
    function = getattr(function, "__func__", function) if isinstance(owner, type) else function
    if isinstance(function, types.FunctionType):
        _divert(function, _recorded(name, settings, _copy(function)))
    else:
        setattr(owner, last, _recorded(name, settings, function))


def _recorded(name: str, settings: Function, function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        signature = inspect.signature(function)
    except ValueError:  # some built-in functions have none
        signature = inspect.signature(lambda *args, **kwargs: None)
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())
    if settings.engine_arg and settings.engine_arg not in signature.parameters and not takes_any:
        raise EvalkitError(f"`engine_arg` is {settings.engine_arg!r}, but {name} takes {signature}")
    dispatch = call_async if inspect.iscoroutinefunction(function) else call

    def recorded(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = {key: value for key, value in bound.arguments.items() if key not in ("self", "cls")}
        chosen = {**kwargs, **arguments}.get(settings.engine_arg or "")
        engine = str(getattr(chosen, "name", chosen) or settings.engine or re.split("[.:]", name)[-1])
        return dispatch(
            engine, name.replace(":", "."), arguments, partial(function, *args, **kwargs), settings.pin
        )

    return recorded


def _copy(function: types.FunctionType) -> types.FunctionType:
    twin = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    vars(twin).update(vars(function))
    return twin


def _divert(function: types.FunctionType, to: Callable[..., Any]) -> None:
    """Changes the function itself, since its module may already have put it in a table or a decorator."""
    cells = "".join(f"cell{index}, " for index in range(len(function.__code__.co_freevars)))
    is_async = inspect.iscoroutinefunction(function)
    source = (
        f"def outer({cells}):\n"
        f"  {'async ' * is_async}def diverted(*args, **kwargs):\n"
        f"    ({cells})\n"
        f"    return {'await ' * is_async}'TO'.__call__(*args, **kwargs)\n"
    )
    outer = compile(source, "<evalkit>", "exec").co_consts[0]
    code = next(constant for constant in outer.co_consts if isinstance(constant, types.CodeType))
    function.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    function.__code__ = code.replace(co_consts=tuple(to if each == "TO" else each for each in code.co_consts))
