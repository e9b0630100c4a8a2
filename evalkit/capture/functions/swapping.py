"""Swaps the functions that the settings name for ones that go through the cassette."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

from evalkit.capture.functions import function_calls
from evalkit.capture.patching import Patches
from evalkit.errors import EvalkitError
from evalkit.model import Function

_SHAPE_TESTS = {
    function_calls.AWAITABLE: inspect.iscoroutinefunction,
    function_calls.ITERATOR: inspect.isgeneratorfunction,
    function_calls.ASYNC_ITERATOR: inspect.isasyncgenfunction,
}
_MAX_ENGINE_NAME = 100  # characters

# The code that a swapped function gets. Python demands that it have as many free variables as the old code.
# It runs with the old globals, so it holds its destination as a constant, in place of the placeholder.
_PLACEHOLDER = "DESTINATION"
_FORWARDING_SOURCE = """
def outer({free_variables}):
    {async_}def diverted(*args, **kwargs):
        ({free_variables})
        return {await_}{placeholder!r}.__call__(*args, **kwargs)
"""

_swapped_names: set[str] = set()  # `_swap` adds each, and undoing its patch removes it


def install(patches: Patches, functions: Mapping[str, Function]) -> None:
    """Have each function swapped as soon as its module is imported, before anyone can take it by name."""
    for name, settings in functions.items():
        for module_name in _possible_modules(name):
            patches.when_imported(module_name, partial(_swap, name, settings))


def require_all_swapped(functions: Mapping[str, Function]) -> None:
    """Raise unless every function has been swapped. A wrong name would leave its engine live."""
    for name in functions:
        for module_name in _possible_modules(name):
            if name not in _swapped_names:
                with suppress(ModuleNotFoundError):
                    import_module(module_name)
        if name not in _swapped_names:
            raise EvalkitError(
                f"the setting `functions` names {name}, which is not a function that exists. "
                "Check its spelling, and write it as module.function or module.Class.method."
            )


def _possible_modules(name: str) -> list[str]:
    """Return every module that a dotted name could start with, the shortest first."""
    parts = name.replace(":", ".").split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts))]


def _swap(name: str, settings: Function, patches: Patches, module: ModuleType) -> None:
    """Swap the function of this name, if the module has it."""
    *path, attribute = name[len(module.__name__) + 1 :].split(".")
    owner: Any = module
    for part in path:
        owner = getattr(owner, part, None)
    function = getattr(owner, attribute, None)
    if name in _swapped_names or not callable(function):
        return
    _swapped_names.add(name)
    patches.on_undo(partial(_swapped_names.discard, name))

    if isinstance(owner, type):
        function = getattr(function, "__func__", function)  # the function behind a class method
    if isinstance(function, FunctionType):
        replacement = _make_replacement(name, settings, _copy_function(function))
        _forward_calls(patches, function, replacement)
    else:
        _replace(patches, owner, attribute, _make_replacement(name, settings, function))


def _replace(patches: Patches, owner: Any, name: str, value: Any) -> None:
    """Replace an attribute, even one that is a slot or a property and so is not in the owner's `__dict__`."""
    is_descriptor = inspect.isdatadescriptor(getattr(type(owner), name, None))
    if hasattr(owner, "__dict__") and not is_descriptor:
        patches.replace(owner, name, value)
        return
    previous = getattr(owner, name)
    setattr(owner, name, value)
    patches.on_undo(partial(setattr, owner, name, previous))


def _make_replacement(name: str, settings: Function, function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that records or replays the calls of `function`."""
    signature = _signature_of(function)
    if settings.engine_arg and not _accepts_argument(signature, settings.engine_arg):
        raise EvalkitError(
            f"`engine_arg` is {settings.engine_arg!r}, but {name} takes {signature}. "
            "Set it to the name of one of those parameters."
        )
    shape = _shape_of(function)
    stored_name = name.replace(":", ".")
    default_engine = settings.engine or re.split("[.:]", name)[-1]

    def replacement(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        by_name = {**kwargs, **bound.arguments}
        engine_value = by_name.get(settings.engine_arg or "")  # a name, or an object that has one
        engine = str(getattr(engine_value, "name", engine_value) or default_engine)[:_MAX_ENGINE_NAME]
        run = partial(function, *args, **kwargs)
        return function_calls.record_or_replay(
            engine, stored_name, bound.arguments, run, pin=settings.pin, shape=shape
        )

    return replacement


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


def _copy_function(function: FunctionType) -> FunctionType:
    copy = FunctionType(
        function.__code__, function.__globals__, argdefs=function.__defaults__, closure=function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    vars(copy).update(vars(function))
    return copy


def _forward_calls(patches: Patches, function: FunctionType, destination: Callable[..., Any]) -> None:
    """Make the function itself call `destination`. Its module may have put it in a table or a decorator."""
    code = _forwarding_code(function, destination)
    # The new code takes any arguments, but the program must still see the old signature.
    signature = inspect.signature(function)
    if hasattr(function, "__signature__"):
        patches.replace(function, "__signature__", signature)
    else:
        vars(function)["__signature__"] = signature
        patches.on_undo(partial(delattr, function, "__signature__"))
    _replace(patches, function, "__code__", code)


def _forwarding_code(function: FunctionType, destination: Callable[..., Any]) -> CodeType:
    """Return code that fits `function`, and only calls `destination`."""
    free_variables = ""
    for index in range(len(function.__code__.co_freevars)):
        free_variables += f"cell{index}, "
    is_async = inspect.iscoroutinefunction(function)
    source = _FORWARDING_SOURCE.format(
        free_variables=free_variables,
        async_="async " if is_async else "",
        await_="await " if is_async else "",
        placeholder=_PLACEHOLDER,
    )
    module_code = compile(source.lstrip(), "<evalkit>", "exec")
    code = _inner_code(_inner_code(module_code))
    constants = list(code.co_consts)
    constants[constants.index(_PLACEHOLDER)] = destination
    return code.replace(co_consts=tuple(constants))


def _inner_code(code: CodeType) -> CodeType:
    """Return the code of the one function that this code defines."""
    return next(constant for constant in code.co_consts if isinstance(constant, CodeType))
