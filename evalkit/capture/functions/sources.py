"""The project's modules as source: which statements give each name its value.

Nothing is imported, so a module that only a live call would import is read just as well at replay.
"""

import ast
import os
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from evalkit.capture.functions import syntax
from evalkit.capture.functions.syntax import Dotted
from evalkit.capture.libraries import is_installed
from evalkit.errors import EvalkitError

QUERY_SUFFIXES = (".sql", ".graphql", ".gql", ".cypher", ".sparql", ".lua", ".j2", ".jinja", ".jinja2")
_NOT_SOURCE_FOLDERS = ("node_modules", "site-packages", "__pycache__")


class Module:
    """One module's top-level statements, by the names that they set."""

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self.path = path
        self.package = name if path.stem == "__init__" else name.rpartition(".")[0]
        self.imports: dict[str, list[tuple[str, Dotted]]] = defaultdict(list)
        self.definitions: dict[str, list[ast.stmt]] = defaultdict(list)
        self.statements = [node for node in _parse(path) if not _is_main_block(node)]
        self._source_words = cache(lambda: [set(_names_in(node)) for node in self.statements])
        for statement in self.statements:
            for bound in syntax.bound_names(statement):
                self.definitions[bound].append(statement)
            for node in syntax.walk_scope(statement):
                if isinstance(node, syntax.IMPORTS):
                    for alias, origin in syntax.imported_names(node, self.package).items():
                        self.imports[alias].append(origin)

    def changers(self, name: str) -> list[ast.stmt]:
        """Return the statements that change a name's value, or hand it to a function that fills it."""
        is_variable = any(not _is_definition(node) for node in self.definitions.get(name, ()))
        is_variable = is_variable or self.is_declared_global(name)
        found = [node for node in self._naming(name) if _changes(node, name, is_variable=is_variable)]
        for function in [node.name for node in found if isinstance(node, syntax.FUNCTIONS)]:
            found += [node for node in self._naming(function) if _applies(node, function)]
        return found

    def is_declared_global(self, name: str) -> bool:
        """Say whether a function sets a name, which then needs no other definition."""
        return any(
            name in syntax.global_names(node) for node in self._naming(name) if name not in self.definitions
        )

    def imported_by(self, call: ast.Call) -> list[str]:
        """Return the module that `import_module` gets or, if only its package is spelled out, all in that."""
        name, is_whole = syntax.leading_text(call.args[0]) if call.args else ("", False)
        if name.startswith("."):
            name = self.package + name
        return [name] if is_whole else _modules_in(name.rpartition(".")[0])

    def makers_of_names(self) -> list[ast.stmt]:
        """Return the statements that may give the module a name which its source does not have."""
        makers = [node for node in self._naming("globals") if not _is_definition(node)]
        return [*makers, *self.definitions.get("__getattr__", ())]

    def _naming(self, name: str) -> list[ast.stmt]:
        pairs = zip(self.statements, self._source_words(), strict=True)
        return [statement for statement, words in pairs if name in words]


@cache
def is_own(name: str, own_package: str) -> bool:
    """Say whether a module is in `own_package`, or has a file that is no library's."""
    path = _locate(name)
    return path is not None and (name.partition(".")[0] == own_package or not is_installed(str(path)))


@cache
def read_module(name: str) -> Module | None:
    """Return a module's source, if it has a file."""
    path = _locate(name)
    return Module(name, path) if path else None


def text_of(name: str) -> str:
    """Return a module's source as text, or "" if it has none."""
    path = _locate(name)
    return path.read_text("utf-8", "replace") if path and path.suffix == ".py" and path.is_file() else ""


def _modules_in(package: str) -> list[str]:
    """Return the names of the modules directly in a package."""
    path = _locate(package) if package else None
    folders = [str(path.parent)] if path and path.stem == "__init__" else []
    return [f"{package}.{module.name}" for module in pkgutil.iter_modules(folders)]


@cache
def query_files(root: Path) -> list[Path]:
    """Return the project's files that hold queries or templates."""
    found = []
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and name not in _NOT_SOURCE_FOLDERS]
        found += [Path(folder, name) for name in files if name.endswith(QUERY_SUFFIXES)]
    return found


@cache
def _locate(name: str) -> Path | None:
    """Return a module's file. For a package without one, that is where its `__init__.py` would be."""
    parent, _, last = name.rpartition(".")
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    if file:
        return Path(file)
    if not parent:
        return _locate_top_level(name)
    package = _locate(parent)
    if package is None or package.stem != "__init__":
        return None
    place = package.with_name(last)
    for path in (place / "__init__.py", place.with_suffix(".py")):
        if path.is_file():
            return path
    return place / "__init__.py" if place.is_dir() else None


def _locate_top_level(name: str) -> Path | None:
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return None
    if spec and spec.has_location and spec.origin:
        return Path(spec.origin)
    folders = list(spec.submodule_search_locations or ()) if spec else []
    return Path(folders[0], "__init__.py") if folders else None


def _parse(path: Path) -> list[ast.stmt]:
    if path.suffix != ".py" or not path.is_file():
        return []
    try:
        return ast.parse(path.read_bytes(), path).body
    except SyntaxError as error:
        raise EvalkitError(f"a recorded function uses {path}, which is not valid Python: {error}") from None


def _names_in(statement: ast.stmt) -> Iterator[str]:
    return (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))


def _is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _is_definition(node: ast.stmt) -> bool:
    return isinstance(node, (*syntax.FUNCTIONS, ast.ClassDef))


def _changes(statement: ast.stmt, name: str, *, is_variable: bool) -> bool:
    if not _is_definition(statement):
        nodes = list(syntax.walk_scope(statement))
        is_assigned_to = any(syntax.changed_object(node)[:1] == (name,) for node in nodes)
        return is_assigned_to or (is_variable and any(_is_set_up_by(node, name) for node in nodes))
    if any(syntax.dotted(_callee(node)) == (name, "register") for node in _decorators(statement)):
        return True
    if not is_variable or all(names[0] != name for names in syntax.free_names(statement)):
        return False
    is_changed = any(syntax.changed_object(node)[:1] == (name,) for node in syntax.walk(statement))
    return is_changed or name in syntax.global_names(statement)


def _is_set_up_by(node: ast.AST, name: str) -> bool:
    """Say whether a node is a call for its effect, as in `name.configure()` or `configure(name)`."""
    if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
        return False
    call = node.value
    return syntax.dotted(call.func)[:1] == (name,) or (name,) in map(syntax.dotted, call.args)


def _applies(statement: ast.stmt, function: str) -> bool:
    """Say whether a statement calls a function as the module loads, perhaps as a decorator."""
    calls = [node for node in syntax.walk_scope(statement) if isinstance(node, ast.Call)]
    return any(syntax.dotted(_callee(node)) == (function,) for node in [*calls, *_decorators(statement)])


def _decorators(statement: ast.stmt) -> list[ast.expr]:
    return getattr(statement, "decorator_list", [])


def _callee(node: ast.expr) -> ast.expr:
    return node.func if isinstance(node, ast.Call) else node
