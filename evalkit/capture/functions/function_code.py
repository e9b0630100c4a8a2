"""The code of a recorded function: its own, and all of the project's that it uses, however indirectly.

A replay does not run that code, so each call holds a digest of it. Names are followed through the source,
from module to module, up to the first library. Of a class, only the members that the code names count.
"""

import ast
import builtins
import hashlib
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from evalkit.capture.functions import descriptions, feeders, members, sources, syntax
from evalkit.capture.functions.code_lines import Lines
from evalkit.capture.functions.feeders import Feeder, Way
from evalkit.capture.functions.project import CONNECTION_SETTING, Project
from evalkit.capture.functions.settings_classes import SettingsClasses
from evalkit.capture.functions.sources import QUERY_SUFFIXES, Module
from evalkit.capture.functions.syntax import Dotted
from evalkit.model import Suite

_DIGEST_LENGTH = 16
_SETTINGS_CLASS = re.compile(r"\w*(Settings|Config)")
_BASES_THAT_CALL_NOTHING = {"abc", "enum", "typing", "typing_extensions", "pydantic", "pydantic_settings"}


class Code:
    """The source that some dotted names lead to. `owners` names the classes whose method is recorded."""

    def __init__(self, project: Project, names: Collection[str], owners: Collection[str]) -> None:
        self.used: set[str] = set()  # the attributes and other names that it reads, and its strings
        self.strings: set[str] = set()
        self.own_state: set[str] = set()  # the attributes of `self` that it changes
        self.followed: set[tuple[str, Dotted]] = set()  # each module, and a dotted name that is read in it
        self.recorded_functions: list[ast.stmt] = []
        self.functions: list[ast.FunctionDef | ast.AsyncFunctionDef] = []  # those, and all others in it
        self.lines = Lines()
        self.settings = SettingsClasses()
        self._project = project
        self._owners = owners
        self._parts: set[str] = set()
        self._seen: set[object] = set()
        self._members: list[tuple[Module, str, set[str], ast.stmt]] = []  # those that nothing has named yet
        self._constants: list[tuple[str, str, object]] = []
        self._has_computed_names = False
        self._defined: set[tuple[str, str]] = set()  # modules and names
        self._setters: set[tuple[str, str]] = set()  # the functions that change any of those
        self._recorded = {name.rpartition(".")[2] for name in names}
        self._descriptions: set[str] = set()
        self._reads_descriptions = False
        for name in names:
            package, *rest = name.split(".")
            self._follow_import(package, tuple(rest))
        while self._add_named_members() or self._add_feeders():
            pass
        if self._reads_descriptions:
            self._parts |= self._descriptions
        self._add_query_files()
        self._add_variables()
        self._digest = _digest_of(self._parts)

    def digest(self) -> str:
        """Return the digest, or "" if the project has no part in the code."""
        if not self._parts:
            return ""
        overrides = list(self._overridden_constants())
        return _digest_of([self._digest, *overrides]) if overrides else self._digest

    def _overridden_constants(self) -> Iterator[str]:
        """Yield the constants that another module has set to something else than their source says."""
        for module, name, literal in self._constants:
            value = getattr(sys.modules.get(module), "__dict__", {}).get(name, literal)
            if isinstance(value, str | int | float | None) and value != literal:
                yield f"{module}.{name}={value!a}"

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _follow_import(self, module_name: str, names: Dotted) -> None:
        module = self._project.module(module_name)
        if module and names:
            self._follow(module, names)
        elif module:  # the module itself is handed on, so any of it may be used
            for name in list(module.definitions):
                self._follow(module, (name,))

    def _follow(self, module: Module, names: Dotted, *, is_read: bool = True) -> None:
        """Add what gives a name in a module its value."""
        if is_read:
            self.followed.add((module.name, names))
        if not self._is_new(module, names):
            return
        name, attributes = names[0], names[1:]
        self.used.update(names)
        origins = [each for each in module.imports.get(name, ()) if each != (module.name, (name,))]
        for origin, path in origins:
            self._parts.add(f"{module.name}: {name} is {origin} {path}")
            self._follow_import(origin, (*path, *attributes))
        is_defined = name in module.definitions or (
            not hasattr(builtins, name) and module.is_declared_global(name)
        )
        is_bound = bool(origins) or is_defined
        if attributes or not is_bound:
            self._follow_import(f"{module.name}.{name}", attributes)
        if not is_bound:
            for origin, _ in module.imports.get("*", ()):
                self._follow_import(origin, names)
            if not hasattr(builtins, name) and not self._project.module(f"{module.name}.{name}"):
                for statement in module.makers_of_names():
                    self._add(module, "any name", statement)
        if self._is_new(module, name) and (is_defined or self._project.has_any(origins)):
            self._add_definition(module, name)

    def _add_definition(self, module: Module, name: str) -> None:
        statements = [*module.definitions.get(name, ()), *module.changers(name)]
        self._defined.add((module.name, name))
        functions = {node.name for node in statements if isinstance(node, syntax.FUNCTIONS)}
        self._setters.update((module.name, setter) for setter in functions - {name} - self._recorded)
        # Their order counts, as in `SQL = ...` and `SQL += ...`.
        for position, statement in enumerate(sorted(statements, key=lambda node: node.lineno)):
            place = f"{name} {position}"
            if isinstance(statement, ast.ClassDef) and statement.name == name:
                self._add_class(module, place, statement)
            else:
                self._add(module, place, statement)
        if len(statements) == 1 and not CONNECTION_SETTING.fullmatch(name):
            with suppress(AttributeError, ValueError, TypeError):
                literal = ast.literal_eval(statements[0].value)  # type: ignore[union-attr]
                self._constants.append((module.name, name, literal))

    def _add(self, module: Module, place: str, statement: ast.stmt) -> None:
        self._parts.add(f"{module.name}: {place}: {syntax.spell(statement)}")
        if not self._is_new(statement):
            return
        self.lines.add(module.name, statement)
        if isinstance(statement, syntax.FUNCTIONS):
            self.functions.append(statement)
            if statement.name in self._recorded:
                self.recorded_functions.append(statement)
        local_imports: list[tuple[str, tuple[str, Dotted]]] = []
        read = set()
        for node in syntax.walk(statement):
            self._descriptions.update(descriptions.of(node))
            self._reads_descriptions |= descriptions.are_read_by(node)
            if isinstance(node, syntax.IMPORTS):
                local_imports += syntax.imported_names(node, module.package).items()
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                read.add(node.id)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                self.used.add(node.attr)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                self.used.add(node.value)
                self.strings.add(node.value)
            elif isinstance(node, ast.Call) and syntax.dotted(node.func) == ("getattr",):
                self._has_computed_names |= not all(isinstance(each, ast.Constant) for each in node.args[1:2])
            elif isinstance(node, ast.Call) and syntax.dotted(node.func)[-1:] == ("import_module",):
                for name in module.imported_by(node):
                    self._follow_import(name, ())
        for names in syntax.free_names(statement):
            self._follow(module, names, is_read=names[0] in read)
            if names == ("globals",):
                self._follow_import(module.name, ())
            for alias, (origin, path) in local_imports:
                if alias == names[0]:
                    self._follow_import(origin, (*path, *names[1:]))

    def _add_class(self, module: Module, place: str, node: ast.ClassDef) -> None:
        """Add a class with the members that always count. The others wait until something names them."""
        is_owner = node.name in self._owners
        is_record = not is_owner and not _SETTINGS_CLASS.fullmatch(node.name)  # its fields shape a result
        libraries = self._project.libraries_of(module, node.bases) if is_record else set()
        is_driven = bool(libraries - _BASES_THAT_CALL_NOTHING)  # a library may call any of its methods
        self.settings.add(node)
        if libraries - sys.stdlib_module_names - {"typing_extensions"}:
            self._parts.update(descriptions.of(node))  # DSPy and pydantic show it to a model
        kept = []
        for member in members.split_constructor(node.body) if is_owner else node.body:
            names = members.member_names(member)
            if isinstance(member, syntax.FUNCTIONS):
                is_kept = is_driven or members.runs_unnamed(member, is_owner=is_owner)
            else:
                is_kept = is_record or not names or "model_config" in names
            if is_kept:
                kept.append(member)
                self.own_state.update(members.changed_attributes(member))
            else:
                self._members.append((module, place, names, member))
        self._add(module, place, members.with_body(node, kept))

    def _add_feeders(self) -> bool:
        """Add the statements elsewhere that set what the code uses, and say whether any were new."""
        words = {name for _, name in self._defined | self._setters} - self._recorded
        found = [
            feeder
            for name in self._project.modules
            if not words.isdisjoint(feeders.words_changed_in(name))
            for feeder in feeders.in_module(name, self._project.package)
            if self._is_fed_by(feeder) and self._is_new("feeder", feeder.statement)
        ]
        for module, statement, *_ in found:
            self._add(module, "feeder", statement)
            for line in statement.body if isinstance(statement, syntax.FUNCTIONS) else ():
                self.lines.add(module.name, line)  # what it reads outlasts the function
        return bool(found)

    def _is_fed_by(self, feeder: Feeder) -> bool:
        name, *attributes = feeder.names
        if feeder.way is Way.CALLS:
            return not attributes and (feeder.origin, name) in self._setters
        if (feeder.origin, name) not in self._defined or CONNECTION_SETTING.fullmatch(feeder.names[-1]):
            return False
        if feeder.module.name == feeder.origin and feeder.way is not Way.SETS_UP:  # `changers` has those
            return False
        module = self._project.module(feeder.origin)
        if module is None or not feeder.may_change(module.definitions.get(name, [])):
            return False
        return self._has_computed_names or set(attributes[:1]) <= {"*", *self.used}

    def _add_named_members(self) -> bool:
        """Add the waiting members that the code names by now, and say whether there were any."""
        waiting, self._members = self._members, []
        has_added = False
        for module, place, names, member in waiting:
            if self._has_computed_names or not names.isdisjoint(self.used):
                self._add(module, place, member)
                self.own_state.update(members.changed_attributes(member))
                has_added = True
            else:
                self._members.append((module, place, names, member))
        return has_added

    def _add_query_files(self) -> None:
        """Add the files of queries that the code names. Where it computes a name, any may be meant."""
        names = {Path(text).name.removeprefix("*") for text in self.used if text.endswith(QUERY_SUFFIXES)}
        for path in sources.query_files(self._project.root) if names else ():
            if path.name in names or path.suffix in names:
                text = path.read_text(encoding="utf-8", errors="replace")
                self._parts.add(f"{path.name}: {text!a}")

    def _add_variables(self) -> None:
        """Add the values that the `env` setting gives to variables which the code names."""
        for name, value in self._project.env:
            if name in self.used and not CONNECTION_SETTING.fullmatch(name):
                self._parts.add(f"${name}={value!a}")


@cache
def code_of(project: Project, names: frozenset[str], owners: frozenset[str]) -> Code:
    """Return the code that these dotted names lead to."""
    return Code(project, names, owners)


def _digest_of(parts: Collection[str]) -> str:
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()[:_DIGEST_LENGTH]


def project_of(suite: Suite) -> Project:
    """Return the source of a suite's program."""
    package = (suite.target or "").replace(":", ".").partition(".")[0]
    return Project(suite.root, package, tuple(suite.env.items()), feeders.loaded_modules(package))
