"""What an engine's failure does to a suite, and so what the engine is worth."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from evalkit.compare.diff import is_same_output
from evalkit.compare.repeats import mean_metrics
from evalkit.compare.significance import shifts
from evalkit.compare.weights import weighted_mean
from evalkit.grade.grader import Grader
from evalkit.metric_kinds import COMPARED_DECIMALS, improvement, in_table_order, is_count, kind_of
from evalkit.model import STALE_NOTES, Fault, Finding, Result, Run, Shift, Suite
from evalkit.text import first_line

UNCHANGED = "unchanged"  # in place of a metric: the share of cases that keep their output
_OUTPUT_SIZE = "bytes"  # it says nothing about what an engine is worth, so engines are never ranked by it


class Outage(NamedTuple):
    """The suite with one engine failing in one way."""

    fault: Fault
    # Over all cases but the unrecorded. It is empty if no case that calls the engine is left.
    shifts: Mapping[str, Shift]
    changed: tuple[str, ...]  # cases that ran to the end, with another output
    crashed: Mapping[str, str]  # case → the error
    lost: tuple[str, ...]  # cases that pass with the engine, and fail without it
    unjudged: tuple[str, ...]  # cases whose new output has no score that compares
    unrecorded: Mapping[str, tuple[Finding, ...]]  # case → its fallback calls, whose answers nobody knows

    def crashes_by_exception(self) -> list[list[str]]:
        """Return the ids of the crashed cases, grouped by the type of their exception."""
        groups = defaultdict(list)
        for case_id, error in self.crashed.items():
            exception_type = error.partition(":")[0]  # Python writes an exception as "Type: message"
            groups[exception_type].append(case_id)
        return list(groups.values())

    def fallbacks(self) -> list[tuple[Finding, list[str]]]:
        """Group the unrecorded calls by engine and note. Return each group's first call, and its cases."""
        groups: dict[tuple[str, str], dict[str, Finding]] = defaultdict(dict)
        for case_id, findings in self.unrecorded.items():
            for finding in findings:
                groups[finding.engine, finding.note].setdefault(case_id, finding)
        fallbacks = []
        for call_by_case in groups.values():
            case_ids = list(call_by_case)
            fallbacks.append((call_by_case[case_ids[0]], case_ids))
        return fallbacks


class Worth(NamedTuple):
    """One engine, and what its failures cost."""

    engine: str
    cases: int  # that call it
    outages: tuple[Outage, ...]
    loss: float | None = None  # how much worse the ranking's metric gets, averaged over the faults
    rank: int | None = None  # this and `loss` are None where the loss is not known

    @property
    def unrecorded_cases(self) -> set[str]:
        """The cases that go on to an unrecorded call under any of the faults."""
        case_ids: set[str] = set()
        for outage in self.outages:
            case_ids.update(outage.unrecorded)
        return case_ids

    def findings(self, metric: str) -> set[str]:
        """Return each `Shift.finding` that the metric has under any of the faults."""
        return {outage.shifts[metric].finding for outage in self.outages if metric in outage.shifts}


class Ablation(NamedTuple):
    """A suite's engines, ranked by what their failures cost."""

    suite: Suite
    cases: int  # that were measured
    means: Mapping[str, float]  # with every engine answering
    ranked_by: str  # a metric, or UNCHANGED
    engines: tuple[Worth, ...]  # the most valuable first
    skipped: Mapping[str, str]  # case → why it does not replay even with every engine answering

    @property
    def has_crashes(self) -> bool:
        """Whether any outage crashes a case."""
        return any(outage.crashed for outage in self._outages())

    @property
    def has_significant_changes(self) -> bool:
        """Whether any outage changes a mean significantly."""
        for worth in self.engines:
            for metric in self.means:
                if "significant" in worth.findings(metric):
                    return True
        return False

    @property
    def has_unknown_changes(self) -> bool:
        """Whether any outage changes a mean by an amount that cannot be known offline."""
        return any(self.means.keys() - outage.shifts.keys() for outage in self._outages())

    def _outages(self) -> list[Outage]:
        outages: list[Outage] = []
        for worth in self.engines:
            outages += worth.outages
        return outages


