"""Calls a user's own function, as for the `python` assert. This runs in the check process."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Sequence
from typing import Any

from evalkit.grade.asserts.check_process import CheckError

BOOLEAN_TYPES = ("bool", "bool_")  # by name, so that NumPy's booleans count too
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def count_arguments(name: str, import_folders: list[str]) -> int:
    """Return how many of the output, the case and the calls a function has required parameters for."""
    parameters = list(inspect.signature(import_function(name, import_folders)).parameters.values())
    required = [each.default is each.empty and each.kind != each.VAR_KEYWORD for each in parameters]
    if len(parameters) < 2 or not required[1]:
        return 1
    if len(parameters) < 3 or not required[2] or parameters[2].kind not in _POSITIONAL:
        return 2
    return 3


def run(name: str, import_folders: list[str], *arguments: object) -> tuple[bool, str]:
    """Call the function called `name` as an assert. Return whether it holds, and why."""
    try:
        answer = call(import_function(name, import_folders), arguments)
    except AssertionError as error:
        return False, str(error) or "an assert statement failed"
    return _read_answer(answer)


def call(function: Callable[..., object], arguments: Sequence[object]) -> object:
    """Return what a function returns, be it async or not."""
    answer = function(*arguments)
    if inspect.iscoroutine(answer):
        import asyncio

        return asyncio.run(answer)
    return answer


def import_function(name: str, import_folders: list[str]) -> Callable[..., Any]:
    """Return the function called `name`."""
    already_first = sys.path[: len(import_folders)]
    sys.path[:0] = [folder for folder in import_folders if folder not in already_first]
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(name)
    except Exception as error:
        raise CheckError(f"cannot import {name}: {type(error).__name__}: {error}") from None
    if not callable(function):
        raise CheckError(f"{name} is not a function; write module:function")
    return function


def _read_answer(answer: object) -> tuple[bool, str]:
    """Accept a boolean, or a boolean and a reason. Truthiness would let a message such as "too long" pass."""
    if isinstance(answer, tuple) and len(answer) == 2:
        holds, why = answer
    else:
        holds, why = answer, f"returned {answer}"
    type_name = type(holds).__name__
    if type_name not in BOOLEAN_TYPES:
        raise CheckError(f"returned {type_name}, not True, False or (True or False, a reason)")
    return bool(holds), str(why)
