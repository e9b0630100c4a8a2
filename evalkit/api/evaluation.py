"""The way from cases to a report, shared by every operation that grades."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

from evalkit import project
from evalkit.api import sharing
from evalkit.api.runs import run_cases
from evalkit.compare import baseline
from evalkit.compare.baseline import Baseline
from evalkit.compare.repeats import compare_recordings, recording_differs
from evalkit.compare.summary import summarise
from evalkit.compare.verdicts import AnyGate, missing_case
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.grade.audit import require_readable
from evalkit.grade.grader import Grader
from evalkit.grade.limits import require_measurable
from evalkit.model import Case, Comparison, Execution, Gate, Json, Report, Run, Suite, SuiteReport
from evalkit.project.arguments import as_name_list
from evalkit.runner.second_look import Differs


class Evaluation(NamedTuple):
    """The chosen cases of one suite, and what they are compared with.

    Without a baseline, every case is new, and only errors, stale cassettes and limits fail.
    """

    suite: Suite
    cases: Sequence[Case]
    baseline: Baseline | None = None  # from a file, or from `Grader.grade` of other runs
    requested_ids: Sequence[str] = ()  # if there are any, a missing case outside them is not reported
    gate: AnyGate | None = None  # in place of the suite's own
    on_compared: Callable[[Comparison], None] = lambda _: None  # a shared run's may yet be replaced

    def replay(self, execution: Execution, *, isolate: bool = False) -> SuiteReport:
        """Replay the cases, and return their report.

        `isolate` is for results that will be stored: no two cases share a process, whatever the settings say.
        """
        if not self.cases:
            return self._report({})
        differs = self.difference_test()
        if isolate or not sharing.may_share_for_verdicts(self.suite, execution, self.baseline):
            return self.assess(run_cases(self.suite, self.cases, execution, differs=differs))
        return self._report(
            sharing.compare_sharing(self.suite, self.cases, execution, self._compare, differs)
        )

    def assess(self, runs: Iterable[Run]) -> SuiteReport:
        """Return the report on runs of the cases that were made elsewhere."""
        return self._report(self._compare(self.cases, runs))

    def difference_test(self) -> Differs:
        """Return a function that says whether a run is other than `same`, if the baseline has its case."""
        cases = {case.id: case for case in self.cases}
        grader = cache(lambda: Grader(self.suite))  # most suites have no run that is asked about

        def differs(run: Run) -> bool | None:
            entry = self._entries.get(run.case)
            if entry is None:
                return None
            return recording_differs(grader(), cases[run.case], run, entry)

        return differs

    def missing_ids(self) -> list[str]:
        """Return the ids that are in the baseline and no longer in the suite."""
        missing = set(self.baseline or ()) - {case.id for case in self.suite.cases}
        if self.requested_ids:
            missing.intersection_update(as_name_list(self.requested_ids, "cases"))
        return sorted(missing)

    @property
    def _entries(self) -> Baseline:
        return self.baseline or {}

    @property
    def _effective_gate(self) -> AnyGate | None:
        if self.baseline is None:
            return "limits"
        return self.gate

    def _compare(self, cases: Sequence[Case], runs: Iterable[Run]) -> dict[str, Comparison]:
        """Return the cases' comparisons by id. Each is made as its last run comes in."""
        grader = Grader(self.suite)
        entries = self._entries
        gate = self._effective_gate
        comparisons = {}
        for case, own_runs in pair_with_runs(cases, runs, self.suite.repeat):
            comparisons[case.id] = compare_recordings(grader, case, own_runs, entries.get(case.id), gate)
            self.on_compared(comparisons[case.id])
        return comparisons

    def _report(self, comparisons: Mapping[str, Comparison]) -> SuiteReport:
        ordered = [comparisons[case.id] for case in self.cases]
        outputs = []
        for comparison in ordered:
            if not comparison.is_unusable and comparison.result and comparison.result.has_output:
                outputs.append(comparison.output)
        if outputs:
            # The baseline's outputs count too: if only today's lack the list, that is a regression to report.
            require_readable(self.suite, self.cases, outputs + self._baseline_outputs(comparisons))

        gate = self._effective_gate
        for case_id in self.missing_ids():
            ordered.append(missing_case(self.suite, self._entries[case_id], gate))
        return summarise(self.suite, ordered, compared=self.baseline is not None, gate=gate)

    def _baseline_outputs(self, comparisons: Mapping[str, Comparison]) -> list[Json]:
        """Return the baseline's outputs, each as its comparison saw it if there is one."""
        outputs = []
        for case_id, entry in self._entries.items():
            if case_id in comparisons:
                entry = comparisons[case_id].before or entry
            if entry.has_output:
                outputs.append(entry.output)
        return outputs


