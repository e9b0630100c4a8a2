"""Leads the calls of a function elsewhere, whoever has taken it by name."""

import inspect
from collections.abc import Callable
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from evalkit.capture.patching import Patches

# The code that a forwarded function gets. Python demands that it have as many free variables as the old code.
# It runs with the old globals, so it holds its destination as a constant, in place of the placeholder.
_PLACEHOLDER = "DESTINATION"
_FORWARDING_SOURCE = """
def outer({free_variables}):
    {async_}def diverted(*args, **kwargs):
        ({free_variables})
        return {await_}{placeholder!r}.__call__(*args, **kwargs)
"""


def replace_attribute(patches: Patches, owner: Any, name: str, value: Any) -> None:
    """Replace an attribute, even one that is a slot or a property and so is not in the owner's `__dict__`."""
    is_descriptor = inspect.isdatadescriptor(getattr(type(owner), name, None))
    if hasattr(owner, "__dict__") and not is_descriptor:
        patches.replace(owner, name, value)
        return
    previous = getattr(owner, name)
    setattr(owner, name, value)
    patches.on_undo(partial(setattr, owner, name, previous))


def copy_function(function: FunctionType) -> FunctionType:
    """Return a function that goes on doing what this one does now."""
    copy = FunctionType(
        function.__code__, function.__globals__, argdefs=function.__defaults__, closure=function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    vars(copy).update(vars(function))
    return copy


def forward_calls(patches: Patches, function: FunctionType, destination: Callable[..., Any]) -> None:
    """Make the function itself call `destination`. A table or a decorator may hold it."""
    code = _forwarding_code(function, destination)
    # The new code takes any arguments, but the program must still see the old signature.
    signature = inspect.signature(function)
    if hasattr(function, "__signature__"):
        patches.replace(function, "__signature__", signature)
    else:
        vars(function)["__signature__"] = signature
        patches.on_undo(partial(delattr, function, "__signature__"))
    replace_attribute(patches, function, "__code__", code)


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
