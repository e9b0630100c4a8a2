"""Runs cases, each in a process and a sandbox of its own."""

from collections.abc import Iterator, Sequence

from evalkit.model import Case, Execution, Fault, Run, Suite


def replay(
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
        from evalkit.runner.given import given_runs

        return given_runs(suite, cases)
    if not provisional:
        suite, execution = isolated(suite, execution)
    if execution.scheduler is not None:
        from evalkit.runner.cluster import cluster_runs

        return cluster_runs(suite, cases, execution, fault)
    from evalkit.runner.replaying import replayed_runs

    return replayed_runs(suite, cases, execution, fault)


def shares_workers(suite: Suite, execution: Execution) -> bool:
    return not suite.outputs and (execution.isolation or suite.isolation) == "worker"


def isolated(suite: Suite, execution: Execution) -> tuple[Suite, Execution]:
    """The same, with a process for each case."""
    asked = (execution.isolation, suite.isolation)
    isolation = next((each for each in asked if each not in (None, "worker")), None)
    return suite._replace(isolation=isolation), execution._replace(isolation=isolation)
