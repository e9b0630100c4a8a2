"""Tells web applications from other functions, by the arguments that they take."""

import inspect
from typing import Any, Literal

Interface = Literal["ASGI", "WSGI"]


def required_arguments(function: Any) -> list[str] | None:
    """Return the names of the positional arguments that a call must give, or None if they are unknown."""
    try:
        parameters = inspect.signature(_code_of(function)).parameters.values()
    except (TypeError, ValueError):
        return None
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return None
    positional = [
        each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    return [each.name for each in positional if each.default is each.empty]


def is_async(function: Any) -> bool:
    """Say whether calling a function, or an object, gives a coroutine."""
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(_code_of(function))


def named_interface(function: Any) -> Interface | None:
    """Return the interface whose usual names the function's arguments have."""
    match required_arguments(function):
        case ["scope", "receive", "send"]:
            return "ASGI"
        case ["environ" | "env", "start_response"]:
            return "WSGI"
    return None


def possible_interface(function: Any) -> Interface | None:
    """Return the interface by which the function can be called, whatever its arguments are named."""
    count = len(required_arguments(function) or ())
    if count == 3 and is_async(function):
        return "ASGI"
    if count == 2 and not is_async(function):
        return "WSGI"
    return named_interface(function)


def _code_of(function: Any) -> Any:
    """Return what a call runs. Some middleware chooses its `__call__` for each instance."""
    if inspect.isroutine(function) or inspect.isclass(function) or not inspect.ismethod(function.__call__):
        return function
    return function.__call__
