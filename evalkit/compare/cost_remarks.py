"""Says which means of the calls' metrics cover only some of a suite's cases, and why."""

from collections import defaultdict
from collections.abc import Sequence

from evalkit.metric_kinds import CALLS, COST, MODEL_METRICS
from evalkit.model import Comparison, Suite
from evalkit.text import count_of


def cost_remarks(suite: Suite, cases: Sequence[Comparison]) -> tuple[str, ...]:
    """Return a remark for each group of metrics that the same cases lack."""
    results = [case.result for case in cases if case.result and CALLS in case.result.metrics]
    groups: dict[tuple[int, str], list[str]] = defaultdict(list)
    for metric in MODEL_METRICS:
        lacking = [result for result in results if metric not in result.metrics]
        covered = len(results) - len(lacking)
        is_telling = any(result.metrics.get(metric) for result in results)
        if lacking and (is_telling or (metric == COST and suite.prices)):
            reasons = (result.why_unknown[metric] for result in lacking if metric in result.why_unknown)
            groups[covered, next(reasons, "the others call no model")].append(metric)
    total = count_of(len(results), "case")
    return tuple(
        f"{', '.join(metrics)}: known for {covered:,} of {total}, since {why}."
        for (covered, why), metrics in groups.items()
    )
