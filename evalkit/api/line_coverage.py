"""`check --coverage`: which lines of the project the cases reach, as coverage.py's data.

Measuring slows a program, and the program can notice it. So the verdicts come from an ordinary replay, and
the lines from a second one.
"""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.api import sharing
from evalkit.api.evaluation import Evaluation, evaluate
from evalkit.api.runs import run_cases
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import CoverageJob, Execution, Report, SuiteReport
from evalkit.runner.scratch import scratch_folder
from evalkit.text import count_of

if TYPE_CHECKING:
    from coverage import Coverage

_SLOWDOWN = 10  # how many times its `timeout` a measured case may take
_COPY = re.compile(r".*[/\\]files-\d+[/\\]copy(?=[/\\])")  # before a real path; see `Place.mirrored`
_IDS_SHOWN = 3


def require_local(execution: Execution, *, is_sharded: bool) -> None:
    """Raise unless coverage.py is there, and all cases run on this machine."""
    if is_sharded or execution.scheduler is not None:
        raise EvalkitError(
            "--coverage measures all cases on this machine.\nRun it without --shard and --scheduler."
        )
    if find_spec("coverage") is None:
        raise EvalkitError("--coverage needs coverage.py.\nRun: pip install 'evalkit-replay[coverage]'")


def evaluate_and_measure(evaluations: Sequence[Evaluation], execution: Execution) -> Report:
    """Return the gate's report, and write the data file that coverage.py's settings name."""
    from coverage import Coverage, CoverageException

    if not any(each.suite.target for each in evaluations):
        raise EvalkitError(
            "--coverage measures a suite's Python `target`, and no chosen suite has one.\n"
            "Choose such a suite, or run without --coverage."
        )
    try:
        settings = Coverage()
        report = evaluate(evaluations, execution, require_baseline=True)
        by_name = {each.suite.name: each for each in evaluations}
        with scratch_folder() as folder:
            file = settings.config.config_file
            job = CoverageJob(folder, Path.cwd(), Path(file).absolute() if file else None)
            suites = [_measure(by_name[each.suite.name], each, job, execution) for each in report.suites]
            path = _join(folder, settings)
    except CoverageException as error:
        raise EvalkitError(f"coverage.py: {error}\nMend its settings, or run without --coverage.") from None
    remark = f"The lines that the cases reach are in {display_path(path)}. To see them, run: coverage report"
    return report._replace(suites=(*suites[:-1], _with_remark(suites[-1], remark)))


def _measure(
    evaluation: Evaluation, report: SuiteReport, job: CoverageJob, execution: Execution
) -> SuiteReport:
    """Replay a suite under coverage.py, and return its report with a remark on what is not measured."""
    suite = evaluation.suite
    if not suite.target:
        return _with_remark(report, "Its lines are not measured, since it has no Python `target`.")
    errors = {case.id: case.run.error or "" for case in report.cases if case.run}
    hanging = {case for case, error in errors.items() if error.startswith("timed out after")}
    cases = [case for case in evaluation.cases if case.id not in hanging]
    measured = suite._replace(coverage=job, timeout=suite.timeout * _SLOWDOWN)
    may_share = sharing.may_share(suite, execution, evaluation.baseline)
    lost = set(hanging)
    with closing(run_cases(measured, cases, execution, provisional=may_share)) as runs:  # type: ignore[type-var]
        for run in runs:
            has_crashed = run.error and not run.error_site
            if has_crashed or (run.error and not errors.get(run.case)):
                lost.add(run.case)
    if not lost:
        return report
    names = ", ".join(sorted(lost)[:_IDS_SHOWN])
    return _with_remark(
        report,
        f"Lines of {count_of(len(lost), 'case')} may be missing, since the process ended early: {names}.",
    )


def _join(folder: Path, settings: "Coverage") -> Path:
    """Replace the data file by all that the workers have saved, with the real paths, and return its path."""
    from coverage import CoverageData

    def real_path(path: str) -> str:
        path = _COPY.sub("", path)
        is_relative = settings.get_option("run:relative_files") and Path(path).is_relative_to(Path.cwd())
        return os.path.relpath(path) if is_relative else path

    target = Path(str(settings.get_option("run:data_file")))
    target.parent.mkdir(parents=True, exist_ok=True)
    joined = CoverageData(str(target), suffix=bool(settings.get_option("run:parallel")))
    joined.erase()
    joined.measured_contexts()  # which makes the file, even if nothing was measured
    for path in sorted(folder.glob("data.*")):
        if not path.name.endswith("-journal"):
            part = CoverageData(str(path))
            part.read()
            joined.update(part, map_path=real_path)
    return Path(joined.data_filename())


def _with_remark(report: SuiteReport, remark: str) -> SuiteReport:
    return report._replace(remarks=(*report.remarks, remark))
