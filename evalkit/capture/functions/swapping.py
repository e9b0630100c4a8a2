"""Swaps the functions that the settings name for ones that go through the cassette."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

from evalkit.capture import inner_statements, session
from evalkit.capture.functions import data_files, feeders, function_requests, variables
from evalkit.capture.functions.replacements import make_replacement
from evalkit.capture.patching import Patches
from evalkit.errors import EvalkitError
from evalkit.model import Function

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
    data_files.watch(patches)
    variables.watch(patches)
    if session.current().live:
        inner_statements.watch(patches)
    for name, settings in functions.items():
        for module_name in _possible_modules(name):
            patches.when_imported(module_name, partial(_swap, name, settings))


def require_all_swapped(functions: Mapping[str, Function]) -> None:
    """Raise unless every function has been swapped. A wrong name would leave its engine live."""
    feeders.loaded_modules.cache_clear()  # a call during the import found only some
    for name, settings in functions.items():
        for module_name in _possible_modules(name):
            if name not in _swapped_names:
                with suppress(ModuleNotFoundError):
                    import_module(module_name)
        if name not in _swapped_names:
            raise EvalkitError(
                f"the setting `functions` names {name}, which is not a function that exists. "
                "Check its spelling, and write it as module.function or module.Class.method."
            )
        if not settings.cache:  # so that its source is read once, and not in each case
            function_requests.describe(session.current().suite, name.replace(":", "."), {}, pin=settings.pin)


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
        replacement = make_replacement(name, settings, _copy_function(function))
        _forward_calls(patches, function, replacement)
    else:
        _replace(patches, owner, attribute, make_replacement(name, settings, function))


def _replace(patches: Patches, owner: Any, name: str, value: Any) -> None:
    """Replace an attribute, even one that is a slot or a property and so is not in the owner's `__dict__`."""
    is_descriptor = inspect.isdatadescriptor(getattr(type(owner), name, None))
    if hasattr(owner, "__dict__") and not is_descriptor:
        patches.replace(owner, name, value)
        return
    previous = getattr(owner, name)
    setattr(owner, name, value)
    patches.on_undo(partial(setattr, owner, name, previous))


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
