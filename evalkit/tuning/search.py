"""Chooses the points to replay: all of a small grid, or else those that Optuna asks for."""

from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import TypeAlias

from evalkit.errors import EvalkitError
from evalkit.tuning.held_out import Fold
from evalkit.tuning.objective import Objective
from evalkit.tuning.space import Point, Space
from evalkit.tuning.trials import Trial

# Yields a trial for each point, in any order.
Replay: TypeAlias = Callable[[Sequence[Point]], Iterator[Trial]]

DEFAULT_TRIALS = 100


def is_grid(space: Space, budget: int) -> bool:
    """Say whether every point can be tried."""
    return space.size is not None and space.size <= budget


def require_searchable(space: Space, budget: int, suite_name: str) -> None:
    """Raise if the search needs Optuna, and that is not installed."""
    if is_grid(space, budget) or find_spec("optuna"):
        return
    if space.size:
        why, other_way = f"has {space.size:,} points", f"To try them all, pass --trials {space.size}."
    else:
        why, other_way = "has a range without a `step`", "To try a grid, give each range a `step`."
    raise EvalkitError(
        f"suite {suite_name}: the `tune` table {why}, so the search needs Optuna. {other_way}\n"
        "Run: pip install 'evalkit-replay[tune]'"
    )


class Search:
    """Replays up to `budget` points. What it has found is sound at any moment, so it can be interrupted."""

    def __init__(self, space: Space, objective: Objective, folds: Sequence[Fold], replay: Replay) -> None:
        self._space = space
        self._objective = objective
        self._folds = folds
        self._replay = replay
        self._trials: dict[tuple[float, ...], Trial] = {}  # by position
        # A point that one fold's search found was steered by the other folds' cases, so it is not theirs.
        self._found: list[set[tuple[float, ...]]] = [set() for _ in folds]

    @property
    def trials(self) -> list[Trial]:
        """Every trial so far, in the order of their points."""
        return [self._trials[position] for position in sorted(self._trials)]

    @property
    def candidates(self) -> list[list[Trial]]:
        """For each fold, the trials that its own cases had no part in finding."""
        return [[self._trials[position] for position in sorted(found)] for found in self._found]

    def run(self, budget: int, seed: int) -> None:
        """Try the grid, or else spend half the budget at random, and share the rest among the folds."""
        if is_grid(self._space, budget):
            self._try(self._space.grid(), self._found)
            return
        from evalkit.tuning.sampler import Sampler, random_points

        steered = budget // 2 // len(self._folds)
        starts = random_points(self._space, budget - steered * len(self._folds), seed)
        self._try(starts, self._found)
        samplers = [Sampler(self._space, seed) for _ in self._folds]
        for sampler, fold in zip(samplers, self._folds, strict=True):
            for trial in self.trials:
                sampler.tell(trial.point, self._objective.merit(trial, hidden=fold))
        for _ in range(steered):
            for sampler, fold, found in zip(samplers, self._folds, self._found, strict=True):
                if point := sampler.ask():
                    self._try([point], [found])
                    trial = self._trials[self._space.position(point)]
                    sampler.tell(point, self._objective.merit(trial, hidden=fold))

    def _try(self, points: Sequence[Point], finders: Sequence[set[tuple[float, ...]]]) -> None:
        """Make the points candidates of some folds. None is replayed twice."""
        known = [self._trials[at] for at in map(self._space.position, points) if at in self._trials]
        new = [point for point in points if self._space.position(point) not in self._trials]
        for trials in (known, self._replay(new)):
            for trial in trials:
                position = self._space.position(trial.point)
                self._trials[position] = trial
                for found in finders:
                    found.add(position)
