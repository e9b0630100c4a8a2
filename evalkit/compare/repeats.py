"""Joins the recordings of a case into one comparison, whose metrics are their means.

Each recording is compared with the baseline's of the same number, so no change in any of them goes unseen.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from math import fsum
from typing import get_args

from evalkit.compare.behaviour import has_same_cassette
from evalkit.compare.diff import with_request_changes
from evalkit.compare.evidence import Evidence, gather_evidence, quality_changes
from evalkit.compare.verdicts import AnyGate, compare_case, conclude, gate_for, to_comparison, unknown_scores
from evalkit.grade.grader import Grader
from evalkit.grade.limits import broken_limits
from evalkit.metric_kinds import is_quality, rounded
from evalkit.model import Case, Comparison, Diff, Result, Run, Suite, Verdict


def compare_recordings(
    grader: Grader, case: Case, runs: Sequence[Run], stored: Result | None, gate: AnyGate | None
) -> Comparison:
    """Grade the run of each recording, in order, and return the case's comparison with the entry `stored`."""
    if len(runs) == 1:
        return compare_case(grader, case, runs[0], stored, gate)
    evidences = []
    recordings = []
    for run in map(with_request_changes, runs):
        entry = stored and stored.recording(run.recording)
        evidences.append(gather_evidence(grader, _with_limits(case, on_quality=False), run, entry))
        recordings.append(to_comparison(grader, case, run, evidences[-1], gate))
    worst = min(recordings, key=_worst_first)
    evidence = _joined_evidence(
        grader.suite, case, evidences, recordings, evidences[worst.runs[0].recording - 1]
    )
    unknown = _numbered(map(unknown_scores, evidences)) or _without_a_mean(evidences, evidence)
    verdict, failed, reasons = conclude(gate_for(case, grader.suite, gate), evidence, unknown)
    return worst._replace(
        verdict=verdict,
        failed=failed,
        reasons=reasons,
        result=evidence.after,
        before=evidence.before,
        changes=evidence.metric_pairs,
        broken_limits=evidence.broken_limits,
        causes=tuple(dict.fromkeys(cause for each in recordings for cause in each.causes)),
        repeats=tuple(recordings),
    )


def recording_differs(grader: Grader, case: Case, run: Run, stored: Result) -> bool | None:
    """Say whether one recording's run is other than `same`. Return None if the entry lacks that recording."""
    entry = stored.recording(run.recording)
    if entry is None:
        return None
    if grader.suite.repeat > 1:
        case = _with_limits(case, on_quality=False)
    return compare_case(grader, case, run, entry, "exact").verdict != "same"


