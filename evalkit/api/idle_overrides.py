"""Finds the overrides of a variant that change nothing.

`replay` tries the variant without each in turn. `check` and `record` replay nothing more, and so can only
tell that all of them together leave the default's baseline as it is.
"""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import cast

from evalkit import project
from evalkit.api.runs import run_cases
from evalkit.cassette import store
from evalkit.compare import baseline
from evalkit.compare.diff import is_same_output
from evalkit.errors import EvalkitError, TargetImportError
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Comparison, Execution, Result, Run, Suite, SuiteReport
from evalkit.project.variants import derive
from evalkit.text import closest_name, count_of

_MISSPELLING_CUTOFF = 0.8


def with_idle_overrides(report: SuiteReport, execution: Execution, *, may_replay: bool = True) -> SuiteReport:
    """Return a variant's report with a warning for each override that changed no request and no output."""
    suite = report.suite
    cases = [case for case in report.cases if case.run]
    if not cases or any(case.is_unusable or any(run.live_calls for run in case.runs) for case in cases):
        return report  # an override may be the very cause
    if not may_replay:
        runs = [run for case in cases for run in case.runs]
        return report._replace(warnings=(*warnings_by_baseline(suite, runs), *report.warnings))
    (default,) = project.load(suite.root, [suite.table_name])
    warnings = []
    for name in suite.overrides:
        others = {other: value for other, value in suite.overrides.items() if other != name}
        without = derive(default, suite.variant, others)
        without = without._replace(name=f"{suite.name} without {name}")  # or it may get the variant's workers
        if _runs_alike(without, cases, execution._replace(progress=False)):
            if name.startswith("$") and len(cases) == len(suite.cases):
                _refuse_misspelt_variable(name[1:], suite)
            warnings.append(_warning(name, len(cases)))
    return report._replace(warnings=(*warnings, *report.warnings))


def warnings_by_baseline(suite: Suite, runs: Sequence[Run]) -> tuple[str, ...]:
    """Return a warning if each of a variant's runs has the default's cassette and accepted output."""
    case_ids = {run.case for run in runs}
    if not runs or any(store.own_cassette_path(suite, case_id).exists() for case_id in case_ids):
        return ()
    (default,) = project.load(suite.root, [suite.table_name])
    entries = baseline.load(default) or {}
    for run in runs:
        entry = entries[run.case].recording(run.recording) if run.case in entries else None
        if entry is None or not _is_as_accepted(run, entry, suite):
            return ()
    return (_warning(", ".join(suite.overrides), len(case_ids)),)


def _is_as_accepted(run: Run, entry: Result, suite: Suite) -> bool:
    if run.stale or run.error or len(run.calls) != sum((entry.calls or {}).values()):
        return False
    if entry.has_view and drop_ignored(run.view, suite.ignore) != entry.view:
        return False
    return is_same_output(entry.output, drop_ignored(run.output, suite.ignore), suite)


def _runs_alike(suite: Suite, cases: Sequence[Comparison], execution: Execution) -> bool:
    """Say whether every case goes as it did. Most overrides show in the first, so that one is tried alone."""
    by_id = {case.id: case for case in cases}
    written = {case.id: case for case in suite.cases}  # a comparison's case has no secrets
    try:
        for group in filter(None, (cases[:1], cases[1:])):
            runs = run_cases(suite, [written[case.id] for case in group], execution)
            with closing(cast("Generator[Run, None, None]", runs)):
                if not all(
                    _is_alike(run, by_id[run.case].recordings[run.recording - 1], suite) for run in runs
                ):
                    return False
    except TargetImportError:
        return False
    return True


def _is_alike(run: Run, case: Comparison, suite: Suite) -> bool:
    assert case.run and case.result
    if run.stale or run.error or run.plays != case.run.plays or len(run.calls) != len(case.run.calls):
        return False
    if case.result.has_view and drop_ignored(run.view, suite.ignore) != case.result.view:
        return False
    return is_same_output(case.output, drop_ignored(run.output, suite.ignore), suite)


def _refuse_misspelt_variable(name: str, suite: Suite) -> None:
    """Raise if the recordings never asked for a variable, and did ask for one with nearly its name."""
    asked: set[str] = set()
    for case in suite.cases:
        cassette = store.load(store.cassette_path(suite, case.id))
        for section in filter(None, (cassette, cassette.startup)):
            asked.update(section.variables_set, section.variables_unset)
    closest = closest_name(name, sorted(asked - {name}), _MISSPELLING_CUTOFF)
    if closest and name not in asked:
        raise EvalkitError(f"suite {suite.name}: the program reads no ${name}. Did you mean '${closest}'?")


def _warning(name: str, case_count: int) -> str:
    return (
        f"Overriding {name} changed no request and no output in {count_of(case_count, 'case')}. "
        "The program may have that value already, never use it, or use a copy that it made earlier."
    )
