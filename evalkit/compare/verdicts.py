"""One case against its baseline entry: the verdict, the reasons, and whether the gate lets it through."""

from typing import Literal, TypeAlias

from evalkit.compare.diff import with_request_changes
from evalkit.compare.evidence import Evidence, gather_evidence
from evalkit.grade.grader import Grader
from evalkit.grade.ranking import TOP_RANKS, label_keys, ranked_list
from evalkit.model import Case, Cause, Comparison, Diff, Gate, Result, Run, Suite, Verdict
from evalkit.text import count_of

AnyGate: TypeAlias = Gate | Literal["limits"]  # `limits` is the gate of `replay --check`

_SOURCES: tuple[Cause, ...] = ("cassette", "labels", "input")  # a result keeps a digest of each


def verdict_for(evidence: Evidence) -> Verdict:
    """Return the first verdict that applies, as in the table in docs/gate.md.

    A `missing` case has no run, and so no evidence: see `missing_case`.
    """
    if evidence.errors:
        return "error"
    if evidence.stale:
        return "stale"
    if evidence.broken_limits or evidence.lost or evidence.worse:
        return "regressed"
    if evidence.before is None:
        return "new"
    if evidence.better:
        return "improved"
    if evidence.diff or evidence.other_changes:
        return "changed"
    return "same"


def fails_gate(gate: AnyGate, verdict: Verdict, evidence: Evidence) -> bool:
    """Say whether a case that was run fails the gate."""
    if gate == "exact":
        return verdict != "same"
    if evidence.errors or evidence.stale or evidence.broken_limits:
        return True
    if gate == "quality":
        return verdict == "regressed"
    if gate == "mean":  # a metric that got worse counts only in the suite's mean
        return bool(evidence.lost)
    return False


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
    suite = grader.suite
    run = with_request_changes(run)
    evidence = gather_evidence(grader, case, run, stored)
    verdict = verdict_for(evidence)
    return Comparison(
        suite=suite.name,
        id=case.id,
        verdict=verdict,
        failed=fails_gate(gate_for(case, suite, gate), verdict, evidence),
        reasons=_reasons(verdict, evidence),
        case=grader.redacted.case(case),
        run=_run_to_keep(run, evidence.after, suite),
        result=evidence.after,
        before=evidence.before,
        changes=evidence.metric_pairs,
        diff=evidence.diff,
        broken_limits=evidence.broken_limits,
        causes=_causes(evidence, suite),
        unlabelled=_newly_unlabelled(case, evidence, suite),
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
    changed_as_a_whole = len(diff.fields) == 1 and diff.fields[0].key is None and not diff.fields[0].path
    if changed_as_a_whole:
        parts.append(f"{subject} changed")
    elif diff.fields:
        parts.append(f"{count_of(len(diff.fields), 'field')} changed")
    return ", ".join(parts)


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
        *evidence.worse,
        *evidence.better,
    ]
    if evidence.diff:
        reasons.append(describe_diff(evidence.diff))
    return (*reasons, *evidence.other_changes)


def _run_to_keep(run: Run, result: Result, suite: Suite) -> Run:
    """Return the run with the result's output in place of its own, to keep one copy in memory."""
    if run.output is result.output:
        return run
    if suite.view and suite.ignore:
        # `merge` compares a shard's runs again, and needs their ignored fields to judge the view's size.
        return run
    return run._replace(output=result.output)


def _causes(evidence: Evidence, suite: Suite) -> tuple[Cause, ...]:
    """Return what changed along with the result. It is empty where nothing differs, or nothing is known."""
    before, after = evidence.before, evidence.after
    if before is None or before.sources is None or after.sources is None:
        return ()
    if not (evidence.lost or evidence.worse or evidence.better or evidence.diff or evidence.other_changes):
        return ()
    changed = tuple(name for name in _SOURCES if before.sources.get(name) != after.sources.get(name))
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
