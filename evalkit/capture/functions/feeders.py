"""Finds the statements with which any module sets what a recorded function uses, as in `db.TOP[0] = 1`."""

import ast
import re
import sys
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from evalkit.capture.functions import members, sources, syntax
from evalkit.capture.functions.sources import Module
from evalkit.capture.functions.syntax import Dotted
from evalkit.capture.libraries import is_installed

_SETS_UP = re.compile(r"(load|read|configure|init|set|setup|use|register)(_\w+)?|initiali[sz]e")
_STATEMENT_START = re.compile(r"[\n;:][ \t]*+(?:await |del |@|setattr\()?([\w.]++(?:(?:, | = )[\w.]++)*+)")
_CONTAINERS = {"dict", "list", "set", "defaultdict", "OrderedDict", "Counter", "deque"}
_MAX_IMPORTS = 6  # through which one name is followed


class Way(Enum):
    """How a statement may change something."""

    ASSIGNS = auto()
    SETS_UP = auto()  # by a method
    ADDS = auto()  # by a method that lists have, but clients too
    CALLS = auto()


class Feeder(NamedTuple):
    """A statement that may change the value of `names` in the module `origin`."""

    module: Module
    statement: ast.stmt  # of a function, only the lines that this change rests on
    origin: str
    names: Dotted
    way: Way

    def may_change(self, definitions: list[ast.stmt]) -> bool:
        """Say whether it changes a name with these definitions, and does not just use a client."""
        values = [getattr(statement, "value", None) for statement in definitions]
        if self.way is Way.ADDS:
            return any(_is_container(value) for value in values)
        if self.way is Way.SETS_UP:
            return any(values)
        return bool(definitions)


@cache
def loaded_modules(package: str) -> tuple[str, ...]:
    """Return the project's modules that are loaded at the first asking. Live and replay agree in those."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())
    }
    return tuple(
        sorted(
            name
            for name, file in files.items()
            if package and file and (name.partition(".")[0] == package or not is_installed(file))
        )
    )


@cache
def words_changed_in(name: str) -> frozenset[str]:
    """Return the names that a module may change or set up. Its text tells that far quicker than a parse."""
    starts = _STATEMENT_START.findall("\n" + sources.text_of(name))
    return frozenset(re.findall(r"\w+", " ".join(starts)))


@cache
def in_module(name: str, package: str) -> list[Feeder]:
    """Return each statement of a module that may change a name of the project's."""
    module = sources.read_module(name)
    if module is None:
        return []
    found = []
    for statement in module.statements:
        for each in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
            imports = {
                alias: origin
                for node in syntax.walk(each)
                if isinstance(node, syntax.IMPORTS)
                for alias, origin in syntax.imported_names(node, module.package).items()
            }
            for part, names, way in _changes_in(each):
                origins = _origins(*_through(imports, name, names), package, _MAX_IMPORTS)
                found += [Feeder(module, part, origin, path, way) for origin, path in origins]
    return found


def _is_container(value: ast.expr | None) -> bool:
    if isinstance(value, ast.Call):
        return not _CONTAINERS.isdisjoint(syntax.dotted(value.func))
    return value is not None and not isinstance(value, ast.Constant)


def _through(imports: Mapping[str, tuple[str, Dotted]], module: str, names: Dotted) -> tuple[str, Dotted]:
    origin, path = imports.get(names[0], (module, names[:1]))
    return origin, (*path, *names[1:])


def _origins(name: str, names: Dotted, package: str, depth: int) -> Iterator[tuple[str, Dotted]]:
    """Yield each module that a dotted name leads through, with what is left of the name there."""
    module = sources.read_module(name) if names and depth and sources.is_own(name, package) else None
    if module is None:
        return
    yield name, names
    for origin, path in module.imports.get(names[0], ()):
        yield from _origins(origin, (*path, *names[1:]), package, depth - 1)
    yield from _origins(f"{name}.{names[0]}", names[1:], package, depth - 1)


def _changes_in(statement: ast.stmt) -> Iterator[tuple[ast.stmt, Dotted, Way]]:
    if not isinstance(statement, syntax.FUNCTIONS):
        for names, way in _changes(statement):
            yield statement, names, Way.SETS_UP if way is Way.ADDS else way
        return
    for decorator in statement.decorator_list:
        if names := syntax.dotted(decorator.func if isinstance(decorator, ast.Call) else decorator):
            yield statement, names, Way.CALLS
    local = syntax.local_names(statement)
    for line in statement.body:
        if changes := [(names, way) for names, way in _changes(line) if names[0] not in local]:
            part = _leading_to(line, statement)
            yield from ((part, names, way) for names, way in changes)


def _changes(statement: ast.stmt) -> Iterator[tuple[Dotted, Way]]:
    for node in syntax.walk_scope(statement):
        if not isinstance(node, ast.Call) and (names := syntax.changed_object(node)):
            yield names, Way.ASSIGNS
        call = node.value if isinstance(node, ast.Expr) else None
        call = call.value if isinstance(call, ast.Await) else call
        if not isinstance(call, ast.Call):
            continue
        if names := syntax.changed_object(call):
            yield names, Way.ADDS
        if names := syntax.dotted(call.func):
            yield names, Way.CALLS
            if len(names) > 1 and _SETS_UP.fullmatch(names[-1]):
                yield names[:-1], Way.SETS_UP
        if names == ("setattr",) and call.args and syntax.dotted(call.args[0]):
            yield (*syntax.dotted(call.args[0]), "*"), Way.ASSIGNS


def _leading_to(line: ast.stmt, function: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.stmt:
    """Return a function with only this line, and the earlier ones that give it its values."""
    kept = [line]
    needed = {names[0] for names in syntax.free_names(line)}
    for earlier in reversed(function.body[: function.body.index(line)]):
        given = {*syntax.bound_names(earlier), *(names[0] for names, _ in _changes(earlier))}
        if isinstance(earlier, syntax.IMPORTS):
            given = set(syntax.imported_names(earlier, ""))
        if not given.isdisjoint(needed):
            kept.insert(0, earlier)
            needed.update(names[0] for names in syntax.free_names(earlier))
    part = members.with_body(function, kept)
    part.decorator_list = []  # type: ignore[attr-defined]
    return part
