"""One case against its baseline entry: the verdict, the reasons, and whether the gate lets it through."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from evalkit.compare.diff import diff_outputs, with_request_changes
from evalkit.compare.equality import identical
from evalkit.grade.grader import Grader
from evalkit.grade.limits import broken_limits
from evalkit.grade.metrics import json_size
from evalkit.grade.ranking import TOP, label_keys, ranked_list
from evalkit.metric_kinds import COMPARED_DECIMALS, format_metric, is_quality
from evalkit.model import Case, Cause, Comparison, Diff, Gate, Result, Run, Suite, Verdict

AnyGate: TypeAlias = Gate | Literal["limits"]  # `limits` is the gate of `replay --check`
_STALE_NOTES = ("not_recorded", "request_changed", "escaped")
_LONGEST_NUMBER = 24  # bytes


def gate_for(case: Case | None, suite: Suite, chosen: AnyGate | None) -> AnyGate:
    return chosen or suite.gate or ("quality" if case and case.is_page else "exact")


def missing_case(suite: Suite, stored: Result, gate: AnyGate | None) -> Comparison:
    reasons = ("in the baseline, but no longer in the suite",)
    return Comparison(suite.name, stored.case, "missing", gate != "limits", reasons, before=stored)


def compare_case(
    grader: Grader, case: Case, run: Run, stored: Result | None, gate: AnyGate | None
) -> Comparison:
    suite = grader.suite
    run = with_request_changes(run)
    now = grader.grade(case, run)
    before, diff = stored, Diff()
    unmatched = False
    view_change = None
    if stored and stored.has_output and now.has_output:
        if untouched := identical(stored.output, now.output):
            if not isinstance(now.output, str):  # one copy in memory
                now = now._replace(output=stored.output)
            before = _sharing(stored, now, suite)
        else:
            before = grader.regrade(case, stored)
            diff = diff_outputs(before.output, now.output, suite)
            if unmatched := bool(diff) and _relabelled(stored, now) and grader.is_unmatched(case, stored):
                before = before._replace(metrics={**before.metrics, **stored.metrics})
        if now.decision and _relabelled(stored, now):
            before = grader.rescore(case, before, now)
        if suite.view and not diff:
            view_change = _view_change(before, now, run, suite, untouched)
    changes = _comparable(before, now) if before else {}

    broken = broken_limits(case, now.metrics) if case.limit else ()
    faults = list(_stale_reasons(run))
    verdict: Verdict = "stale"
    if run.error is not None:
        verdict, faults = "error", [run.error.partition("\n")[0], *faults]
    elif not (faults or now.has_output or now.decision):
        verdict, faults = "error", ["the outputs file has no entry for this case"]
    if faults and not now.has_output:
        broken = ()

    lost = list(_losses(case, before, now)) if now.has_output or not faults else []
    if unmatched:
        lost.append("none of the baseline's results has a label today, so a fall cannot be ruled out")
    shifts = [
        (name, round(a, COMPARED_DECIMALS), round(b, COMPARED_DECIMALS))
        for name, (a, b) in changes.items()
        if a != b
    ]
    fell = [_arrow(*shift) for shift in shifts if is_quality(shift[0]) and shift[2] < shift[1]]
    rose = [_arrow(*shift) for shift in shifts if is_quality(shift[0]) and shift[2] > shift[1]]
    other = [describe_diff(diff)] if diff else []
    if before and (now.has_output or not faults):
        if now.status == "pass" and before.status not in ("pass", None):
            rose.insert(0, f"{before.status} → pass")
        other += _other_changes(before, now) if not lost else _call_changes(before, now)
        other += [view_change] if view_change else []

    if not faults:
        if broken or lost or fell:
            verdict = "regressed"
        elif before is None:
            verdict, other = "new", ["not in the baseline"]
        else:
            verdict = "improved" if rose else "changed" if other else "same"
    failed = {
        "exact": verdict != "same",
        "quality": bool(faults or broken or lost or fell),
        "mean": bool(faults or broken or lost),
        "limits": bool(faults or broken),
    }[gate_for(case, suite, gate)]
    differs = before is not None and bool(lost or fell or rose or other)
    return Comparison(
        suite.name,
        case.id,
        verdict,
        failed,
        (*faults, *broken, *lost, *fell, *rose, *other),
        grader.redacted.case(case),
        # `merge` compares a shard's runs again, and `_view_change` needs their ignored fields.
        run if run.output is now.output or (suite.view and suite.ignore) else run._replace(output=now.output),
        now,
        before,
        changes,
        diff,
        broken,
        _causes(before, now, suite) if before and differs else (),
        _newly_unlabelled(case, before, now, suite) if before and diff else (),
    )


def describe_diff(diff: Diff, *, subject: str = "the output") -> str:
    """Return a diff in a few words. `subject` names the value, for when it changed as a whole."""
    parts = [
        f"{len(part):,} {what}"
        for part, what in ((diff.entered, "entered"), (diff.left, "left"), (diff.moved, "moved"))
        if part
    ]
    if len(diff.fields) == 1 and diff.fields[0].key is None and not diff.fields[0].path:
        parts.append(f"{subject} changed")
    elif diff.fields:
        parts.append(f"{len(diff.fields):,} field{'s' if len(diff.fields) > 1 else ''} changed")
    return ", ".join(parts)


def _sharing(stored: Result, now: Result, suite: Suite) -> Result:
    """What `regrade` would make of an entry whose output is today's, at no cost."""
    today = dict(now.metrics)
    today.pop("score", None)
    if suite.view:
        del today["bytes"]
    metrics = {**stored.metrics, **today}
    return Result(stored.case, now.output, True, metrics, stored.decision, stored.calls, stored.sources)


