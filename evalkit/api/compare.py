"""`compare`: replay a git revision's code and today's on the same cassettes, so only the code differs."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from evalkit import project
from evalkit.api.evaluation import Evaluation, require_decided, require_known_gate, runnable
from evalkit.api.live import with_live_engines
from evalkit.api.revision_runs import run_revision
from evalkit.api.runs import run_cases
from evalkit.cassette.repeats import each_recording, recordings_of
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.git import Revision
from evalkit.grade.grader import Grader
from evalkit.history.checkout import RevisionCheckout, is_code, runs_in_python
from evalkit.model import Case, Execution, Gate, Report, Result, Run, Suite, SuiteReport
from evalkit.runner.scratch import scratch_folder
from evalkit.text import count_of

_MAX_FILES_LISTED = 5


def compare_revision(
    revision: str,
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    gate: Gate | None = None,
    live: Sequence[str] = (),
) -> Report:
    """Report as `check` does, with the results of `revision`'s code in place of the baseline.

    It writes nothing. The engines in `live` answer what the cassettes lack, on both sides.
    """
    require_known_gate(gate)
    loaded = project.load(root, suites, variants)
    selected = project.select(loaded, cases, tags=tags)
    evaluations = runnable([Evaluation(suite, chosen, gate=gate) for suite, chosen in selected])
    evaluations = with_live_engines(evaluations, live, execution)
    commit = Revision(loaded[0].root, revision)
    with scratch_folder() as scratch:
        # One checkout serves the suites whose imports are watched, and another serves the rest.
        checkouts = {}
        for evaluation in evaluations:
            watched = runs_in_python(evaluation.suite)
            if watched not in checkouts:
                folder = scratch / str(watched)
                checkouts[watched] = RevisionCheckout(commit, each_recording(loaded), folder, watched)
        reports = []
        for evaluation in evaluations:
            checkout = checkouts[runs_in_python(evaluation.suite)]
            reports.append(_compare_suite(evaluation, checkout, execution))
        return require_decided(Report(tuple(reports)))


def _compare_suite(evaluation: Evaluation, checkout: RevisionCheckout, execution: Execution) -> SuiteReport:
    """Replay one suite with the old code and with today's, and compare the two."""
    suite, cases = evaluation.suite, evaluation.cases
    try:
        old_suite = checkout.suite_at_revision(suite)
        revisions = [
            run_revision(recording, old_recording, cases, checkout, execution)
            for recording, old_recording in zip(recordings_of(suite), recordings_of(old_suite), strict=True)
        ]
    except EvalkitError as error:
        raise EvalkitError(
            f"at {checkout.revision}: {checkout.with_git_paths(str(error))}\n"
            f"If suite {suite.name} is newer than that, name a later revision or only the other suites."
        ) from None
    old_runs = {case.id: [revision.runs[case.id] for revision in revisions] for case in cases}
    on_old_cassettes = max(revision.on_old_cassettes for revision in revisions)
    shared_files = checkout.shared_files(suite)
    old_results = _grade_old_runs(evaluation, old_runs, old_suite)
    evaluation = evaluation._replace(baseline=old_results)
    runs = run_cases(suite, cases, execution, differs=evaluation.difference_test())
    report = evaluation.assess(
        _with_old_failure(run, old_runs[run.case][run.recording - 1], checkout) for run in runs
    )

    warnings = list(report.warnings)
    remarks = [f"Compared with {checkout.revision}, on today's cases and cassettes. No baseline was used."]
    if on_old_cassettes:
        remarks.append(
            f"In {count_of(on_old_cassettes, 'case')}, the old code got the calls that today's cassette "
            f"lacks from that of {checkout.revision.name}."
        )
    if not runs_in_python(suite) and not _command_names_project_file(old_suite, checkout):
        warnings.append("The command names no file of the project, so it may be the same on both sides.")
    if shared_files and is_code(shared_files[0]):
        warnings.append(_describe_shared_files(shared_files))
    elif shared_files:
        remarks.append(_describe_shared_files(shared_files))
    return report._replace(
        warnings=tuple(warnings),
        remarks=(*remarks, *report.remarks),
        revision=checkout.revision.name,
    )


def _grade_old_runs(
    evaluation: Evaluation, old_runs: dict[str, list[Run]], old_suite: Suite
) -> dict[str, Result]:
    """Return the old code's results, graded with today's settings, to serve as the baseline."""
    grader = Grader(evaluation.suite)

    def grade(case: Case, run: Run) -> Result:
        result = grader.grade(case, run)
        if evaluation.suite.view and not old_suite.view:  # there was no view to compare
            metrics = dict(result.metrics)
            metrics.pop("bytes", None)
            result = result._replace(metrics=metrics, has_view=False)
        return result

    results = {}
    for case in evaluation.cases:
        runs = old_runs[case.id]
        if any(run.has_output for run in runs):
            results[case.id] = Result.of_recordings([grade(case, run) for run in runs])
    return results


def _with_old_failure(run: Run, old_run: Run, checkout: RevisionCheckout) -> Run:
    """Return today's run, with the old run's live calls, and marked as stale or crashed if that run was.

    Such a case was not compared, so no gate may let it through.
    """
    if old_run.live_calls:
        run = run._replace(live_calls=dict(Counter(run.live_calls) + Counter(old_run.live_calls)))
    if run.error or run.stale:
        return run
    revision = checkout.revision.name
    if old_run.stale:
        stale = f"at {revision}, whose calls the cassettes do not cover: {old_run.stale}"
        return run._replace(stale=stale, findings=old_run.findings)
    if old_run.error:
        return run._replace(error=f"at {revision}: {checkout.with_git_paths(old_run.error)}")
    return run


def _command_names_project_file(old_suite: Suite, checkout: RevisionCheckout) -> bool:
    for word in old_suite.command:
        path = old_suite.root / word
        if os.path.exists(path) and path.is_relative_to(checkout.copy):
            return True
    return False


def _describe_shared_files(paths: Sequence[Path]) -> str:
    names = [display_path(path) for path in paths[:_MAX_FILES_LISTED]]
    if len(paths) > _MAX_FILES_LISTED:
        names.append("…")
    return f"Both sides used today's {', '.join(names)}, which git ignores."
