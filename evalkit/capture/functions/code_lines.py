"""The lines of a recorded function's code, which tell whether a file was read for it or for other code."""

import ast
from collections import defaultdict
from collections.abc import Sequence

from evalkit.capture.functions import syntax


class Lines:
    """Lines by their module's name."""

    def __init__(self) -> None:
        self._all: dict[str, set[int]] = defaultdict(set)
        self._keeping: dict[str, set[int]] = defaultdict(set)  # what these read outlasts their run

    def add(self, module: str, statement: ast.stmt) -> None:
        """Add the lines of a statement. Of a class or a function, only the body that it has here counts."""
        if isinstance(statement, ast.ClassDef):
            for member in statement.body:
                self.add(module, member)
        elif isinstance(statement, syntax.FUNCTIONS):
            keeps = _may_keep(statement)
            for node in statement.body:
                self._add(module, node, keeps=keeps)
            for default in filter(None, [*statement.args.defaults, *statement.args.kw_defaults]):
                self._add(module, default, keeps=True)
        else:
            self._add(module, statement, keeps=True)
        for decorator in getattr(statement, "decorator_list", ()):
            self._add(module, decorator, keeps=True)

    def take_in(self, stack: Sequence[tuple[str, int]]) -> bool:
        """Say whether what a stack reads reaches this code. A helper may also run for other callers.

        The stack has the project's modules and lines, the innermost first. It is empty within a library.
        """
        is_for_us = all(line in self._all[module] for module, line in stack[-1:])
        return is_for_us or any(line in self._keeping[module] for module, line in stack)

    def _add(self, module: str, node: ast.stmt | ast.expr, *, keeps: bool) -> None:
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        self._all[module].update(lines)
        if keeps:
            self._keeping[module].update(lines)


def _may_keep(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Say whether a function may have a cache, or sets something that is not its own."""
    if function.decorator_list or syntax.global_names(function):
        return True
    return any(map(syntax.changed_object, syntax.walk(function)))
