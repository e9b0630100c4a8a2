"""Reads the project's source for the imports of libraries that run before it does anything else."""

import ast
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from evalkit.capture.libraries import is_installed
from evalkit.model import Suite
from evalkit.runner.watch.inert import OTHER, Names, Scope
from evalkit.runner.watch.messages import Step


class Opening(NamedTuple):
    """How the import of a suite's target begins."""

    steps: tuple[Step, ...]
    is_readable: bool  # if not, the import will fail, and the steps are only those up to there
    folders: frozenset[Path]  # of the project's own modules, wherever they are
    first_action: str  # the file and line of the first statement that does something
    late_libraries: tuple[str, ...]  # imported only after that


def read(suite: Suite) -> Opening:
    """Return the opening of a suite's import, as the files are now."""
    PathFinder.invalidate_caches()
    reader = _Reader(suite)
    for name in filter(None, (suite.view, suite.target)):
        module, colon, _ = name.partition(":")
        if not colon or reader.enter(module) is None:
            reader.stop(name)
    late = tuple(sorted(reader.late_packages - reader.packages - sys.stdlib_module_names))
    folders = frozenset(reader.folders)
    return Opening(tuple(reader.steps), reader.is_readable, folders, reader.first_action, late)


class _Module(NamedTuple):
    name: str
    spec: ModuleSpec
    names: Names

    @property
    def folders(self) -> list[str]:
        return self.spec.submodule_search_locations or []


class _Reader:
    """Goes through the project's modules in the order in which Python would run them."""

    def __init__(self, suite: Suite) -> None:
        self.steps: list[Step] = []
        self.is_readable = True
        self.folders: set[Path] = set()
        self.first_action = ""
        self.packages: set[str] = set()
        self.late_packages: set[str] = set()
        self._modules: dict[str, _Module | None] = {}
        self._used: set[str] = set()
        own = [*suite.python_path, ".", *filter(None, suite.env.get("PYTHONPATH", "").split(os.pathsep))]
        inherited = sys.path if sys.flags.safe_path else sys.path[1:]
        self._path = [*(str(suite.root / folder) for folder in own), *inherited]

    def stop(self, where: str) -> None:
        """Hear that from here on, what a library finds as it loads may depend on the project."""
        self.first_action = self.first_action or where

    def enter(self, name: str) -> _Module | None:
        """Go through a module and its packages, unless it is not the project's."""
        parent_name, _, last = name.rpartition(".")
        parent = self.enter(parent_name) if parent_name else None
        if name in self._modules or (parent_name and parent is None):
            return self._modules.get(name)
        spec = _find(last, parent.folders) if parent else self._find_own(name)
        module = self._modules[name] = _Module(name, spec, {}) if spec else None
        if module and spec and spec.origin:
            self.folders.add(Path(spec.origin).parent)
            self._read(module, spec.origin)
        return module

    def _find_own(self, name: str) -> ModuleSpec | None:
        spec = _find(name, self._path)
        with suppress(ImportError, ValueError):
            spec = spec or find_spec(name)  # an editable install may have a finder of its own
        if spec is None or (spec.origin and not spec.has_location):
            return None
        places = [spec.origin] if spec.origin else spec.submodule_search_locations or []
        if all(map(is_installed, places)):
            return None
        if name in sys.stdlib_module_names or any(map(is_installed, places)):  # either may be the one
            self.stop(places[0])
        return spec

    def _read(self, module: _Module, file: str) -> None:
        if not file.endswith(".py"):
            self.stop(file)
            return
        try:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(Path(file).read_bytes()).body
        except (OSError, SyntaxError, ValueError, RecursionError):
            self.is_readable = False
            self.stop(file)
            return
        scope = Scope(module.names, self._used)
        for statement in statements:
            if not self._follow(statement, module, scope):
                self.stop(f"{file}:{statement.lineno}")

    def _follow(self, statement: ast.stmt, module: _Module, scope: Scope) -> bool:
        """Take one statement, and say whether the opening goes on after it."""
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                self._import(alias, module, scope)
            return True
        if isinstance(statement, ast.ImportFrom):
            return self._import_from(statement, module, scope)
        return bool(self.first_action) or scope.admits(statement)

    def _import(self, alias: ast.alias, module: _Module, scope: Scope) -> None:
        package = alias.name.partition(".")[0]
        if self.enter(package) is None:
            self._add_step(alias.name, (), module, scope)
            module.names[alias.asname or package] = alias.name if alias.asname else package
            return
        if self.enter(alias.name) is None:
            self.stop(alias.name)
        module.names[alias.asname or package] = OTHER

    def _import_from(self, statement: ast.ImportFrom, module: _Module, scope: Scope) -> bool:
        name = _absolute_name(statement, module)
        wanted = tuple(alias.name for alias in statement.names)
        if not name:
            return False
        if self.enter(name.partition(".")[0]) is None:
            self._add_step(name, wanted, module, scope)
            module.names.update({each.asname or each.name: f"{name}.{each.name}" for each in statement.names})
            return "*" not in wanted
        source = self.enter(name)
        if source is None:
            return False
        for alias in statement.names:
            if alias.name not in source.names and self.enter(f"{name}.{alias.name}") is None:
                self.stop(f"{module.spec.origin}:{statement.lineno}")
            module.names[alias.asname or alias.name] = source.names.get(alias.name, OTHER)
        return True

    def _add_step(self, library: str, names: tuple[str, ...], module: _Module, scope: Scope) -> None:
        package = library.partition(".")[0]
        if self.first_action:
            self.late_packages.add(package)
        elif not any((step.module, step.names) == (library, names) for step in self.steps):
            self.packages.add(package)
            used = tuple(sorted(self._used))
            file = module.spec.origin or ""
            self.steps.append(Step(library, names, module.name, file, used, scope.has_read_variables))


def _find(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, folders)
    if spec and spec.submodule_search_locations:  # those of a namespace would follow `sys.path`
        spec.submodule_search_locations = list(spec.submodule_search_locations)
    return spec


def _absolute_name(statement: ast.ImportFrom, module: _Module) -> str:
    """Return the module that a statement imports from, or "" if it leads out of the package."""
    if not statement.level:
        return statement.module or ""
    parts = [*module.name.split("."), *(["__init__"] if module.folders else [])]
    package = parts[: -statement.level]
    return ".".join(filter(None, [*package, statement.module])) if package else ""
