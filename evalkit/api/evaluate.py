"""The one way from cases to a report, shared by every operation that grades."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, get_args

from evalkit.compare import baseline
from evalkit.compare.baseline import Baseline
from evalkit.compare.summary import summarise
from evalkit.compare.verdicts import AnyGate, compare, missing
from evalkit.errors import EvalkitError
from evalkit.files import shown
from evalkit.grade.audit import require_readable
from evalkit.grade.limits import require_measurable
from evalkit.grade.results import Grader
from evalkit.model import Case, Execution, Gate, Report, Run, Suite, SuiteReport

Selection: TypeAlias = Sequence[tuple[Suite, tuple[Case, ...]]]
Baselines: TypeAlias = Mapping[str, Baseline | None]  # by suite name


def choose(
    suites: Sequence[str], cases: Sequence[str], root: Path | str | None, against: Path | None = None
) -> tuple[Selection, Baselines]:
    """What an operation's arguments select, and each suite's baseline: its own, or the file `against`."""
    from evalkit import project

    if isinstance(suites, str) or isinstance(cases, str):
        raise EvalkitError('suites and cases are lists of names, as in check(["search"], cases=["one"])')
    if against and not against.exists():
        raise EvalkitError(
            f"{shown(against)}: no such baseline.\nRun: evalkit replay --save-baseline {against}"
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
    from evalkit import runner

    if gate not in (None, "limits", *get_args(Gate)):
        raise EvalkitError(f"there is no gate {gate!r}. Choose exact, quality or mean.")
    if baselines is None:
        baselines = {suite.name: baseline.load(suite) for suite, _ in selected}
    selected = [
        (suite, cases) for suite, cases in selected if cases or _gone(suite, baselines.get(suite.name), only)
    ]
    if not selected:
        raise EvalkitError('there is no case to run.\nRun: evalkit record --queries "your first query"')
    for suite, cases in selected:
        if require_baseline and baselines.get(suite.name) is None:
            raise EvalkitError(
                f"{shown(suite.baseline)}: suite {suite.name} has no baseline yet.\n"
                f"Run: evalkit accept {suite.name}"
            )
        for case in cases:
            require_measurable(case, suite)
    reports = []
    for suite, cases in selected:
        if isolate and (execution.isolation or suite.isolation) == "worker":
            suite, execution = replace(suite, isolation=None), replace(execution, isolation=None)
        runs = runner.replay(suite, cases, execution) if cases else ()
        reports.append(assess(suite, cases, runs, baselines.get(suite.name), only=only, gate=gate))
    return Report(tuple(reports))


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
    if before is None:
        gate = "limits"
    stored = before or {}
    grader = Grader(suite)
    by_id = {case.id: case for case in cases}
    done = {run.case: compare(grader, by_id[run.case], run, stored.get(run.case), gate) for run in runs}
    for case in cases:
        if case.id not in done:
            run = Run(case.id, has_output=False, error="the case was never run")
            done[case.id] = compare(grader, case, run, stored.get(case.id), gate)

    # The baseline's outputs count too: if only today's lack the list, that is a regression to report.
    sound = [case for case in done.values() if case.verdict not in ("error", "stale")]
    if outputs := [case.output for case in sound if case.result and case.result.has_output]:
        earlier = [(done[name].before if name in done else None) or entry for name, entry in stored.items()]
        require_readable(suite, cases, outputs + [entry.output for entry in earlier if entry.has_output])

    comparisons = [done[case.id] for case in cases]
    comparisons += [missing(suite, stored[name], gate) for name in _gone(suite, before, only)]
    return summarise(suite, comparisons, compared=before is not None, gate=gate)


def _gone(suite: Suite, before: Baseline | None, only: Sequence[str]) -> list[str]:
    gone = set(before or ()) - {case.id for case in suite.cases}
    return sorted(gone.intersection(only) if only else gone)
