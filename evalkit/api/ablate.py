"""The `ablate` operation: replays a suite with each engine in turn failing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from tqdm import tqdm

from evalkit import project
from evalkit.api.runs import run_cases
from evalkit.cassette import store
from evalkit.cassette.calls import DNS_ENGINE
from evalkit.cassette.repeats import recordings_of
from evalkit.errors import EvalkitError, TargetImportError
from evalkit.grade.audit import require_readable
from evalkit.grade.grader import Grader
from evalkit.inspection.ablation import Ablation, Worth, measure_outage, rank_engines
from evalkit.metric_kinds import CALL_METRICS
from evalkit.model import Case, Execution, Fault, Result, Run, Suite
from evalkit.project.arguments import as_name_list
from evalkit.runner.pool import kept_warm
from evalkit.text import clip, did_you_mean, first_line, shell_word

FAULTS: tuple[Fault, ...] = get_args(Fault)
_PROBLEM_WIDTH = 200


@kept_warm()
def ablate(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    engines: Sequence[str] = (),
    faults: Sequence[Fault] = FAULTS,
) -> list[Ablation]:
    """Return what each engine is worth, for each suite that runs a target.

    It needs no baseline, and writes nothing.
    """
    if not faults or not set(faults) <= set(FAULTS):
        raise EvalkitError(f"`faults` must list one or more of {', '.join(FAULTS)}, not {faults!r}")
    engines = as_name_list(engines, "engines")
    experiments = []
    for suite, chosen in project.select(project.load(root, suites, variants), cases, tags=tags):
        if chosen and not suite.outputs:
            experiments.append(_Experiment(suite, chosen, execution))
    if not experiments:
        raise EvalkitError('there is no case with a target to run.\nRun: evalkit record --queries "a query"')
    _require_called(engines, experiments)

    ablations = []
    for experiment in experiments:
        to_fail = sorted(experiment.callers)
        if engines:
            to_fail = [engine for engine in to_fail if engine in engines]
            if not to_fail:
                continue
        ablations.append(experiment.run(to_fail, faults))
    return ablations


class _Experiment:
    """One suite, replayed first with every engine answering, which also shows which cases call which."""

    def __init__(self, suite: Suite, cases: Sequence[Case], execution: Execution) -> None:
        self.suite = suite
        self.execution = execution
        self.grader = Grader(suite)
        runs: dict[str, list[Run]] = defaultdict(list)  # each case's come in the order of its recordings
        for run in run_cases(suite, cases, execution):
            runs[run.case].append(run)

        self.skipped: dict[str, str] = {}
        for case in cases:
            for run in runs[case.id]:
                problem = run.error or run.stale
                if problem:
                    which = f"recording {run.recording}: " if suite.repeat > 1 else ""
                    self.skipped.setdefault(case.id, which + first_line(problem))
        usable = [case for case in cases if case.id not in self.skipped]
        if not usable:
            example = f"{clip(cases[0].id)}: {clip(self.skipped[cases[0].id], _PROBLEM_WIDTH)}"
            raise EvalkitError(
                f"suite {suite.name}: no case replays even with every engine answering. {example}\n"
                f"Run: evalkit replay {shell_word(suite.name)}"
            )

        self.healthy = {}
        for case in usable:
            self.healthy[case.id] = Result.of_recordings([self._grade(case, run) for run in runs[case.id]])
        require_readable(suite, usable, [result.output for result in self.healthy.values()])
        self.called_at_import: set[str] = set()
        self.callers: dict[str, list[Case]] = defaultdict(list)  # engine → the cases that call it
        self._find_callers(usable, runs)

    def run(self, engines: Sequence[str], faults: Sequence[Fault]) -> Ablation:
        """Make each of the engines fail in each of the ways, and rank them."""
        # None hides the bar only where there is no terminal. Each replay has a bar of its own, under this.
        hide_bar = None if self.execution.progress else True
        worths = []
        for engine in tqdm(engines, desc=self.suite.name, unit="engine", leave=False, disable=hide_bar):
            outages = []
            for fault in dict.fromkeys(faults):
                runs = self._replay_failing(engine, fault)
                outages.append(measure_outage(fault, runs, self.healthy, self.grader))
            worths.append(Worth(engine, len(self.callers[engine]), tuple(outages)))
        return rank_engines(self.suite, self.healthy, worths, self.skipped)

    def _grade(self, case: Case, run: Run) -> Result:
        untimed = run._replace(latency_ms=None)  # since how long a failure takes is made up
        result = self.grader.grade(case, untimed)
        # What an outage saves says nothing of what an engine is worth.
        metrics = {name: value for name, value in result.metrics.items() if name not in CALL_METRICS}
        return result._replace(metrics=metrics)

    def _replay_failing(self, engine: str, fault: Fault) -> list[Run]:
        cases = self.callers[engine]
        try:
            return list(run_cases(self.suite, cases, self.execution, (engine, fault)))
        except EvalkitError as error:
            if engine not in self.called_at_import:
                raise
            # The target cannot be imported without this engine, so every case crashes.
            findings = error.findings if isinstance(error, TargetImportError) else ()
            crash = Run("", has_output=False, error=str(error), findings=findings)
            numbers = range(1, self.suite.repeat + 1)
            return [crash._replace(case=case.id, recording=number) for case in cases for number in numbers]

    def _find_callers(self, cases: Sequence[Case], runs: Mapping[str, Sequence[Run]]) -> None:
        # Most cassettes have the same `import` section, so each distinct one is parsed only once.
        engines_by_section: dict[bytes, set[str]] = {b"": set()}
        recordings = recordings_of(self.suite)
        for case in cases:
            at_import: set[str] = set()
            for recording in recordings:
                path = store.cassette_path(recording, case.id)
                section = store.peek(path)[0]
                if section not in engines_by_section:
                    engines_by_section[section] = _engines_called_at_import(path)
                at_import |= engines_by_section[section]
            self.called_at_import |= at_import

            engines = at_import | {call.engine for run in runs[case.id] for call in run.calls}
            engines.discard(DNS_ENGINE)
            for engine in engines:
                self.callers[engine].append(case)


def _engines_called_at_import(cassette_path: Path) -> set[str]:
    startup = store.load(cassette_path).startup
    if startup is None:
        return set()
    return {call.engine for call in startup.calls}


def _require_called(engines: Sequence[str], experiments: Sequence[_Experiment]) -> None:
    called: set[str] = set()
    for experiment in experiments:
        called.update(experiment.callers)
    for engine in engines:
        if engine not in called:
            suggestion = did_you_mean(engine, sorted(called))
            raise EvalkitError(f"no case calls an engine {engine!r}. {suggestion}".strip())
