"""Reads the pipeline_golden.json of a replay_eval script: cases, each with what its engines returned."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from evalkit import files
from evalkit.cassette import function_values
from evalkit.cassette.calls import Call, Request, Response
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.interop.foreign import Tape, expect, moment, need, whole
from evalkit.model import Function, Json, Suite
from evalkit.project import case_ids
from evalkit.project.case_fields import to_case
from evalkit.text import short_repr

# The script's own names, for a suite that has none yet.
_SEARCH = "search.engine_search"
_ROUTE = "route.route_query"


def is_golden(document: object) -> bool:
    return isinstance(document, dict) and "cases" in document


def read(document: Any, path: Path, suite: Suite) -> Iterator[tuple[dict[str, Json], Tape]]:
    """Each case as a case file would hold it, and its calls."""
    meta, seen = document.get("_meta"), set()
    given = meta.get("recorded_at") if isinstance(meta, dict) else None
    if not (recorded := moment(given)) and given:  # it is the date at replay, which a ranking may depend on
        raise InvalidValue(
            f"`recorded_at` must be a date such as 2026-03-04T05:06:07, not {short_repr(given)}"
        )
    for number, node in enumerate(need(document, "cases", list), 1):
        tape = Tape(recorded=recorded)
        try:
            record = _record(expect(node, dict, "a case"), path, suite, tape)
            if record["id"] in seen:
                raise InvalidValue(f"an earlier case also has the id {short_repr(record['id'])}. Change one")
            seen.add(record["id"])
            tape.calls += _calls(node, suite)
        except InvalidValue as problem:
            raise EvalkitError(
                f"{files.display_path(path)}: case {number}: {str(problem).rstrip('.')}."
            ) from None
        yield record, tape


def _record(node: dict[str, Any], path: Path, suite: Suite, tape: Tape) -> dict[str, Json]:
    query = need(node, "query", str)
    case = to_case({key: node.get(key) for key in ("id", "relevant", "limit")}, path, suite.measures)
    name, limit = case.id or case_ids.slug(query), dict(case.limit)
    is_labelled = case.relevant or any(each.id == name and each.relevant for each in suite.cases)
    if "min_ndcg" in limit and not is_labelled:
        bound = limit.pop("min_ndcg")
        tape.note(f"min_ndcg {bound} is left out: the case has no labels, so the script never checked it")
    arguments: dict[str, Json] = {key: node[key] for key in ("query", "mode", "depth") if key in node}
    for key in ("max_results", "timeout"):
        if key in node:
            arguments[key] = whole(node[key])  # as the script passed them on
            if arguments[key] < 0:
                raise InvalidValue(f"`{key}` must be a whole number, not {short_repr(node[key])}")
    record = {"id": name, "input": arguments}
    return record | {key: value for key, value in (("relevant", case.relevant), ("limit", limit)) if value}


def _calls(node: dict[str, Any], suite: Suite) -> Iterator[Call]:
    search = _only(_searches(suite), _SEARCH, "engine_arg")
    engines = need(node, "engines", dict)
    for engine, answers in engines.items():
        if not (engine.strip() and engine.isprintable()) or len(engine) > 200:
            raise InvalidValue(f"{short_repr(engine)} cannot name an engine")
        for answer in expect(answers, list, f"the calls to {short_repr(engine)}"):
            yield _call(engine, search, expect(answer, list, f"each call to {short_repr(engine)}"))
    if node.get("decision") is not None:
        route = _only(_pins(suite), _ROUTE, "pin")
        engine = suite.functions.get(route, Function()).engine or re.split("[.:]", route)[-1]
        if engine in engines:
            raise InvalidValue(f"{engine} names an engine and the decision. Give {route} another `engine`")
        yield _call(engine, route, need(node, "decision", dict))


def _call(engine: str, function: str, value: Json) -> Call:
    request = Request.for_function(function.replace(":", "."))
    return Call(engine, request, Response(body=function_values.dump(value)), match="order")


def _searches(suite: Suite) -> list[str]:
    return [name for name, function in suite.functions.items() if function.engine_arg]


def _pins(suite: Suite) -> list[str]:
    return [name for name, function in suite.functions.items() if function.pin]


def _only(names: list[str], usual: str, setting: str) -> str:
    names = [name for name in names if name.endswith(usual.rpartition(".")[2])] or names
    if len(names) > 1:
        raise InvalidValue(f"{' and '.join(names)} each have `{setting}`. Keep it on one while you import")
    return names[0] if names else usual


def settings(suite: Suite, calls: Iterable[Call], table: str, has_keys: bool) -> list[str]:
    """The lines of TOML that the suite still needs. `table` is its own table's name."""
    engines: Mapping[str, str] = {call.engine: call.request.url for call in calls}
    pins = {_ROUTE, *(name.replace(":", ".") for name in _pins(suite))}
    names = sorted(engine for engine, function in engines.items() if function not in pins)
    own, functions = [], []
    if not suite.view:
        own += [
            "# The script measured `bytes` on what an agent is shown, and `max_bytes` counts on that.",
            'view = "search:_strip_for_agent"',
        ]
    if not (suite.env or has_keys):
        keys = dict.fromkeys(re.sub("[^A-Z0-9]+", "_", name.upper()) + "_API_KEY" for name in names)
        own += [
            "# The script switched the check for API keys off. Name each variable that the check looks for",
            "# (these are guesses). `env` holds while recording too, so take them out before you record.",
            "env = {" + ", ".join(f'{key} = "stand-in"' for key in keys) + "}",
        ]
    if not _searches(suite):
        functions.append(f'{json.dumps(_SEARCH)} = {{engine_arg = "engine"}}')
    if _ROUTE in engines.values() and not _pins(suite):
        functions.append(f'{json.dumps(_ROUTE)} = {{pin = true, engine = "route_query"}}')
    return [f"[{table}]", *own] * bool(own) + [f"[{table}.functions]", *functions] * bool(functions)