def measure_outage(
    fault: Fault, runs: Iterable[Run], healthy: Mapping[str, Result], grader: Grader
) -> Outage:
    """Compare the runs under a fault with the `healthy` results, those with every engine answering.

    `runs` are of the cases that call the engine. The other cases count as unchanged. With `repeat`, a case
    counts by its means, and is listed for what any of its recordings did.
    """
    suite = grader.suite
    cases = {case.id: case for case in suite.cases}
    metrics_after = {
        case_id: [each.metrics for each in entry.recordings] for case_id, entry in healthy.items()
    }
    changed, lost, unjudged = [], [], []
    crashed, unrecorded = {}, {}
    is_any_measured = False
    for run in sorted(runs, key=attrgetter("case", "recording")):
        index = run.recording - 1
        before = healthy[run.case].recordings[index]
        # This comes first: such a call is refused at replay, which may be all that crashed the case.
        unrecorded_calls = tuple(finding for finding in run.findings if finding.note in STALE_NOTES)
        if unrecorded_calls:
            unrecorded[run.case] = unrecorded_calls
            metrics_after[run.case][index] = {}
            continue
        is_any_measured = True
        if run.error is not None:
            crashed[run.case] = first_line(run.error)
            metrics_after[run.case][index] = _as_zeros(before.metrics, suite)
            continue

        after = grader.grade(cases[run.case], run)
        if not is_same_output(before.output, after.output, suite):
            changed.append(run.case)
        vanished = before.metrics.keys() - after.metrics.keys()
        # A count that vanished is 0: an output with no list has no results.
        counted_as_zero = [metric for metric in vanished if is_count(metric)]
        if before.status == "pass" and after.status in ("fail", "no-output"):
            lost.append(run.case)
            counted_as_zero += _scores(vanished, suite)
        elif _scores(vanished, suite):
            unjudged.append(run.case)
        metrics_after[run.case][index] = {**_as_zeros(counted_as_zero, suite), **after.metrics}

    metric_shifts = {}
    if is_any_measured:
        metric_shifts = _metric_shifts(healthy, metrics_after, suite, has_unjudged=bool(unjudged))
    return Outage(
        fault=fault,
        shifts=metric_shifts,
        changed=tuple(dict.fromkeys(changed)),
        crashed=crashed,
        lost=tuple(dict.fromkeys(lost)),
        unjudged=tuple(dict.fromkeys(unjudged)),
        unrecorded=unrecorded,
    )


def rank_engines(
    suite: Suite, healthy: Mapping[str, Result], engines: Sequence[Worth], skipped: Mapping[str, str]
) -> Ablation:
    """Give each engine its loss and its rank. Engines with equal losses share a rank."""
    means = _means(healthy, suite)
    ranked_by = next((metric for metric in means if metric != _OUTPUT_SIZE), UNCHANGED)
    with_losses = [worth._replace(loss=_loss(worth, ranked_by, len(healthy), suite)) for worth in engines]
    with_losses.sort(key=_largest_loss_first)

    losses = [worth.loss for worth in with_losses]
    ranked = []
    for worth in with_losses:
        rank = None if worth.loss is None else losses.index(worth.loss) + 1
        ranked.append(worth._replace(rank=rank))
    return Ablation(
        suite=suite,
        cases=len(healthy),
        means=means,
        ranked_by=ranked_by,
        engines=tuple(ranked),
        skipped=skipped,
    )


def _as_zeros(metrics: Iterable[str], suite: Suite) -> dict[str, float]:
    """Give 0 to metrics that a case has lost. Where lower is better, that would be a gain, so skip those."""
    return {metric: 0 for metric in metrics if kind_of(metric, suite).better != "lower"}


def _scores(metrics: Iterable[str], suite: Suite) -> list[str]:
    """Return those of the metrics that come from asserts or a judge."""
    return [metric for metric in metrics if kind_of(metric, suite).needs == "checks"]


def _metric_shifts(
    healthy: Mapping[str, Result],
    metrics_after: Mapping[str, Sequence[Mapping[str, float]]],
    suite: Suite,
    *,
    has_unjudged: bool,
) -> dict[str, Shift]:
    weight_of = _case_weights(suite)
    pairs, weights = defaultdict(list), defaultdict(list)
    for case_id, entry in healthy.items():
        before, after = _case_means(entry), mean_metrics(metrics_after[case_id])
        for metric in before.keys() & after.keys():
            pairs[metric].append((before[metric], after[metric]))
            weights[metric].append(weight_of.get(case_id, 1.0))
    if has_unjudged:  # only the outputs that stayed the same or plainly failed would be left to average
        for metric in _scores(pairs, suite):
            del pairs[metric]
    return shifts({metric: pairs[metric] for metric in in_table_order(pairs)}, weights)


def _case_means(entry: Result) -> dict[str, float]:
    return mean_metrics([each.metrics for each in entry.recordings])


def _case_weights(suite: Suite) -> dict[str, float]:
    return {case.id: case.weight for case in suite.cases}


def _means(results: Mapping[str, Result], suite: Suite) -> dict[str, float]:
    weight_of = _case_weights(suite)
    values, weights = defaultdict(list), defaultdict(list)
    for case_id, result in results.items():
        for metric, value in _case_means(result).items():
            values[metric].append(value)
            weights[metric].append(weight_of.get(case_id, 1.0))
    return {metric: weighted_mean(values[metric], weights[metric]) for metric in in_table_order(values)}


def _loss(worth: Worth, metric: str, case_count: int, suite: Suite) -> float | None:
    losses = []
    for outage in worth.outages:
        if metric == UNCHANGED and outage.shifts:
            affected = {*outage.changed, *outage.crashed}.difference(outage.unrecorded)
            losses.append(len(affected) / (case_count - len(outage.unrecorded)))
        elif metric in outage.shifts:
            losses.append(-improvement(metric, outage.shifts[metric].change, suite))
    if not losses:
        return None
    return round(fmean(losses), COMPARED_DECIMALS) + 0  # adding 0 turns -0.0 into 0.0


def _largest_loss_first(worth: Worth) -> tuple[bool, float, str]:
    return worth.loss is None, -(worth.loss or 0), worth.engine
