"""Which modules are the project's own, and which are libraries."""

import ast
import re
from pathlib import Path
from typing import NamedTuple

from evalkit.capture.functions import sources, syntax
from evalkit.capture.functions.sources import Module
from evalkit.capture.functions.syntax import Dotted

# Names for where a service is and how to log in. Each machine has its own values for those.
CONNECTION_SETTING = re.compile(
    r"(?i)(.*_)?(dsn|conninfo|url|uri|host|port|path|dir|password|secret|token|api_?key)"
)


class Project(NamedTuple):
    """Where the project's code is."""

    root: Path
    package: str  # the target's, which counts as the project's even where it is installed
    env: tuple[tuple[str, str], ...] = ()  # the setting, which every machine shares
    modules: tuple[str, ...] = ()  # these may set what a function uses

    def has_module(self, name: str) -> bool:
        """Say whether a module is the project's own."""
        return sources.is_own(name, self.package)

    def module(self, name: str) -> Module | None:
        """Return a module's source, if it is the project's own."""
        return sources.read_module(name) if self.has_module(name) else None

    def has_any(self, origins: list[tuple[str, Dotted]]) -> bool:
        """Say whether any of these imports is from the project."""
        return any(self.module(origin) for origin, _ in origins)

    def libraries_of(self, module: Module, bases: list[ast.expr]) -> set[str]:
        """Return the libraries that these base classes are from."""
        packages: set[str] = set()
        for base in bases:
            origins = [each for name in syntax.dotted(base)[:1] for each in module.imports.get(name, ())]
            if not self.has_any(origins):
                packages.update(origin.partition(".")[0] for origin, _ in origins)
        return packages
