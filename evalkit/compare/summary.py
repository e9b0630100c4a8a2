"""Sums up a suite's comparisons. It needs nothing but those, so the parts of a run can be joined."""

from collections import Counter
from collections.abc import Sequence

from evalkit.compare.cost_remarks import cost_remarks
from evalkit.compare.engine_remarks import count_live_calls, dropped_remarks, live_warning
from evalkit.compare.means import Paired, means_of, paired_metrics
from evalkit.compare.significance import shifts
from evalkit.compare.unshared import unshared_remarks
from evalkit.compare.untracked import untracked_remarks
from evalkit.compare.verdicts import AnyGate, gate_for
from evalkit.compare.weights import counted, effective_count, is_uneven
from evalkit.grade.audit import unmatched_labels
from evalkit.grade.cascade.unused import unused_field_remarks
from evalkit.grade.ranking import TOP_RANKS, key_texts, ranked_list
from evalkit.metric_kinds import COMPARED_DECIMALS, format_metric, improvement, is_quality
from evalkit.model import Comparison, Shift, Suite, SuiteReport

_WEIGHTED_DECIMALS = 12  # light cases can all fail, and move a mean by less than its usual decimals show
_DATE_LENGTH = len("2000-01-01")


def summarise(
    suite: Suite, cases: Sequence[Comparison], *, compared: bool, gate: AnyGate | None
) -> SuiteReport:
    """Return the suite's report. `compared` says whether there was a baseline."""
    usable = [case for case in cases if not case.is_unusable]
    means = means_of(usable)
    paired = paired_metrics(cases, list(means))
    metric_shifts = shifts(paired.values, paired.weights)
    gates = {gate_for(case.case, suite, gate) for case in cases if case.case}
    if not gates:
        gates = {gate_for(None, suite, gate)}
    failures: tuple[str, ...] = ()
    if "mean" in gates:
        failures = _worsened_means(metric_shifts, paired, suite)
    warnings, remarks = _label_warnings_and_remarks(suite, cases)
    remarks += (*_weight_remarks(cases), *cost_remarks(suite, cases))
    runs = [case.run for case in cases if case.run]
    live_calls = count_live_calls(suite, (run for case in cases for run in case.runs))
    if live_calls:
        warnings = (live_warning(live_calls), *warnings)
    report = SuiteReport(
        suite=suite,
        cases=tuple(cases),
        compared=compared,
        gate="+".join(sorted(gates)),
        means=means,
        covered=dict(Counter(name for case in usable for name in case.metrics)),
        shifts=metric_shifts,
        failures=failures,
        changed_fields=_changed_fields(cases),
        unlabelled_share=_unlabelled_share(suite, cases),
        recorded=_recording_dates(cases),
        warnings=warnings,
        remarks=(
            *remarks,
            *unused_field_remarks(suite),
            *dropped_remarks(runs),
            *untracked_remarks(runs),
            *unshared_remarks(runs),
        ),
    )
    if any(case.tags for case in cases):
        from evalkit.compare.slices import slices_of

        report = report._replace(tags=slices_of(cases, metric_shifts, suite))
    return _under_significant_gate(report, paired) if "significant" in gates else report


def _under_significant_gate(report: SuiteReport, paired: Paired) -> SuiteReport:
    from evalkit.compare.significant_gate import rule_on_means  # `statistics` is slow to import

    ruling = rule_on_means(paired.values, report.shifts, report.suite, paired.weights)
    if ruling.is_undecidable and any(case.failed and case.is_unusable for case in report.cases):
        return report  # those cases fail it, and may be all that the test lacks
    return report._replace(
        failures=ruling.failures, is_undecidable=ruling.is_undecidable, smallest_falls=ruling.smallest_falls
    )


def _worsened_means(metric_shifts: dict[str, Shift], paired: Paired, suite: Suite) -> tuple[str, ...]:
    """Return a line for each quality metric whose mean got worse by more than the tolerance."""
    failures = []
    for name, shift in metric_shifts.items():
        decimals = _WEIGHTED_DECIMALS if is_uneven(paired.weights[name]) else COMPARED_DECIMALS
        loss = round(-improvement(name, shift.change, suite), decimals)
        if is_quality(name) and loss > suite.tolerance:
            is_hidden = round(loss, COMPARED_DECIMALS) <= suite.tolerance
            exactly = f" (by {loss:.6g})" if is_hidden else ""
            failures.append(
                f"mean {name} {format_metric(shift.before)} → {format_metric(shift.after)}{exactly}, "
                f"past the tolerance of {format_metric(suite.tolerance)}"
            )
    return tuple(failures)


def _weight_remarks(cases: Sequence[Comparison]) -> tuple[str, ...]:
    weights = [case.weight for case in cases if case.case]
    if not is_uneven(weights):
        return ()
    equal = effective_count(counted(weights, weights)[1])
    return (
        f"Means are by `weight`, so these {len(weights):,} cases count as about {equal:,.0f} equal ones.",
    )


def _changed_fields(cases: Sequence[Comparison]) -> dict[str, int]:
    """Return the number of cases in which each field changed, the commonest first."""
    counts: Counter[str] = Counter()
    for case in cases:
        counted = set()
        for change in case.diff.fields:
            if change.pattern and change.pattern not in counted:
                counted.add(change.pattern)
                counts[change.pattern] += 1
    return dict(counts.most_common())


def _unlabelled_share(suite: Suite, cases: Sequence[Comparison]) -> float | None:
    """Return the share of the labelled cases' top results that have no label."""
    total = 0
    unlabelled = 0
    for comparison in cases:
        if comparison.is_unusable or not (comparison.case and comparison.case.relevant):
            continue
        labels = comparison.case.relevant
        results = ranked_list(comparison.output, suite) or []
        for key in key_texts(results[:TOP_RANKS], suite):
            total += 1
            if key not in labels:
                unlabelled += 1
    if total == 0:
        return None
    return unlabelled / total


def _recording_dates(cases: Sequence[Comparison]) -> tuple[str, str] | None:
    """Return the dates of the oldest and the newest cassette."""
    dates = []
    for case in cases:
        dates += [run.recorded_at[:_DATE_LENGTH] for run in case.runs if run.recorded_at]
    if not dates:
        return None
    return min(dates), max(dates)


def _label_warnings_and_remarks(
    suite: Suite, cases: Sequence[Comparison]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Point out labels that match no result: as a warning if they look mistyped, and else as a remark."""
    outputs = [case.output for case in cases if case.result and case.result.has_output]
    if len(outputs) != len(suite.cases) or any(case.is_unusable for case in cases):
        return (), ()  # a label may match an output that is not here
    stray = unmatched_labels(suite, outputs)
    if stray is None:
        return (), ()
    message, looks_mistyped = stray
    if looks_mistyped:
        return (message,), ()
    return (), (message,)
