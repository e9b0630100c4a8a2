"""The table of metrics: which direction is better, how each is shown, and what a case needs to have it.

To add a metric, give it a row in `METRICS` and compute it in `grade/metrics.py`. Limits, verdicts,
significance and the reports all take what they need from this table.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from evalkit.model import Suite

COMPARED_DECIMALS = 4  # a metric is stored and compared at this precision, unless its row has another
MAX_DECIMALS = 10  # those of money: a token can cost a hundred-millionth of a dollar
LATENCY = "latency_ms"
CALLS = "calls"
COST = "cost"
TOOL_CALLS = "tool_calls"
MODEL_METRICS = ("tokens", "input_tokens", "output_tokens", COST, TOOL_CALLS)
CALL_METRICS = (CALLS, *MODEL_METRICS)  # `grade/costs.py` computes these

# The metrics that lie from 0 to 1. With no parameter or cut-off, a name such as `Recall` may be a scorer's.
_FRACTIONS = (
    r"ndcg|mrr|score|nDCG|AP|RR|Rprec|Bpref"
    r"|(nDCG|M?AP|M?RR|ERR|P|R|Precision|Recall|Rprec|Bpref|Success|Judged)[(@].*"
)


class Margin(NamedTuple):
    """How far a value may move: by an amount or by a share of itself, whichever is more."""

    amount: float
    share: float

    def covers(self, before: float, after: float) -> bool:
        """Say whether the move stays within the margin, either way."""
        return abs(after - before) <= max(self.amount, self.share * abs(before))


class MetricKind(NamedTuple):
    """What evalkit knows about one metric, apart from how to compute it."""

    better: Literal["higher", "lower"] | None  # None: neither direction is good or bad in itself
    decimals: int  # of a mean in a report
    is_quality: bool = False  # a change for the worse is `regressed`; any other metric fails only a limit
    # "checks" are asserts, `expected` or a `rubric`. "clock" is the replay's, which only a `target` runs on.
    needs: Literal["labels", "checks", "clock", "calls"] | None = None
    is_count: bool = False  # one case's value is a whole number
    noise: Margin | None = None  # a move within it is a tie: reports leave it out, and `accept` too
    bound: Margin | None = None  # a move past it is `changed`, though the output is the same
    precision: int = COMPARED_DECIMALS


_CALL_COUNT = MetricKind(better="lower", decimals=2, needs="calls", is_count=True)
_TOKEN_COUNT = _CALL_COUNT._replace(decimals=0)

# In the order in which `ablate` prefers them for ranking the engines.
METRICS = {
    "ndcg": MetricKind(better="higher", decimals=4, is_quality=True, needs="labels"),
    "mrr": MetricKind(better="higher", decimals=4, is_quality=True, needs="labels"),
    "score": MetricKind(better="higher", decimals=4, is_quality=True, needs="checks"),
    "kept": MetricKind(better=None, decimals=2, is_count=True),
    "bytes": MetricKind(better=None, decimals=0, is_count=True),
    LATENCY: MetricKind(
        better="lower",
        decimals=0,
        needs="clock",
        is_count=True,
        noise=Margin(amount=10, share=0.01),
        bound=Margin(amount=100, share=0.2),
    ),
    CALLS: _CALL_COUNT,
    TOOL_CALLS: _CALL_COUNT,
    "tokens": _TOKEN_COUNT,
    "input_tokens": _TOKEN_COUNT,
    "output_tokens": _TOKEN_COUNT,
    COST: MetricKind(better="lower", decimals=4, needs="calls", precision=MAX_DECIMALS),
}

# The kind of every name in a suite's `measures`, which ir-measures computes. A scorer's differs little.
IR_MEASURE = MetricKind(better="higher", decimals=4, is_quality=True, needs="labels")


def kind_of(metric: str, suite: Suite) -> MetricKind:
    """Return the metric's row. It takes the suite, since two suites may gate one name in opposite ways."""
    if metric in suite.scorers:
        return IR_MEASURE._replace(better=suite.scorers[metric].better, needs=None)
    return _row(metric)


def _row(metric: str) -> MetricKind:
    """Return a row that is right in every suite, but for `better` and `needs`, which only `kind_of` knows."""
    return METRICS.get(metric, IR_MEASURE)


def is_quality(metric: str) -> bool:
    """Say whether a change in this metric makes a case `regressed` or `improved`."""
    return _row(metric).is_quality


def is_size(metric: str) -> bool:
    """Say whether neither direction is good or bad in itself."""
    return _row(metric).better is None


def is_count(metric: str) -> bool:
    """Say whether one case's value is a whole number."""
    return _row(metric).is_count


def possible_changes(metric: str, low: float, high: float) -> tuple[float, float]:
    """Return an interval of changes without those that the metric cannot make."""
    if re.fullmatch(_FRACTIONS, metric):
        return max(low, -1.0), min(high, 1.0)
    return low, high


def decimals_of(metric: str) -> int:
    """Return the decimals with which a report shows the metric's mean."""
    return _row(metric).decimals


def precision_of(metric: str) -> int:
    """Return the decimals at which the metric is compared."""
    return _row(metric).precision


def is_tie(metric: str, before: float, after: float) -> bool:
    """Say whether two values are equal, or within the metric's noise."""
    if before == after:
        return True
    noise = _row(metric).noise
    return noise is not None and noise.covers(before, after)


def is_negligible(metric: str, value: float) -> bool:
    """Say whether a value is no more than the metric's noise, and so not worth a reader's time."""
    noise = _row(metric).noise
    return noise is not None and noise.covers(0, value)


def worth_showing(values: Mapping[str, float]) -> list[str]:
    """Return those of a case's or a suite's metrics that say something even where they did not move."""
    silent = {name for name in CALL_METRICS if not values.get(name)}
    if silent.issuperset(MODEL_METRICS):  # without a model, the number of calls is seldom news
        silent.add(CALLS)
    if "output_tokens" in silent:  # it is then the same as `tokens`
        silent.add("input_tokens")
    return [name for name, value in values.items() if name not in silent and not is_negligible(name, value)]


def is_past_bound(metric: str, before: float, after: float) -> bool:
    """Say whether a move is enough to make a case `changed`."""
    bound = _row(metric).bound
    return bound is not None and not bound.covers(before, after)


def improvement(metric: str, change: float, suite: Suite) -> float:
    """Turn a change (after minus before) into a number that is positive where the metric got better.

    A metric with no direction keeps the sign of its change.
    """
    return -change if kind_of(metric, suite).better == "lower" else change


def in_table_order(metrics: Iterable[str]) -> list[str]:
    """Sort names: the quality metrics first, and in each group the table's order before the others."""
    positions = {name: position for position, name in enumerate(METRICS)}
    return sorted(metrics, key=lambda name: (not is_quality(name), positions.get(name, len(METRICS)), name))


def rounded(metric: str, value: float) -> float:
    """Return a value at the precision that the metric is compared at."""
    return round(value, precision_of(metric))


def format_metric(value: float, metric: str = "") -> str:
    """Write a value at the precision that it is compared at, without trailing zeros."""
    value = rounded(metric, value) + 0  # adding 0 turns -0.0 into 0.0
    return f"{value:.{precision_of(metric)}f}".rstrip("0").rstrip(".")


def describe_change(name: str, before: float, after: float) -> str:
    """Write a number's change, as in "ndcg 1 → 0.5"."""
    return f"{name} {format_metric(before, name)} → {format_metric(after, name)}"
