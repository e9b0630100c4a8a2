"""Replays a suite with each engine in turn failing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from tqdm import tqdm

from evalkit import project
from evalkit.api.runs import run_cases
from evalkit.cassette import store
from evalkit.cassette.calls import DNS_ENGINE
from evalkit.errors import EvalkitError, TargetImportError
from evalkit.grade.audit import require_readable
from evalkit.grade.grader import Grader
from evalkit.inspection.ablation import Ablation, Worth, outage, rank_engines
from evalkit.model import Case, Execution, Fault, Run, Suite
from evalkit.project.arguments import as_name_list
from evalkit.runner.pool import kept_warm
from evalkit.text import clip, did_you_mean, shell_word

FAULTS: tuple[Fault, ...] = get_args(Fault)


@kept_warm()
def ablate(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    engines: Sequence[str] = (),
    faults: Sequence[Fault] = FAULTS,
) -> list[Ablation]:
    """One for each suite that runs a target. It needs no baseline, and writes nothing."""
    if not faults or not set(faults) <= set(FAULTS):
        raise EvalkitError(f"the faults are {', '.join(FAULTS)}, not {faults!r}")
    engines = as_name_list(engines, "engines")
    selected = project.select(project.load(root, suites), cases)
    selected = [(suite, chosen) for suite, chosen in selected if chosen and not suite.outputs]
    if not selected:
        raise EvalkitError('there is no case with a target to run.\nRun: evalkit record --queries "a query"')
    plans = [_Plan(suite, chosen, execution) for suite, chosen in selected]
    known = sorted({engine for plan in plans for engine in plan.callers})
    for name in engines:
        if name not in known:
            raise EvalkitError(f"no case calls an engine {name!r}. {did_you_mean(name, known)}".strip())
    found = []
    for plan in plans:
        names = [name for name in sorted(plan.callers) if name in (engines or known)]
        if names or not engines:
            # Each replay has a bar of its own, under this one.
            quiet = None if execution.progress else True
            steps = tqdm(names, desc=plan.suite.name, unit="engine", leave=False, disable=quiet)
            found.append(
                rank_engines(plan.suite, plan.healthy, [plan.worth(e, faults) for e in steps], plan.skipped)
            )
    return found


class _Plan:
    """A suite's results with every engine answering, and which cases call which."""

    def __init__(self, suite: Suite, cases: Sequence[Case], execution: Execution) -> None:
        self.suite, self.execution, self.grader = suite, execution, Grader(suite)
        runs = {run.case: run for run in run_cases(suite, cases, execution)}
        problems = {case.id: runs[case.id].error or runs[case.id].stale for case in cases}
        self.skipped = {name: why.partition("\n")[0] for name, why in problems.items() if why}
        sound = [case for case in cases if case.id not in self.skipped]
        if not sound:
            raise EvalkitError(
                f"suite {suite.name}: no case replays even with every engine answering. {clip(cases[0].id)}: "
                f"{clip(self.skipped[cases[0].id], 200)}\nRun: evalkit replay {shell_word(suite.name)}"
            )
        self.healthy = {case.id: self.grader.grade(case, runs[case.id]) for case in sound}
        require_readable(suite, sound, [result.output for result in self.healthy.values()])
        self.at_import: set[str] = set()
        self.callers = self._callers(sound, runs)

    def worth(self, engine: str, faults: Sequence[Fault]) -> Worth:
        outages = (outage(f, self._runs(engine, f), self.healthy, self.grader) for f in dict.fromkeys(faults))
        return Worth(engine, len(self.callers[engine]), tuple(outages))

    def _runs(self, engine: str, fault: Fault) -> list[Run]:
        cases = self.callers[engine]
        try:
            return list(run_cases(self.suite, cases, self.execution, (engine, fault)))
        except EvalkitError as error:
            if engine not in self.at_import:
                raise
            findings = error.findings if isinstance(error, TargetImportError) else ()
            return [Run(case.id, has_output=False, error=str(error), findings=findings) for case in cases]

    def _callers(self, cases: Sequence[Case], runs: Mapping[str, Run]) -> dict[str, list[Case]]:
        callers: dict[str, list[Case]] = defaultdict(list)
        imports: dict[bytes, set[str]] = {b"": set()}
        for case in cases:
            path = store.cassette_path(self.suite, case.id)
            if (section := store.peek(path)[0]) not in imports:
                startup = store.load(path).startup
                imports[section] = {call.engine for call in startup.calls} if startup else set()
            self.at_import |= imports[section]
            for engine in {call.engine for call in runs[case.id].calls}.union(imports[section]) - {
                DNS_ENGINE
            }:
                callers[engine].append(case)
        return callers
