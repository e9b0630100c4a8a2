"""The cases as every format presents them: their order, and the short phrases about them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import get_args

from evalkit.grade.ranking import key_text
from evalkit.metric_kinds import format_metric, improvement, is_quality, worth_showing
from evalkit.model import Cause, Comparison, Decision, Report, Suite, SuiteReport, Verdict
from evalkit.text import count_of

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)  # the worst first
_CHANGED_SOURCES = {"cassette": "a new cassette", "labels": "new labels", "input": "a new input"}


def worst_first(cases: Iterable[Comparison], reports: Iterable[SuiteReport]) -> list[Comparison]:
    """Sort the reports' cases: failures first, then by verdict, and by how far quality and results moved."""
    suites = {report.suite.name: report.suite for report in reports}
    return sorted(cases, key=lambda case: _sort_key(case, suites[case.suite]))


def failed_suites_first(report: Report) -> list[SuiteReport]:
    """Return the report's suites, with those that failed before those that passed."""
    return sorted(report.suites, key=lambda suite_report: suite_report.ok)


def headline(report: Report) -> str:
    """Say in a few words whether the gate passed."""
    cases = report.cases
    total = count_of(len(cases), "case")
    if report.shard:
        total += f" of shard {report.shard}"
    failed = sum(case.failed for case in cases)
    if failed:
        return f"Failed: {failed:,} of {total}"
    if report.ok:
        return f"Passed: {total}"
    if all(suite_report.ok or suite_report.is_undecidable for suite_report in report.suites):
        return "Failed: the gate cannot tell"
    return "Failed: a mean got worse"


def tally(cases: Iterable[Comparison]) -> str:
    """Count the cases by verdict, as in "1 regressed, 5 same"."""
    counts = Counter(case.verdict for case in cases)
    return ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict])


def reasons_line(case: Comparison) -> str:
    """Join a case's reasons and hints. For a regression, also name the best labelled result that fell."""
    fall = _best_result_that_fell(case)
    if fall:
        return "; ".join([*case.reasons[:-1], fall, case.reasons[-1], *case.hints])
    return "; ".join([*case.reasons, *case.hints])


def shown_metrics(case: Comparison) -> Mapping[str, float]:
    """Return a case's metrics. One that crashed or is stale has no quality to show."""
    if case.is_unusable:
        return {name: value for name, value in case.metrics.items() if not is_quality(name)}
    return case.metrics


def shown_decision(case: Comparison) -> Decision | None:
    """Return how a case was graded. One that crashed or is stale shows no check as passed."""
    decision = case.result.decision if case.result else None
    if decision and case.is_unusable:
        checks = tuple(check for check in decision.checks if not check.passed)
        return None if decision.status == "pass" else decision._replace(checks=checks)
    return decision


def metrics_line(metrics: Mapping[str, float]) -> str:
    """List a case's metrics on one line, without those that say nothing."""
    return "  ".join(f"{name} {format_metric(metrics[name], name)}" for name in worth_showing(metrics))


def describe_causes(causes: Sequence[Cause]) -> str:
    """Say what a difference comes with, as in "with a new cassette". Return "" where that is not known."""
    if not causes:
        return ""
    if causes[0] in _CHANGED_SOURCES:
        return "with " + " and ".join(_CHANGED_SOURCES[cause] for cause in causes)
    if causes[0] == "code":
        return "from code alone"
    return "from the outputs file"


def skip_reason(case: Comparison) -> str | None:
    """Return why a case that passes the gate counts as a skipped test, or None if it counts as passed."""
    if passes_sometimes(case):
        return f"passes in {count_passes(case)} of {len(case.repeats)} recordings"
    if case.status == "fail":
        return "fail, but not below the baseline"
    if case.status == "pass":
        return None
    return case.status


def count_passes(case: Comparison) -> int:
    """Return how many of a case's recordings pass."""
    return sum(recording.status == "pass" for recording in case.recordings)


def passes_sometimes(case: Comparison) -> bool:
    """Say whether some of a case's recordings pass, and others fail."""
    return case.status == "fail" and count_passes(case) > 0


def _sort_key(case: Comparison, suite: Suite) -> tuple[bool, int, list[float], int]:
    # The largest loss comes first among regressions, and the largest gain among the other cases.
    sign = 1 if case.verdict == "regressed" else -1
    moves = []
    for name, (before, after) in case.changes.items():
        if is_quality(name):
            moves.append(sign * improvement(name, after - before, suite))
    results_moved = len(case.diff.entered) + len(case.diff.moved)
    return not case.failed, VERDICTS.index(case.verdict), moves or [0], -results_moved


def _best_result_that_fell(case: Comparison) -> str | None:
    """Describe the most relevant result that left or moved down in a regressed case, if there is one."""
    if case.verdict != "regressed" or not case.case or not case.case.relevant:
        return None
    falls = [(key_text(key), "left") for key in case.diff.left]
    for move in case.diff.moved:
        if move.after > move.before:
            falls.append((key_text(move.key), f"fell {move.before} → {move.after}"))

    best_grade: float = 0
    description = None
    for key, how in falls:
        grade = case.case.relevant.get(key, 0)
        if grade > best_grade:
            best_grade = grade
            description = f"{key} {how}"
    return description
