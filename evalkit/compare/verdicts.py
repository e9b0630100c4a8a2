"""One case against its baseline entry: the verdict, the reasons, and whether the gate lets it through."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from evalkit.compare.diff import is_same_output, with_request_changes
from evalkit.compare.evidence import Evidence, gather_evidence
from evalkit.compare.views import is_same_view
from evalkit.grade.grader import Grader
from evalkit.grade.metrics import SCORE
from evalkit.grade.ranking import TOP_RANKS, label_keys, ranked_list
from evalkit.metric_kinds import is_quality
from evalkit.model import Case, Cause, Comparison, Diff, Gate, Result, Run, Suite, Verdict
from evalkit.text import count_of

AnyGate: TypeAlias = Gate | Literal["limits"]  # `limits` is the gate of `replay --check`

GATES_ON_MEANS = ("mean", "significant")  # these rule on a suite as a whole, and so need all its cases

_SOURCES: tuple[Cause, ...] = ("cassette", "labels", "input")  # a result keeps a digest of each
_TOLERANCES_TO_SUGGEST = ("1e-3", "1e-4", "1e-5", "1e-6")  # as they are written in the settings


def verdict_for(evidence: Evidence) -> Verdict:
    """Return the first verdict that applies, as in the table in docs/reference/gate.md.

    A `missing` case has no run, and so no evidence: see `missing_case`.
    """
    if evidence.errors:
        return "error"
    if evidence.stale:
        return "stale"
    if evidence.broken_limits or evidence.lost or evidence.worse or _waiting(evidence):
        return "regressed"
    if evidence.before is None:
        return "new"
    if evidence.better:
        return "improved"
    if evidence.diff or evidence.view_diff or evidence.other_changes:
        return "changed"
    return "same"


def fails_gate(gate: AnyGate, verdict: Verdict, evidence: Evidence) -> bool:
    """Say whether a case that was run fails the gate."""
    if gate == "exact":
        return verdict != "same"
    if evidence.errors or evidence.stale or evidence.broken_limits:
        return True
    if gate != "limits" and _waiting(evidence):  # the score that is missing may be one that fails
        return True
    if gate == "quality":
        return verdict == "regressed"
    if gate == "mean":  # a metric that got worse counts only in the suite's mean
        return bool(evidence.lost)
    return False


def conclude(
    gate: AnyGate, evidence: Evidence, unknown: Sequence[str]
) -> tuple[Verdict, bool, tuple[str, ...]]:
    """Return a case's verdict, whether it fails the gate, and the reasons. See `unknown_scores`."""
    unknown = unknown or _failure_outside_the_mean(evidence)
    is_untested = gate == "significant" and bool(unknown)  # no mean has this case, so any fall would pass
    if is_untested:
        evidence = evidence._replace(lost=list(dict.fromkeys([*unknown, *evidence.lost])))
    verdict = verdict_for(evidence)
    return verdict, is_untested or fails_gate(gate, verdict, evidence), _reasons(verdict, evidence)


def unknown_scores(evidence: Evidence) -> list[str]:
    """Describe the quality metrics that a usable run lacks, or has on another scale than the baseline."""
    if evidence.errors or evidence.stale:
        return []
    if evidence.after.status == "needs-judge":
        return ["its score is not known until it is judged"]
    accepted = evidence.before.metrics if evidence.before else {}
    lacking = [name for name in accepted if is_quality(name) and name not in evidence.metric_pairs]
    return [*evidence.unscored, *(f"it has no {name} that compares with the baseline's" for name in lacking)]


def _failure_outside_the_mean(evidence: Evidence) -> list[str]:
    """Describe a failure whose entry has no score, as one that was accepted before it was judged."""
    if evidence.errors or evidence.stale or evidence.before is None:
        return []
    if evidence.after.status != "fail" or SCORE in evidence.metric_pairs:
        return []
    return ["it fails, and the baseline has no score to tell that from noise"]


def gate_for(case: Case | None, suite: Suite, chosen: AnyGate | None) -> AnyGate:
    """Return the gate that applies: the chosen one, the suite's, or the default for this kind of case."""
    if chosen:
        return chosen
    if suite.gate:
        return suite.gate
    if case and case.is_page:
        return "quality"
    return "exact"


def compare_case(
    grader: Grader, case: Case, run: Run, stored: Result | None, gate: AnyGate | None
) -> Comparison:
    """Grade a run, and return its comparison with the baseline's entry `stored`."""
    run = with_request_changes(run)
    return to_comparison(grader, case, run, gather_evidence(grader, case, run, stored), gate)


def to_comparison(
    grader: Grader, case: Case, run: Run, evidence: Evidence, gate: AnyGate | None
) -> Comparison:
    """Return the comparison that the evidence on a run leads to."""
    suite = grader.suite
    verdict, failed, reasons = conclude(gate_for(case, suite, gate), evidence, unknown_scores(evidence))
    return Comparison(
        suite=suite.name,
        id=case.id,
        verdict=verdict,
        failed=failed,
        reasons=reasons,
        case=grader.redacted.case(case),
        run=_run_to_keep(run, evidence.after, suite),
        result=evidence.after,
        before=evidence.before,
        changes=evidence.metric_pairs,
        diff=evidence.diff,
        broken_limits=evidence.broken_limits,
        causes=_causes(evidence, suite),
        unlabelled=_newly_unlabelled(case, evidence, suite),
        view_diff=evidence.view_diff,
        tool_diff=evidence.tool_diff,
        hints=_hints(verdict, run, evidence, suite),
    )


