"""`review`: accept or reject the differences one case at a time."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from evalkit.api.accept import save_results
from evalkit.api.evaluation import evaluate, load_evaluations
from evalkit.model import Comparison, Execution, SuiteReport
from evalkit.report.outline import worst_first

Choice: TypeAlias = Literal["accept", "reject", "skip", "quit"]


class Reviewed(NamedTuple):
    """The cases that differed from the baseline, by what became of them."""

    accepted: list[Comparison]
    rejected: list[Comparison]
    skipped: list[Comparison]
    refused: list[Comparison]  # stale or crashed, and so never offered


def review(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    ask: Callable[[Comparison, SuiteReport, int, int], Choice],
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Reviewed:
    """Call `ask(case, its suite's report, number, total)` for each difference, worst first.

    What was accepted goes into the baseline, even if `ask` is interrupted later on.
    """
    evaluations = load_evaluations(suites, cases, root, tags=tags, variants=variants)
    report = evaluate(evaluations, execution, isolate=True)
    suite_reports = {suite_report.suite.name: suite_report for suite_report in report.suites}
    reviewed = Reviewed(accepted=[], rejected=[], skipped=[], refused=[])
    offered = []
    for case in worst_first((case for case in report.cases if case.verdict != "same"), report.suites):
        if case.is_unusable:
            reviewed.refused.append(case)
        else:
            offered.append(case)

    by_choice = {"accept": reviewed.accepted, "reject": reviewed.rejected, "skip": reviewed.skipped}
    try:
        for index, case in enumerate(offered):
            choice = ask(case, suite_reports[case.suite], index + 1, len(offered))
            if choice == "quit":
                reviewed.skipped.extend(offered[index:])
                break
            by_choice[choice].append(case)
    finally:
        save_results(report, partial=True, picked=reviewed.accepted)
    return reviewed
