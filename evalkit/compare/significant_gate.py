"""What the gate `significant` makes of a suite's means. `verdicts.py` has its rule for single cases."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

from evalkit.compare.significance import ALPHA, degrees_of_freedom, standard_error, t_quantile_near
from evalkit.compare.weights import counted
from evalkit.metric_kinds import describe_change, improvement, is_quality, kind_of, precision_of, rounded
from evalkit.model import Shift, Suite
from evalkit.text import count_of

_Pairs: TypeAlias = Sequence[tuple[float, float]]  # each case's value before, and now

_NO_METRIC = (
    "the gate `significant` has no quality metric to compare with the baseline. "
    "Give the cases labels or asserts and accept them, or choose another gate."
)


class Ruling(NamedTuple):
    """The gate's answer on the means."""

    failures: tuple[str, ...] = ()
    smallest_falls: Mapping[str, float] = {}  # of each metric that has enough cases
    is_undecidable: bool = False  # no fall could have been significant


def rule_on_means(
    pairs: Mapping[str, _Pairs],
    shifts: Mapping[str, Shift],
    suite: Suite,
    weights: Mapping[str, Sequence[float]] = {},
) -> Ruling:
    """Fail each quality mean that fell significantly, or that fell and has too few cases to be tested."""
    metrics = [name for name in shifts if is_quality(name)]
    if not metrics:
        return Ruling((_NO_METRIC,), is_undecidable=True)
    level = ALPHA / len(metrics)  # what Holm's correction asks of a metric that falls alone
    needed = math.ceil(math.log2(2 / level))  # cases; if n fall and none rises, p is 2 / 2^n
    samples = {name: counted(pairs[name], weights.get(name)) for name in metrics}
    can_fall = {name: _weights_that_can_fall(name, *samples[name], suite) for name in metrics}
    room = {name: _count_as_heaviest(can_fall[name]) for name in metrics}
    tested = [name for name in metrics if room[name] >= needed]
    if not tested:
        return Ruling((_too_few_cases(max(can_fall.values(), key=len), needed),), is_undecidable=True)

    failures = []
    for name in metrics:
        shift = shifts[name]
        if improvement(name, shift.change, suite) >= 0:
            continue
        change = describe_change(name, shift.before, shift.after)
        if shift.finding == "significant":
            failures.append(f"mean {change}, which is significantly worse")
        elif name not in tested:
            cases = "cases" if len(can_fall[name]) < needed else "cases of like weight"
            failures.append(
                f"mean {change}, and it takes {needed} {cases} with this metric to tell that from noise"
            )
    smallest = {name: _smallest_fall(name, *samples[name], level, needed, suite.repeat) for name in tested}
    return Ruling(tuple(failures), smallest)


def _count_as_heaviest(weights: Sequence[float]) -> int:
    """Count cases in units of the heaviest. The test cannot see one case fall, however much it weighs."""
    return math.floor(round(math.fsum(weights) / max(weights), 6)) if weights else 0


def _too_few_cases(weights: Sequence[float], needed: int) -> str:
    if len(weights) < needed:
        return (
            f"no fall could be significant with {count_of(len(weights), 'case')} whose score can fall: "
            f"that takes {needed}. Run or accept more cases, or choose another gate."
        )
    return (
        f"one case holds {max(weights) / math.fsum(weights):.0%} of the weight that can fall, and no test "
        f"can tell one case's fall from noise. Keep each under 1/{needed} of it, or choose the gate `mean`."
    )


def _weights_that_can_fall(metric: str, pairs: _Pairs, weights: Sequence[float], suite: Suite) -> list[float]:
    """Return the weights of the cases that are not at the worst end of the metric's scale already."""
    end = _worst_end(metric, pairs, suite)
    return [
        weight
        for (before, after), weight in zip(pairs, weights, strict=True)
        if before != end or improvement(metric, after - before, suite) < 0
    ]


def _worst_end(metric: str, pairs: _Pairs, suite: Suite) -> float | None:
    """Return the value that a metric cannot get worse than, if it seems to have one."""
    kind = kind_of(metric, suite)
    if kind.better == "higher" and kind.needs in ("labels", "checks"):
        return 0
    # A scorer's scale is not known. It may well end at the worst value seen, if that is 0, ±1 or shared.
    values = {value for pair in pairs for value in pair}
    if len(values) < 2:
        return None
    worst = min(values) if kind.better == "higher" else max(values)
    return worst if abs(worst) in (0, 1) or sum(worst in pair for pair in pairs) > 1 else None


def _smallest_fall(
    metric: str, pairs: _Pairs, weights: Sequence[float], level: float, needed: int, repeat: int
) -> float:
    """Return the fall at which the test turns significant, given how much the cases' changes scatter.

    That is the critical value of the paired t-test, which the sign-flip test is close to. It is never less
    than `needed` cases make by one step each.
    """
    count = len(pairs)
    step = _step(metric, pairs, repeat)
    quantile = t_quantile_near(NormalDist().inv_cdf(1 - level / 2), degrees_of_freedom(weights))
    error = standard_error([after - before for before, after in pairs], weights)
    critical = quantile * error + step / count  # one step more, since ties count against
    # The heaviest cases but one can fall together, and still be too few for the test.
    heaviest = math.fsum(sorted(weights)[-needed:]) / math.fsum(weights)
    return max(critical, heaviest * step)


def _step(metric: str, pairs: _Pairs, repeat: int) -> float:
    """Return the least that a case can move by: one pass, where all values could be counts of passes."""
    values = [value for pair in pairs for value in pair]
    if all(rounded(metric, round(value * repeat) / repeat) == rounded(metric, value) for value in values):
        return 1 / repeat
    return 10.0 ** -precision_of(metric)
