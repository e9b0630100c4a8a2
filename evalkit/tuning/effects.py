"""Finds the parameters that changed nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from evalkit.model import Json
from evalkit.text import as_json
from evalkit.tuning.search import Replay
from evalkit.tuning.space import Parameter, Point, Range, Space
from evalkit.tuning.trials import Trial

_PLACES_TO_PROBE = 3  # a parameter may matter only where another has a certain value


def without_effect(
    space: Space, today: Trial, trials: Sequence[Trial], replay: Replay, as_variant: Callable[[Point], Trial]
) -> list[str]:
    """Return the names of the parameters whose value made no difference, all else being equal.

    A whole grid shows that by itself. Otherwise each is varied alone, from the first of the `trials`.
    """
    if all(trial.digest == today.digest for trial in trials):
        return [parameter.name for parameter in space.parameters]
    starts = [trial for trial in trials if trial.scores][:_PLACES_TO_PROBE]  # in the others, no case ran
    idle = []
    for parameter in space.parameters if starts else ():
        if _shows_effect(parameter.name, trials):
            continue
        if len(trials) != space.size and _probe_shows_effect(parameter, starts, replay):
            continue
        # Its values are alike, but today's value may be unlike them all.
        others = {name: value for name, value in starts[0].point.items() if name != parameter.name}
        if others and as_variant(others).digest == starts[0].digest:
            idle.append(parameter.name)
    return idle


def _shows_effect(name: str, trials: Sequence[Trial]) -> bool:
    """Say whether two trials differ that have the same values of all other parameters."""
    digests = defaultdict(set)
    for trial in trials:
        digests[as_json({**trial.point, name: None})].add(trial.digest)
    return any(len(each) > 1 for each in digests.values())


def _probe_shows_effect(parameter: Parameter, trials: Sequence[Trial], replay: Replay) -> bool:
    for trial in trials:
        for point in _neighbours(trial.point, parameter):
            if any(probe.digest != trial.digest for probe in replay([point])):
                return True
    return False


def _neighbours(point: Point, parameter: Parameter) -> Iterator[Point]:
    """Yield the point with each other value of a list, or with each end of a range."""
    values: Sequence[Json]
    if not isinstance(parameter, Range):
        values = parameter.values
    elif parameter.size:
        values = [parameter.value_at(0), parameter.value_at(parameter.size - 1)]
    else:
        values = [float(parameter.low), float(parameter.high)]
    for value in values:
        if parameter.position(value) != parameter.position(point[parameter.name]):
            yield {**point, parameter.name: value}
