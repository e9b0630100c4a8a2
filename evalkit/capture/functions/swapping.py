"""Swaps the functions that the settings name for ones that go through the cassette."""

import inspect
import re
import types
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, reduce
from importlib import import_module
from typing import Any

from evalkit.capture.functions.function_calls import call
from evalkit.capture.import_hooks import when_imported
from evalkit.capture.patching import Patches
from evalkit.errors import EvalkitError
from evalkit.model import Function

_SHAPES = {
    "awaitable": inspect.iscoroutinefunction,
    "iterator": inspect.isgeneratorfunction,
    "async iterator": inspect.isasyncgenfunction,
}
_swapped: set[str] = set()


def install(patches: Patches, functions: Mapping[str, Function]) -> None:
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
    inner = inspect.unwrap(function)
    shape = next((shape for shape, test in _SHAPES.items() if test(function) or test(inner)), "")

    def recorded(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        chosen = {**kwargs, **bound.arguments}.get(settings.engine_arg or "")
        engine = str(getattr(chosen, "name", chosen) or settings.engine or re.split("[.:]", name)[-1])[:100]
        run = partial(function, *args, **kwargs)
        return call(engine, name.replace(":", "."), bound.arguments, run, settings.pin, shape)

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
