"""The text that `init` adds to each file, given what is there already."""

import ast
import json
import re
from pathlib import Path
from typing import NamedTuple

from evalkit import files, routes
from evalkit.cassette import store
from evalkit.model import Suite
from evalkit.project.settings import SHARED_FILE

SCHEMAS_FOLDER = "goldens/.schemas"
_SCHEMA_LINE = "# yaml-language-server: $schema=../.schemas/cases.json\n"
_MAKE_RECIPES = {  # `check` is first, so that a bare `make` never makes live calls
    "check": ("evalkit lint", "evalkit check"),
    "record": ("evalkit record",),
    "replay": ("evalkit replay",),
}
_APPLICATION_MAKERS = ("FastAPI", "Starlette", "Flask", "get_asgi_application", "get_wsgi_application")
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


def settings_table(file_name: str, suite: str, target: str, route: str | None, needs_src_path: bool) -> str:
    """Return the TOML table of a new suite."""
    prefix = "tool.evalkit." if file_name == SHARED_FILE else ""
    is_bare_key = re.fullmatch(r"[\w-]+", suite, re.ASCII)
    key = suite if is_bare_key else f'"{suite}"'
    table = f'[{prefix}suites.{key}]\ntarget = "{target}"\n'
    if route:
        table += f"route = {json.dumps(route, ensure_ascii=False)}\n"
    if needs_src_path:
        table += 'python_path = ["src"]\n'
    return table


def cases_text(module_file: Path | None, function: str, route: str | None) -> str:
    """Return a cases.yaml with one case, whose input fits the route or the function's parameters."""
    keywords = None
    if route:
        keywords = _fields_of_route(route)
    elif module_file:
        keywords = _required_keywords(module_file, function)
    example = "example query" if keywords is None else json.dumps(dict.fromkeys(keywords, "example"))
    return _SCHEMA_LINE + _example_case(example)


def remove_unused_example(suite: Suite) -> None:
    """Take out the case that `init` wrote, unless it has been edited or recorded."""
    path = suite.goldens / "cases.yaml"
    is_untouched = path.is_file() and files.read_text(path) == cases_text(None, "", None)
    if is_untouched and not store.cassette_path(suite, "example").exists():
        files.write_text(path, _SCHEMA_LINE)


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


def is_web_application(module_file: Path, name: str) -> bool:
    """Say whether the module plainly gives this name to an application of a well-known framework."""
    for node in _statements(module_file):
        match node:
            case ast.Assign(targets=[ast.Name(id=assigned)], value=ast.Call(func=maker)) if assigned == name:
                return ast.unparse(maker).rpartition(".")[2] in _APPLICATION_MAKERS
    return False


def _example_case(example_input: str) -> str:
    return (
        "- id: example\n"
        f"  input: {example_input}\n"
        '  # relevant: {"https://example.com/best": 3, "https://example.com/good": 2}\n'
        "  # limit: {min_kept: 1, max_bytes: 20000}\n"
    )


def _statements(module_file: Path) -> list[ast.stmt]:
    try:
        return ast.parse(module_file.read_bytes()).body
    except (SyntaxError, ValueError):
        return []


def _fields_of_route(route: str) -> list[str] | None:
    """Return the fields that an input for this route has, or None if it is a text."""
    names = routes.field_names(route)
    if names == [routes.WHOLE_INPUT]:
        return None
    if not names and route.split()[0] in routes.METHODS_WITH_BODY:
        return ["query"]
    return names


def _required_keywords(module_file: Path, function: str) -> list[str] | None:
    """Return the function's required parameters, or None if one positional input will do."""
    for node in _statements(module_file):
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
