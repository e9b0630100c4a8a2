"""Finds the parameters that changed nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from evalkit.model import Json
from evalkit.text import as_json
from evalkit.tuning.search import Replay
from evalkit.tuning.space import Parameter, Point, Range, Space
from evalkit.tuning.trials import Trial

_PLACES_TO_PROBE = 3  # a parameter may matter only where another has a certain value


def without_effect(space: Space, today: Trial, trials: Sequence[Trial], replay: Replay) -> list[str]:
    """Return the names of the parameters whose value made no difference, all else being equal.

    A whole grid shows that by itself. Otherwise each is varied alone, from the first of the `trials`.
    """
    if trials and all(trial.digest == today.digest for trial in trials):
        return [parameter.name for parameter in space.parameters]
    idle = []
    for parameter in space.parameters:
        if _shows_effect(parameter.name, trials):
            continue
        if len(trials) != space.size and _probe_shows_effect(parameter, trials, replay):
            continue
        if parameter.size != 1 and any(map(_ran, trials)):
            idle.append(parameter.name)
    return idle


def _shows_effect(name: str, trials: Sequence[Trial]) -> bool:
    """Say whether two trials differ that have the same values of all other parameters."""
    digests = defaultdict(set)
    for trial in trials:
        digests[as_json({**trial.point, name: None})].add(trial.digest)
    return any(len(each) > 1 for each in digests.values())


def _probe_shows_effect(parameter: Parameter, trials: Sequence[Trial], replay: Replay) -> bool:
    for trial in list(filter(_ran, trials))[:_PLACES_TO_PROBE]:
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


def _ran(trial: Trial) -> bool:
    """Say whether any case got to its end. Where none did, a parameter had no chance to matter."""
    return bool(trial.scores)
