"""The gate."""

from collections.abc import Sequence
from pathlib import Path

from evalkit.api.evaluation import choose, evaluate
from evalkit.model import Execution, Gate, Report


def check(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    gate: Gate | None = None,
    shard: str | None = None,
    shard_file: Path | str | None = None,
) -> Report:
    """Replays, grades and compares with the baseline. `report.ok` is the gate's answer.

    `shard`, such as "2/4", runs that part of the cases, and `shard_file` saves it for `merge`.
    Nothing else is written.
    """
    if shard is not None or shard_file is not None:
        from evalkit.api.merge import check_shard

        return check_shard(suites, cases, root, execution, gate, shard, shard_file)
    selected, baselines = choose(suites, cases, root)
    return evaluate(
        selected, baselines=baselines, only=cases, gate=gate, require_baseline=True, execution=execution
    )
