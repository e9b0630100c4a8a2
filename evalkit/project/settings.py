"""evalkit.toml, or [tool.evalkit] in pyproject.toml, into suites that have no cases yet."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from evalkit import schemas
from evalkit.errors import EvalkitError
from evalkit.files import display_path, error_at, fold_name, read_input
from evalkit.model import Engine, Function, Suite
from evalkit.project.formats.strict_json import TOO_DEEP, too_deep
from evalkit.project.validate import Keys, dotted, problems
from evalkit.text import short_repr
from evalkit.yaml_reader import MAX_DEPTH

MAX_SETTINGS_MB = 1
# tomllib's time and memory grow with the square of a dotted key's length.
_LONG_KEY = rf"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}"""
START = "Run: evalkit init MODULE:FUNCTION"


class Declared(NamedTuple):
    suite: Suite
    qrels: Path | None


def find(start: Path) -> Path:
    """The nearest settings file at or above the folder `start`."""
    if not start.is_dir():
        raise EvalkitError(f"{display_path(start)}: there is no such folder")
    for folder in (start, *start.parents):
        if path := in_folder(folder):
            return path
    from evalkit.project.wikieval import find_root

    mend = "For its wikieval goldens, run: evalkit wiki --outputs FILE" if find_root(start) else START
    raise EvalkitError(f"no evalkit.toml, or pyproject.toml with [tool.evalkit], in {start} or above. {mend}")


def in_folder(folder: Path) -> Path | None:
    own, shared = folder / "evalkit.toml", folder / "pyproject.toml"
    # Someone else's pyproject.toml on the way up is not ours to find fault with.
    if not (shared.is_file() and b"evalkit" in shared.read_bytes() and _table(shared) is not None):
        return own if own.exists() else None
    if own.exists():
        raise EvalkitError(
            f"both {display_path(own)} and {display_path(shared)} have evalkit settings. Keep them in one."
        )
    return shared


def read(path: Path) -> dict[str, Declared]:
    table = _table(path)
    for keys, problem in problems(table, schemas.load("settings")):
        raise _error(path, keys, problem)
    declared = {name: _declare(name, each, path.parent) for name, each in table.get("suites", {}).items()}
    for keys, problem in _clashes([each.suite for each in declared.values()]):
        raise _error(path, keys, problem)
    return declared


def name_problem(name: str) -> str | None:
    """A suite's name is a folder's name on every system."""
    letters = all(unicodedata.category(char)[0] in "LNM" or char in "._-" for char in name)
    if not letters or not 0 < len(name) <= 60 or name[0] in ".-" or name[-1] == ".":
        return f"{short_repr(name)} cannot name a suite's folders. Use up to 60 letters, digits, - and _."
    if re.fullmatch(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³])(\..*)?", name.lower()):
        return f"Windows reserves the name {short_repr(name)}. Give the suite another."
    return None


def _table(path: Path) -> Any:
    text = read_input(path, MAX_SETTINGS_MB)
    deep = EvalkitError(f"{display_path(path)}: {TOO_DEEP}")
    if text.count(".") >= MAX_DEPTH and re.search(_LONG_KEY, text):
        raise deep
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise deep from None
    except ValueError as error:
        problem, _, place = str(error).partition(" (at ")
        line = int(found[1]) if (found := re.match(r"line (\d+)", place)) else text.count("\n") or 1
        raise error_at(path, line, f"not valid TOML: {problem}") from None
    if too_deep(table):
        raise deep
    return _lookup(table, _prefix(path))


def _declare(name: str, table: dict[str, Any], root: Path) -> Declared:
    given: dict[str, Any] = {
        key: tuple(each) if isinstance(each, list) else each for key, each in table.items()
    }
    paths = {
        "goldens": f"goldens/{name}",
        "baseline": f"goldens/{name}/baseline.json",
        "cassettes": f"cassettes/{name}",
    }
    for key in (*paths, "outputs", "qrels"):
        if text := given.get(key, paths.get(key)):
            given[key] = Path(os.path.normpath(root / os.path.expanduser(text)))
    given["cascade"] = {key: given.pop(key) for key in ("verified", "judge", "embedding") if key in given}
    given["functions"] = {key: Function(**each) for key, each in given.get("functions", {}).items()}
    given["engines"] = {
        key: Engine(each) if isinstance(each, str) else Engine(**each)
        for key, each in given.get("engines", {}).items()
    }
    qrels = given.pop("qrels", None)
    return Declared(Suite(name=name, root=root, **given), qrels)


def _clashes(suites: list[Suite]) -> Iterator[tuple[Keys, str]]:
    owners: dict[str, str] = {}
    for suite in suites:
        keys = ("suites", suite.name)
        if problem := name_problem(suite.name):
            yield keys, problem
        if suite.outputs and suite.view:
            yield (*keys, "view"), "`view` needs a target: with `outputs`, no code runs. Remove it."
        for key, path in (("baseline", suite.baseline), ("cassettes", suite.cassettes)):
            if (owner := owners.setdefault(fold_name(path), suite.name)) != suite.name:
                yield keys, f"the suites {owner!r} and {suite.name!r} would overwrite each other's {key}"
        named: dict[str, str] = {}
        for name, engine in suite.engines.items():
            if (first := named.setdefault(engine.url, name)) != name:
                yield (*keys, "engines", name), f"the engines {first!r} and {name!r} have the same URL"
        for name, function in suite.functions.items():
            if function.engine and function.engine_arg:
                place = (*keys, "functions", name)
                yield place, f"{dotted(place)} has both engine and engine_arg. Keep one."


def _prefix(path: Path) -> Keys:
    return ("tool", "evalkit") if path.name == "pyproject.toml" else ()


def _lookup(table: Any, keys: Keys) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _error(path: Path, keys: Keys, problem: str) -> EvalkitError:
    """tomllib gives no positions, so each statement is parsed alone, under its table's header."""
    header, statement, start = "", "", 1
    for number, line in enumerate(read_input(path).split("\n"), 1):
        statement += line + "\n"
        if number > start and not re.search(r"""[]}"']\s*(#.*)?$""", line):  # it cannot end here
            continue
        is_header = statement.lstrip().startswith("[")
        try:
            parsed = tomllib.loads(statement if is_header else header + statement)
        except tomllib.TOMLDecodeError:
            continue
        if _lookup(parsed, _prefix(path) + keys) is not None:
            break
        header, statement, start = statement if is_header else header, "", number + 1
    return error_at(path, start, problem)
