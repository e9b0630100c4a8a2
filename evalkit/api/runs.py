"""Gets the runs of a suite's cases: from its outputs file, from local workers, or from a Dask cluster."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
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
    if suite.outputs:
        return _runs_from_file(suite, cases, suite.outputs)
    suite = suite._replace(shares_processes=provisional)
    if execution.keeps_excerpts:
        suite = suite._replace(keeps_excerpts=True)
    if suite.live_engines:
        jobs = min(execution.jobs or os.cpu_count() or 1, suite.engine_concurrency)
        execution = execution._replace(jobs=jobs)
    return _replayed_runs(suite, cases, execution, fault, differs)


def _replayed_runs(
    suite: Suite,
    cases: Sequence[Case],
    execution: Execution,
    fault: tuple[str, Fault] | None,
    differs: Differs | None,
) -> Iterator[Run]:
    """Replay one recording after another. On this machine they have the same workers."""
    replay: Callable[..., Generator[Run, None, None]]
    with ExitStack() as stack:
        if execution.scheduler is not None:
            from evalkit.remote.dask_cluster import cluster_runs

            replay = cluster_runs
        else:
            from evalkit.runner import pool
            from evalkit.runner.replay import replayed_runs

            replay = partial(replayed_runs, stack.enter_context(pool.lent(suite)))
        for number, recording in enumerate(recordings_of(suite), 1):
            this_differs = differs and partial(_as_recording, differs, number)
            # Whatever goes wrong, the replay must end before its pool is closed.
            with closing(replay(recording, cases, execution, fault, this_differs)) as runs:
                for run in runs:
                    yield run._replace(recording=number)


def _as_recording(differs: Differs, number: int, run: Run) -> bool | None:
    return differs(run._replace(recording=number))


def _runs_from_file(suite: Suite, cases: Sequence[Case], path: Path) -> Iterator[Run]:
    from evalkit.cassette.secrets.outputs import masked_outputs
    from evalkit.project.formats.outputs import load_outputs

    given = load_outputs(path)
    # The ids are left out: one such as `reset-password` would be taken for the name of a secret field.
    redacted = masked_outputs(suite, given.values())
    outputs = dict(zip(given, redacted, strict=True))
    return (Run(case.id, outputs.get(case.id), has_output=outputs.get(case.id) is not None) for case in cases)
