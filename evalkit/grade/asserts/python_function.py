"""The `python` assert: a user's own function. This runs in the helper process."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from typing import Any

from evalkit.grade.asserts.check_process import CheckError
from evalkit.model import Case, Json


def find(name: str, imports: list[str]) -> Callable[..., Any]:
    sys.path[:0] = [folder for folder in imports if folder not in sys.path[: len(imports)]]
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(name)
    except Exception as error:
        raise CheckError(f"cannot import {name}: {type(error).__name__}: {error}") from None
    if not callable(function):
        raise CheckError(f"{name} is not a function; write module:function")
    return function


def run(name: str, imports: list[str], output: Json, case: Case) -> tuple[bool, str]:
    function = find(name, imports)
    parameters = list(inspect.signature(function).parameters.values())
    wants_case = len(parameters) > 1 and parameters[1].default is inspect.Parameter.empty
    try:
        answer = function(output, case) if wants_case else function(output)
        if inspect.iscoroutine(answer):
            import asyncio

            answer = asyncio.run(answer)
    except AssertionError as error:
        return False, str(error) or "an assert statement failed"
    held, why = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, f"returned {answer}")
    # Truthiness would let a message such as "too long" pass. NumPy's booleans have this name too.
    if type(held).__name__ not in ("bool", "bool_"):
        raise CheckError(f"returned {type(held).__name__}, not True, False or (True or False, a reason)")
    return bool(held), str(why)
