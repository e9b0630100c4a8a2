"""What `init` puts in each file, given what is there already."""

import ast
import json
import re
from contextlib import suppress
from pathlib import Path

SCHEMAS = "goldens/.schemas"
RECIPES = {  # `check` is first, so that a bare `make` never goes live
    "check": ("evalkit lint", "evalkit check"),
    "record": ("evalkit record",),
    "replay": ("evalkit replay",),
}
_ATTRIBUTES = (
    "cassettes/**/*.yaml text eol=lf diff=evalkit",
    "goldens/**/baseline.json text eol=lf diff=evalkit",
)


def find_module(root: Path, module: str) -> Path | None:
    """The module's file, in a flat or a src/ layout. Importing it could have effects."""
    parts = module.split(".")
    for base in (root, root / "src"):
        for path in (base.joinpath(*parts, "__init__.py"), base.joinpath(*parts).with_suffix(".py")):
            if path.is_file():
                return path
    return None


def settings(file: str, name: str, target: str, in_src: bool) -> str:
    prefix = "tool.evalkit." if file == "pyproject.toml" else ""
    key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else f'"{name}"'
    return f'[{prefix}suites.{key}]\ntarget = "{target}"\n' + 'python_path = ["src"]\n' * in_src


def cases(source: Path | None, function: str) -> str:
    arguments = _arguments(source, function) if source else None
    example = "example query" if arguments is None else json.dumps(dict.fromkeys(arguments, "example"))
    return (
        "# yaml-language-server: $schema=../.schemas/cases.json\n"
        "- id: example\n"
        f"  input: {example}\n"
        '  # relevant: {"https://example.com/best": 3, "https://example.com/good": 2}\n'
        "  # limit: {min_kept: 1, max_bytes: 20000}\n"
    )


def make_targets(makefile: str) -> dict[str, str]:
    """The make target for each of our recipes that is missing. A name in use gets a prefix."""
    rules = re.findall(r"^([^\t#=:\n]+)::?(?!=)", makefile, re.MULTILINE)
    defined = {name for rule in rules for name in rule.split()}
    return {
        name: target
        for name, recipe in RECIPES.items()
        if not re.search(rf"^\t[^#\n]*{recipe[-1]}\b", makefile, re.MULTILINE)
        and (target := f"evalkit-{name}" if name in defined else name) not in defined
    }


def make_rules(targets: dict[str, str]) -> str:
    rules = ["\n\t".join((f"{target}:", *RECIPES[name])) for name, target in targets.items()]
    return "\n\n".join((f".PHONY: {' '.join(targets.values())}", *rules)) + "\n" if targets else ""


def attributes(existing: str) -> str:
    present = [line.split() for line in existing.splitlines()]
    return "".join(f"{line}\n" for line in _ATTRIBUTES if line.split() not in present)


def _arguments(source: Path, function: str) -> list[str] | None:
    """The required parameters, unless one positional input will do."""
    with suppress(SyntaxError, ValueError):
        for node in ast.parse(source.read_bytes()).body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == function:
                given = node.args
                positional = given.posonlyargs + given.args
                required = positional[: len(positional) - len(given.defaults)]
                keywords = [a for a, d in zip(given.kwonlyargs, given.kw_defaults, strict=True) if d is None]
                if keywords or len(required) > 1 or not (positional or given.vararg):
                    return [argument.arg for argument in required + keywords]
    return None
