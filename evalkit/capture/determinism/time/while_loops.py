"""Reads from a program's text what one of its `while` loops does, and what can end it."""

import ast
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_LOOPS_AND_SCOPES = (ast.While, ast.For, ast.AsyncFor, ast.FunctionDef, ast.AsyncFunctionDef)
_WAYS_OUT = (ast.Break, ast.Return, ast.Raise, ast.Yield, ast.YieldFrom)


class WhileLoop(NamedTuple):
    """The facts about one loop."""

    lines: range
    deadline_lines: frozenset[int]  # those whose value is compared, to decide whether the loop ends
    has_one_way_out: bool  # and that is a single comparison
    is_idle: bool  # its body only passes or sleeps


def find(source: str, line: int) -> WhileLoop | None:
    """Return the innermost loop around a line, if that is a `while` loop."""
    around = [node for node in _blocks(source) if line in _lines_of(node)]
    inner = [node for node in around if isinstance(node, _LOOPS_AND_SCOPES)]
    if not inner or not isinstance(inner[-1], ast.While):
        return None
    loop = inner[-1]
    tests = list(_ending_tests(loop))
    ways_out = sum(isinstance(node, _WAYS_OUT) for node in ast.walk(loop))
    ways_out += not isinstance(loop.test, ast.Constant)
    ways_out += any(_catches_errors_of(node, loop) for node in around)
    return WhileLoop(
        lines=_lines_of(loop),
        deadline_lines=frozenset(_compared_lines(loop, tests)),
        has_one_way_out=ways_out == 1 and all(isinstance(test, ast.Compare) for test in tests),
        is_idle=all(map(_is_idle, loop.body)),
    )


@cache
def _blocks(source: str) -> list[ast.stmt]:
    """Return the loops, functions and `try` statements, each before those inside it."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # the file has changed since it was imported
        return []
    return [node for node in ast.walk(tree) if isinstance(node, (*_LOOPS_AND_SCOPES, ast.Try))]


def _lines_of(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _catches_errors_of(node: ast.stmt, loop: ast.While) -> bool:
    return isinstance(node, ast.Try) and bool(node.handlers) and node.lineno < loop.lineno


def _ending_tests(loop: ast.While) -> Iterator[ast.expr]:
    """Yield the loop's own test, and that of each `if` that leaves it."""
    if not isinstance(loop.test, ast.Constant):
        yield loop.test
    for node in ast.walk(loop):
        if isinstance(node, ast.If) and any(isinstance(step, _WAYS_OUT) for step in node.body + node.orelse):
            yield node.test


def _compared_lines(loop: ast.While, tests: list[ast.expr]) -> Iterator[int]:
    """Yield the lines of the tests' comparisons, and those that set a variable of one."""
    names: set[str] = set()
    for test in tests:
        for node in ast.walk(test):
            if isinstance(node, ast.Compare):
                yield from _lines_of(node)
                names.update(_names_in(node))
    for node in ast.walk(loop):
        if isinstance(node, ast.Assign) and names.intersection(_names_in(node.targets[0])):
            yield from _lines_of(node)


def _names_in(expression: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}


def _is_idle(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Expr):
        return isinstance(statement, ast.Pass | ast.Continue)
    value = statement.value
    if isinstance(value, ast.Await):
        value = value.value
    if isinstance(value, ast.Call):
        return ast.unparse(value.func).endswith("sleep")
    return isinstance(value, ast.Constant)
