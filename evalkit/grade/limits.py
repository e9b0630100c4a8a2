"""A case's `limit`: the least and the most that each metric may be."""

from collections.abc import Mapping

from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.metric_kinds import COMPARED_DECIMALS, METRICS, format_metric
from evalkit.model import Case, Suite


def require_measurable(case: Case, suite: Suite) -> None:
    """A limit on a metric that the case cannot have would never fail, so it is refused."""
    for name in case.limit:
        metric = name[4:]
        if metric == "score":
            has, mend = bool(case.asserts or case.expected or case.rubric), "asserts, expected or rubric"
        elif metric in ("ndcg", "mrr", *suite.measures):
            has, mend = bool(case.relevant), "`relevant` labels"
        else:
            has, mend = metric in METRICS, f"{metric!r} to the suite's `measures`"
        if not has:
            raise EvalkitError(
                f"{display_path(case.source or suite.goldens)}: case {case.id} has the limit {name}, "
                f"but no {metric} to hold to it. Add {mend}, or remove the limit."
            )


def broken_limits(case: Case, metrics: Mapping[str, float]) -> tuple[str, ...]:
    broken = []
    for name, bound in case.limit.items():
        metric, is_floor = name[4:], name.startswith("min_")
        if metric not in metrics:
            broken.append(f"no {metric} to hold to {name} {format_metric(bound)}")
            continue
        value, bound = round(metrics[metric], COMPARED_DECIMALS), round(bound, COMPARED_DECIMALS)
        if not (value >= bound if is_floor else value <= bound):
            side = "below" if is_floor else "above"
            broken.append(f"{metric} {format_metric(value)} is {side} {name} {format_metric(bound)}")
    return tuple(broken)
