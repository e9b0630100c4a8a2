"""Gathers the facts about one case and its baseline entry. `verdicts.py` has the rule that judges them."""

from typing import NamedTuple

from evalkit.cassette.secrets.stand_ins import MARK
from evalkit.compare.assert_changes import assert_changes
from evalkit.compare.behaviour import call_changes, credential_changes, latency_changes, play_changes
from evalkit.compare.diff import diff_outputs
from evalkit.compare.tools import ToolDiff, describe_tool_change, diff_tools
from evalkit.compare.views import diff_views, is_same_view, unstored_view_change
from evalkit.grade.equality import identical
from evalkit.grade.grader import Grader
from evalkit.grade.limits import broken_limits
from evalkit.grade.metrics import SCORE
from evalkit.grade.ranking import drop_ignored
from evalkit.metric_kinds import (
    CALL_METRICS,
    COMPARED_DECIMALS,
    LATENCY,
    describe_change,
    format_metric,
    improvement,
    is_quality,
)
from evalkit.model import STALE_NOTES, Case, Diff, Result, Run, Suite
from evalkit.text import as_text, count_of, first_line


class Evidence(NamedTuple):
    """What a verdict rests on. Each list holds reasons, worded for the report."""

    before: Result | None  # the baseline's entry, graded with today's labels
    after: Result
    diff: Diff
    view_diff: Diff
    metric_pairs: dict[str, tuple[float, float]]  # metric → before, after
    errors: list[str]
    stale: list[str]
    broken_limits: tuple[str, ...]
    lost: list[str]  # a pass, an assert, the output or a metric is gone; a good mean does not excuse these
    worse: list[str]  # quality metrics that got worse
    better: list[str]  # a pass or an assert that was won, and quality metrics that got better
    other_changes: list[str]  # of the status, the calls, the tools, the latency or the size of a view
    tool_diff: ToolDiff = ()
    unscored: tuple[str, ...] = ()  # those of `lost` that say why a scorer has no number for the entry

    @property
    def has_changes_beside_diffs(self) -> bool:
        """Whether anything differs from the baseline, apart from the output and the view."""
        return bool(self.lost or self.worse or self.better or self.other_changes)


class _Sides(NamedTuple):
    """The baseline's entry and today's result, made comparable."""

    before: Result | None
    after: Result
    diff: Diff = Diff()
    view_diff: Diff = Diff()
    view_change: str | None = None  # where the entry has no view to diff
    labels_miss_baseline: bool = False  # today's labels know none of the entry's results
    unscored: tuple[str, ...] = ()  # why a scorer's number cannot be had for the entry


def gather_evidence(grader: Grader, case: Case, run: Run, stored: Result | None) -> Evidence:
    """Grade a run, and return how it compares with the baseline's entry `stored`."""
    sides = _make_comparable(grader, case, run, stored)
    before, after = sides.before, sides.after
    if before is not None:
        before, after = grader.costs.align(before, after, run)
    stale = _stale_reasons(run) or _unknown_asserts(after)
    errors = []
    if run.error is not None:
        errors.append(first_line(run.error))
    elif after.scorer_errors and not stale:
        errors += after.scorer_errors
    elif not (stale or after.has_output or after.decision):
        errors.append("the outputs file has no entry for this case")

    metric_pairs = _metric_pairs(before, after)
    worse, better = quality_changes(metric_pairs, grader.suite)
    broken: tuple[str, ...] = ()
    lost = []
    other_changes = []
    tool_diff: ToolDiff = ()
    # A run that broke off without an output lacks everything, and its error already says why.
    broke_off = bool(errors or stale) and not after.has_output
    if not broke_off:
        if case.limit and not stale:  # whose metrics are unknown, or come of made-up answers
            broken = broken_limits(_with_known_limits(case, run), after.metrics, after.why_unknown)
        lost = _losses(case, sides)
        if before is not None:
            if after.status == "pass" and before.status not in ("pass", None):
                better.insert(0, _status_change(before, after))
            elif not lost and before.status not in (None, after.status):
                other_changes.append(_status_change(before, after))
            lost_asserts, won_asserts = assert_changes(case, grader.redacted.case(case), before, after)
            lost += lost_asserts
            better += won_asserts
            if stale or not after.has_output:  # its plays and its time then say nothing about the code
                other_changes += call_changes(before, after, run)
            else:
                tool_diff = diff_tools(before, after, run)
                if tool_diff:
                    other_changes.append(describe_tool_change(before, after))
                elif after.tools and before.tools:  # so that chance does not rewrite the baseline
                    after = after._replace(tools=before.tools)
                other_changes += call_changes(before, after, run) or play_changes(before, after, run)
                other_changes += credential_changes(before, after)
                other_changes += latency_changes(before, after, run)
                other_changes += [] if sides.diff else _type_changes(before, after)
        if sides.view_change:
            other_changes.append(sides.view_change)
    return Evidence(
        before=before,
        after=after,
        diff=sides.diff,
        view_diff=sides.view_diff,
        metric_pairs=metric_pairs,
        errors=errors,
        stale=stale,
        broken_limits=broken,
        lost=lost,
        worse=worse,
        better=better,
        other_changes=other_changes,
        tool_diff=tool_diff,
        unscored=sides.unscored,
    )


