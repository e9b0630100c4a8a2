"""The `python` assert: a user's own function. This runs in the check process."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from typing import Any

from evalkit.grade.asserts.check_process import CheckError
from evalkit.model import Case, Json

_BOOLEAN_TYPES = ("bool", "bool_")  # by name, so that NumPy's booleans count too


def run(name: str, import_folders: list[str], output: Json, case: Case) -> tuple[bool, str]:
    """Call the function called `name` on an output. Return whether it holds, and why."""
    function = _import_function(name, import_folders)
    arguments = [output]
    if _takes_the_case(function):
        arguments.append(case)
    try:
        answer = function(*arguments)
        if inspect.iscoroutine(answer):
            import asyncio

            answer = asyncio.run(answer)
    except AssertionError as error:
        return False, str(error) or "an assert statement failed"
    return _read_answer(answer)


def _import_function(name: str, import_folders: list[str]) -> Callable[..., Any]:
    already_first = sys.path[: len(import_folders)]
    sys.path[:0] = [folder for folder in import_folders if folder not in already_first]
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(name)
    except Exception as error:
        raise CheckError(f"cannot import {name}: {type(error).__name__}: {error}") from None
    if not callable(function):
        raise CheckError(f"{name} is not a function; write module:function")
    return function


def _takes_the_case(function: Callable[..., Any]) -> bool:
    """Say whether the function has a second parameter with no default."""
    parameters = list(inspect.signature(function).parameters.values())
    return len(parameters) > 1 and parameters[1].default is inspect.Parameter.empty


def _read_answer(answer: object) -> tuple[bool, str]:
    """Accept a boolean, or a boolean and a reason. Truthiness would let a message such as "too long" pass."""
    if isinstance(answer, tuple) and len(answer) == 2:
        holds, why = answer
    else:
        holds, why = answer, f"returned {answer}"
    type_name = type(holds).__name__
    if type_name not in _BOOLEAN_TYPES:
        raise CheckError(f"returned {type_name}, not True, False or (True or False, a reason)")
    return bool(holds), str(why)
