"""Was it my code or the world? A git revision's code and today's, on the same cassettes."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from evalkit import project
from evalkit.api.evaluation import assess, runnable
from evalkit.api.runs import run_cases
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.git import Revision
from evalkit.grade.grader import Grader
from evalkit.history.checkout import RevisionCheckout, is_code, is_watched
from evalkit.model import Case, Execution, Gate, Report, Run, Suite, SuiteReport


def compare_revision(
    revision: str,
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    gate: Gate | None = None,
) -> Report:
    """As `check`, with the results of `revision`'s code in place of the baseline. Writes nothing."""
    if gate not in (None, *get_args(Gate)):
        raise EvalkitError(f"there is no gate {gate!r}. Choose exact, quality or mean.")
    loaded = project.load(root, suites)
    selected = runnable(project.select(loaded, cases), {}, (), gate, require_baseline=False)
    commit = Revision(loaded[0].root, revision)
    with tempfile.TemporaryDirectory(prefix="evalkit-", ignore_cleanup_errors=True) as scratch:
        pasts = {
            watched: RevisionCheckout(commit, loaded, Path(scratch, str(watched)).resolve(), watched)
            for watched in {is_watched(suite) for suite, _ in selected}
        }
        reports = (
            _compare(each, chosen, pasts[is_watched(each)], execution, gate) for each, chosen in selected
        )
        return Report(tuple(reports))


def _compare(
    suite: Suite, cases: Sequence[Case], past: RevisionCheckout, execution: Execution, gate: Gate | None
) -> SuiteReport:
    try:
        old = past.suite(suite)
        then = {run.case: run for run in run_cases(old, cases, execution)}
    except EvalkitError as error:
        hint = f"If suite {suite.name} is newer than that, name a later revision or only the other suites."
        raise EvalkitError(f"at {past.revision}: {past.named(str(error))}\n{hint}") from None
    shared = past.shared(suite)
    grader = Grader(suite)
    before = {case.id: grader.grade(case, then[case.id]) for case in cases if then[case.id].has_output}
    if suite.view and not old.view:  # there was none to measure
        before = {
            name: r._replace(metrics={k: v for k, v in r.metrics.items() if k != "bytes"})
            for name, r in before.items()
        }
    runs = (_with_past(run, then[run.case], past) for run in run_cases(suite, cases, execution))
    report = assess(suite, cases, runs, before, gate=gate)
    remarks = [f"Compared with {past.revision}, on today's cases and cassettes. No baseline was used."]
    warnings: list[str] = []
    named = [word for word in old.command if os.path.exists(old.root / word)]
    if not is_watched(suite) and not any((old.root / word).is_relative_to(past.copy) for word in named):
        warnings.append("The command names no file of the project, so it may be the same on both sides.")
    if shared:
        names = ", ".join(map(display_path, shared[:5])) + (", …" if shared[5:] else "")
        (warnings if is_code(shared[0]) else remarks).append(
            f"Both sides used today's {names}, which git ignores."
        )
    return report._replace(
        warnings=(*report.warnings, *warnings),
        remarks=(*remarks, *report.remarks),
        revision=past.revision.name,
    )


def _with_past(now: Run, then: Run, past: RevisionCheckout) -> Run:
    """A case that the old code could not replay was not compared, so no gate lets it through."""
    if now.error or now.stale:
        return now
    if then.stale:
        stale = f"at {past.revision.name}, whose calls today's cassette does not cover: {then.stale}"
        return now._replace(stale=stale, findings=then.findings)
    return now._replace(error=f"at {past.revision.name}: {past.named(then.error)}") if then.error else now
