"""A report in one sentence: what became of quality, and why the gate failed."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeAlias

from evalkit.metric_kinds import improvement, is_quality
from evalkit.model import Comparison, Report, Shift, SuiteReport
from evalkit.report.metric_table import format_mean
from evalkit.report.next_steps import waits_for_score
from evalkit.text import clip, count_of

Quote: TypeAlias = Callable[[str], str]  # makes the name of a suite, a metric or a tag safe for a format

_MAX_SUITES_NAMED = 2
# What is said of one case that fails the gate, and of several. The most serious comes first.
_FAILURES = {
    "error": ("ended in an error", "ended in an error"),
    "stale": ("is stale", "are stale"),
    "missing": ("is no longer in the suite", "are no longer in the suite"),
    "limit": ("broke a limit", "broke a limit"),
    "unjudged": ("has not been judged", "have not been judged"),
    "regressed": ("regressed", "regressed"),
    "fail": ("fails its checks", "fail their checks"),
    "new": ("is not in the baseline", "are not in the baseline"),
    "differs": ("differs from the baseline", "differ from the baseline"),
}


def conclusion(report: Report, quote: Quote = clip) -> str:
    """Say whether quality rose, fell or did not change, and whether the gate passed or why it failed."""
    gate = "passed" if report.ok else f"failed because {_listed(_why_failed(report))}"
    shard = f" in shard {report.shard}" if report.shard else ""
    return f"Quality{shard} {_quality(report, quote)}, and the gate {gate}."


def _quality(report: Report, quote: Quote) -> str:
    moves = []
    for suite_report in report.suites:
        place = f" in {quote(suite_report.suite.name)}" if len(report.suites) > 1 else ""
        if move := _move_of_means(suite_report, place, quote) or _move_of_cases(suite_report, place):
            moves.append(move)
    if not moves:
        return _without_a_move(report)
    moves.sort(key=lambda move: move.startswith("rose"))
    rest = len(moves) - _MAX_SUITES_NAMED
    if rest > 0:
        moves[_MAX_SUITES_NAMED:] = [f"moved in {count_of(rest, 'more suite')}"]
    return _listed(moves)


def _move_of_means(report: SuiteReport, place: str, quote: Quote) -> str:
    """Describe how the quality metrics moved, by the significant ones if there are any."""
    moved = {
        name: shift
        for name, shift in report.shifts.items()
        if is_quality(name) and shift.finding != "unchanged"
    }
    if not moved:
        return ""
    significant = {name: shift for name, shift in moved.items() if shift.finding == "significant"}
    examples: dict[str, str] = {}  # a direction → the first metric that took it
    for name, shift in (significant or moved).items():
        if gain := improvement(name, shift.change, report.suite):
            examples.setdefault("rose" if gain > 0 else "fell", f"{quote(name)} {_figures(name, shift)}")
    verb = next(iter(examples)) if len(examples) == 1 else "both rose and fell"
    details = [", ".join(examples.values()) or "the means held"]
    if significant:
        verb += " significantly"
    elif all(shift.finding == "too few cases" for shift in moved.values()):
        details.append("too few cases to rule out chance")
    else:
        details.append("not significant")
    fallen = [tag for tag, part in report.tags.items() if part.fell]
    if fallen:
        which = f"the tag {quote(fallen[0])}" if len(fallen) == 1 else f"{len(fallen):,} tags"
        details.append(f"{which} fell significantly")
    return f"{verb}{place} ({'; '.join(details)})"


def _figures(metric: str, shift: Shift) -> str:
    return " → ".join(format_mean(metric, mean, change=shift.change) for mean in (shift.before, shift.after))


def _move_of_cases(report: SuiteReport, place: str) -> str:
    """Describe the losses or gains that no mean shows, as when a failing case loses another assert."""
    fallen = sum(case.verdict == "regressed" and _failure(case) == "regressed" for case in _compared(report))
    if fallen:
        return f"fell in {count_of(fallen, 'case')}{place}"
    risen = sum(case.verdict == "improved" for case in report.cases)
    return f"rose in {count_of(risen, 'case')}{place}" if risen else ""


def _compared(report: SuiteReport) -> list[Comparison]:
    return [case for case in report.cases if case.before and case.result and not case.is_unusable]


def _without_a_move(report: Report) -> str:
    if not any(suite_report.compared for suite_report in report.suites):
        return "has no baseline to be compared with"
    compared = [case for suite_report in report.suites for case in _compared(suite_report)]
    measured = sum(any(map(is_quality, case.changes)) for case in compared)
    if measured == len(report.cases):
        return "did not change"
    if measured:
        return f"did not change in the {count_of(measured, 'case')} where it could be compared"
    if compared and not any(case.status or any(map(is_quality, case.metrics)) for case in report.cases):
        return "is not measured"
    return "is not known"


def _why_failed(report: Report) -> list[str]:
    counts = Counter(_failure(case) for case in report.cases if case.failed)
    reasons: list[str] = []
    for failure, (of_one, of_several) in _FAILURES.items():
        if number := counts[failure]:
            subject = f"{number:,}" if reasons else count_of(number, "case")
            reasons.append(f"{subject} {of_one if number == 1 else of_several}")
    if any(each.failures and not each.is_undecidable for each in report.suites):
        reasons.append("a mean got worse")
    if any(each.is_undecidable for each in report.suites):
        reasons.append("it could not have told a fall from chance")
    return reasons


def _failure(case: Comparison) -> str:
    """Return the entry of `_FAILURES` that describes a case."""
    if case.is_unusable or case.verdict == "missing":
        return case.verdict
    if case.broken_limits:
        return "limit"
    if case.status == "needs-judge" or waits_for_score(case):
        return "unjudged"
    if case.verdict == "regressed":
        return "regressed" if case.before or case.status != "fail" else "fail"
    if case.verdict == "new":
        return "fail" if case.status == "fail" else "new"
    return "differs"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
