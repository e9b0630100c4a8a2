"""Gathers the metrics of some cases, each with its case's weight."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from evalkit.compare.weights import weighted_mean
from evalkit.metric_kinds import is_quality
from evalkit.model import Comparison


class Paired(NamedTuple):
    """By metric, the cases that have it on both sides."""

    values: dict[str, list[tuple[float, float]]]  # before, and now
    weights: dict[str, list[float]]


def means_of(cases: Sequence[Comparison]) -> dict[str, float]:
    """Return each metric's weighted mean over the cases that have it, the quality metrics first."""
    values, weights = defaultdict(list), defaultdict(list)
    for case in cases:
        weight = case.weight
        for name, value in case.metrics.items():
            values[name].append(value)
            weights[name].append(weight)
    names = sorted(values, key=is_quality, reverse=True)
    return {name: weighted_mean(values[name], weights[name]) for name in names}


def paired_metrics(cases: Sequence[Comparison], names: Sequence[str]) -> Paired:
    """Return the values of these metrics, in their order, without the cases that crashed or are stale."""
    values, weights = defaultdict(list), defaultdict(list)
    for case in cases:
        if case.is_unusable:
            continue
        weight = case.weight
        for name, pair in case.changes.items():
            values[name].append(pair)
            weights[name].append(weight)
    return Paired({name: values[name] for name in names if name in values}, dict(weights))