def _relabelled(stored: Result, now: Result) -> bool:
    """Whether the case's labels, asserts or expected answer may have been edited since."""
    return (stored.sources or {}).get("labels") != (now.sources or {}).get("labels")


def _view_change(before: Result, now: Result, run: Run, suite: Suite, untouched: bool) -> str | None:
    """For an output that did not change. Its view may spell out ignored fields, or a float's noise.

    So the size may move by as much as those could explain, which is never half of the view.
    """
    if "bytes" not in before.metrics:
        return None
    old, new = before.metrics["bytes"], now.metrics["bytes"]
    if old == new:
        return None
    slack = max(old, new) / 2
    if untouched:
        volatile = (
            2 * (json_size(run.output) - json_size(now.output)) + _LONGEST_NUMBER if suite.ignore else 0
        )
        slack = min(slack, volatile)
    return f"the view changed: {_arrow('bytes', old, new)}" if abs(new - old) > slack else None


def _comparable(before: Result, now: Result) -> dict[str, tuple[float, float]]:
    pairs = {
        name: (before.metrics[name], value) for name, value in now.metrics.items() if name in before.metrics
    }
    old, new = before.decision, now.decision
    if old and new and (old.decided_by not in (None, new.decided_by) or old.model not in (None, new.model)):
        pairs.pop("score", None)  # another tier or model scores on another scale
    return pairs


def _stale_reasons(run: Run) -> Iterator[str]:
    messages = [finding.message for finding in run.findings if finding.note in _STALE_NOTES]
    if run.stale is not None:
        yield run.stale
    elif messages:
        yield messages[0]


def _losses(case: Case, before: Result | None, now: Result) -> Iterator[str]:
    """The regressions that no mean makes up for."""
    was = before.status if before else None
    if was == "pass" and now.status != "pass":
        yield f"pass → {now.status or 'not graded'}"
    elif now.status == "fail" and was != "fail" and not case.is_page:
        yield "fails, and the baseline does not hold that failure"  # as with a limit, being new is no excuse
    if before is None:
        return
    if before.has_output and not now.has_output and not case.is_page and was != "pass":
        yield "the output vanished"
    for name, value in before.metrics.items():
        # A score of 0 had nothing to lose, and a lost pass has been said.
        is_moot = name == "score" and (not value or was == "pass")
        if name not in now.metrics and is_quality(name) and not is_moot:
            yield f"{name} vanished: it was {format_metric(value)}"


def _other_changes(before: Result, now: Result) -> list[str]:
    if before.status not in (None, now.status) and now.status != "pass":
        return [f"{before.status} → {now.status or 'not graded'}", *_call_changes(before, now)]
    return _call_changes(before, now)


def _call_changes(before: Result, now: Result) -> list[str]:
    old, new = before.calls, now.calls
    if old is None or new is None or old == new:
        return []
    counts = ((engine, old.get(engine, 0), new.get(engine, 0)) for engine in sorted({*old, *new}))
    return [_arrow(f"calls to {engine}", a, b) for engine, a, b in counts if a != b]


def _arrow(name: str, before: float, after: float) -> str:
    return f"{name} {format_metric(before)} → {format_metric(after)}"


def _causes(before: Result, now: Result, suite: Suite) -> tuple[Cause, ...]:
    if before.sources is None or now.sources is None:
        return ()
    kinds: tuple[Cause, ...] = ("cassette", "labels", "input")
    changed = tuple(kind for kind in kinds if before.sources.get(kind) != now.sources.get(kind))
    return changed or (("outputs",) if suite.outputs else ("code",))


def _newly_unlabelled(case: Case, before: Result, now: Result, suite: Suite) -> tuple[str, ...]:
    if not case.relevant:
        return ()
    old, new = (label_keys((ranked_list(side.output, suite) or [])[:TOP], suite) for side in (before, now))
    return tuple(key for key in new if key is not None and key not in case.relevant and key not in old)