def _type_changes(before: Result, after: Result) -> list[str]:
    """Describe the first place where outputs with the same JSON differ in a type or in a table's columns."""
    if not (before.knows(LATENCY) and after.knows(LATENCY)):  # an entry of format 1 has no types
        return []
    for path in sorted({*before.types, *after.types}):
        old, new = (side.types.get(path, "plain data") for side in (before, after))
        if old != new:
            return [f"the type at `{path}` changed: {old} → {new}"]
    return []


def _with_known_limits(case: Case, run: Run) -> Case:
    """Return the case without its limits on latency, where a live call has taken real time."""
    if not run.live_calls:
        return case
    return case._replace(limit={name: bound for name, bound in case.limit.items() if LATENCY not in name})


def _make_comparable(grader: Grader, case: Case, run: Run, stored: Result | None) -> _Sides:
    """Grade the run, and grade the stored output again with today's labels and settings."""
    suite = grader.suite
    after = grader.grade(case, run)
    if not (stored and stored.has_output and after.has_output):
        return _Sides(stored, after)

    labels_edited = _labels_digest(stored) != _labels_digest(after)
    is_identical = identical(stored.output, after.output)
    if not (is_identical or stored.is_redacted_by_origin) and MARK in as_text([stored.output, after.output]):
        from evalkit.compare.old_redaction import as_redacted_today  # few outputs hold a secret

        stored = as_redacted_today(
            stored._replace(output=drop_ignored(stored.output, suite.ignore)), after, suite
        )
        is_identical = identical(stored.output, after.output)
    if is_identical and stored.has_view and after.has_view:
        is_identical = identical(stored.view, after.view)
    labels_miss_baseline = False
    diff = view_diff = Diff()
    if is_identical:
        if not isinstance(after.output, str):  # keep one copy in memory
            after = after._replace(output=stored.output)
        before = _regrade_identical(stored, after)
    else:
        before = grader.regrade(case, stored)
        diff = diff_outputs(before.output, after.output, suite)
        view_diff = diff_views(before, after, suite)
        if not diff:
            after = _without_noise_in_size(before, after, suite)
        if diff and labels_edited and grader.is_unmatched(case, stored):
            labels_miss_baseline = True
            before = before._replace(metrics={**before.metrics, **stored.metrics})
    if after.decision and labels_edited:
        before = grader.rescore(case, before, after)
    unscored: tuple[str, ...] = ()
    if suite.scorers:
        before, unscored = grader.scorers.rescore(case, run, stored, before, after)
    view_change = None
    if after.has_view and not before.has_view and not diff:
        view_change = unstored_view_change(before, after, run, is_identical)
    return _Sides(
        before=before,
        after=after,
        diff=diff,
        view_diff=view_diff,
        view_change=view_change,
        labels_miss_baseline=labels_miss_baseline,
        unscored=unscored,
    )


def _labels_digest(result: Result) -> str | None:
    """Return the digest of the labels, asserts and expected answer that a result was graded with."""
    if not result.sources:
        return None
    return result.sources.get("labels")


def _regrade_identical(stored: Result, after: Result) -> Result:
    """Return what `Grader.regrade` would make of an entry whose output and view are today's, at no cost."""
    not_of_output = (SCORE, LATENCY, *CALL_METRICS)
    today = {name: value for name, value in after.metrics.items() if name not in not_of_output}
    if after.has_view and not stored.has_view:
        del today["bytes"]
    return stored._replace(output=after.output, metrics={**stored.metrics, **today})


def _without_noise_in_size(before: Result, after: Result, suite: Suite) -> Result:
    """Return an unchanged output's result, with the baseline's `bytes` if only a float's digits moved it."""
    # An ignored field that the view spells out does take up room, so it is not excused here.
    if after.has_view and not is_same_view(before._replace(ignored={}), after, suite):
        return after
    return after._replace(metrics={**after.metrics, "bytes": before.metrics["bytes"]})


def _stale_reasons(run: Run) -> list[str]:
    """Return the first reason why the cassette does not cover the run, if there is one."""
    if run.stale is not None:
        return [run.stale]
    for finding in run.findings:
        if finding.note in STALE_NOTES:
            return [finding.message]
    return []


def _unknown_asserts(result: Result) -> list[str]:
    if not (result.decision and result.decision.unknown):
        return []
    asserts = count_of(result.decision.unknown, "assert")
    return [
        f"the output holds a secret's stand-in, and only a recording can judge {asserts} on the real value"
    ]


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


def quality_changes(
    metric_pairs: dict[str, tuple[float, float]], suite: Suite
) -> tuple[list[str], list[str]]:
    """Describe the quality metrics that got worse, and those that got better."""
    worse = []
    better = []
    for name, (before, after) in metric_pairs.items():
        if before == after or not is_quality(name):
            continue
        before = round(before, COMPARED_DECIMALS)
        after = round(after, COMPARED_DECIMALS)
        gain = improvement(name, after - before, suite)
        if gain < 0:
            worse.append(describe_change(name, before, after))
        elif gain > 0:
            better.append(describe_change(name, before, after))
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
    return [*losses, *sides.unscored]


def _status_change(before: Result, after: Result) -> str:
    return f"{before.status} → {after.status or 'not graded'}"
