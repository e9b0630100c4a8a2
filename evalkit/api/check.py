"""`check`: the gate."""

from collections.abc import Sequence
from pathlib import Path

from evalkit import project
from evalkit.api.evaluation import evaluate, load_evaluations, require_decided
from evalkit.model import Execution, Gate, Report


def check(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    gate: Gate | None = None,
    shard: str | None = None,
    shard_file: Path | str | None = None,
    coverage: bool = False,
) -> Report:
    """Replay, grade and compare with the baseline. `report.ok` is the gate's answer.

    `shard`, such as "2/4", runs that part of the cases, and `shard_file` saves it for `merge`.
    `coverage` writes coverage.py's data file. Nothing else is written.
    """
    if coverage:
        from evalkit.api import line_coverage

        line_coverage.require_local(execution, is_sharded=shard is not None or shard_file is not None)
    if variants:
        suites = project.full_names(root, suites, variants)
    if shard is not None or shard_file is not None:
        from evalkit.api.merge import check_shard

        return check_shard(
            suites,
            cases,
            tags=tags,
            root=root,
            execution=execution,
            gate=gate,
            shard=shard,
            shard_file=shard_file,
        )
    evaluations = load_evaluations(suites, cases, root, tags=tags, gate=gate)
    if coverage:
        return require_decided(line_coverage.evaluate_and_measure(evaluations, execution))
    return require_decided(evaluate(evaluations, execution, require_baseline=True))
