"""The parameters of a `tune` table, and the points that they span."""

import math
from collections.abc import Mapping
from decimal import Decimal
from itertools import product
from typing import NamedTuple, TypeAlias

from evalkit.model import Json
from evalkit.text import as_json

Point: TypeAlias = Mapping[str, Json]  # a variant's overrides, in the order of the table

_DIGITS = 3  # to which a number from a range is rounded, so that it is fit to paste


class Choice(NamedTuple):
    """A parameter with a list of values. Numbers are in ascending order."""

    name: str
    values: tuple[Json, ...]

    @property
    def size(self) -> int:
        """The number of its values."""
        return len(self.values)

    @property
    def is_ordered(self) -> bool:
        """Whether its values are numbers, so that neighbours may be alike."""
        return all(type(value) in (int, float) for value in self.values)

    def value_at(self, index: int) -> Json:
        """Return one of its values."""
        return self.values[index]

    def position(self, value: Json) -> float:
        """Return a number by which its values sort."""
        return [as_json(each) for each in self.values].index(as_json(value))  # to Python, true is 1


class Range(NamedTuple):
    """A parameter with any number between two ends, or with one at each `step`."""

    name: str
    low: float
    high: float
    step: float | None
    log: bool

    @property
    def size(self) -> int | None:
        """The number of its values, if it has a step."""
        if self.step is None:
            return None
        return int((_exact(self.high) - _exact(self.low)) / _exact(self.step)) + 1

    def value_at(self, index: int) -> Json:
        """Return the value so many steps from the low end."""
        assert self.step
        value = _exact(self.low) + index * _exact(self.step)
        return int(value) if _are_whole(self.low, self.high, self.step) else float(value)

    def position(self, value: Json) -> float:
        """Return a number by which its values sort."""
        return float(value)

    def rounded(self, value: float) -> float:
        """Return a value with no more digits than the range calls for."""
        scale = min(value, self.high - self.low) if self.log else self.high - self.low
        decimals = _DIGITS - 1 - math.floor(math.log10(scale))
        return float(min(max(round(value, decimals), self.low), self.high))


Parameter: TypeAlias = Choice | Range


class Space(NamedTuple):
    """Every point that a `tune` table allows."""

    parameters: tuple[Parameter, ...]

    @classmethod
    def of_table(cls, table: Mapping[str, Json]) -> "Space":
        """Return the space of a table that has been checked."""
        return cls(tuple(_parameter(name, setting) for name, setting in table.items()))

    @property
    def size(self) -> int | None:
        """The number of its points, or None where there is no end to them."""
        return math.prod(parameter.size or 0 for parameter in self.parameters) or None

    def grid(self) -> list[Point]:
        """Return all its points. It must have a size."""
        names = [parameter.name for parameter in self.parameters]
        axes = [map(each.value_at, range(each.size or 0)) for each in self.parameters]
        return [dict(zip(names, values, strict=True)) for values in product(*axes)]

    def position(self, point: Point) -> tuple[float, ...]:
        """Return what identifies a point, and sorts it among the others."""
        return tuple(parameter.position(point[parameter.name]) for parameter in self.parameters)


def _parameter(name: str, setting: Json) -> Parameter:
    if isinstance(setting, list):
        choice = Choice(name, tuple(setting))
        return Choice(name, tuple(sorted(setting))) if choice.is_ordered else choice
    low, high = setting["min"], setting["max"]
    step = setting.get("step", 1 if _are_whole(low, high) else None)
    return Range(name, low, high, step, setting.get("log", False))


def _are_whole(*numbers: float) -> bool:
    return all(isinstance(number, int) for number in numbers)


def _exact(number: float) -> Decimal:
    """Return a number as it was written, so that three steps of 0.1 make 0.3."""
    return Decimal(repr(number))
