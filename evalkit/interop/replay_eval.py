"""Reads the pipeline_golden.json of a replay_eval script: cases, each with what its engines returned."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from evalkit import files
from evalkit.cassette import function_values
from evalkit.cassette.calls import Call, Request, Response
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.interop.fields import NOT_A_COUNT, parse_count, parse_date, require_type, required_field
from evalkit.interop.source_calls import SourceCalls
from evalkit.model import Function, Json, Suite
from evalkit.project import case_ids, settings
from evalkit.project.case_fields import to_case
from evalkit.text import short_repr

# The script's own functions, for a suite that does not name any yet.
_DEFAULT_SEARCH = "search.engine_search"
_DEFAULT_ROUTER = "route.route_query"

_MAX_ENGINE_NAME = 200  # characters


def is_golden(document: object) -> bool:
    """Say whether a parsed file looks like a replay_eval golden."""
    return isinstance(document, dict) and "cases" in document


def read(document: Any, path: Path, suite: Suite) -> Iterator[tuple[dict[str, Json], SourceCalls]]:
    """Yield the fields of each case, as a case file would hold them, and its calls."""
    recorded = _recording_date(document)
    seen_ids = set()
    for number, entry in enumerate(required_field(document, "cases", list), 1):
        source = SourceCalls(recorded=recorded)
        try:
            fields = _case_fields(require_type(entry, dict, "a case"), path, suite, source)
            if fields["id"] in seen_ids:
                raise InvalidValue(f"an earlier case also has the id {short_repr(fields['id'])}. Change one")
            seen_ids.add(fields["id"])
            source.calls += _calls(entry, suite)
        except InvalidValue as problem:
            sentence = str(problem).rstrip(".")
            raise EvalkitError(f"{files.display_path(path)}: case {number}: {sentence}.") from None
        yield fields, source


def _recording_date(document: dict[str, Any]) -> datetime | None:
    """Return the file's date. A bad one is refused: it is the date at replay, and a ranking may use it."""
    meta = document.get("_meta")
    if not isinstance(meta, dict) or not meta.get("recorded_at"):
        return None
    date = parse_date(meta["recorded_at"])
    if date is None:
        shown = short_repr(meta["recorded_at"])
        raise InvalidValue(f"`recorded_at` must be a date such as 2026-03-04T05:06:07, not {shown}")
    return date


def _case_fields(entry: dict[str, Any], path: Path, suite: Suite, source: SourceCalls) -> dict[str, Json]:
    query = required_field(entry, "query", str)
    case = to_case({key: entry.get(key) for key in ("id", "relevant", "limit")}, path, suite.own_metrics)
    case_id = case.id or case_ids.slug(query)
    limit = dict(case.limit)
    if "min_ndcg" in limit and not case.relevant and not _has_labels_in_suite(case_id, suite):
        bound = limit.pop("min_ndcg")
        source.add_note(
            f"min_ndcg {bound} is left out: the case has no labels, so the script never checked it"
        )

    fields: dict[str, Json] = {"id": case_id, "input": _target_arguments(entry)}
    if case.relevant:
        fields["relevant"] = case.relevant
    if limit:
        fields["limit"] = limit
    return fields


def _has_labels_in_suite(case_id: str, suite: Suite) -> bool:
    return any(case.id == case_id and case.relevant for case in suite.cases)


def _target_arguments(entry: dict[str, Any]) -> dict[str, Json]:
    """Return the arguments as the script passed them on, with its counts as integers."""
    arguments: dict[str, Json] = {key: entry[key] for key in ("query", "mode", "depth") if key in entry}
    for key in ("max_results", "timeout"):
        if key in entry:
            arguments[key] = parse_count(entry[key])
            if arguments[key] == NOT_A_COUNT:
                raise InvalidValue(f"`{key}` must be a whole number, not {short_repr(entry[key])}")
    return arguments


def _calls(entry: dict[str, Any], suite: Suite) -> Iterator[Call]:
    """Yield a call of the search function for each answer of an engine, and then the router's call."""
    search = _choose_function(_search_functions(suite), _DEFAULT_SEARCH, "engine_arg")
    engines = required_field(entry, "engines", dict)
    for engine, answers in engines.items():
        name = short_repr(engine)
        if not engine.strip() or not engine.isprintable() or len(engine) > _MAX_ENGINE_NAME:
            raise InvalidValue(f"{name} cannot name an engine")
        for answer in require_type(answers, list, f"the calls to {name}"):
            yield _function_call(engine, search, require_type(answer, list, f"each call to {name}"))

    if entry.get("decision") is not None:
        router = _choose_function(_pinned_functions(suite), _DEFAULT_ROUTER, "pin")
        engine = suite.functions.get(router, Function()).engine or _short_name(router)
        if engine in engines:
            raise InvalidValue(f"{engine} names an engine and the decision. Give {router} another `engine`")
        yield _function_call(engine, router, required_field(entry, "decision", dict))


