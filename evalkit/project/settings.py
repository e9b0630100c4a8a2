"""Reads evalkit.toml, or [tool.evalkit] in pyproject.toml, into suites that have no cases yet."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from evalkit import schemas
from evalkit.cassette import masks
from evalkit.errors import EvalkitError
from evalkit.files import display_path, error_at, fold_name, read_input
from evalkit.metric_kinds import METRICS
from evalkit.model import Engine, Function, Price, Scorer, Suite
from evalkit.project import tune_table, variants
from evalkit.project.formats.strict_json import is_too_deep
from evalkit.project.validate import Keys, Problem, dotted_name, find_problems, with_integers
from evalkit.text import short_repr
from evalkit.yaml_reader import MAX_DEPTH, TOO_DEEP

OWN_FILE = "evalkit.toml"
SHARED_FILE = "pyproject.toml"
CASCADE_KEYS = ("verified", "judge", "embedding")
WIKIEVAL_FOLDERS = ("fdk/wiki/sources/evals", "llmwiki/wiki/sources/evals")  # where it keeps its goldens
INIT_ADVICE = "Run: evalkit init MODULE:FUNCTION"

MAX_SETTINGS_MB = 1
MAX_SUITE_NAME_LENGTH = 60

_EXCLUSIVE_FUNCTION_KEYS = (
    ("engine", "engine_arg"),
    ("batch", "pin"),
    *(("cache", other) for other in ("engine", "engine_arg", "pin", "batch")),
)

# tomllib's time and memory grow with the square of a dotted key's length.
_TOO_LONG_KEY = rf"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}"""
_WINDOWS_DEVICE_NAME = r"(con|prn|aux|nul|(com|lpt)[0-9¹²³])(\..*)?"
_END_OF_MULTILINE_VALUE = r"""[]}"']\s*(#.*)?$"""


class DeclaredSuite(NamedTuple):
    """A suite as the settings declare it: without cases, and with the file of its labels."""

    suite: Suite
    qrels: Path | None


def find(start: Path) -> Path:
    """Return the nearest settings file at or above the folder `start`."""
    if not start.is_dir():
        raise EvalkitError(f"{display_path(start)}: there is no such folder")
    for folder in (start, *start.parents):
        path = in_folder(folder)
        if path:
            return path
    advice = INIT_ADVICE
    if find_wikieval_root(start):
        advice = "For its wikieval goldens, run: evalkit wiki --outputs FILE"
    raise EvalkitError(
        f"no evalkit.toml, or pyproject.toml with [tool.evalkit], in {start} or above. {advice}"
    )


def in_folder(folder: Path) -> Path | None:
    """Return the folder's own settings file, if it has one."""
    own, shared = folder / OWN_FILE, folder / SHARED_FILE
    if not _has_evalkit_table(shared):
        return own if own.exists() else None
    if own.exists():
        raise EvalkitError(
            f"both {display_path(own)} and {display_path(shared)} have evalkit settings. Keep them in one."
        )
    return shared


def find_wikieval_root(start: Path) -> Path | None:
    """Return the nearest folder, at or above `start`, that has goldens where wikieval keeps them."""
    for folder in (start, *start.parents):
        for name in WIKIEVAL_FOLDERS:
            if (folder / name).is_dir():
                return folder
    return None


def read(path: Path) -> dict[str, DeclaredSuite]:
    """Check a settings file, and return its suites by name."""
    table = _read_table(path)
    _refuse_first(find_problems(table, schemas.load("settings")), path)
    table = with_integers(table, schemas.load("settings"))
    declared = {}
    for name, suite_table in table.get("suites", {}).items():
        declared[name] = _declare(name, suite_table, path.parent)
    _refuse_first(_conflicts(declared), path)
    return declared


def name_problem(name: str) -> str | None:
    """Return why a name will not do for a suite, if so. It must be a valid folder name on every system."""
    # The Unicode categories L, N and M are letters, numbers and marks.
    has_safe_characters = all(unicodedata.category(char)[0] in "LNM" or char in "._-" for char in name)
    has_safe_ends = not name.startswith((".", "-")) and not name.endswith(".")
    if not (has_safe_characters and has_safe_ends and 0 < len(name) <= MAX_SUITE_NAME_LENGTH):
        return (
            f"{short_repr(name)} cannot name a suite's folders."
            f" Use up to {MAX_SUITE_NAME_LENGTH} letters, digits, - and _."
        )
    if re.fullmatch(_WINDOWS_DEVICE_NAME, name.lower()):
        return f"Windows reserves the name {short_repr(name)}. Give the suite another."
    return None


