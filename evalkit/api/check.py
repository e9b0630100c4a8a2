"""The gate."""

from collections.abc import Sequence
from pathlib import Path

from evalkit.api.evaluate import choose, evaluate
from evalkit.model import Execution, Gate, Report


def check(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    gate: Gate | None = None,
) -> Report:
    """Replays, grades and compares with the baseline. `report.ok` is the gate's answer. Writes nothing."""
    selected, baselines = choose(suites, cases, root)
    return evaluate(
        selected, baselines=baselines, only=cases, gate=gate, require_baseline=True, execution=execution
    )
