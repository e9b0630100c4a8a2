"""Docstrings and parameters' annotations, which count where a library makes a prompt or a schema of them."""

import ast
import re
from collections.abc import Iterator

from evalkit.capture.functions import syntax

_READING_NAME = re.compile(
    r"__doc__|getdoc|__annotations__|get_type_hints|validate_call|(\w+_)?tools?(_plain)?"
)


def are_read_by(node: ast.AST) -> bool:
    """Say whether a node reads the descriptions of functions, or hands functions to a model as tools."""
    names = [syntax.dotted(getattr(each, "func", each)) for each in getattr(node, "decorator_list", ())]
    if isinstance(node, ast.keyword):
        names.append((node.arg or "",))
    elif isinstance(node, ast.Call):
        names.append(syntax.dotted(node.func))
    elif isinstance(node, ast.Attribute | ast.Name):
        names.append(tuple(name for name in syntax.dotted(node)[-1:] if name.startswith("__")))
    return any(_READING_NAME.fullmatch(each[-1]) for each in names if each)


def of(node: ast.AST) -> Iterator[str]:
    """Yield the descriptions in a class or a function, whatever their indentation."""
    if isinstance(node, (*syntax.FUNCTIONS, ast.ClassDef)) and (text := ast.get_docstring(node)):
        yield f"{node.name}: {' '.join(text.split())!a}"
    if isinstance(node, syntax.FUNCTIONS):
        parameters = [each for each in ast.walk(node.args) if isinstance(each, ast.arg) and each.annotation]
        yield from (f"{node.name}: {each.arg}: {syntax.spell(each.annotation)}" for each in parameters)
