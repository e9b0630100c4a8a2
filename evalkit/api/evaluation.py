"""The one way from cases to a report, shared by every operation that grades."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, get_args

from evalkit.api.runs import run_cases, shares_workers
from evalkit.compare import baseline
from evalkit.compare.baseline import Baseline
from evalkit.compare.summary import summarise
from evalkit.compare.verdicts import AnyGate, compare_case, missing_case
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.grade.audit import require_readable
from evalkit.grade.grader import Grader
from evalkit.grade.limits import require_measurable
from evalkit.model import Case, Comparison, Execution, Gate, Report, Run, Suite, SuiteReport
from evalkit.project.arguments import as_name_list

Selection: TypeAlias = Sequence[tuple[Suite, tuple[Case, ...]]]
Baselines: TypeAlias = Mapping[str, Baseline | None]  # by suite name


def choose(
    suites: Sequence[str], cases: Sequence[str], root: Path | str | None, against: Path | None = None
) -> tuple[Selection, Baselines]:
    """What an operation's arguments select, and each suite's baseline: its own, or the file `against`."""
    from evalkit import project

    if against and not against.exists():
        raise EvalkitError(
            f"{display_path(against)}: no such baseline.\nRun: evalkit replay --save-baseline {against}"
        )
    loaded = project.load(Path(root) if root else None, suites)
    alone = against is None or len(loaded) == 1
    baselines = {suite.name: baseline.load(suite, against, alone=alone) for suite in loaded}
    selected = project.select(loaded, cases, {name: entries or () for name, entries in baselines.items()})
    return selected, baselines


def evaluate(
    selected: Selection,
    *,
    baselines: Baselines | None = None,
    only: Sequence[str] = (),
    gate: AnyGate | None = None,
    require_baseline: bool = False,
    isolate: bool = False,
    execution: Execution = Execution(),  # noqa: B008
) -> Report:
    """Replays the cases, grades them, and compares them with `baselines` (by default each suite's own).

    `only` holds the ids that were asked for, if any were: a missing case outside them is not reported.
    Without a baseline, every case is new and only errors, stale cassettes and limits fail.
    `isolate` is for results that will be stored: no two cases share a process, whatever the settings say.
    """
    if baselines is None:
        baselines = {suite.name: baseline.load(suite) for suite, _ in selected}
    reports = [
        replayed(suite, cases, baselines.get(suite.name), only, gate, execution, isolate=isolate)
        for suite, cases in runnable(selected, baselines, only, gate, require_baseline=require_baseline)
    ]
    return Report(tuple(reports))


def runnable(
    selected: Selection,
    baselines: Baselines,
    only: Sequence[str],
    gate: AnyGate | None,
    *,
    require_baseline: bool,
) -> Selection:
    """The suites that have something to report. Raises for whatever can be found wrong before a case runs."""
    if gate not in (None, "limits", *get_args(Gate)):
        raise EvalkitError(f"there is no gate {gate!r}. Choose exact, quality or mean.")
    selected = [
        (suite, cases) for suite, cases in selected if cases or _gone(suite, baselines.get(suite.name), only)
    ]
    if not selected:
        raise EvalkitError('there is no case to run.\nRun: evalkit record --queries "your first query"')
    for suite, cases in selected:
        if require_baseline and baselines.get(suite.name) is None:
            raise EvalkitError(
                f"{display_path(suite.baseline)}: suite {suite.name} has no baseline yet.\n"
                f"Run: evalkit accept {suite.name}"
            )
        for case in cases:
            require_measurable(case, suite)
    return selected


def replayed(
    suite: Suite,
    cases: Sequence[Case],
    before: Baseline | None,
    only: Sequence[str],
    gate: AnyGate | None,
    execution: Execution,
    *,
    isolate: bool = False,
) -> SuiteReport:
    """Replays one suite's cases and assesses them."""
    done: dict[str, Comparison] = {}
    if before and not isolate and shares_workers(suite, execution):
        # A shared worker is believed only where it bears out the baseline. Any other case runs again, alone.
        known = [case for case in cases if case.id in before and before[case.id].has_output]
        runs = run_cases(suite, known, execution, provisional=True) if known else ()
        done = {
            each.id: each for each in _compared(suite, known, runs, before, gate) if each.verdict == "same"
        }
    if rest := [case for case in cases if case.id not in done]:
        runs = run_cases(suite, rest, execution)
        done |= {each.id: each for each in _compared(suite, rest, runs, before, gate)}
    return _concluded(suite, cases, done, before, only, gate)


def assess(
    suite: Suite,
    cases: Sequence[Case],
    runs: Iterable[Run],
    before: Baseline | None,
    *,
    only: Sequence[str] = (),
    gate: AnyGate | None = None,
) -> SuiteReport:
    """Compares runs with results from anywhere: a baseline file, or `Grader.grade` of other runs."""
    done = {each.id: each for each in _compared(suite, cases, runs, before, gate)}
    return _concluded(suite, cases, done, before, only, gate)


def _compared(
    suite: Suite, cases: Sequence[Case], runs: Iterable[Run], before: Baseline | None, gate: AnyGate | None
) -> Iterator[Comparison]:
    """One comparison for each case, made as its run comes in."""
    stored, gate = before or {}, "limits" if before is None else gate
    grader, waiting = Grader(suite), {case.id: case for case in cases}
    for run in runs:
        yield compare_case(grader, waiting.pop(run.case), run, stored.get(run.case), gate)
    for case in waiting.values():
        run = Run(case.id, has_output=False, error="the case was never run")
        yield compare_case(grader, case, run, stored.get(case.id), gate)


def _concluded(
    suite: Suite,
    cases: Sequence[Case],
    done: Mapping[str, Comparison],
    before: Baseline | None,
    only: Sequence[str],
    gate: AnyGate | None,
) -> SuiteReport:
    stored, gate = before or {}, "limits" if before is None else gate
    comparisons = [done[case.id] for case in cases]
    # The baseline's outputs count too: if only today's lack the list, that is a regression to report.
    sound = [case for case in comparisons if case.verdict not in ("error", "stale")]
    if outputs := [case.output for case in sound if case.result and case.result.has_output]:
        earlier = [(done[name].before if name in done else None) or entry for name, entry in stored.items()]
        require_readable(suite, cases, outputs + [entry.output for entry in earlier if entry.has_output])

    comparisons += [missing_case(suite, stored[name], gate) for name in _gone(suite, before, only)]
    return summarise(suite, comparisons, compared=before is not None, gate=gate)


def _gone(suite: Suite, before: Baseline | None, only: Sequence[str]) -> list[str]:
    gone = set(before or ()) - {case.id for case in suite.cases}
    return sorted(gone.intersection(as_name_list(only, "cases")) if only else gone)