def missing_case(suite: Suite, stored: Result, gate: AnyGate | None) -> Comparison:
    """Return the comparison for a baseline entry whose case has left the suite."""
    return Comparison(
        suite=suite.name,
        id=stored.case,
        verdict="missing",
        failed=gate != "limits",
        reasons=("in the baseline, but no longer in the suite",),
        before=stored,
    )


def describe_diff(diff: Diff, *, subject: str = "the output") -> str:
    """Return a diff in a few words. `subject` names the value, for when it changed as a whole."""
    parts = []
    if diff.entered:
        parts.append(f"{len(diff.entered):,} entered")
    if diff.left:
        parts.append(f"{len(diff.left):,} left")
    if diff.moved:
        parts.append(f"{len(diff.moved):,} moved")
    lists = sum(change.kind == "keys" for change in diff.fields)
    if _is_of_whole_value(diff):
        return ", ".join([*parts, f"{subject} changed"])
    if lists:
        parts.append(f"{count_of(lists, 'other list' if diff.came_from else 'list')} changed")
    if len(diff.fields) > lists:
        parts.append(f"{count_of(len(diff.fields) - lists, 'field')} changed")
    return ", ".join(parts)


def describe_view_diff(diff: Diff) -> str:
    """Return the diff of a view in a few words."""
    if _is_of_whole_value(diff):
        return "the view changed"
    return f"in the view, {describe_diff(diff)}"


def _is_of_whole_value(diff: Diff) -> bool:
    return len(diff.fields) == 1 and diff.fields[0].key is None and not diff.fields[0].path


def _waiting(evidence: Evidence) -> list[str]:
    """Return a reason if any assert waits for a model's score."""
    decision = evidence.after.decision
    if not (decision and decision.waiting):
        return []
    return [f"{count_of(decision.waiting, 'assert')} cannot be decided without a model's score"]


def _reasons(verdict: Verdict, evidence: Evidence) -> tuple[str, ...]:
    """Return the reasons for a verdict, the most serious first."""
    if verdict == "same":
        return ()
    if verdict == "new":
        return ("not in the baseline",)
    reasons = [
        *evidence.errors,
        *evidence.stale,
        *evidence.broken_limits,
        *evidence.lost,
        *_waiting(evidence),
        *evidence.worse,
        *([] if evidence.errors or evidence.stale else evidence.better),  # such a run wins nothing
    ]
    if evidence.diff:
        reasons.append(describe_diff(evidence.diff))
    if evidence.view_diff:
        reasons.append(describe_view_diff(evidence.view_diff))
    return (*reasons, *evidence.other_changes)


def _hints(verdict: Verdict, run: Run, evidence: Evidence, suite: Suite) -> tuple[str, ...]:
    """Return what may explain a verdict other than `same`."""
    if verdict == "same":
        return ()
    tolerance = _tolerance_that_settles(evidence, suite)
    if tolerance is None:
        return run.hints
    advice = (
        f"only the last digits of floats differ. If they vary by machine, set float_tolerance = {tolerance}"
    )
    return (*run.hints, advice)


def _tolerance_that_settles(evidence: Evidence, suite: Suite) -> str | None:
    """Return the least small `float_tolerance` that would leave no difference at all, if one would."""
    before, after = evidence.before, evidence.after
    if before is None or not (evidence.diff or evidence.view_diff):
        return None
    if evidence.errors or evidence.stale or evidence.has_changes_beside_diffs:
        return None
    least = None
    for tolerance in _TOLERANCES_TO_SUGGEST:
        tolerant = suite._replace(float_tolerance=float(tolerance))
        if not is_same_output(before.output, after.output, tolerant):
            break
        if evidence.view_diff and not is_same_view(before, after, tolerant):
            break
        least = tolerance
    return least


def _run_to_keep(run: Run, result: Result, suite: Suite) -> Run:
    """Return the run with the result's output in place of its own, to keep one copy in memory."""
    if run.output is result.output:
        return run
    if suite.view and suite.ignore:
        # `merge` compares a shard's runs again, and needs the ignored fields that the view spells out.
        return run
    return run._replace(output=result.output)


def _causes(evidence: Evidence, suite: Suite) -> tuple[Cause, ...]:
    """Return what changed along with the result. It is empty where nothing differs, or nothing is known."""
    before, after = evidence.before, evidence.after
    if before is None or before.sources is None or after.sources is None:
        return ()
    if not (evidence.diff or evidence.view_diff or evidence.has_changes_beside_diffs):
        return ()
    changed = tuple(name for name in _SOURCES if before.sources.get(name) != after.sources.get(name))
    if changed == ("labels",) and evidence.diff:  # labels cannot change an output
        changed = ()
    if changed:
        return changed
    if suite.outputs:
        return ("outputs",)
    return ("code",)


def _newly_unlabelled(case: Case, evidence: Evidence, suite: Suite) -> tuple[str, ...]:
    """Return the keys of the results that entered the top ranks and have no label."""
    if not (case.relevant and evidence.before and evidence.diff):
        return ()
    old_keys = _top_keys(evidence.before, suite)
    unlabelled = []
    for key in _top_keys(evidence.after, suite):
        if key is not None and key not in case.relevant and key not in old_keys:
            unlabelled.append(key)
    return tuple(unlabelled)


def _top_keys(result: Result, suite: Suite) -> list[str | None]:
    results = ranked_list(result.output, suite) or []
    return label_keys(results[:TOP_RANKS], suite)
