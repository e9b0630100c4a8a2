"""Gets the runs of a suite's cases: from its outputs file, from local workers, or from a Dask cluster."""

from collections.abc import Iterator, Sequence

from evalkit.model import Case, Execution, Fault, Run, Suite
from evalkit.project.formats.outputs import load_outputs
from evalkit.project.redacted_cases import RedactedCases


def run_cases(
    suite: Suite,
    cases: Sequence[Case],
    execution: Execution = Execution(),  # noqa: B008
    fault: tuple[str, Fault] | None = None,
    *,
    provisional: bool = False,
) -> Iterator[Run]:
    """One run for each case, in any order. `fault` makes one engine fail.

    Cases share a process only where `shares_workers`, and the caller takes the runs as `provisional`.
    """
    if suite.outputs:
        return given_runs(suite, cases)
    if not provisional:
        suite, execution = isolated(suite, execution)
    if execution.scheduler is not None:
        from evalkit.remote.dask_cluster import cluster_runs

        return cluster_runs(suite, cases, execution, fault)
    from evalkit.runner.replay import replayed_runs

    return replayed_runs(suite, cases, execution, fault)


def shares_workers(suite: Suite, execution: Execution) -> bool:
    return not suite.outputs and (execution.isolation or suite.isolation) == "worker"


def isolated(suite: Suite, execution: Execution) -> tuple[Suite, Execution]:
    """The same, with a process for each case."""
    asked = (execution.isolation, suite.isolation)
    isolation = next((each for each in asked if each not in (None, "worker")), None)
    return suite._replace(isolation=isolation), execution._replace(isolation=isolation)


def given_runs(suite: Suite, cases: Sequence[Case]) -> Iterator[Run]:
    assert suite.outputs
    given = load_outputs(suite.outputs)
    # Without the ids: one such as `reset-password` would pass for the name of a secret field.
    outputs = dict(zip(given, RedactedCases(suite).redactor.values(list(given.values())), strict=True))
    return (Run(case.id, outputs.get(case.id), has_output=outputs.get(case.id) is not None) for case in cases)
