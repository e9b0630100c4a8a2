"""Runs cases offline, with or without a baseline."""

from collections.abc import Sequence
from pathlib import Path

from evalkit.api.accept import store
from evalkit.api.evaluation import choose, evaluate
from evalkit.model import Execution, Report


def replay(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    compare: Path | str | None = None,
    save_baseline: Path | str | None = None,
    check: bool = False,
) -> Report:
    """Replays and compares with the baseline, or with the file `compare`, where there is one.

    With `check`, `report.ok` depends on limits and cassette coverage alone.
    """
    selected, baselines = choose(suites, cases, root, Path(compare).absolute() if compare else None)
    report = evaluate(
        selected,
        baselines=baselines,
        only=cases,
        gate="limits" if check else None,
        isolate=bool(save_baseline),
        execution=execution,
    )
    if save_baseline:
        store(report, partial=bool(cases), path=Path(save_baseline).absolute())
    return report
