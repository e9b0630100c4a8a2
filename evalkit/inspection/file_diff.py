"""Two versions of a cassette or a baseline, in the comparator's terms."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from evalkit.cassette import decode
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.matching import describe_request
from evalkit.cassette.pairing import pair_calls
from evalkit.cassette.refresh import VOLATILE_HEADER
from evalkit.compare.diff import diff_outputs, diff_values
from evalkit.compare.equality import identical
from evalkit.inspection.guess_ranking import as_rankings
from evalkit.model import Case, Diff, FieldChange, Json, Result, Suite

State: TypeAlias = Literal["added", "removed", "changed"]


class Change(NamedTuple):
    """One call of a cassette, or one entry of a baseline."""

    name: str  # the engine, or the case
    state: State
    before: Result | None  # for a call, `output` is its answer as data
    after: Result | None
    suite: Suite  # with the `results` and `key` that those outputs are read by
    diff: Diff = Diff()
    fields: tuple[FieldChange, ...] = ()  # of the request, outcome and headers; or the metrics and status
    call: Call | None = None
    case: Case | None = None


class FileChange(NamedTuple):
    path: Path
    kind: Literal["cassette", "baseline"]
    state: State
    changes: tuple[Change, ...] = ()
    fields: tuple[FieldChange, ...] = ()  # of the file as a whole
    minor: int = 0  # calls or entries that differ in nothing that is shown


def diff_cassettes(path: Path, old: Cassette | None, new: Cassette | None, suite: Suite) -> FileChange:
    before, after = old or Cassette(), new or Cassette()
    pairs = pair_calls(before.every_call, after.every_call, suite.ignore_request)
    found = [_call(*pair, suite) for pair in pairs if _lines(pair[0]) != _lines(pair[1])]
    changes = tuple(change for change in found if _is_news(change))
    fields = diff_values(_run(before), _run(after)) if old and new else ()
    return FileChange(path, "cassette", _state(old, new), changes, fields, len(found) - len(changes))


def diff_baselines(
    path: Path, old: Mapping[str, Result] | None, new: Mapping[str, Result] | None, suite: Suite
) -> FileChange:
    """Metrics are the stored ones, since it is the files that are compared."""
    before, after = old or {}, new or {}
    cases = {case.id: case for case in suite.cases}
    changes, minor = [], 0
    for name in sorted({*before, *after}):
        was, now = before.get(name), after.get(name)
        change = Change(name, _state(was, now), was, now, suite, case=cases.get(name))
        if was and now:
            fields = diff_values(_entry(was), _entry(now))
            change = change._replace(diff=diff_outputs(was.output, now.output, suite), fields=fields)
        if _is_news(change):
            changes.append(change)
        elif was and now and not identical([was.sources, was.output], [now.sources, now.output]):
            minor += 1
    means = diff_values(_means(before), _means(after)) if old and new else ()
    return FileChange(path, "baseline", _state(old, new), tuple(changes), means, minor)


def _state(old: object, new: object) -> State:
    return "added" if old is None else "removed" if new is None else "changed"


def _is_news(change: Change) -> bool:
    return bool(change.state != "changed" or change.diff or change.fields)


def _entry(result: Result) -> dict[str, Json]:
    entry: dict[str, Json] = {**result.metrics, "calls": result.calls or {}, "has output": result.has_output}
    if decision := result.decision:
        entry |= {"status": decision.status, "decided_by": decision.decided_by, "model": decision.model}
    return entry


def _means(entries: Mapping[str, Result]) -> dict[str, float]:
    values = defaultdict(list)
    for entry in entries.values():
        for name, value in entry.metrics.items():
            values[name].append(value)
    return {f"mean {name}": round(sum(each) / len(each), 4) for name, each in values.items()}


def _run(cassette: Cassette) -> dict[str, Json]:
    """What else a replay takes from a cassette, but for the seed and the timings."""
    return {
        "recorded": (cassette.recorded or "")[:10],
        "secrets": {**(cassette.startup.secrets if cassette.startup else {}), **cassette.secrets},
    }


def _lines(call: Call | None) -> object:
    return call and (call.request, call.response, call.failure, call.match)


def _call(old: Call | None, new: Call | None, suite: Suite) -> Change:
    call = new or old
    assert call
    values = [decode.read(side.response).value for side in (old, new) if side]
    values, reading = as_rankings(values, suite)
    was, now = (Result(call.engine, values[at], True) if side else None for side, at in ((old, 0), (new, -1)))
    change = Change(call.engine, _state(old, new), was, now, reading, call=call)
    if not (old and new):
        return change
    fields = diff_values(_frame(old, suite), _frame(new, suite))
    return change._replace(diff=diff_outputs(values[0], values[1], reading), fields=fields)


def _frame(call: Call, suite: Suite) -> dict[str, Json]:
    """A call without its answer, and without the headers that are new every time."""
    headers: dict[str, str] = {}
    for name, value in call.response.headers if call.response else ():
        if not VOLATILE_HEADER.fullmatch(name := name.lower()):
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    frame = {"request": describe_request(call.request, suite.ignore_request), "outcome": call.outcome}
    return (
        frame
        | {"headers": headers, "match": call.match}
        | ({"error": call.failure._asdict()} if call.failure else {})
    )
