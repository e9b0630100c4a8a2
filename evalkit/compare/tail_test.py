"""The sign-flip test for hundreds of samples at once, such as a suite's tags.

Random signs would take too long there, and could never give a p that survives the correction for so many.
"""

import math
from collections.abc import Sequence

from evalkit.compare.weights import effective_count

_LEVELS = 128  # sizes are rounded to this many. That looks at no sign, so the test stays exact.
_NORMAL_FROM = 50  # cases of like size, from which their sum is close to normal


def counted_sign_flip(changes: Sequence[int], weights: Sequence[float]) -> float:
    """Return the two-sided p of a paired permutation test, by counting the choices of signs."""
    scaled = [change * weight for change, weight in zip(changes, weights, strict=True) if change and weight]
    sizes = list(map(abs, scaled))
    if not sizes:
        return 1.0
    if effective_count(sizes) > _NORMAL_FROM:
        observed = max(0.0, abs(math.fsum(scaled)) - min(sizes))  # with the correction for continuity
        return math.erfc(observed / math.hypot(*sizes) / math.sqrt(2))

    largest = max(sizes)
    levels = list(filter(None, (round(change / largest * _LEVELS) for change in scaled)))
    if sum(levels) * math.fsum(scaled) <= 0:  # or rounding has turned the direction
        return 1.0
    divisor = math.gcd(*levels)
    return _exact_p([level // divisor for level in levels])


def _exact_p(changes: list[int]) -> float:
    """Count the subsets by their sum. One large integer holds all counts, with `width` bits for each sum."""
    width = len(changes) + 1
    limit = min(
        sum(change for change in changes if change > 0), -sum(change for change in changes if change < 0)
    )
    within_limit = (1 << (limit + 1) * width) - 1
    counts = 1
    for size in map(abs, changes):
        counts = (counts + (counts << size * width)) & within_limit
    as_extreme = counts % ((1 << width) - 1)  # the sum of the counts, as in casting out nines
    return min(1.0, 2 * as_extreme / (1 << len(changes)))
