"""What a piece of Python source says, and which names it uses. Nothing here depends on Python's version."""

import ast
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

Dotted: TypeAlias = tuple[str, ...]  # `a.b.c` is ("a", "b", "c")

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
IMPORTS = (ast.Import, ast.ImportFrom)
_SCOPES = (*FUNCTIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_WITHOUT_EFFECT = ("ctx", "kind", "type_comment", "returns", "str", "is_lazy")  # fields of nodes
_CHANGING_METHODS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popleft", "put"),
    *("remove", "reverse", "setdefault", "sort", "update"),
}


def spell(node: Any) -> str:
    """Return a node as text that has no comments, docstrings, layout or annotations of parameters."""
    if isinstance(node, list):
        return "".join(f"{spell(item)};" for item in node if not _does_nothing(item))
    if isinstance(node, ast.JoinedStr):  # versions split its text in different places
        return "f" + ascii("".join(map(_spell_text_part, node.values)))
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return ascii(node)
    # Empty fields are left out, since new versions add some.
    fields = [f"{name}={spell(value)}" for name, value in _fields(node) if value not in (None, [])]
    return f"{type(node).__name__}({','.join(fields)})"


def walk(node: ast.AST) -> Iterator[ast.AST]:
    """Yield a node and all under it that `spell` counts."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += _children(current)


def walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    """Yield a node and those under it, without entering a function, a class or a comprehension."""
    yield node
    if not isinstance(node, (*_SCOPES, ast.ClassDef)):
        for child in _children(node):
            yield from walk_scope(child)


def dotted(node: ast.AST) -> Dotted:
    """Return the names of `a.b.c`, or nothing for any other expression."""
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return (*owner, node.attr)
    return ()


def leading_text(node: ast.AST) -> tuple[str, bool]:
    """Return the text that an expression is known to start with, and whether that is all of it."""
    if isinstance(node, ast.Constant):
        return str(node.value), True
    if isinstance(node, ast.JoinedStr) and node.values:
        return leading_text(node.values[0])[0], False
    return (leading_text(node.left)[0] if isinstance(node, ast.BinOp) else ""), False


def bound_names(node: ast.AST) -> Iterator[str]:
    """Yield the names that a statement assigns or defines in its own scope."""
    for each in walk_scope(node):
        if isinstance(each, (*FUNCTIONS, ast.ClassDef)):
            yield each.name
        elif isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load):
            yield each.id


def changed_object(node: ast.AST) -> Dotted:
    """Return what `a.b = x`, `a.b[k] = x` or `a.b.append(x)` changes, or nothing for any other node."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return _container(node.func.value) if node.func.attr in _CHANGING_METHODS else ()
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return _container(node)
    return ()


def free_names(node: ast.AST, local: frozenset[str] = frozenset()) -> Iterator[Dotted]:
    """Yield each name that a node takes from its module, with the attributes that follow the name."""
    if names := dotted(node):
        if names[0] not in local:
            yield names
        return
    inner = local | local_names(node) if isinstance(node, _SCOPES) else local
    outside = [*getattr(node, "decorator_list", ()), getattr(node, "args", None)]  # with the defaults
    for child in _children(node):
        yield from free_names(child, local if child in outside else inner)


def local_names(scope: ast.AST) -> set[str]:
    """Return the parameters and the variables of a function or a comprehension."""
    names: set[str] = set()
    for child in _children(scope):
        names.update(bound_names(child))
        names.update(node.arg for node in walk_scope(child) if isinstance(node, ast.arg))
    return names - global_names(scope)


def global_names(node: ast.AST) -> set[str]:
    """Return the names in the `global` statements under a node."""
    return {name for each in walk(node) if isinstance(each, ast.Global) for name in each.names}


def imported_names(node: ast.Import | ast.ImportFrom, package: str) -> Mapping[str, tuple[str, Dotted]]:
    """Return each name that an import binds, with the module that it is from and its name there, if any."""
    if isinstance(node, ast.Import):
        modules = {alias.asname: alias.name for alias in node.names if alias.asname}
        packages = [alias.name.partition(".")[0] for alias in node.names if not alias.asname]
        return {
            name: (module, ()) for name, module in [*modules.items(), *zip(packages, packages, strict=True)]
        }
    parents = package.rsplit(".", node.level - 1)[:1] if node.level else []
    module = ".".join(filter(None, [*parents, node.module]))
    return {alias.asname or alias.name: (module, (alias.name,)) for alias in node.names}


def _container(node: ast.AST) -> Dotted:
    if names := dotted(node):
        return names
    return _container(node.value) if isinstance(node, ast.Attribute | ast.Subscript) else ()


def _fields(node: ast.AST) -> Iterator[tuple[str, Any]]:
    for name, value in ast.iter_fields(node):
        if name not in _WITHOUT_EFFECT and not (name == "annotation" and isinstance(node, ast.arg)):
            yield name, value


def _children(node: ast.AST) -> Iterator[ast.AST]:
    for _, value in _fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not _does_nothing(child):
                yield child


def _does_nothing(node: object) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _spell_text_part(part: ast.expr) -> str:
    if isinstance(part, ast.Constant):
        return str(part.value).replace("{", "{{")
    return "{" + spell(part) + "}"
