"""Gathers the facts about one case and its baseline entry. `verdicts.py` has the rule that judges them."""

from typing import NamedTuple

from evalkit.compare.diff import diff_outputs
from evalkit.compare.equality import identical
from evalkit.grade.grader import Grader
from evalkit.grade.limits import broken_limits
from evalkit.grade.metrics import json_size
from evalkit.metric_kinds import COMPARED_DECIMALS, format_metric, improvement, is_quality
from evalkit.model import STALE_NOTES, Case, Diff, Result, Run, Suite
from evalkit.text import first_line

_LONGEST_NUMBER = 24  # bytes
_VIEW_BYTES_PER_IGNORED_BYTE = 2  # how much longer a view may spell an ignored field than JSON does


class Evidence(NamedTuple):
    """What a verdict rests on. Each list holds reasons, worded for the report."""

    before: Result | None  # the baseline's entry, graded with today's labels
    after: Result
    diff: Diff
    metric_pairs: dict[str, tuple[float, float]]  # metric → before, after
    errors: list[str]
    stale: list[str]
    broken_limits: tuple[str, ...]
    lost: list[str]  # a pass, the output or a metric is gone; a good mean does not excuse these
    worse: list[str]  # quality metrics that got worse
    better: list[str]  # a pass that was won, and quality metrics that got better
    other_changes: list[str]  # of the status, the calls or the view


class _Sides(NamedTuple):
    """The baseline's entry and today's result, made comparable."""

    before: Result | None
    after: Result
    diff: Diff = Diff()
    view_change: str | None = None
    labels_miss_baseline: bool = False  # today's labels know none of the entry's results


def gather_evidence(grader: Grader, case: Case, run: Run, stored: Result | None) -> Evidence:
    """Grade a run, and return how it compares with the baseline's entry `stored`."""
    sides = _make_comparable(grader, case, run, stored)
    before, after = sides.before, sides.after
    stale = _stale_reasons(run)
    errors = []
    if run.error is not None:
        errors.append(first_line(run.error))
    elif not (stale or after.has_output or after.decision):
        errors.append("the outputs file has no entry for this case")

    metric_pairs = _metric_pairs(before, after)
    worse, better = _quality_changes(metric_pairs)
    broken: tuple[str, ...] = ()
    lost = []
    other_changes = []
    # A run that broke off without an output lacks everything, and its error already says why.
    broke_off = bool(errors or stale) and not after.has_output
    if not broke_off:
        if case.limit:
            broken = broken_limits(case, after.metrics)
        lost = _losses(case, sides)
        if before is not None:
            if after.status == "pass" and before.status not in ("pass", None):
                better.insert(0, _status_change(before, after))
            elif not lost and before.status not in (None, after.status):
                other_changes.append(_status_change(before, after))
            other_changes += _call_changes(before, after)
        if sides.view_change:
            other_changes.append(sides.view_change)
    return Evidence(
        before=before,
        after=after,
        diff=sides.diff,
        metric_pairs=metric_pairs,
        errors=errors,
        stale=stale,
        broken_limits=broken,
        lost=lost,
        worse=worse,
        better=better,
        other_changes=other_changes,
    )


def _make_comparable(grader: Grader, case: Case, run: Run, stored: Result | None) -> _Sides:
    """Grade the run, and grade the stored output again with today's labels and settings."""
    suite = grader.suite
    after = grader.grade(case, run)
    if not (stored and stored.has_output and after.has_output):
        return _Sides(stored, after)

    labels_edited = _labels_digest(stored) != _labels_digest(after)
    is_identical = identical(stored.output, after.output)
    labels_miss_baseline = False
    if is_identical:
        if not isinstance(after.output, str):  # keep one copy in memory
            after = after._replace(output=stored.output)
        before = _regrade_identical(stored, after, suite)
        diff = Diff()
    else:
        before = grader.regrade(case, stored)
        diff = diff_outputs(before.output, after.output, suite)
        if diff and labels_edited and grader.is_unmatched(case, stored):
            labels_miss_baseline = True
            before = before._replace(metrics={**before.metrics, **stored.metrics})
    if after.decision and labels_edited:
        before = grader.rescore(case, before, after)
    view_change = None
    if suite.view and not diff:
        view_change = _view_change(before, after, run, suite, is_identical)
    return _Sides(
        before=before,
        after=after,
        diff=diff,
        view_change=view_change,
        labels_miss_baseline=labels_miss_baseline,
    )


def _labels_digest(result: Result) -> str | None:
    """Return the digest of the labels, asserts and expected answer that a result was graded with."""
    if not result.sources:
        return None
    return result.sources.get("labels")


