"""Gets the runs of a suite's cases: from its outputs file, from local workers, or from a Dask cluster."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalkit.cassette.repeats import recordings_of
from evalkit.model import Case, Execution, Fault, Run, Suite
from evalkit.runner.second_look import Differs


def run_cases(
    suite: Suite,
    cases: Sequence[Case],
    execution: Execution = Execution(),  # noqa: B008
    fault: tuple[str, Fault] | None = None,
    *,
    provisional: bool = False,
    differs: Differs | None = None,
) -> Iterator[Run]:
    """Return one run for each recording of each case, in any order.

    `fault` names an engine, and how it is to fail.
    Cases share a process only if the caller takes the runs as `provisional`. Ask `sharing.may_share` first.
    A case on the real clock whose run `differs` is run again alone, before that is believed.
    """
    if suite.repeat > 1:
        return _runs_of_each_recording(suite, cases, execution, fault, provisional, differs)
    if suite.outputs:
        return _runs_from_file(suite, cases, suite.outputs)
    suite = suite._replace(shares_processes=provisional)
    if execution.keeps_excerpts:
        suite = suite._replace(keeps_excerpts=True)
    if suite.live_engines:
        jobs = min(execution.jobs or os.cpu_count() or 1, suite.engine_concurrency)
        execution = execution._replace(jobs=jobs)
    if execution.scheduler is not None:
        from evalkit.remote.dask_cluster import cluster_runs

        return cluster_runs(suite, cases, execution, fault, differs)
    from evalkit.runner.replay import replayed_runs

    return replayed_runs(suite, cases, execution, fault, differs)


def _runs_of_each_recording(
    suite: Suite,
    cases: Sequence[Case],
    execution: Execution,
    fault: tuple[str, Fault] | None,
    provisional: bool,
    differs: Differs | None,
) -> Iterator[Run]:
    for number, recording in enumerate(recordings_of(suite), 1):

        def this_differs(run: Run, number: int = number) -> bool | None:
            return differs(run._replace(recording=number)) if differs else None

        for run in run_cases(
            recording, cases, execution, fault, provisional=provisional, differs=this_differs
        ):
            yield run._replace(recording=number)


def _runs_from_file(suite: Suite, cases: Sequence[Case], path: Path) -> Iterator[Run]:
    from evalkit.cassette.secrets.outputs import masked_outputs
    from evalkit.project.formats.outputs import load_outputs

    given = load_outputs(path)
    # The ids are left out: one such as `reset-password` would be taken for the name of a secret field.
    redacted = masked_outputs(suite, given.values())
    outputs = dict(zip(given, redacted, strict=True))
    return (Run(case.id, outputs.get(case.id), has_output=outputs.get(case.id) is not None) for case in cases)
