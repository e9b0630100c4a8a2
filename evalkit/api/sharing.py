"""Lets cases share processes, and holds their results to those that they give alone.

The guard in `runner/worker/sharing/` ends a process as soon as a case changes anything that the project owns.
It cannot see what libraries keep to themselves, so some cases are also run both ways.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import TypeAlias

from evalkit.api.runs import run_cases
from evalkit.compare.baseline import Baseline
from evalkit.compare.diff import is_same_output
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Case, Comparison, Execution, Run, Suite, SuiteReport
from evalkit.runner.second_look import Differs

Compare: TypeAlias = Callable[[Sequence[Case], Iterator[Run]], dict[str, Comparison]]

_CONFIRMED_ALONE = 5  # if so many differences are the same alone, the others are believed
_CASES_TRIED = 500  # by `accept`
_MAX_UNSHARED_IN_A_ROW = 4


def may_share(suite: Suite, execution: Execution, baseline: Baseline | None = None) -> bool:
    """Say whether the suite's cases may share processes, as far as the settings and `accept` can tell."""
    if (execution.isolation or suite.isolation) in ("fork", "process"):
        return False
    if not suite.target or suite.live_engines or len(suite.cases) < 2:
        return False
    return not any(entry.needs_own_process for entry in (baseline or {}).values())


def may_share_for_verdicts(suite: Suite, execution: Execution, baseline: Baseline | None) -> bool:
    """Say whether a verdict may come from a shared process, which only the user can allow.

    An edit can make a case lean on a library's hidden state and keep its output, so no second run is made.
    """
    is_asked_for = (execution.isolation or suite.isolation) in ("shared", "worker")
    return is_asked_for and may_share(suite, execution, baseline)


def compare_sharing(
    suite: Suite, cases: Sequence[Case], execution: Execution, compare: Compare, differs: Differs
) -> dict[str, Comparison]:
    """Return the cases' comparisons, by id. If a difference is not the same alone, every case runs alone."""
    from evalkit.runner.pool import kept_warm

    shared: set[str] = set()

    def shared_runs() -> Iterator[Run]:
        for run in run_cases(suite, cases, execution, provisional=True, differs=differs):
            if run.was_shared:
                shared.add(run.case)
            yield run._replace(was_shared=False)

    def run_alone(chosen: Sequence[Case]) -> Iterator[Run]:
        return run_cases(suite, chosen, execution, differs=differs)

    with kept_warm():
        comparisons = compare(cases, shared_runs())
        doubtful = _to_confirm(suite, [case for case in cases if case.id in shared], comparisons)
        runs = list(run_alone(doubtful)) if doubtful else []
        if all(is_alike(run, _run_of(comparisons, run), suite) for run in runs):
            return comparisons
        others = [case for case in cases if case.id in shared and case not in doubtful]
        return comparisons | compare(doubtful, iter(runs)) | compare(others, run_alone(others))


def with_sharing_tried(report: SuiteReport, execution: Execution) -> SuiteReport:
    """Run the cases of an isolated report in one process, and mark the first that goes otherwise."""
    suite = report.suite
    comparisons = {case.id: case for case in report.cases if case.run}
    if len(comparisons) < 2 or not may_share(suite, execution):
        return report
    if any(case.is_unusable for case in comparisons.values()):  # nothing will be stored
        return report
    cases = [case for case in suite.cases if case.id in comparisons][:_CASES_TRIED]
    odd = _first_odd_case(suite, cases, execution._replace(jobs=1, scheduler=None), comparisons)
    if odd is None:
        return report
    warning = f"Case {odd} goes otherwise after another case in one process, so each case will get its own."
    marked = tuple(_marked(case) if case.id == odd else case for case in report.cases)
    return report._replace(cases=marked, warnings=(*report.warnings, warning))


def _first_odd_case(
    suite: Suite, cases: Sequence[Case], execution: Execution, alone: Mapping[str, Comparison]
) -> str | None:
    unshared = 0
    with closing(run_cases(suite, cases, execution, provisional=True)) as runs:  # type: ignore[type-var]
        for run in runs:
            if run.was_shared and not is_alike(run, _run_of(alone, run), suite):
                return run.case
            unshared = 0 if run.was_shared else unshared + 1
            if unshared == _MAX_UNSHARED_IN_A_ROW:  # the guard lets no case follow another
                break
    return None


def _marked(case: Comparison) -> Comparison:
    assert case.result
    return case._replace(result=case.result._replace(needs_own_process=True))


def _to_confirm(suite: Suite, shared: Sequence[Case], comparisons: Mapping[str, Comparison]) -> list[Case]:
    """Return the first few cases that differ, with as many kinds of difference as there are."""
    seen: Counter[object] = Counter()
    turns = {}
    for case in shared:
        comparison = comparisons[case.id]
        if comparison.verdict != "same":
            kind = comparison.verdict, comparison.failed
            turns[case.id] = seen[kind]
            seen[kind] += 1
    differing = sorted((case for case in shared if case.id in turns), key=lambda case: turns[case.id])
    chosen = differing[:_CONFIRMED_ALONE]
    if suite.route and shared and shared[0] not in chosen:
        chosen.append(shared[0])  # to see that the application still shuts down as it did
    return chosen


def _run_of(comparisons: Mapping[str, Comparison], like: Run) -> Run:
    return comparisons[like.case].runs[like.recording - 1]


def is_alike(first: Run, second: Run, suite: Suite) -> bool:
    """Say whether two runs of a case did the same, but for what the suite ignores."""
    for one, other in ((first.output, second.output), (first.view, second.view)):
        if not is_same_output(drop_ignored(one, suite.ignore), drop_ignored(other, suite.ignore), suite):
            return False
    return _behaviour(first) == _behaviour(second)


def _behaviour(run: Run) -> object:
    notes = [(finding.note, finding.engine, finding.message) for finding in run.findings]
    calls = [(call.engine, call.position) for call in run.calls]
    error = (run.error or "").partition("\n")[0]  # where a crash was caught, and what it printed, may vary
    return run.has_output, error, run.stale, run.plays, run.latency_ms, notes, calls