def load_evaluations(
    suites: Sequence[str],
    cases: Sequence[str],
    root: Path | str | None,
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    gate: AnyGate | None = None,
    baseline_path: Path | None = None,
) -> list[Evaluation]:
    """Return an evaluation for each suite that an operation's arguments select.

    Each has its suite's own baseline, or its entries in the file `baseline_path`.
    """
    if baseline_path and not baseline_path.exists():
        raise EvalkitError(
            f"{display_path(baseline_path)}: no such baseline.\n"
            f"Run: evalkit replay --save-baseline {baseline_path}"
        )
    loaded = project.load(root, suites, variants)
    shared = baseline_path is not None and len(loaded) > 1
    baselines = {suite.name: baseline.load(suite, baseline_path, shared=shared) for suite in loaded}
    stored_ids = {name: entries or () for name, entries in baselines.items()}
    evaluations = []
    for suite, chosen in project.select(loaded, cases, stored_ids, tags=tags):
        ids = [*as_name_list(cases, "cases"), *(case.id for case in chosen)] if tags else cases
        evaluations.append(Evaluation(suite, chosen, baselines[suite.name], requested_ids=ids, gate=gate))
    return evaluations


def evaluate(
    evaluations: Sequence[Evaluation],
    execution: Execution = Execution(),  # noqa: B008
    *,
    require_baseline: bool = False,
    isolate: bool = False,
) -> Report:
    """Replay each suite that has something to report, and return the whole report."""
    reports = []
    for evaluation in runnable(evaluations, require_baseline=require_baseline):
        report = evaluation.replay(execution, isolate=isolate)
        if report.suite.overrides:
            from evalkit.api.idle_overrides import with_idle_overrides

            report = with_idle_overrides(
                report, execution, may_replay=not require_baseline
            )  # a gate is quick
        reports.append(report)
    return Report(tuple(reports))


def runnable(evaluations: Sequence[Evaluation], *, require_baseline: bool = False) -> list[Evaluation]:
    """Return the evaluations that have something to report.

    Raise for every mistake that can be found before a case runs.
    """
    kept = []
    for evaluation in evaluations:
        if evaluation.gate != "limits":
            require_known_gate(evaluation.gate)
        if evaluation.cases or evaluation.missing_ids():
            kept.append(evaluation)
    if not kept:
        raise EvalkitError('there is no case to run.\nRun: evalkit record --queries "your first query"')
    for evaluation in kept:
        suite = evaluation.suite
        if require_baseline and evaluation.baseline is None:
            raise EvalkitError(_no_baseline(suite))
        for case in evaluation.cases:
            require_measurable(case, suite)
    return kept


def _no_baseline(suite: Suite) -> str:
    from evalkit.cassette.inventory import unrecorded  # a check that can run is spared it

    steps = f"evalkit accept {suite.name}"
    if unrecorded(suite, suite.cases):
        steps = f"evalkit record {suite.name} --missing, and then {steps}"
    return f"{display_path(suite.baseline)}: suite {suite.name} has no baseline yet.\nRun: {steps}"


def require_known_gate(gate: str | None) -> None:
    """Raise unless `gate` is None, or a gate that a user can choose."""
    if gate not in (None, *get_args(Gate)):
        raise EvalkitError(f"there is no gate {gate!r}. Choose exact, quality, mean or significant.")


def require_decided(report: Report) -> Report:
    """Return a gate's report. Raise if no case fails, and a suite is too small for its gate to tell."""
    for suite_report in report.suites:
        if suite_report.is_undecidable and not any(case.failed for case in report.cases):
            raise EvalkitError(f"suite {suite_report.suite.name}: {suite_report.failures[0]}")
    return report


def pair_with_runs(
    cases: Sequence[Case], runs: Iterable[Run], repeat: int
) -> Iterator[tuple[Case, list[Run]]]:
    """Yield each case with its recordings' runs, once it has them all. For one that never comes, it fails."""
    waiting: dict[str, tuple[Case, dict[int, Run]]] = {case.id: (case, {}) for case in cases}
    numbers = range(1, repeat + 1)
    for run in runs:
        case, arrived = waiting[run.case]
        arrived[run.recording] = run
        if len(arrived) == repeat:
            del waiting[run.case]
            yield case, [arrived[number] for number in numbers]
    for case, arrived in waiting.values():
        never_run = Run(case.id, has_output=False, error="the case was never run")
        yield case, [arrived.get(number, never_run._replace(recording=number)) for number in numbers]
