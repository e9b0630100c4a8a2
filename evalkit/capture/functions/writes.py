"""Finds the writes of a recorded function that are no requests: to files, and by unknown drivers."""

import ast
import re
from typing import TYPE_CHECKING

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
    """Say whether the function's own body has a write. Its helpers' may only set a database up."""
    for node in (node for function in code.recorded_functions for node in ast.walk(function)):
        if isinstance(node, ast.Attribute) and _WRITING_METHOD.fullmatch(node.attr):
            return True
        if isinstance(node, ast.Call) and any(map(_is_writing_sql, node.args)):
            return True
    return False


def _is_writing_sql(argument: ast.expr) -> bool:
    return has_writing_sql(ast.unparse(argument).removeprefix("f").replace("'", '"').encode())
