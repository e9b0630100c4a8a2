"""What an engine's failure does to a suite, and so what the engine is worth."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from evalkit.compare.equality import same
from evalkit.compare.significance import shifts
from evalkit.grade.grader import Grader
from evalkit.metric_kinds import COMPARED_DECIMALS, is_quality
from evalkit.model import Fault, Finding, Result, Run, Shift, Suite

_UNRECORDED = ("not_recorded", "request_changed", "escaped")


class Outage(NamedTuple):
    """The suite with one engine failing in one way."""

    fault: Fault
    shifts: Mapping[
        str, Shift
    ]  # over all cases but the unrecorded; empty if none that calls the engine is left
    changed: tuple[str, ...]  # cases that ran on, to another output
    crashed: Mapping[str, str]  # case → the error
    lost: tuple[str, ...]  # cases that passed, and now fail
    unjudged: tuple[str, ...]  # cases whose new output has no score that compares
    unrecorded: Mapping[str, tuple[Finding, ...]]  # case → its fallback calls, whose answers nobody knows


class Worth(NamedTuple):
    engine: str
    cases: int  # that call it
    outages: tuple[Outage, ...]
    loss: float | None = None  # in the ranking's metric, averaged over the faults; None where not known
    rank: int | None = None


class Ablation(NamedTuple):
    suite: Suite
    cases: int  # that were measured
    means: Mapping[str, float]  # with every engine answering
    ranked_by: str  # a metric, or "unchanged": the share of cases that keep their output
    engines: tuple[Worth, ...]  # the most valuable first
    skipped: Mapping[str, str]  # case → why it does not replay even so


def outage(fault: Fault, runs: Iterable[Run], healthy: Mapping[str, Result], grader: Grader) -> Outage:
    """`runs` are of the cases that call the engine. The others count as unchanged."""
    cases = {case.id: case for case in grader.suite.cases}
    after = {name: result.metrics for name, result in healthy.items()}
    changed, lost, unjudged, crashed, unrecorded = [], [], [], {}, {}
    is_measured = False
    for run in sorted(runs, key=lambda run: run.case):
        was = healthy[run.case]
        # This comes first: such a call is refused at replay, which may be all that crashed the case.
        if calls := tuple(finding for finding in run.findings if finding.note in _UNRECORDED):
            unrecorded[run.case], after[run.case] = calls, {}
            continue
        is_measured = True
        if run.error is not None:
            crashed[run.case], after[run.case] = run.error.partition("\n")[0], dict.fromkeys(was.metrics, 0)
            continue
        now = grader.grade(cases[run.case], run)
        after[run.case] = metrics = {"kept": 0, **now.metrics}  # an output with no list has no results
        if not same(was.output, now.output):
            changed.append(run.case)
        if was.status == "pass" and now.status in ("fail", "no-output"):
            lost.append(run.case)
            metrics.setdefault("score", 0)
        elif "score" in was.metrics and "score" not in metrics:
            unjudged.append(run.case)
    pairs = defaultdict(list)
    for name, was in healthy.items() if is_measured else ():
        for metric in was.metrics.keys() & after[name].keys():
            pairs[metric].append((was.metrics[metric], after[name][metric]))
    if unjudged:  # only the outputs that stayed the same or plainly failed would be left to average
        pairs.pop("score", None)
    shifted = shifts({metric: pairs[metric] for metric in _in_order(pairs)})
    return Outage(fault, shifted, tuple(changed), crashed, tuple(lost), tuple(unjudged), unrecorded)


def rank_engines(
    suite: Suite, healthy: Mapping[str, Result], engines: Sequence[Worth], skipped: Mapping[str, str]
) -> Ablation:
    names = _in_order({name for result in healthy.values() for name in result.metrics})
    means = {name: fmean(r.metrics[name] for r in healthy.values() if name in r.metrics) for name in names}
    by = next((name for name in names if name != "bytes"), "unchanged")
    weighed = [each._replace(loss=_loss(each, by, len(healthy))) for each in engines]
    weighed.sort(key=lambda each: (each.loss is None, -(each.loss or 0), each.engine))
    losses = [each.loss for each in weighed]
    placed = (
        each._replace(rank=None if each.loss is None else losses.index(each.loss) + 1) for each in weighed
    )
    return Ablation(suite, len(healthy), means, by, tuple(placed), skipped)


def _loss(worth: Worth, metric: str, cases: int) -> float | None:
    if metric == "unchanged":
        known = [each for each in worth.outages if each.shifts]
        losses = [(len(o.changed) + len(o.crashed)) / (cases - len(o.unrecorded)) for o in known]
    else:
        losses = [-each.shifts[metric].change for each in worth.outages if metric in each.shifts]
    return round(fmean(losses), COMPARED_DECIMALS) + 0 if losses else None


def _in_order(metrics: Iterable[str]) -> list[str]:
    first = ("ndcg", "mrr", "score")
    return sorted(
        metrics, key=lambda m: (m == "bytes", not is_quality(m), first.index(m) if m in first else 3, m)
    )
