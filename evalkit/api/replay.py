"""`replay`: run cases offline, with or without a baseline."""

from collections.abc import Sequence
from pathlib import Path

from evalkit.api.accept import save_results
from evalkit.api.evaluation import evaluate, load_evaluations
from evalkit.api.live import with_live_engines
from evalkit.compare.verdicts import AnyGate
from evalkit.errors import EvalkitError
from evalkit.model import Execution, Report


def replay(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    compare: Path | str | None = None,
    save_baseline: Path | str | None = None,
    check: bool = False,
    live: Sequence[str] = (),
) -> Report:
    """Replay, and compare with the file `compare`, or else with the baseline if there is one.

    With `check`, `report.ok` depends on limits and cassette coverage alone. The engines in `live` answer what
    the cassettes lack.
    """
    if live and save_baseline:
        raise EvalkitError(
            "--live stores nothing, so a baseline of its results could not be replayed.\n"
            "Run: evalkit record --missing"
        )
    gate: AnyGate | None = "limits" if check else None
    baseline_path = Path(compare).absolute() if compare else None
    evaluations = load_evaluations(
        suites, cases, root, tags=tags, variants=variants, gate=gate, baseline_path=baseline_path
    )
    evaluations = with_live_engines(evaluations, live, execution)
    report = evaluate(evaluations, execution, isolate=bool(save_baseline or live))
    if save_baseline:
        save_results(report, partial=bool(cases or tags), path=Path(save_baseline).absolute())
    return report
