"""Tier 2's arithmetic."""

import math
from collections.abc import Sequence


def lexical(output: str, expected: str) -> float:
    from difflib import SequenceMatcher

    return round(SequenceMatcher(None, output, expected).ratio(), 4)


def cosine(left: Sequence[float], right: Sequence[float]) -> float:
    """Raises ValueError for vectors that have no angle between them."""
    lengths = math.hypot(*left) * math.hypot(*right)
    if len(left) != len(right) or not 0 < lengths < math.inf:
        raise ValueError("the vectors are empty, not finite, or of different sizes")
    return round(math.fsum(a * b for a, b in zip(left, right, strict=True)) / lengths, 4)
