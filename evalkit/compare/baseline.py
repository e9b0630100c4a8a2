"""The baseline store: loads and saves a suite's accepted results.

    {"schema": "evalkit-baseline/2", "cases": {ID: ENTRY, …}}

An entry may lack any of its fields: what it did not store is not compared. So one of format 1 stays as it
is until its case is accepted again. A metric that is null could not be measured. With `repeat`, an entry is
that of the first recording, and lists those of the others under "repeats".

A file from `replay --save-baseline` can hold several suites, as `"suites": {NAME: {ID: ENTRY, …}}`.
A wikieval file is turned into this shape on the way in, and back on the way out.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, TypeAlias

from evalkit import files
from evalkit.cassette.secrets.stand_ins import MARK
from evalkit.compare import baseline_calls, baseline_text
from evalkit.compare.baseline_file import BaselineFile
from evalkit.errors import EvalkitError
from evalkit.grade.equality import identical
from evalkit.metric_kinds import CALLS, COMPARED_DECIMALS, COST
from evalkit.model import Decision, Json, Result, Suite
from evalkit.text import as_text

Dialect: TypeAlias = Literal["evalkit", "wikieval"]
Baseline: TypeAlias = Mapping[str, Result]  # by case id


def load(suite: Suite, path: Path | None = None, *, shared: bool = False) -> dict[str, Result] | None:
    """Return the suite's entries in `path` (by default its own baseline), or None if there is no such file.

    `shared` says that several suites use the file, so it must be able to hold them all.
    """
    path = path or suite.baseline
    if not path.exists():
        if shared and path.resolve() == suite.baseline.resolve():
            raise _one_suite_error(path)
        return None
    file = BaselineFile(path, suite)
    if shared and file.is_of_one_suite:
        raise _one_suite_error(path)
    return {case_id: _to_result(case_id, entry) for case_id, entry in file.entries().items()}


def save(
    suite: Suite,
    changes: Mapping[str, Result | None],
    *,
    path: Path | None = None,
    dialect: Dialect = "evalkit",
) -> None:
    """Set the entries in `changes`, remove those given as None, and leave the others as they are.

    `dialect` is for a new file: one that exists keeps its own. A file that would not change is not written.
    """
    path = (path or suite.baseline).resolve()
    is_suites_own = path == suite.baseline.resolve()
    with files.locked(path):
        file = None
        old_entries = {}
        is_wikieval = dialect == "wikieval"
        # An empty file that the user named, as from mktemp, is new. The suite's own would be damaged.
        if path.exists() and (is_suites_own or path.stat().st_size > 0):
            file = BaselineFile(path, suite)
            old_entries = file.entries()
            is_wikieval = file.is_wikieval
        entries = _apply(changes, old_entries)

        if is_wikieval:
            _write_wikieval(path, entries, file, suite)
        elif file is None and is_suites_own:
            _write(path, baseline_text.dump_one_suite(entries), suite)
        elif file is None:
            _write(path, baseline_text.dump_suites({suite.name: entries}), suite)
        elif _are_identical(old_entries, entries):
            return
        elif file.is_of_one_suite:
            _write(path, baseline_text.dump_one_suite(entries), suite)
        else:
            suites = {**file.document["suites"], suite.name: entries}
            _write(path, baseline_text.dump_suites(dict(sorted(suites.items()))), suite)


def _write(path: Path, pieces: Iterable[str], suite: Suite) -> None:
    """Write a baseline, unless a secret can be found in it."""
    from evalkit.cassette.secrets.leaks import LeakScanner

    files.write_text(path, LeakScanner(suite).checked(pieces, path))


def _one_suite_error(path: Path) -> EvalkitError:
    return EvalkitError(f"{files.display_path(path)}: this baseline is of one suite. Name that suite.")


def _apply(changes: Mapping[str, Result | None], old_entries: dict[str, Json]) -> dict[str, Json]:
    """Return the entries after the changes, sorted by case id."""
    entries = dict(old_entries)
    for case_id, result in changes.items():
        if result is None:
            entries.pop(case_id, None)
        else:
            entries[case_id] = _to_entry(result)
    return dict(sorted(entries.items()))


def _are_identical(old_entries: dict[str, Json], entries: dict[str, Json]) -> bool:
    """Compare one entry at a time, since all at once would copy the whole baseline twice."""
    if list(old_entries) != list(entries):
        return False
    return all(map(identical, old_entries.values(), entries.values()))


def _write_wikieval(path: Path, entries: dict[str, Json], file: BaselineFile | None, suite: Suite) -> None:
    from evalkit.compare.baseline_wikieval import to_wikieval

    previous = file.as_stored if file else {}
    document = to_wikieval(entries, previous, suite)
    if document != previous:
        _write(path, [json.dumps(document, ensure_ascii=False, indent=2) + "\n"], suite)


def _to_result(case_id: str, entry: dict[str, Json]) -> Result:
    metrics = entry.get("metrics") or {}
    unmeasured: tuple[str, ...] = ()
    if None in metrics.values():
        unmeasured = tuple(name for name, value in metrics.items() if value is None)
        metrics = {name: value for name, value in metrics.items() if value is not None}
    decision = None
    if entry.get("status"):
        decision = Decision(entry["status"], entry.get("score"), entry.get("decided_by"), entry.get("model"))
        if decision.score is not None:
            metrics = {**metrics, "score": decision.score}
    return Result(
        case=case_id,
        output=entry.get("output"),
        has_output="output" in entry,
        metrics=metrics,
        decision=decision,
        calls=entry.get("calls"),
        sources=entry.get("sources"),
        asserts=entry.get("asserts"),
        view=entry.get("view"),
        has_view="view" in entry,
        ignored=entry.get("ignored") or {},
        plays=entry.get("plays"),
        types=entry.get("types") or {},
        unmeasured=unmeasured,
        is_redacted_by_origin="redaction" in entry,
        needs_own_process="process" in entry,
        usage=baseline_calls.read_usage(entry.get("usage")),
        tools=baseline_calls.read_tools(entry.get("tools")),
        repeats=tuple(_to_result(case_id, each) for each in entry.get("repeats") or ()),
    )


def _to_entry(result: Result) -> dict[str, Json]:
    """Return a result as it is stored. The order of the fields is their order in the file."""
    fields: dict[str, Json] = {}
    decision = result.decision
    if decision:
        fields["status"] = decision.status
        if decision.score is not None:
            fields["score"] = round(decision.score, COMPARED_DECIMALS)
        fields["decided_by"] = decision.decided_by
        fields["model"] = decision.model
    fields["asserts"] = result.asserts
    metrics: dict[str, float | None] = {}
    for name, value in result.metrics.items():
        if name not in ("score", CALLS, COST):  # these follow from the decision, `calls` and `usage`
            metrics[name] = round(value, COMPARED_DECIMALS)
    metrics |= dict.fromkeys(result.unmeasured)
    if metrics:
        fields["metrics"] = metrics
    fields["calls"] = result.calls
    fields |= baseline_calls.to_fields(result)
    fields["plays"] = result.plays
    fields["sources"] = result.sources
    fields["types"] = result.types or None
    fields["ignored"] = result.ignored or None
    fields["redaction"] = "by origin" if MARK in as_text(result.output) else None
    fields["process"] = "its own" if result.needs_own_process else None

    entry = {name: value for name, value in fields.items() if value is not None}
    if result.has_output:
        entry["output"] = result.output  # which may be null
    if result.has_view:
        entry["view"] = result.view
    if result.repeats:
        entry["repeats"] = list(map(_to_entry, result.repeats))
    return entry
