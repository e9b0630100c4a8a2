"""The members of a class, as its source has them."""

import ast
import copy
import re
from collections.abc import Iterator

from evalkit.capture.functions import syntax

_CONSTRUCTORS = ("__init__", "__post_init__")
_RUN_BY_LIBRARY = re.compile(r"validat|serializ|declared_attr|reconstructor|computed_field")  # decorators


def with_body(node: ast.stmt, body: list[ast.stmt]) -> ast.stmt:
    """Return a copy of a class or a function with another body."""
    changed = copy.copy(node)
    changed.body = body  # type: ignore[attr-defined]
    return changed


def split_constructor(members: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield a class's members, with each `self.name = ...` of its constructor as a member of its own."""
    for member in members:
        if isinstance(member, syntax.FUNCTIONS) and member.name in _CONSTRUCTORS:
            yield with_body(member, [line for line in member.body if not _assigned_attribute(line)])
            yield from (with_body(member, [line]) for line in member.body if _assigned_attribute(line))
        else:
            yield member


def _assigned_attribute(line: ast.stmt) -> str:
    targets = line.targets if isinstance(line, ast.Assign) else [getattr(line, "target", line)]
    names = syntax.dotted(targets[0])
    return names[1] if len(targets) == 1 and len(names) == 2 and names[0] == "self" else ""


def member_names(member: ast.stmt) -> set[str]:
    """Return the names by which code gets at a member."""
    if isinstance(member, syntax.FUNCTIONS) and member.name in _CONSTRUCTORS and len(member.body) == 1:
        return {_assigned_attribute(member.body[0]) or member.name}
    return set(syntax.bound_names(member))


def runs_unnamed(method: ast.FunctionDef | ast.AsyncFunctionDef, *, is_owner: bool) -> bool:
    """Say whether Python or a library may run a method that the code does not name."""
    if method.name.endswith("__"):
        return not is_owner or (method.name != "__call__" and method.name in member_names(method))
    decorators = " ".join(map(ast.unparse, method.decorator_list))
    return method.name == "model_post_init" or bool(_RUN_BY_LIBRARY.search(decorators))


def changed_attributes(member: ast.stmt) -> Iterator[str]:
    """Yield the attributes of `self` that a method changes, unless it is a property's setter."""
    if not isinstance(member, syntax.FUNCTIONS) or member.name in _CONSTRUCTORS:
        return
    if any(syntax.dotted(node)[-1:] == ("setter",) for node in member.decorator_list):
        return
    for node in syntax.walk(member):
        names = syntax.changed_object(node)
        if names[:1] == ("self",):
            yield from names[1:2]
