"""Runs cases, each in a process and a sandbox of its own."""

from collections.abc import Iterator, Sequence

from evalkit.model import Case, Execution, Fault, Run, Suite


def replay(
    suite: Suite,
    cases: Sequence[Case],
    execution: Execution = Execution(),  # noqa: B008
    fault: tuple[str, Fault] | None = None,
) -> Iterator[Run]:
    """One run for each case, in any order. `fault` makes one engine fail."""
    if suite.outputs:
        from evalkit.runner.given import given_runs

        return given_runs(suite, cases)
    from evalkit.runner.replaying import replayed_runs

    return replayed_runs(suite, cases, execution, fault)