def _has_evalkit_table(pyproject: Path) -> bool:
    # Someone else's pyproject.toml is not parsed, so that a mistake in it is no error of evalkit's.
    if not pyproject.is_file() or b"evalkit" not in pyproject.read_bytes():
        return False
    return _read_table(pyproject) is not None


def _read_table(path: Path) -> Any:
    """Return evalkit's part of a TOML file, or None if it has none."""
    text = read_input(path, MAX_SETTINGS_MB)
    if text.count(".") >= MAX_DEPTH and re.search(_TOO_LONG_KEY, text):
        raise _too_deep_error(path)
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise _too_deep_error(path) from None
    except ValueError as error:
        raise _syntax_error(path, text, error) from None
    if is_too_deep(document):
        raise _too_deep_error(path)
    return _look_up(document, _table_keys(path))


def _too_deep_error(path: Path) -> EvalkitError:
    return EvalkitError(f"{display_path(path)}: {TOO_DEEP}")


def _syntax_error(path: Path, text: str, error: ValueError) -> EvalkitError:
    """Restate tomllib's error, which has its position only in its message."""
    problem, _, position = str(error).partition(" (at ")
    line_number = re.match(r"line (\d+)", position)
    last_line = max(text.count("\n"), 1)
    line = int(line_number[1]) if line_number else last_line
    return error_at(path, line, f"not valid TOML: {problem}")


def _declare(name: str, table: dict[str, Any], root: Path) -> DeclaredSuite:
    """Turn a suite's table, which fits the schema, into a Suite."""
    fields: dict[str, Any] = {
        "goldens": f"goldens/{name}",
        "baseline": f"goldens/{name}/baseline.json",
        "cassettes": f"cassettes/{name}",
    }
    for key, value in table.items():
        fields[key] = tuple(value) if isinstance(value, list) else value
    for key in ("goldens", "baseline", "cassettes", "outputs", "qrels"):
        if key in fields:
            fields[key] = Path(os.path.normpath(root / os.path.expanduser(fields[key])))
    fields["cascade"] = {}
    for key in CASCADE_KEYS:
        if key in fields:
            fields["cascade"][key] = fields.pop(key)
    fields["functions"] = {key: Function(**value) for key, value in table.get("functions", {}).items()}
    fields["engines"] = {key: _engine(value) for key, value in table.get("engines", {}).items()}
    fields["prices"] = {model: Price(**value) for model, value in table.get("prices", {}).items()}
    fields["scorers"] = {key: _scorer(value) for key, value in table.get("scorers", {}).items()}
    fields["columns"] = {key: _names(value) for key, value in table.get("columns", {}).items()}
    qrels = fields.pop("qrels", None)
    return DeclaredSuite(Suite(name=name, root=root, **fields), qrels)


def _names(setting: str | list[str]) -> tuple[str, ...]:
    return (setting,) if isinstance(setting, str) else tuple(setting)


def _engine(setting: str | dict[str, Any]) -> Engine:
    if isinstance(setting, str):
        return Engine(url=setting)
    return Engine(**setting)


def _scorer(setting: str | dict[str, Any]) -> Scorer:
    return Scorer(setting) if isinstance(setting, str) else Scorer(**setting)