def _function_call(engine: str, function: str, value: Json) -> Call:
    return Call(
        engine=engine,
        request=Request.for_function(_dotted(function)),
        response=Response(body=function_values.dump(value)),
        match="order",
    )


def _dotted(function: str) -> str:
    """Return `module:function` as a cassette spells it."""
    return function.replace(":", ".")


def _short_name(function: str) -> str:
    return _dotted(function).rpartition(".")[2]


def _search_functions(suite: Suite) -> list[str]:
    return [name for name, function in suite.functions.items() if function.engine_arg]


def _pinned_functions(suite: Suite) -> list[str]:
    return [name for name, function in suite.functions.items() if function.pin]


def _choose_function(candidates: list[str], default: str, setting: str) -> str:
    """Return the one function that has `setting`. Of several, one that is named like `default` wins."""
    if not candidates:
        return default
    named_like_default = [name for name in candidates if name.endswith(_short_name(default))]
    if named_like_default:
        candidates = named_like_default
    if len(candidates) > 1:
        raise InvalidValue(
            f"{' and '.join(candidates)} each have `{setting}`. Keep it on one while you import"
        )
    return candidates[0]


def missing_settings(suite: Suite, calls: Sequence[Call], has_keys: bool) -> list[str]:
    """Return the lines of TOML that the suite still needs in order to replay a golden's calls."""
    table = _table_name(suite)
    function_by_engine = {call.engine: call.request.url for call in calls}
    lines = []
    suite_lines = _missing_suite_settings(suite, function_by_engine, has_keys)
    if suite_lines:
        lines += [f"[{table}]", *suite_lines]
    function_lines = _missing_function_settings(suite, function_by_engine)
    if function_lines:
        lines += [f"[{table}.functions]", *function_lines]
    return lines


def _table_name(suite: Suite) -> str:
    """Return the name of the suite's table in its settings file."""
    key = suite.name
    if not re.fullmatch(r"[\w-]+", key, re.ASCII):
        key = f'"{key}"'
    if settings.find(suite.root).name == "pyproject.toml":
        return f"tool.evalkit.suites.{key}"
    return f"suites.{key}"


def _missing_suite_settings(suite: Suite, function_by_engine: dict[str, str], has_keys: bool) -> list[str]:
    lines = []
    if not suite.view:
        lines += [
            "# The script measured `bytes` on what an agent is shown, and `max_bytes` counts on that.",
            'view = "search:_strip_for_agent"',
        ]
    if not suite.env and not has_keys:
        pairs = [f'{name} = "stand-in"' for name in _guess_key_variables(suite, function_by_engine)]
        lines += [
            "# The script switched the check for API keys off. Name each variable that the check looks for",
            "# (these are guesses). `env` holds while recording too, so take them out before you record.",
            "env = {" + ", ".join(pairs) + "}",
        ]
    return lines


def _guess_key_variables(suite: Suite, function_by_engine: dict[str, str]) -> list[str]:
    """Return a name such as WEB_API_KEY for each engine that is searched."""
    routers = {_DEFAULT_ROUTER, *map(_dotted, _pinned_functions(suite))}
    variables = []
    for engine, function in sorted(function_by_engine.items()):
        variable = re.sub("[^A-Z0-9]+", "_", engine.upper()) + "_API_KEY"
        if function not in routers and variable not in variables:
            variables.append(variable)
    return variables


def _missing_function_settings(suite: Suite, function_by_engine: dict[str, str]) -> list[str]:
    lines = []
    if not _search_functions(suite):
        lines.append(f'{json.dumps(_DEFAULT_SEARCH)} = {{engine_arg = "engine"}}')
    if _DEFAULT_ROUTER in function_by_engine.values() and not _pinned_functions(suite):
        lines.append(f'{json.dumps(_DEFAULT_ROUTER)} = {{pin = true, engine = "route_query"}}')
    return lines
