"""Asks Optuna which point to try next."""

from collections.abc import Iterator
from contextlib import contextmanager

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import TrialState

from evalkit.model import Json
from evalkit.tuning.space import Choice, Parameter, Point, Range, Space

_ASKS_FOR_A_NEW_POINT = 5  # near the best point, Optuna often names one that it has had


class Sampler:
    """One search, which knows nothing but the merits that it is told."""

    def __init__(self, space: Space, seed: int, method: BaseSampler | None = None) -> None:
        self._space = space
        self._distributions = {each.name: _distribution(each) for each in space.parameters}
        self._told: set[tuple[float, ...]] = set()
        with _quietly():
            method = method or TPESampler(seed=seed, n_startup_trials=0)
            self._study = optuna.create_study(direction="maximize", sampler=method)

    def ask(self) -> Point | None:
        """Return a point that it has not been told of, if it comes upon one."""
        for _ in range(_ASKS_FOR_A_NEW_POINT):
            with _quietly():
                asked = self._study.ask(self._distributions)
                self._study.tell(asked, state=TrialState.FAIL)  # `tell` adds it again, as it was rounded
            point = {each.name: _value(each, asked.params[each.name]) for each in self._space.parameters}
            if self._space.position(point) not in self._told:
                return point
        return None

    def tell(self, point: Point, merit: float) -> None:
        """Learn how good a point is."""
        self._told.add(self._space.position(point))
        params = {each.name: _param(each, point[each.name]) for each in self._space.parameters}
        trial = optuna.trial.create_trial(params=params, distributions=self._distributions, value=merit)
        self._study.add_trial(trial)


def random_points(space: Space, count: int, seed: int) -> list[Point]:
    """Return up to `count` different points, which no result has steered."""
    sampler = Sampler(space, seed, RandomSampler(seed))
    points = []
    for _ in range(count):
        if point := sampler.ask():
            points.append(point)
            sampler.tell(point, 0)
    return points


def _distribution(parameter: Parameter) -> BaseDistribution:
    """Return what Optuna draws from: the index of a value, or the value where there is no even step."""
    if isinstance(parameter, Choice) and not parameter.is_ordered:
        return CategoricalDistribution(range(parameter.size))
    if isinstance(parameter, Range) and parameter.step is None:
        return FloatDistribution(parameter.low, parameter.high, log=parameter.log)
    if isinstance(parameter, Range) and parameter.log:
        return IntDistribution(int(parameter.low), int(parameter.high), log=True)
    assert parameter.size
    return IntDistribution(0, parameter.size - 1)


def _value(parameter: Parameter, drawn: Json) -> Json:
    if isinstance(parameter, Range) and parameter.step is None:
        return parameter.rounded(drawn)
    if isinstance(parameter, Range) and parameter.log:
        return drawn
    return parameter.value_at(drawn)


def _param(parameter: Parameter, value: Json) -> Json:
    """Return what Optuna would have drawn for a value."""
    if isinstance(parameter, Choice):
        return parameter.position(value)
    if parameter.step is None or parameter.log:
        return value
    return round((value - parameter.low) / parameter.step)


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