def _conflicts(declared: dict[str, DeclaredSuite]) -> Iterator[Problem]:
    """Yield the problems that the schema cannot express."""
    owner_by_path: dict[str, str] = {}
    for suite, _ in declared.values():
        keys = ("suites", suite.name)
        bad_name = name_problem(suite.name)
        if bad_name:
            yield keys, bad_name
        if suite.outputs and suite.view:
            yield (*keys, "view"), "`view` needs a target: with `outputs`, no code runs. Remove it."
        if suite.outputs and suite.repeat > 1:
            yield (*keys, "repeat"), "`repeat` needs a target: with `outputs`, no code runs. Remove it."
        if suite.route and not suite.target:
            yield (*keys, "route"), "`route` needs a `target` that is a web application. Remove it."
        for setting, path in (("baseline", suite.baseline), ("cassettes", suite.cassettes)):
            owner = owner_by_path.setdefault(fold_name(path), suite.name)
            if owner != suite.name:
                yield keys, f"the suites {owner!r} and {suite.name!r} would overwrite each other's {setting}"
        yield from _engine_conflicts(suite, keys)
        yield from _malformed_patterns(suite, keys)
        yield from _bad_scorer_names(suite, keys)
        yield from variants.problems(suite, keys)
        yield from tune_table.problems(suite, keys)


def _bad_scorer_names(suite: Suite, keys: Keys) -> Iterator[Problem]:
    for name in suite.scorers:
        if not re.fullmatch(r"[^\W\d_][\w-]{0,39}", name):
            advice = "Use up to 40 letters, digits, - and _, and start with a letter."
            yield (*keys, "scorers", name), f"{short_repr(name)} cannot name a metric. {advice}"
        elif name.lower() in {each.lower() for each in (*METRICS, *suite.measures)}:
            yield (
                (*keys, "scorers", name),
                f"there is a metric {name!r} already. Give the scorer another name.",
            )


def _malformed_patterns(suite: Suite, keys: Keys) -> Iterator[Problem]:
    for setting, entries in (("ignore", suite.ignore), ("ignore_request", suite.ignore_request)):
        for entry in entries:
            try:
                masks.parse(entry)
            except EvalkitError as error:
                yield (*keys, setting), f"in `{setting}`, {error}"


def _engine_conflicts(suite: Suite, keys: Keys) -> Iterator[Problem]:
    name_by_url: dict[str, str] = {}
    for name, engine in suite.engines.items():
        first_name = name_by_url.setdefault(engine.url, name)
        if first_name != name:
            yield (*keys, "engines", name), f"the engines {first_name!r} and {name!r} have the same URL"
        if engine.cache is not None and engine.drop:
            yield (*keys, "engines", name), f"the engine {name!r} has both cache and drop. Keep one."
        if (engine.cache or engine.drop) and engine.url.startswith("postgres"):
            yield (
                (*keys, "engines", name),
                f"the engine {name!r} cannot have `cache` or `drop`, since SQL has no empty answer."
                " List the function that reads the cache under `functions`, with cache = true.",
            )
    for name, function in suite.functions.items():
        function_keys = (*keys, "functions", name)
        for one, other in _EXCLUSIVE_FUNCTION_KEYS:
            if getattr(function, one) and getattr(function, other):
                yield function_keys, f"{dotted_name(function_keys)} has both {one} and {other}. Keep one."
        if function.batch and function.batch == function.engine_arg:
            yield function_keys, f"{dotted_name(function_keys)} has one argument as batch and as engine_arg"


def _table_keys(path: Path) -> Keys:
    """Return the keys that lead to evalkit's part of this file."""
    return ("tool", "evalkit") if path.name == SHARED_FILE else ()


def _look_up(value: Any, keys: Keys) -> Any:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _refuse_first(problems: Iterator[Problem], path: Path) -> None:
    """Raise the first of the problems, if there is any, with its line."""
    for keys, message in problems:
        raise error_at(path, _line_of(path, keys), message)


def _line_of(path: Path, keys: Keys) -> int:
    """Return the line on which a setting starts.

    tomllib gives no positions, so each statement is parsed alone, under its table's header.
    """
    header = ""
    statement = ""
    first_line = 1
    for number, line in enumerate(read_input(path).split("\n"), 1):
        statement += line + "\n"
        if number > first_line and not re.search(_END_OF_MULTILINE_VALUE, line):
            continue  # the statement cannot end here
        is_header = statement.lstrip().startswith("[")
        try:
            parsed = tomllib.loads(statement if is_header else header + statement)
        except tomllib.TOMLDecodeError:
            continue
        if _look_up(parsed, _table_keys(path) + keys) is not None:
            break
        if is_header:
            header = statement
        statement = ""
        first_line = number + 1
    return first_line
