"""Is it really better? Paired statistics on each metric's changes, case by case.

The tests are two-sided, so they hold whichever direction is better for a metric. `Shift.change` is after
minus before, and `metric_kinds.improvement` says whether that is good.
"""

import math
import random
from collections.abc import Callable, Mapping, Sequence

from evalkit.compare.weights import counted, effective_count, is_uneven, weighted_mean, whole_weights
from evalkit.metric_kinds import is_quality, is_size, is_tie, possible_changes, precision_of, rounded
from evalkit.model import Shift

ALPHA = 0.05
MIN_CHANGED_CASES = 6  # with fewer, even all of them agreeing gives p > 0.05
MAX_EXACT_CASES = 16  # with more changed cases, the signs are drawn at random

_LEAST_SHRINKAGE = 1e-24  # no division by 0 where one case has all but a rounding error of the weight
_DRAWS = 9_999
_MANY_CASES = 2_000  # each draw then takes longer, so there are fewer
_DRAWS_FOR_MANY_CASES = 1_999

# The 97.5% quantiles: of Student's t for 1 to 5 degrees of freedom, and of the normal distribution.
_T_QUANTILES = (12.70620, 4.30265, 3.18245, 2.77645, 2.57058)
_NORMAL_QUANTILE = 1.959963984540054


def shifts(
    pairs: Mapping[str, Sequence[tuple[float, float]]], weights: Mapping[str, Sequence[float]] = {}
) -> dict[str, Shift]:
    """Return each metric's shift, from its (before, after) values and, if it has any, their cases' weights.

    Holm's correction is applied separately to the quality metrics and to the sizes. Each cost, such as time
    or tokens, is tested alone: most of them move together, and no gate depends on their p.
    """
    uncorrected = {name: shift_of(name, values, weights.get(name)) for name, values in pairs.items()}
    quality = [name for name in pairs if is_quality(name)]
    sizes = [name for name in pairs if is_size(name)]
    costs = [[name] for name in pairs if name not in quality + sizes]
    corrected = dict(uncorrected)
    for family in (quality, sizes, *costs):
        p_values = holm([uncorrected[name].p for name in family])
        for name, p_holm in zip(family, p_values, strict=True):
            corrected[name] = with_corrected_p(uncorrected[name], p_holm)
    return corrected


def with_corrected_p(shift: Shift, p_holm: float) -> Shift:
    """Return the shift with the p that allows for several tests, and the finding that follows from it."""
    if shift.finding in ("unchanged", "too few cases"):
        return shift._replace(p_holm=p_holm)
    return shift._replace(p_holm=p_holm, finding="significant" if p_holm <= ALPHA else "not significant")


def shift_of(
    metric: str,
    pairs: Sequence[tuple[float, float]],
    weights: Sequence[float] | None = None,
    test: Callable[[Sequence[int], Sequence[float]], float] | None = None,
) -> Shift:
    """Return one metric's shift, with the p of `test`, or else of `sign_flip`.

    It is never "significant", since that depends on the correction.
    """
    pairs, weights = counted(pairs, weights)
    steps_per_unit = 10 ** precision_of(metric)  # changes are whole steps, so that their sums are exact
    steps = []
    rises = 0
    for before, after in pairs:
        if is_tie(metric, before, after):
            steps.append(0)
            continue
        change = rounded(metric, after) - rounded(metric, before)
        step = round(change * steps_per_unit)
        steps.append(step)
        if step > 0:
            rises += 1
    ties = steps.count(0)
    changed = len(steps) - ties
    values_before, values_after = zip(*pairs, strict=True)
    p = (test or sign_flip)(steps, weights)
    ends = interval([step / steps_per_unit for step in steps], weights)
    shift = Shift(
        before=weighted_mean(values_before, weights),
        after=weighted_mean(values_after, weights),
        wins=rises,
        ties=ties,
        losses=changed - rises,
        change=weighted_mean(steps, weights) / steps_per_unit,
        interval=possible_changes(metric, *ends) if ends else None,
        p=p,
        p_holm=p,
        finding="not significant",
    )
    if changed == 0:
        return shift._replace(finding="unchanged")
    if changed < MIN_CHANGED_CASES:
        return shift._replace(finding="too few cases")
    return shift


def sign_flip(changes: Sequence[int], weights: Sequence[float] | None = None) -> float:
    """Return the two-sided p of a paired permutation test: how often random signs give so large a sum.

    A weight scales its case's change. It does not repeat the case, which would make one case look like many.
    """
    changes, weights = counted(changes, weights)
    if is_uneven(weights):
        changes = [change * weight for change, weight in zip(changes, whole_weights(weights), strict=True)]
    # Sorted, so that the order of the cases does not change the answer.
    sizes = sorted(abs(change) for change in changes if change)
    observed = abs(sum(changes))
    if len(sizes) <= MAX_EXACT_CASES:
        return _exact_p(sizes, observed)
    return _sampled_p(sizes, observed)


