"""A case's `limit`: the least and the most that each metric may be, as in `min_ndcg` and `max_bytes`."""

from collections.abc import Mapping

from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.metric_kinds import LATENCY, METRICS, format_metric, kind_of, rounded
from evalkit.model import Case, Suite


def require_measurable(case: Case, suite: Suite) -> None:
    """Raise an error for a limit on a metric that the case cannot have. Such a limit would never fail."""
    for limit in case.limit:
        _, _, metric = limit.partition("_")
        remedy = _remedy_for(metric, case, suite)
        if remedy:
            raise EvalkitError(
                f"{display_path(case.source or suite.goldens)}: case {case.id} has the limit {limit}, "
                f"but {metric} cannot be computed for this case. {remedy}, or remove the limit."
            )


def _remedy_for(metric: str, case: Case, suite: Suite) -> str | None:
    """Return what the user must do before the case can have this metric, if anything."""
    if metric in suite.scorers:
        return None
    if metric not in METRICS and metric not in suite.measures:
        return f"Add {metric!r} to the suite's `measures`"
    needs = kind_of(metric, suite).needs
    if needs == "labels" and not case.relevant:
        return "Add `relevant` labels"
    if needs == "checks" and not (case.asserts or case.expected or case.rubric):
        return "Add `asserts`, `expected` or `rubric`"
    if needs == "clock" and not suite.target:
        return "Only a Python `target` runs on the replay's clock. Use one"
    if needs == "calls" and suite.outputs:
        return "A file of `outputs` has no calls. Use a `target` or a `command`"
    return None


def broken_limits(
    case: Case, metrics: Mapping[str, float], why_unknown: Mapping[str, str] = {}
) -> tuple[str, ...]:
    """Return a message for each of the case's limits that these metrics do not meet."""
    messages = []
    for limit, bound in case.limit.items():
        side, _, metric = limit.partition("_")
        stated = f"{limit} {format_metric(bound, metric)}"
        if metric not in metrics:
            message = f"{stated} is not met, because this run has no {metric}"
            if metric == LATENCY:
                message += ": it waits in real time, as for a child process"
            elif metric in why_unknown:
                message += f": {why_unknown[metric]}"
            messages.append(message)
            continue
        value = rounded(metric, metrics[metric])
        bound = rounded(metric, bound)
        if side == "min":
            is_met, wrong_side = value >= bound, "below"
        else:
            is_met, wrong_side = value <= bound, "above"
        if not is_met:
            messages.append(f"{metric} {format_metric(value, metric)} is {wrong_side} {stated}")
    return tuple(messages)
