"""The text that `init` adds to each file, given what is there already."""

import ast
import json
import re
from pathlib import Path
from typing import NamedTuple

from evalkit.project.settings import SHARED_FILE

SCHEMAS_FOLDER = "goldens/.schemas"
_MAKE_RECIPES = {  # `check` is first, so that a bare `make` never makes live calls
    "check": ("evalkit lint", "evalkit check"),
    "record": ("evalkit record",),
    "replay": ("evalkit replay",),
}
_GIT_ATTRIBUTES = (
    "cassettes/**/*.yaml text eol=lf diff=evalkit",
    "goldens/**/baseline.json text eol=lf diff=evalkit",
)


class Setup(NamedTuple):
    """What `init` did."""

    suite: str
    goldens: Path  # the suite's folder of cases
    created: tuple[Path, ...]
    extended: tuple[Path, ...]  # files that were there already, and were added to
    notes: tuple[str, ...]


def find_module(root: Path, module: str) -> Path | None:
    """Return the module's file, in a flat or a src/ layout. It is not imported: that could have effects."""
    for base in (root, root / "src"):
        stem = base.joinpath(*module.split("."))
        for path in (stem / "__init__.py", stem.with_suffix(".py")):
            if path.is_file():
                return path
    return None


def settings_table(file_name: str, suite: str, target: str, needs_src_path: bool) -> str:
    """Return the TOML table of a new suite."""
    prefix = "tool.evalkit." if file_name == SHARED_FILE else ""
    is_bare_key = re.fullmatch(r"[\w-]+", suite, re.ASCII)
    key = suite if is_bare_key else f'"{suite}"'
    table = f'[{prefix}suites.{key}]\ntarget = "{target}"\n'
    if needs_src_path:
        table += 'python_path = ["src"]\n'
    return table


def cases_text(module_file: Path | None, function: str) -> str:
    """Return a cases.yaml with one case, whose input fits the function's parameters."""
    example = "example query"
    if module_file:
        keywords = _required_keywords(module_file, function)
        if keywords is not None:
            example = json.dumps(dict.fromkeys(keywords, "example"))
    return (
        "# yaml-language-server: $schema=../.schemas/cases.json\n"
        "- id: example\n"
        f"  input: {example}\n"
        '  # relevant: {"https://example.com/best": 3, "https://example.com/good": 2}\n'
        "  # limit: {min_kept: 1, max_bytes: 20000}\n"
    )


def missing_make_targets(makefile: str) -> dict[str, str]:
    """Return the make target to add for each recipe that the makefile lacks. A name in use gets a prefix."""
    defined = set()
    for rule_targets in re.findall(r"^([^\t#=:\n]+)::?(?!=)", makefile, re.MULTILINE):
        defined.update(rule_targets.split())
    targets = {}
    for name, commands in _MAKE_RECIPES.items():
        has_recipe = re.search(rf"^\t[^#\n]*{commands[-1]}\b", makefile, re.MULTILINE)
        target = f"evalkit-{name}" if name in defined else name
        if not has_recipe and target not in defined:
            targets[name] = target
    return targets


def make_rules(targets: dict[str, str]) -> str:
    """Return the makefile's rules for the targets that `missing_make_targets` chose."""
    if not targets:
        return ""
    text = f".PHONY: {' '.join(targets.values())}\n"
    for name, target in targets.items():
        text += f"\n{target}:\n"
        for command in _MAKE_RECIPES[name]:
            text += f"\t{command}\n"
    return text


def missing_git_attributes(existing: str) -> str:
    """Return the lines of evalkit's that the text of a .gitattributes lacks."""
    present = [line.split() for line in existing.splitlines()]
    return "".join(f"{line}\n" for line in _GIT_ATTRIBUTES if line.split() not in present)


def _required_keywords(module_file: Path, function: str) -> list[str] | None:
    """Return the function's required parameters, or None if one positional input will do."""
    try:
        module = ast.parse(module_file.read_bytes())
    except (SyntaxError, ValueError):
        return None
    for node in module.body:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or node.name != function:
            continue
        parameters = node.args
        positional = parameters.posonlyargs + parameters.args
        required = positional[: len(positional) - len(parameters.defaults)]
        required_by_name = []
        for parameter, default in zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True):
            if default is None:
                required_by_name.append(parameter)
        takes_positional = positional or parameters.vararg
        if required_by_name or len(required) > 1 or not takes_positional:
            return [parameter.arg for parameter in required + required_by_name]
    return None