def _exact_p(sizes: list[int], observed: int) -> float:
    """Try every choice of signs. Where the positive ones add up to x, the whole sum is 2x − total."""
    total = sum(sizes)
    positive_sums = [0]
    for size in sizes:
        positive_sums += [positive + size for positive in positive_sums]
    as_large = 0
    for positive in positive_sums:
        if abs(2 * positive - total) >= observed:
            as_large += 1
    return as_large / len(positive_sums)


def _sampled_p(sizes: list[int], observed: int) -> float:
    """Try random choices of signs, with a fixed seed."""
    total = sum(sizes)
    masks = _digit_masks(sizes)
    draws = _DRAWS if len(sizes) <= _MANY_CASES else _DRAWS_FOR_MANY_CASES
    random_bits = random.Random(0).getrandbits
    as_large = 0
    for _ in range(draws):
        signs = random_bits(len(sizes))
        positive = 0
        for digit, mask in masks:
            positive += (signs & mask).bit_count() << digit
        if abs(2 * positive - total) >= observed:
            as_large += 1
    return (as_large + 1) / (draws + 1)


def _digit_masks(sizes: list[int]) -> list[tuple[int, int]]:
    """Return each binary digit with an integer that has one bit a case: that digit of the case's size.

    A sum over any choice of cases is then a few bit counts.
    """
    masks = []
    for digit in range(max(sizes).bit_length()):
        bits = "".join("01"[(size >> digit) & 1] for size in sizes)
        masks.append((digit, int(bits, 2)))
    return masks


def interval(changes: Sequence[float], weights: Sequence[float] | None = None) -> tuple[float, float] | None:
    """Return Student's 95% interval for the mean change, or None for a single case."""
    changes, weights = counted(changes, weights)
    if len(changes) < 2:
        return None
    if not any(changes):
        return 0.0, 0.0
    mean = weighted_mean(changes, weights)
    half_width = _t_quantile(degrees_of_freedom(weights)) * standard_error(changes, weights)
    return mean - half_width, mean + half_width


def degrees_of_freedom(weights: Sequence[float]) -> int:
    """Return those of a mean with these weights: the fewer cases hold the weight, the fewer it has."""
    # Like the effective count, but nearer to the number of the heaviest cases, whose scatter may be all.
    total = math.fsum(weights)
    squares, cubes = (math.fsum((weight / total) ** power for weight in weights) for power in (2, 3))
    return max(1, math.floor(round(squares / cubes, 6)) - 1)


def standard_error(changes: Sequence[float], weights: Sequence[float]) -> float:
    """Return the standard error of the weighted mean of two or more changes, whose weights are above 0.

    It is the larger of two estimates. One takes all cases to scatter alike, and so still holds where the
    heavy cases happened not to move. The other takes each case's own scatter (the sandwich estimate HC2), and
    so still holds where the heavy cases scatter more.
    """
    plain_mean = weighted_mean(changes)
    variance = math.fsum((change - plain_mean) ** 2 for change in changes) / (len(changes) - 1)
    concentration = 1 / effective_count(weights)
    alike = variance * concentration
    if not is_uneven(weights):
        return math.sqrt(alike)
    mean = weighted_mean(changes, weights)
    total = math.fsum(weights)
    own = 0.0
    for change, weight in zip(changes, weights, strict=True):
        share = weight / total
        # A case pulls the mean towards itself, so its distance from the mean understates its scatter.
        shrinkage = max(1 - 2 * share + concentration, (1 - share) ** 2, _LEAST_SHRINKAGE)
        own += (share * (change - mean)) ** 2 / shrinkage
    return math.sqrt(max(alike, own))


def _t_quantile(degrees_of_freedom: int) -> float:
    """Return the 97.5% quantile of Student's t."""
    if degrees_of_freedom <= len(_T_QUANTILES):
        return _T_QUANTILES[degrees_of_freedom - 1]
    return t_quantile_near(_NORMAL_QUANTILE, degrees_of_freedom)


def t_quantile_near(z: float, degrees_of_freedom: int) -> float:
    """Return the quantile of Student's t that matches the normal quantile `z`, from 5 degrees of freedom."""
    terms = (  # the Cornish-Fisher expansion of t around the normal quantile
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return math.fsum(term / degrees_of_freedom**power for power, term in enumerate(terms))


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values, in the same order, with Holm's correction for making several tests."""
    count = len(p_values)
    smallest_first = sorted(range(count), key=p_values.__getitem__)
    corrected = [1.0] * count
    highest = 0.0
    for rank, index in enumerate(smallest_first):
        scaled = min(1.0, (count - rank) * p_values[index])
        highest = max(highest, scaled)
        corrected[index] = highest
    return corrected
