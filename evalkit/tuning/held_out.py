"""What tuning gains on cases that had no say in it, by cross-validation."""

import math
import random
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

from evalkit.compare.significance import ALPHA, shift_of
from evalkit.metric_kinds import possible_changes
from evalkit.tuning.objective import Objective
from evalkit.tuning.trials import Trial

Fold: TypeAlias = frozenset[str]  # the ids of its cases

FOLDS = 5
MIN_CHANGED_CASES = 10  # with fewer, even all of them improving is not significant

# Each fold helps to choose the others' points, so their gains rise and fall together, and a plain paired test
# would recommend noise too often. This is Nadeau and Bengio's correction of the standard error for that.
_WIDENING = math.sqrt(1 + FOLDS / (FOLDS - 1))


class HeldOut(NamedTuple):
    """The cases' scores, each at the point that its fold's training cases chose, against today's."""

    score: float
    change: float
    interval: tuple[float, float] | None  # 95%, of the change; None for a single case
    p: float  # two-sided
    changed: int  # the number of cases whose score is not today's
    is_gain: bool  # the change is for the better, and significant
    choices: tuple[Trial, ...]  # one for each fold


def split(cases: Iterable[str], seed: int) -> list[Fold]:
    """Deal the cases into folds at random. The order in which they are written does not matter."""
    shuffled = sorted(cases)
    random.Random(seed).shuffle(shuffled)
    return [frozenset(shuffled[start::FOLDS]) for start in range(min(FOLDS, len(shuffled)))]


def cross_validate(
    objective: Objective, today: Trial, folds: Sequence[Fold], candidates: Sequence[Sequence[Trial]]
) -> HeldOut:
    """Score each fold at the best of its own candidates, as the other cases see them."""
    choices = []
    scores: dict[str, float] = {}
    for fold, trials in zip(folds, candidates, strict=True):
        choices.append(objective.best(today, trials, hidden=fold))
        scores |= _scores_on(fold, choices[-1], today, objective)
    pairs = [(today.scores[case], scores[case]) for case in objective.weights]
    shift = shift_of(objective.metric, pairs, list(objective.weights.values()))
    interval = None
    if shift.interval:
        low, high = (shift.change + (end - shift.change) * _WIDENING for end in shift.interval)
        interval = possible_changes(objective.metric, low, high)
    p = _widened(shift.p)
    is_gain = p <= ALPHA and objective.sign * shift.change > 0
    return HeldOut(shift.after, shift.change, interval, p, shift.wins + shift.losses, is_gain, tuple(choices))


def _scores_on(fold: Fold, choice: Trial, today: Trial, objective: Objective) -> dict[str, float]:
    """Return a fold's scores at the point that was chosen for it."""
    scores = {case: choice.scores.get(case, today.scores[case]) for case in fold}
    if not choice.flaws:
        return scores
    # A point that is ruled out can never be recommended, so its gains must not speak for another point.
    worse_of = min if objective.better == "higher" else max
    return {case: worse_of(score, today.scores[case]) for case, score in scores.items()}


def _widened(p: float) -> float:
    """Return the two-sided p of the same change, with the corrected standard error."""
    normal = NormalDist()
    return 2 * normal.cdf(normal.inv_cdf(p / 2) / _WIDENING)
