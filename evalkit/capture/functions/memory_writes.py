"""Finds in a function's source the variables that it changes, and tells a write from filling a cache."""

import ast
from collections.abc import Iterable, Iterator

from evalkit.capture.functions import syntax

_RECEIVERS = {"self", "cls"}


def changed_variables(function: ast.stmt) -> set[str]:
    """Return the variables that outlast a function and that it changes, other than to fill a cache."""
    changed = _changes(function)
    return {name for name in changed if not (is_filled_once(name, function) and _is_used(name, function))}


def is_filled_once(variable: str, function: ast.stmt) -> bool:
    """Say whether an `if` asks about a variable, and each change only gives it, or a key of it, a value."""
    if not any(_mentions(test, variable) for test in _tests(function)):
        return False
    fills = [
        target
        for target, value in _assignments(function)
        if not _mentions(value, variable) and _is_same_for_any_call(target, value, function)
    ]
    return all(node in fills for node in _changes(function).get(variable, ()))


def _changes(function: ast.stmt) -> dict[str, list[ast.AST]]:
    """Return the nodes that change each variable that outlasts the function."""
    local = syntax.local_names(function) - _RECEIVERS
    declared_global = syntax.global_names(function)
    changes: dict[str, list[ast.AST]] = {}
    for node in _possible_changes(function):
        names = syntax.changed_object(node)
        if isinstance(node, ast.Name) and node.id in declared_global and not isinstance(node.ctx, ast.Load):
            names = (node.id,)
        if names and names[0] not in local:
            changes.setdefault(".".join(names[:2]), []).append(node)
    return changes


def _possible_changes(function: ast.stmt) -> Iterator[ast.AST]:
    """Leave out a call whose result is used, such as `numpy.sort`, unless it takes something out."""
    for node in ast.walk(function):
        if isinstance(node, ast.Expr):
            yield node.value
        elif not isinstance(node, ast.Call) or syntax.dotted(node.func)[-1:] in (("pop",), ("popleft",)):
            yield node


def _is_same_for_any_call(target: ast.expr, value: ast.expr, function: ast.stmt) -> bool:
    """Say whether a value rests on no parameter but those in its key. One that empties a variable is none."""
    if isinstance(value, ast.Constant) and not value.value:
        return False
    return _parameters_behind(value, function) <= _parameters_behind(target, function)


def _parameters_behind(expression: ast.expr, function: ast.stmt) -> set[str]:
    """Return the parameters that an expression uses, also through local variables."""
    local = syntax.local_names(function)
    names = _names_in(expression)
    count = 0
    while count < len(names):
        count = len(names)
        for target, value in _assignments(function):
            if not isinstance(target, ast.Attribute | ast.Subscript) and _names_in(target) & names & local:
                names |= _names_in(value)
    parameters = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
    return names & parameters - _RECEIVERS


def _is_used(variable: str, function: ast.stmt) -> bool:
    """Say whether the function reads a variable, other than to test or change it."""
    elsewhere = [*_tests(function), *_changes(function)[variable]]
    passed_over = {node for each in elsewhere for node in ast.walk(each)}
    return _is_among((node for node in ast.walk(function) if node not in passed_over), variable)


def _assignments(function: ast.stmt) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Yield the target and the value of each plain assignment."""
    for node in ast.walk(function):
        if isinstance(node, ast.Assign):
            yield from ((target, node.value) for target in node.targets)
        elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
            yield node.target, node.value


def _tests(function: ast.stmt) -> list[ast.expr]:
    return [node.test for node in ast.walk(function) if isinstance(node, ast.If)]


def _names_in(expression: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}


def _mentions(expression: ast.expr, variable: str) -> bool:
    return _is_among(ast.walk(expression), variable)


def _is_among(nodes: Iterable[ast.AST], variable: str) -> bool:
    return any(".".join(syntax.dotted(node)) == variable for node in nodes)
