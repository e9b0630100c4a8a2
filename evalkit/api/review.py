"""Accepts or rejects the differences one case at a time."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from evalkit.api.accept import store
from evalkit.api.evaluation import choose, evaluate
from evalkit.model import Comparison, Execution, SuiteReport
from evalkit.report.outline import worst_first

Choice: TypeAlias = Literal["accept", "reject", "skip", "quit"]


class Reviewed(NamedTuple):
    accepted: list[Comparison]
    rejected: list[Comparison]
    skipped: list[Comparison]
    refused: list[Comparison]  # stale or crashed, and so never offered


def review(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    ask: Callable[[Comparison, SuiteReport, int, int], Choice],
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Reviewed:
    """Calls `ask(case, its suite's report, number, total)` for each difference, worst first.

    What was accepted goes into the baseline, even if `ask` is interrupted later on.
    """
    selected, baselines = choose(suites, cases, root)
    report = evaluate(selected, baselines=baselines, only=cases, isolate=True, execution=execution)
    parts = {part.suite.name: part for part in report.suites}
    differing = worst_first(case for case in report.cases if case.verdict != "same")
    offered = [case for case in differing if case.verdict not in ("error", "stale")]
    done = Reviewed([], [], [], [case for case in differing if case.verdict in ("error", "stale")])
    piles = {"accept": done.accepted, "reject": done.rejected, "skip": done.skipped}
    try:
        for index, case in enumerate(offered):
            if (choice := ask(case, parts[case.suite], index + 1, len(offered))) == "quit":
                done.skipped.extend(offered[index:])
                break
            piles[choice].append(case)
    finally:
        store(report, partial=True, picked=done.accepted)
    return done
