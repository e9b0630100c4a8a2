"""Classes such as pydantic's `BaseSettings`, whose fields come from variables that no code names."""

import ast

from evalkit.capture.functions import syntax
from evalkit.capture.functions.syntax import Dotted


class SettingsClasses:
    """The settings classes in a recorded function's code."""

    def __init__(self) -> None:
        self.options: dict[str, set[str]] = {}  # such as `env_prefix`, with the texts that they are given
        self._aliases: dict[str, set[str]] = {}  # by field

    def add(self, node: ast.ClassDef) -> None:
        """Take a class in, if it is one of these."""
        if not any("".join(syntax.dotted(base)).endswith("Settings") for base in node.bases):
            return
        for name, value in _named_values(node):
            if name.startswith("env_"):
                self.options.setdefault(name, set()).update(_texts(value))
        for field in node.body:
            if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name):
                given = [value for name, value in _named_values(field) if name.endswith(("alias", "env"))]
                self._aliases[field.target.id] = {text for value in given for text in _texts(value)}

    def variables(self, used: set[str], followed: set[tuple[str, Dotted]]) -> set[str]:
        """Return the variables that the fields which the code uses may come from."""
        fields = self._aliases.keys() & used
        names = set(fields)
        for delimiter in self.options.get("env_nested_delimiter", ()):
            for _, dotted in followed:
                starts = [start for start, name in enumerate(dotted) if name in fields]
                names.update(delimiter.join(dotted[start : start + 2]) for start in starts)
        names = {prefix + name for prefix in self.options.get("env_prefix") or [""] for name in names}
        return {name.upper() for name in names.union(*(self._aliases[field] for field in fields))}


def _named_values(node: ast.AST) -> list[tuple[str, ast.expr]]:
    """Return each keyword argument, assignment and entry of a dict under a node."""
    found = []
    for each in ast.walk(node):
        if isinstance(each, ast.keyword):
            found.append((each.arg or "", each.value))
        elif isinstance(each, ast.Assign):
            found.append((ast.unparse(each.targets[0]), each.value))
        elif isinstance(each, ast.Dict):
            pairs = zip(each.keys, each.values, strict=True)
            found += [(str(key.value), value) for key, value in pairs if isinstance(key, ast.Constant)]
    return found


def _texts(node: ast.expr) -> set[str]:
    constants = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return {value for value in constants if isinstance(value, str)}