def _regrade_identical(stored: Result, after: Result, suite: Suite) -> Result:
    """Return what `Grader.regrade` would make of an entry whose output is today's, at no cost."""
    today = dict(after.metrics)
    today.pop("score", None)
    if suite.view:
        del today["bytes"]
    return Result(
        case=stored.case,
        output=after.output,
        has_output=True,
        metrics={**stored.metrics, **today},
        decision=stored.decision,
        calls=stored.calls,
        sources=stored.sources,
    )


def _view_change(before: Result, after: Result, run: Run, suite: Suite, is_identical: bool) -> str | None:
    """Describe a change in the size of the view, for an output that did not change.

    A view may spell out ignored fields, or a float's noise. So its size may move by as much as those could
    explain, which is never more than half of the view.
    """
    if "bytes" not in before.metrics:
        return None
    old_size = before.metrics["bytes"]
    new_size = after.metrics["bytes"]
    if old_size == new_size:
        return None
    allowed = max(old_size, new_size) / 2
    if is_identical and suite.ignore:
        ignored_size = json_size(run.output) - json_size(after.output)
        allowed = min(allowed, _VIEW_BYTES_PER_IGNORED_BYTE * ignored_size + _LONGEST_NUMBER)
    elif is_identical:
        allowed = min(allowed, 0)
    if abs(new_size - old_size) <= allowed:
        return None
    return f"the view changed: {_number_change('bytes', old_size, new_size)}"


def _stale_reasons(run: Run) -> list[str]:
    """Return the first reason why the cassette does not cover the run, if there is one."""
    if run.stale is not None:
        return [run.stale]
    for finding in run.findings:
        if finding.note in STALE_NOTES:
            return [finding.message]
    return []


def _metric_pairs(before: Result | None, after: Result) -> dict[str, tuple[float, float]]:
    """Return both values of each metric that can be compared."""
    if before is None:
        return {}
    pairs = {}
    for name, value in after.metrics.items():
        if name in before.metrics:
            pairs[name] = (before.metrics[name], value)
    if before.decision and after.decision:
        same_tier = before.decision.decided_by in (None, after.decision.decided_by)
        same_model = before.decision.model in (None, after.decision.model)
        if not (same_tier and same_model):
            pairs.pop("score", None)  # another tier or model scores on another scale
    return pairs


def _quality_changes(metric_pairs: dict[str, tuple[float, float]]) -> tuple[list[str], list[str]]:
    """Describe the quality metrics that got worse, and those that got better."""
    worse = []
    better = []
    for name, (before, after) in metric_pairs.items():
        if before == after or not is_quality(name):
            continue
        before = round(before, COMPARED_DECIMALS)
        after = round(after, COMPARED_DECIMALS)
        gain = improvement(name, after - before)
        if gain < 0:
            worse.append(_number_change(name, before, after))
        elif gain > 0:
            better.append(_number_change(name, before, after))
    return worse, better


def _losses(case: Case, sides: _Sides) -> list[str]:
    """Describe the regressions that fail a case even under the `mean` gate."""
    before, after = sides.before, sides.after
    old_status = before.status if before else None
    losses = []
    if before and old_status == "pass" and after.status != "pass":
        losses.append(_status_change(before, after))
    elif after.status == "fail" and old_status != "fail" and not case.is_page:
        # As with a limit, being new is no excuse.
        losses.append("it fails its checks, and that failure has not been accepted")
    if before is None:
        return losses

    # Where the entry passed, the lost pass is reported above, and explains the lost output and score.
    if before.has_output and not after.has_output and not case.is_page and old_status != "pass":
        losses.append("the output vanished")
    for name, value in before.metrics.items():
        if name in after.metrics or not is_quality(name):
            continue
        if name == "score" and (value == 0 or old_status == "pass"):  # a score of 0 had nothing to lose
            continue
        losses.append(f"{name} vanished: it was {format_metric(value)}")
    if sides.labels_miss_baseline:
        losses.append("none of the baseline's results has a label today, so the ranking may be worse")
    return losses


def _call_changes(before: Result, after: Result) -> list[str]:
    """Describe each engine that was called more or less often."""
    if before.calls is None or after.calls is None or before.calls == after.calls:
        return []
    changes = []
    for engine in sorted({*before.calls, *after.calls}):
        old_count = before.calls.get(engine, 0)
        new_count = after.calls.get(engine, 0)
        if old_count != new_count:
            changes.append(_number_change(f"calls to {engine}", old_count, new_count))
    return changes


def _status_change(before: Result, after: Result) -> str:
    return f"{before.status} → {after.status or 'not graded'}"


def _number_change(name: str, before: float, after: float) -> str:
    return f"{name} {format_metric(before)} → {format_metric(after)}"
