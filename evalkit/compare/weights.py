"""Means in which each case counts by its `weight`."""

import math
from collections.abc import Sequence
from typing import TypeVar

_Value = TypeVar("_Value")

_WHOLE_WEIGHT_BITS = 32


def counted(values: Sequence[_Value], weights: Sequence[float] | None) -> tuple[list[_Value], list[float]]:
    """Return the values that count, and their weights. Where all weigh 0, they count equally.

    So no mean is ever of nothing, which a gate would let through.
    """
    if not weights or not any(weights):
        return list(values), [1.0] * len(values)
    if all(weights):
        return list(values), list(weights)
    kept = [value for value, weight in zip(values, weights, strict=True) if weight]
    return kept, [weight for weight in weights if weight]


def weighted_mean(values: Sequence[float], weights: Sequence[float] | None = None) -> float:
    """Return the mean of one or more values."""
    if not weights or not is_uneven(weights):
        return math.fsum(values) / len(values)
    total = math.fsum(value * weight for value, weight in zip(values, weights, strict=True))
    return total / math.fsum(weights)


def is_uneven(weights: Sequence[float]) -> bool:
    """Say whether the weights make any difference."""
    return len(set(weights)) > 1


def effective_count(weights: Sequence[float]) -> float:
    """Return the number of equal cases whose mean would be as steady as that of these (Kish's formula)."""
    total = math.fsum(weights)
    return 1 / math.fsum((weight / total) ** 2 for weight in weights)


def whole_weights(weights: Sequence[float]) -> list[int]:
    """Return positive weights as small whole numbers in the same proportions, so that sums are exact."""
    _, exponent = math.frexp(max(weights))
    scaled = [max(1, round(math.ldexp(weight, _WHOLE_WEIGHT_BITS - exponent))) for weight in weights]
    divisor = math.gcd(*scaled)
    return [weight // divisor for weight in scaled]
