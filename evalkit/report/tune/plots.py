"""Scatter plots as inline SVG."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from evalkit.report.frame import Markup, tag

_WIDTH, _HEIGHT = 440, 260
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 430, 10, 232  # of the area that holds the dots
_PADDING = 0.07  # of an axis, at each end
_MOST_TICKS = 6
_RADIUS = {"best": 6, "today": 6}


class Dot(NamedTuple):
    """One point of a plot."""

    x: float
    y: float
    kind: str  # its class in the style sheet
    title: str  # shown under the pointer


class Axis(NamedTuple):
    """The values at the two ends of an axis, and its ticks with their labels."""

    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    def share(self, value: float) -> float:
        """Return how far along the axis a value is, from 0 to 1."""
        if self.low == self.high:
            return 0.5
        return _PADDING + (1 - 2 * _PADDING) * (value - self.low) / (self.high - self.low)


def number_axis(
    values: Sequence[float], label: Callable[[float], str] = lambda value: f"{value:,.6g}"
) -> Axis:
    """Return an axis that holds the values, with ticks at round numbers."""
    low, high = min(values), max(values)
    if math.isclose(low, high):
        return Axis(low, low, [(low, label(low))])
    power = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(power * size for size in (1, 2, 5, 10, 20) if (high - low) / (power * size) < _MOST_TICKS)
    ticks = [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return Axis(low, high, [(tick, label(tick)) for tick in ticks])


def log_axis(low: float, high: float) -> Axis:
    """Return an axis for the logarithms of the numbers from `low` to `high`."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    sizes = (1, 2, 5) if len(powers) <= 3 else (1,)
    ticks = [size * 10.0**power for power in powers for size in sizes]
    ticks = [tick for tick in ticks if low <= tick <= high] or [low, high]
    shown = ticks[:: math.ceil(len(ticks) / (_MOST_TICKS + 2))]
    return Axis(math.log10(low), math.log10(high), [(math.log10(tick), f"{tick:g}") for tick in shown])


def name_axis(names: Sequence[str]) -> Axis:
    """Return an axis that has the names at 0, 1, 2 and so on. Where there are many, only some are written."""
    every = math.ceil(len(names) / (_MOST_TICKS + 2))
    return Axis(-0.25, len(names) - 0.75, list(enumerate(names))[::every])


def scatter(caption: str, dots: Sequence[Dot], across: Axis, up: Axis, level: float | None = None) -> Markup:
    """Return a figure. `level` draws a dashed line at that height."""

    def x_of(value: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * across.share(value), 1)

    def y_of(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * up.share(value), 1)

    parts = [tag("line.axis", x1=_LEFT, x2=_RIGHT, y1=_BOTTOM, y2=_BOTTOM)]
    for value, label in up.ticks:
        parts.append(tag("line.grid", x1=_LEFT, x2=_RIGHT, y1=y_of(value), y2=y_of(value)))
        parts.append(tag("text", label, x=_LEFT - 6, y=y_of(value) + 4, text_anchor="end"))
    for value, label in across.ticks:
        parts.append(tag("line.axis", x1=x_of(value), x2=x_of(value), y1=_BOTTOM, y2=_BOTTOM + 4))
        parts.append(tag("text", label, x=x_of(value), y=_BOTTOM + 18, text_anchor="middle"))
    if level is not None:
        parts.append(tag("line.today", x1=_LEFT, x2=_RIGHT, y1=y_of(level), y2=y_of(level)))
    for dot in sorted(dots, key=lambda dot: dot.kind in _RADIUS):  # the large ones on top
        place = {"cx": x_of(dot.x), "cy": y_of(dot.y), "r": _RADIUS.get(dot.kind, 3.5)}
        parts.append(tag(f"circle.{dot.kind}", tag("title", dot.title), **place))
    picture = tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=caption)
    return tag("figure", tag("figcaption", caption), picture)
