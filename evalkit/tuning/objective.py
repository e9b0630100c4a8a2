"""What makes one trial better than another."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from evalkit.compare.weights import counted, weighted_mean
from evalkit.errors import EvalkitError
from evalkit.metric_kinds import METRICS, in_table_order, is_quality, kind_of
from evalkit.model import Comparison, Suite
from evalkit.text import did_you_mean
from evalkit.tuning.trials import Trial

Direction: TypeAlias = Literal["higher", "lower"]

_MERIT_DECIMALS = 12  # so that no rounding error breaks a tie


class Objective(NamedTuple):
    """A metric, its direction, and the cases that count for it."""

    metric: str
    better: Direction
    weights: Mapping[str, float]  # by case; each is above 0

    @property
    def sign(self) -> int:
        """The factor that makes a change for the better positive."""
        return 1 if self.better == "higher" else -1

    def score(self, trial: Trial, hidden: Collection[str] = ()) -> float | None:
        """Return the trial's mean without the `hidden` cases, or None if any other case lacks the metric."""
        cases = [case for case in self.weights if case not in hidden]
        if not cases or any(case not in trial.scores for case in cases):
            return None
        return weighted_mean([trial.scores[case] for case in cases], [self.weights[case] for case in cases])

    def merit(self, trial: Trial, hidden: Collection[str] = ()) -> float:
        """Return a number that is higher for a better trial, and -inf for one that is ruled out.

        Nothing about the `hidden` cases has a part in it, not even a crash.
        """
        score = self.score(trial, hidden)
        if score is None or any(case not in hidden for case in trial.flaws):
            return float("-inf")
        return round(self.sign * score, _MERIT_DECIMALS)

    def best(self, today: Trial, trials: Iterable[Trial], hidden: Collection[str] = ()) -> Trial:
        """Return the trial of the highest merit. A tie goes to today's values, and then to the first."""
        return max([today, *trials], key=lambda trial: self.merit(trial, hidden))


def choose_objective(
    suite: Suite, cases: Sequence[Comparison], metric: str | None, better: Direction | None
) -> Objective:
    """Return the objective of the cases as they are today. The default is their first quality metric."""
    measured = in_table_order({name for case in cases for name in case.metrics})
    metric = metric or next(filter(is_quality, measured), None)
    if metric not in measured:
        problem = f"no case has the metric {metric}" if metric else "no case has labels, asserts or a scorer"
        raise EvalkitError(
            f"suite {suite.name}: {problem}. With --metric, choose one of {', '.join(measured)}."
        )
    scored = [case for case in cases if metric in case.metrics]
    ids, weights = counted([case.id for case in scored], [case.weight for case in scored])
    return Objective(metric, require_direction(suite, metric, better), dict(zip(ids, weights, strict=True)))


def require_direction(suite: Suite, metric: str, better: Direction | None) -> Direction:
    """Return the direction in which to tune a metric. Raise unless the suite has it, and that is clear."""
    known = [*METRICS, *suite.own_metrics]
    if metric not in known:
        raise EvalkitError(f"suite {suite.name} has no metric {metric!r}. {did_you_mean(metric, known)}")
    own = kind_of(metric, suite).better
    if own and better not in (own, None):
        raise EvalkitError(f"a {own} {metric} is better. Leave out --better.")
    direction = own or better
    if direction not in ("higher", "lower"):
        raise EvalkitError(f"{metric} has no direction of its own. Add --better lower, or --better higher.")
    return direction