def mean_metrics(recordings: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Return the mean of each metric that all the recordings have."""
    if len(recordings) == 1:
        return dict(recordings[0])
    means = {}
    for name in recordings[0]:
        if all(name in metrics for metrics in recordings):
            # Rounded first, as a baseline has them, or an unchanged mean could differ in its last digit.
            means[name] = fsum(rounded(name, metrics[name]) for metrics in recordings) / len(recordings)
    return means


def _with_limits(case: Case, *, on_quality: bool) -> Case:
    """Return the case with only its limits on quality, which hold for the mean, or with only the others."""
    kept = [name for name in case.limit if is_quality(name.partition("_")[2]) == on_quality]
    return case._replace(limit={name: case.limit[name] for name in kept})


def _worst_first(recording: Comparison) -> tuple[bool, int, bool]:
    is_new = recording.verdict == "new"  # it has no diff to show
    return is_new, get_args(Verdict).index(recording.verdict), recording.status == "pass"


def _joined_evidence(
    suite: Suite, case: Case, evidences: Sequence[Evidence], recordings: Sequence[Comparison], worst: Evidence
) -> Evidence:
    """Return the evidence on the case as a whole. What only one recording did is among its reasons."""
    compared = [each for each in evidences if each.before]
    befores = [each.before for each in evidences if each.before]
    afters = [each.after for each in evidences]
    after = worst.after._replace(metrics=mean_metrics([result.metrics for result in afters]))
    if after.decision:  # an assert may wait for a model's score in any recording, not only in the worst
        waiting = max(result.decision.waiting for result in afters if result.decision)
        after = after._replace(decision=after.decision._replace(waiting=waiting))
    before = None
    pairs = {}
    if befores:
        means = mean_metrics([result.metrics for result in befores])
        before = (worst.before or befores[0])._replace(metrics=means)
        for name, value in after.metrics.items():
            if all(name in each.metric_pairs for each in compared):
                pairs[name] = (means[name], value)

    broken = _numbered(each.broken_limits for each in evidences)
    if not any(each.is_unusable for each in recordings):
        broken += broken_limits(_with_limits(case, on_quality=True), after.metrics)
    may_be_luck = not (_fails_more_often(befores, afters) or any(map(unknown_scores, evidences)))
    losses = [[] if may_be_luck and _is_another_draw(each) else each.lost for each in evidences]
    worse, better = quality_changes(pairs, suite)
    worse += _numbered(_falls_outside(pairs, each, suite) for each in evidences)
    details = map(_other_reasons, recordings, evidences, losses)
    return Evidence(
        before=before,
        after=after,
        diff=Diff(),
        view_diff=Diff(),
        metric_pairs=pairs,
        errors=_numbered(each.errors for each in evidences),
        stale=_numbered(each.stale for each in evidences),
        broken_limits=tuple(broken),
        lost=_numbered(losses),
        worse=worse,
        better=better,
        other_changes=_numbered(details) if befores else [],
    )


def _falls_outside(means: Container[str], evidence: Evidence, suite: Suite) -> list[str]:
    """Describe a recording's falls in the metrics that have no mean to show them."""
    pairs = {name: pair for name, pair in evidence.metric_pairs.items() if name not in means}
    return quality_changes(pairs, suite)[0]


def _without_a_mean(evidences: Sequence[Evidence], joined: Evidence) -> list[str]:
    """Describe the quality metrics that only some of a usable case's recordings have on both sides."""
    if joined.errors or joined.stale:
        return []
    names = dict.fromkeys(name for each in evidences for name in each.metric_pairs if is_quality(name))
    lacking = [name for name in names if name not in joined.metric_pairs]
    return [f"only some of its recordings have {name}, so there is no mean to test" for name in lacking]


def _other_reasons(recording: Comparison, evidence: Evidence, lost: Sequence[str]) -> list[str]:
    """Return the reasons of a recording that the case does not have yet."""
    if evidence.before is None:
        return [] if recording.is_unusable else ["not in the baseline"]
    said = {*evidence.errors, *evidence.stale, *evidence.broken_limits, *lost}
    reasons = [reason for reason in recording.reasons if reason not in said]
    # The means speak for its metrics, unless nothing else would show that it differs.
    return [reason for reason in reasons if reason not in (*evidence.worse, *evidence.better)] or reasons


def _is_another_draw(evidence: Evidence) -> bool:
    """Say whether a new cassette came out otherwise than the old one, with which it shares only a number."""
    before, after = evidence.before, evidence.after
    if before is None:
        return True
    has_other_outcome = (before.status, before.asserts) != (after.status, after.asserts)
    return has_other_outcome and not has_same_cassette(before, after)


def _fails_more_often(befores: Sequence[Result], afters: Sequence[Result]) -> bool:
    """Say whether the case, or any one of its asserts, fails in a larger share of the recordings."""
    old, new = _count_failures(befores), _count_failures(afters)
    return any(count * max(len(befores), 1) > old[name] * len(afters) for name, count in new.items())


def _count_failures(results: Iterable[Result]) -> Counter[str | None]:
    """Count each status but a pass, and each assert that does not hold."""
    failures: Counter[str | None] = Counter()
    for result in results:
        if result.status != "pass":
            failures[result.status] += 1
        failures.update(key for key, held in (result.asserts or {}).items() if not held)
    return failures


def _numbered(reasons_by_recording: Iterable[Iterable[str]]) -> list[str]:
    """Return each reason once, after the numbers of the recordings that have it."""
    numbers: dict[str, list[str]] = defaultdict(list)
    for number, reasons in enumerate(reasons_by_recording, 1):
        for reason in reasons:
            numbers[reason].append(str(number))
    return [
        f"{'recording' if len(each) == 1 else 'recordings'} {', '.join(each)}: {reason}"
        for reason, each in numbers.items()
    ]
