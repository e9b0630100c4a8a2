"""The table of metrics: which direction is better, how each is shown, and what a case needs to have it.

To add a metric, give it a row in `METRICS` and compute it in `grade/metrics.py`. Limits, verdicts,
significance and the reports all take what they need from this table.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

COMPARED_DECIMALS = 4  # every metric is stored and compared at this precision


class MetricKind(NamedTuple):
    """What evalkit knows about one metric, apart from how to compute it."""

    better: Literal["higher", "lower"] | None  # None: neither direction is good or bad in itself
    decimals: int  # of a mean in a report
    is_quality: bool = False  # a change for the worse is `regressed`; any other metric fails only a limit
    needs: Literal["labels", "checks"] | None = None  # "checks" are asserts, `expected` or a `rubric`
    is_count: bool = False  # one case's value is a whole number


# In the order in which `ablate` prefers them for ranking the engines.
METRICS = {
    "ndcg": MetricKind(better="higher", decimals=4, is_quality=True, needs="labels"),
    "mrr": MetricKind(better="higher", decimals=4, is_quality=True, needs="labels"),
    "score": MetricKind(better="higher", decimals=4, is_quality=True, needs="checks"),
    "kept": MetricKind(better=None, decimals=2, is_count=True),
    "bytes": MetricKind(better=None, decimals=0, is_count=True),
}

# The kind of every name in a suite's `measures`, which ir-measures computes.
IR_MEASURE = MetricKind(better="higher", decimals=4, is_quality=True, needs="labels")


def kind_of(metric: str) -> MetricKind:
    """Return the metric's row. A name that has none comes from a suite's `measures`."""
    return METRICS.get(metric, IR_MEASURE)


def is_quality(metric: str) -> bool:
    """Say whether a change in this metric makes a case `regressed` or `improved`."""
    return kind_of(metric).is_quality


def improvement(metric: str, change: float) -> float:
    """Turn a change (after minus before) into a number that is positive where the metric got better.

    A metric with no direction keeps the sign of its change.
    """
    return -change if kind_of(metric).better == "lower" else change


def in_table_order(metrics: Iterable[str]) -> list[str]:
    """Sort names: the quality metrics first, and in each group the table's order before the others."""
    positions = {name: position for position, name in enumerate(METRICS)}
    return sorted(metrics, key=lambda name: (not is_quality(name), positions.get(name, len(METRICS)), name))


def format_metric(value: float) -> str:
    """Write a value at the precision that it is compared at, without trailing zeros."""
    rounded = round(value, COMPARED_DECIMALS) + 0  # adding 0 turns -0.0 into 0.0
    return f"{rounded:.{COMPARED_DECIMALS}f}".rstrip("0").rstrip(".")
