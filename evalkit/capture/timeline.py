"""Puts a replay's calls in the order that the program made them, whatever the timing of its threads."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evalkit.cassette.calls import Call

_CHANCE_MS = 250  # by which a busy machine may put off one of two calls that a program sends at once


class MadeCall(NamedTuple):
    """A call that the program made at replay."""

    call: Call
    as_heard: Call  # with the request as it was sent, and no response if the program never got one
    start_ms: float  # since the case began
    duration_ms: float
    branch: tuple[int, ...] = ()  # see `Play.branch`
    recorded_order: int = 0  # 0 for a call that is not in the cassette


def in_order(calls: Iterable[MadeCall], *, on_real_clock: bool) -> list[MadeCall]:
    """Sort calls by their starts.

    On the replay's clock, those of the same millisecond are in the order that their tasks were started.
    On the real clock, those that are under way together keep their recorded order.
    """
    if not on_real_clock:
        return sorted(calls, key=lambda made: (round(made.start_ms), made.branch))
    ordered = []
    for group in _overlapping(sorted(calls, key=lambda made: made.start_ms)):
        if all(made.recorded_order for made in group):
            group.sort(key=lambda made: made.recorded_order)
        ordered += group
    return ordered


def _overlapping(calls: Iterable[MadeCall]) -> Iterator[list[MadeCall]]:
    group: list[MadeCall] = []
    end = 0.0
    for made in calls:
        if group and made.start_ms >= end:
            yield group
            group = []
        group.append(made)
        end = max(end, made.start_ms + max(made.duration_ms, _CHANCE_MS))
    yield group
