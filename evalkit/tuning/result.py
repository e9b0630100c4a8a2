"""What `tune` returns."""

from collections.abc import Mapping
from typing import NamedTuple

from evalkit.model import Suite
from evalkit.tuning.held_out import HeldOut
from evalkit.tuning.objective import Objective
from evalkit.tuning.space import Point, Space
from evalkit.tuning.trials import Flaw, Trial


class Tuning(NamedTuple):
    """One suite's search, and what it comes to."""

    suite: Suite
    space: Space
    objective: Objective
    today: Trial
    trials: tuple[Trial, ...]  # in the order of their points
    best_trial: Trial  # `today`, if no point is better
    validation: HeldOut
    variant: tuple[str, ...]  # the keys of the table in the settings that is to hold the best point
    is_grid: bool = True
    no_effect: tuple[str, ...] = ()
    read_at_import: tuple[str, ...] = ()  # each value of these attributes costs an import
    left_out: Mapping[str, Flaw] = {}  # the cases that crash or are stale with today's values
    without_metric: int = 0  # how many of the others lack the metric today
    live_calls: Mapping[str, int] = {}  # by engine
    was_redone: bool = False  # the quick replays gave another score than the variant, so none was kept
    interrupted: bool = False

    @property
    def metric(self) -> str:
        """The name of the metric that was tuned."""
        return self.objective.metric

    @property
    def current(self) -> float | None:
        """The mean with today's values."""
        return self.objective.score(self.today)

    @property
    def best(self) -> Point:
        """The values of the best point. There are none where today's are the best."""
        return self.best_trial.point

    @property
    def best_score(self) -> float | None:
        """The mean at the best point. It flatters, since the same cases chose that point."""
        return self.objective.score(self.best_trial)

    @property
    def held_out(self) -> float:
        """The mean to expect of tuning, on cases that it has not seen."""
        return self.validation.score

    @property
    def p(self) -> float:
        """How often chance would put `held_out` so far from `current`."""
        return self.validation.p

    @property
    def beats_today(self) -> bool:
        """Whether the best point scores better than today's values, which a limit may have ruled out."""
        best, today = self.best_score, self.current
        return best is not None and today is not None and self.objective.sign * (best - today) > 0

    @property
    def recommended(self) -> bool:
        """Whether to take the best point. After an interrupt, it has not been confirmed as a variant."""
        return self.beats_today and self.validation.is_gain and not self.interrupted

    @property
    def ranked(self) -> list[Trial]:
        """The trials that are not ruled out, the best first."""
        return sorted(
            (each for each in self.trials if not each.flaws), key=self.objective.merit, reverse=True
        )


class TuneReport(NamedTuple):
    """The tuning of each suite, by the suite's name."""

    suites: Mapping[str, Tuning]
    interrupted: bool = False  # by Ctrl-C, so that the last search is cut short, or suites are missing
