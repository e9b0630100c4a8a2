"""Is it really better? Paired statistics on each metric's changes, case by case."""

import math
import random
from collections.abc import Mapping, Sequence

from evalkit.metric_kinds import COMPARED_DECIMALS, is_quality
from evalkit.model import Shift

ALPHA = 0.05
EXACT_UP_TO = 16  # changed cases
ENOUGH = 6  # with fewer changed cases, even all of them agreeing gives p > 0.05


def shifts(pairs: Mapping[str, Sequence[tuple[float, float]]]) -> dict[str, Shift]:
    """Each metric's shift, from its (before, now) values. Quality and size are corrected separately."""
    found = {name: _shift(values) for name, values in pairs.items()}
    for quality in (True, False):
        family = [name for name in found if is_quality(name) is quality]
        for name, p in zip(family, holm([found[name].p for name in family]), strict=True):
            shift = found[name]._replace(p_holm=p)
            is_significant = shift.finding == "not significant" and p <= ALPHA
            found[name] = shift._replace(finding="significant") if is_significant else shift
    return found


def _shift(pairs: Sequence[tuple[float, float]]) -> Shift:
    scale = 10**COMPARED_DECIMALS
    steps = [
        0 if a == b else round((round(b, COMPARED_DECIMALS) - round(a, COMPARED_DECIMALS)) * scale)
        for a, b in pairs
    ]
    wins, ties = sum(step > 0 for step in steps), steps.count(0)
    changed = len(steps) - ties
    p = sign_flip(steps)
    return Shift(
        before=math.fsum(a for a, _ in pairs) / len(pairs),
        after=math.fsum(b for _, b in pairs) / len(pairs),
        wins=wins,
        ties=ties,
        losses=changed - wins,
        change=sum(steps) / len(steps) / scale,
        interval=interval([step / scale for step in steps]),
        p=p,
        p_holm=p,
        finding="unchanged" if not changed else "too few cases" if changed < ENOUGH else "not significant",
    )


def sign_flip(changes: Sequence[int]) -> float:
    """The two-sided p of a paired permutation test: how often random signs give so large a sum."""
    sizes = sorted(abs(change) for change in changes if change)  # sorted: the order of cases is no input
    observed, total = abs(sum(changes)), sum(sizes)
    if len(sizes) <= EXACT_UP_TO:
        sums = [0]
        for size in sizes:
            sums += [partial + size for partial in sums]
        return sum(abs(2 * partial - total) >= observed for partial in sums) / len(sums)
    # One big integer for each binary digit of the sizes turns a draw into a few bit counts.
    digits = [
        (digit, int("".join("01"[size >> digit & 1] for size in sizes), 2))
        for digit in range(sizes[-1].bit_length())
    ]
    draws = 9_999 if len(sizes) <= 2_000 else 1_999
    draw = random.Random(0).getrandbits
    as_large = 0
    for _ in range(draws):
        signs = draw(len(sizes))
        positive = sum([(signs & cases).bit_count() << digit for digit, cases in digits])
        as_large += abs(2 * positive - total) >= observed
    return (as_large + 1) / (draws + 1)


def interval(changes: Sequence[float]) -> tuple[float, float] | None:
    """Student's 95% interval for the mean change."""
    n = len(changes)
    if n < 2:
        return None
    mean = math.fsum(changes) / n
    half = _t975(n - 1) * math.sqrt(math.fsum((x - mean) ** 2 for x in changes) / (n - 1) / n)
    return mean - half, mean + half


def _t975(freedom: int) -> float:
    if freedom <= 5:
        return (12.70620, 4.30265, 3.18245, 2.77645, 2.57058)[freedom - 1]
    z = 1.959963984540054
    terms = (  # the Cornish-Fisher expansion of t around the normal quantile
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return math.fsum(term / freedom**power for power, term in enumerate(terms))


def holm(ps: Sequence[float]) -> list[float]:
    adjusted, highest = [1.0] * len(ps), 0.0
    for place, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        adjusted[index] = highest = max(highest, min(1.0, (len(ps) - place) * ps[index]))
    return adjusted
