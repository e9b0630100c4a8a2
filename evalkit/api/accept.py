"""`accept`: make the replayed results the baseline."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from evalkit.api.evaluation import evaluate, load_evaluations
from evalkit.api.sharing import with_sharing_tried
from evalkit.compare import baseline
from evalkit.compare.baseline import Baseline, Dialect
from evalkit.compare.behaviour import has_same_cassette
from evalkit.compare.diff import is_same_output
from evalkit.compare.spellings import spelled_out
from evalkit.compare.views import is_same_view
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.grade.audit import require_readable
from evalkit.grade.metrics import json_size
from evalkit.metric_kinds import LATENCY, is_tie
from evalkit.model import Comparison, Execution, Report, Result, Suite, SuiteReport
from evalkit.runner.pool import kept_warm
from evalkit.text import clip, count_of, shell_word

_Changes: TypeAlias = dict[str, Result | None]  # case id → the entry to set, or None to remove it

_MAX_CASES_LISTED = 10
_REASON_WIDTH = 200


def accept(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Report:
    """Replay, write the results to the baseline, and return how they differed from the old one."""
    evaluations = load_evaluations(suites, cases, root, tags=tags, variants=variants)
    with kept_warm():
        report = evaluate(evaluations, execution, isolate=True)
        report = Report(tuple(with_sharing_tried(each, execution) for each in report.suites))
    save_results(report, partial=bool(cases or tags))
    return report


def save_results(
    report: Report,
    *,
    partial: bool = False,
    path: Path | None = None,
    dialect: Dialect = "evalkit",
    picked: Sequence[Comparison] | None = None,
) -> None:
    """Write a report's results to each suite's baseline, or to `path`: all of them, or none.

    Unless the report is `partial`, entries of cases that the suite no longer has are removed.
    `picked` narrows a partial report further, to some of its cases.
    """
    cases = report.cases if picked is None else picked
    _refuse_unusable(cases, has_settings=report.suites[0].suite.wiki_flags is None)
    updates = []
    for suite_report in report.suites:
        suite = suite_report.suite
        old = _load_old(suite, path, suite_count=len(report.suites))
        changes = _changes(suite, cases, old, partial)
        if changes:
            _refuse_undecided_run(suite_report, old, partial, path or suite.baseline)
            _require_readable_after(changes, old, suite)
            updates.append((suite, changes))
    for suite, changes in updates:
        baseline.save(suite, changes, path=path, dialect=dialect)


def _load_old(suite: Suite, path: Path | None, suite_count: int) -> Baseline:
    """Return the entries that are about to be replaced."""
    if path is None:
        return baseline.load(suite) or {}
    if path.is_file() and path.stat().st_size == 0:  # as from mktemp
        return {}
    return baseline.load(suite, path, shared=suite_count > 1) or {}


def _changes(suite: Suite, cases: Sequence[Comparison], old: Baseline, partial: bool) -> _Changes:
    """Return the changes to one suite's baseline. There are none if no case is of that suite."""
    changes: _Changes = {}
    for case in cases:
        if case.suite == suite.name:
            changes[case.id] = _entry_to_store(case, old.get(case.id), suite)
    if changes and not partial:
        for case_id in old:
            changes.setdefault(case_id, None)
    return changes


def _entry_to_store(case: Comparison, old: Result | None, suite: Suite) -> Result | None:
    """Return the entry that holds the result of each recording, or None for a missing case."""
    results = []
    for number, recording in enumerate(case.recordings, 1):
        if recording.result:
            results.append(_result_to_store(recording.result, old and old.recording(number), suite))
    if not (results and case.result):
        return None
    return Result.of_recordings(results)._replace(needs_own_process=case.result.needs_own_process)


def _result_to_store(new: Result, old: Result | None, suite: Suite) -> Result:
    """Return the new result, but with the old values where the two differ only by noise.

    Such differences then do not rewrite the entry's lines.
    """
    if not new.has_output:
        return new
    if old and old.has_output:
        new = _with_old_latency(new, old)
        # All or nothing, since the view spells out this very output's floats and ignored fields.
        if is_same_output(old.output, new.output, suite) and is_same_view(old, new, suite):
            metrics = {**new.metrics, "bytes": json_size(old.view if old.has_view else old.output)}
            return new._replace(output=old.output, view=old.view, ignored=old.ignored, metrics=metrics)
    if new.ignored:
        return new._replace(ignored=spelled_out(new.ignored, new.view))
    return new


def _with_old_latency(new: Result, old: Result) -> Result:
    """Return the new result, with the old latency if the cassette is the same and the two are a tie."""
    if LATENCY not in new.metrics or LATENCY not in old.metrics or not has_same_cassette(old, new):
        return new
    if not is_tie(LATENCY, old.metrics[LATENCY], new.metrics[LATENCY]):
        return new
    return new._replace(metrics={**new.metrics, LATENCY: old.metrics[LATENCY]})


def _require_readable_after(changes: _Changes, old: Baseline, suite: Suite) -> None:
    """Raise if the baseline would be left with outputs that the suite's settings cannot grade."""
    results = {**old, **changes}.values()
    outputs = [result.output for result in results if result and result.has_output]
    require_readable(suite, suite.cases, outputs)


def _refuse_unusable(cases: Sequence[Comparison], has_settings: bool) -> None:
    """Raise if any case crashed or is stale."""
    unusable = [case for case in cases if case.is_unusable]
    if not unusable:
        return
    lines = [f"no baseline was written: {count_of(len(unusable), 'case')} cannot be accepted."]
    for case in unusable[:_MAX_CASES_LISTED]:
        name = clip(f"{case.suite}/{case.id}")
        lines.append(f"  {case.verdict} {name}: {clip(case.reasons[0], _REASON_WIDTH)}")
        lines += [f"    hint: {clip(hint, _REASON_WIDTH)}" for hint in case.hints]
    if len(unusable) > _MAX_CASES_LISTED:
        lines.append(f"  … and {len(unusable) - _MAX_CASES_LISTED:,} more")
    if has_settings:  # these commands do not work in a wikieval project
        names = dict.fromkeys(case.suite for case in unusable)
        suites = "".join(f" {shell_word(name)}" for name in names) if "@" in "".join(names) else ""
        if any(case.verdict == "stale" for case in unusable):
            lines.append(f"Run: evalkit record{suites} --missing")
        else:
            lines.append(f"Run: evalkit replay{suites}")
        if len(unusable) < len(cases):
            lines.append(f"To accept other cases meanwhile: evalkit accept{suites} --case ID")
    raise EvalkitError("\n".join(lines))


def _refuse_undecided_run(suite_report: SuiteReport, old: Baseline, partial: bool, path: Path) -> None:
    """Raise if a run in which no case was decided would replace entries that were."""
    ran = [case for case in suite_report.cases if case.case and case.result]
    if any(map(_is_decided, ran)):
        return
    replaced = list(old.values())
    if partial:
        replaced = [old[case.id] for case in ran if case.id in old]
    # An entry without a status is a pipeline case's output.
    if any(entry.status in ("pass", "fail", None) for entry in replaced):
        raise EvalkitError(
            f"{display_path(path)}: this run decided nothing, "
            "so it does not replace a baseline that has results.\n"
            "Check that the cases have outputs, and run `evalkit judge` for those that need it."
        )


def _is_decided(comparison: Comparison) -> bool:
    """Say whether a case passed or failed, or is a pipeline case with an output."""
    assert comparison.case and comparison.result
    if comparison.status in ("pass", "fail"):
        return True
    return comparison.result.has_output and not comparison.case.is_page
