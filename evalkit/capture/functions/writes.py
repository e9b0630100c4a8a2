"""Finds the writes of a recorded function that are no requests: to files, to memory, by unknown drivers."""

import ast
import re
from typing import TYPE_CHECKING

from evalkit.capture.functions import memory_writes, syntax
from evalkit.capture.nested_calls import inner_effects
from evalkit.cassette.protocols.function import has_writing_sql

if TYPE_CHECKING:
    from evalkit.capture.functions.function_code import Code

_NO_STORE = re.compile(r"(?i)cache|\.(log|lock)$|(^|/)logs?/")
# Unlike `add` and `update`, these are no methods of Python's containers.
_WRITING_METHOD = re.compile(
    r"commit|(upsert|save|delete)(_\w+)?|(insert|update|replace)_(one|many)|add_(documents|texts)"
    r"|find_one_and_\w+|bulk_write"
)


def note_file(name: str) -> None:
    """Hear that a file of the project is written."""
    if (effects := inner_effects()) and not _NO_STORE.search(name):
        effects.has_written = True


def are_spelled_out(code: "Code") -> bool:
    """Say whether the function's body has a write, or that of a helper that it calls."""
    return any(_writes_by_driver(each) or _changes_memory(each) for each in _with_helpers(code))


def _with_helpers(code: "Code") -> list[ast.stmt]:
    """Return the recorded functions and those that they call, but for those that only set something up."""
    functions = list(code.recorded_functions)
    for function in functions:
        calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
        called = {name for call in calls for name in syntax.dotted(call.func)[-1:]}
        helpers = [each for each in code.functions if each.name in called and each not in functions]
        functions += [each for each in helpers if not _runs_once(each)]
    return functions


def _runs_once(helper: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    is_cached = any(_NO_STORE.search(ast.unparse(each)) for each in helper.decorator_list)
    return is_cached or any(
        memory_writes.is_filled_once(name, helper) for name in syntax.global_names(helper)
    )


def _writes_by_driver(function: ast.stmt) -> bool:
    for node in ast.walk(function):
        if isinstance(node, ast.Attribute) and _WRITING_METHOD.fullmatch(node.attr):
            return True
        if isinstance(node, ast.Call) and any(map(_is_writing_sql, node.args)):
            return True
    return False


def _changes_memory(function: ast.stmt) -> bool:
    return any(not _NO_STORE.search(name) for name in memory_writes.changed_variables(function))


def _is_writing_sql(argument: ast.expr) -> bool:
    return has_writing_sql(ast.unparse(argument).removeprefix("f").replace("'", '"').encode())
