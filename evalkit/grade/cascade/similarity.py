"""How similar two texts or two embeddings are: the arithmetic of the second tier."""

import math
from collections.abc import Sequence

_DECIMALS = 4  # of a stored score


def lexical(output: str, expected: str) -> float:
    """Return difflib's ratio: 1 for equal texts, and 0 for texts that have nothing in common."""
    from difflib import SequenceMatcher

    return round(SequenceMatcher(None, output, expected).ratio(), _DECIMALS)


def cosine(left: Sequence[float], right: Sequence[float]) -> float:
    """Return the cosine of the angle between two vectors. Raise ValueError where there is no such angle."""
    product_of_lengths = math.hypot(*left) * math.hypot(*right)
    if len(left) != len(right) or not 0 < product_of_lengths < math.inf:
        raise ValueError("the vectors are empty, not finite, or of different sizes")
    dot_product = math.fsum(a * b for a, b in zip(left, right, strict=True))
    return round(dot_product / product_of_lengths, _DECIMALS)
