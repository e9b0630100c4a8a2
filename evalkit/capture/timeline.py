"""Puts a replay's calls in the order that the program made them, whatever the timing of its threads."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from evalkit.capture.determinism.races.trust import Trust
from evalkit.cassette.calls import Call


class MadeCall(NamedTuple):
    """A call that the program made at replay."""

    call: Call
    as_heard: Call  # with the request as it was sent, and no response if the program never got one
    start_ms: float  # since the case began
    duration_ms: float
    branch: tuple[int, ...] = ()  # see `Play.branch`
    recorded_order: int = 0  # 0 for a call that is not in the cassette
    task: object = None  # the thread or task that made it; None for another program's call


def in_order(calls: Iterable[MadeCall], *, on_real_clock: bool, trust: Trust) -> list[MadeCall]:
    """Sort calls, which are given as they arrived, by their starts.

    On the replay's clock, those of the same millisecond are in the order that their tasks were started.
    On the real clock they keep their recorded order; without `trust`, only those that are under way together.
    """
    if not on_real_clock:
        return sorted(calls, key=lambda made: (round(made.start_ms), made.branch))
    calls = list(calls)
    by_start = sorted(calls, key=lambda made: made.start_ms)
    by_clock = _as_recorded(_overlapping(by_start), calls)
    by_recording = _as_recorded([by_start], calls)
    if list(map(id, by_clock)) != list(map(id, by_recording)) and trust.ask():
        return by_recording
    return by_clock


def _as_recorded(groups: Iterable[list[MadeCall]], as_arrived: Sequence[MadeCall]) -> list[MadeCall]:
    """Put each group in its recorded order. The calls of one task need no clock, and keep their own."""
    ordered = []
    for group in groups:
        is_recorded = all(made.recorded_order for made in group)
        ordered += sorted(group, key=lambda made: made.recorded_order) if is_recorded else group
    by_task: dict[object, deque[MadeCall]] = defaultdict(deque)
    for made in as_arrived:
        by_task[made.task].append(made)
    return [made if made.task is None else by_task[made.task].popleft() for made in ordered]


def _overlapping(calls: Iterable[MadeCall]) -> Iterator[list[MadeCall]]:
    group: list[MadeCall] = []
    end = 0.0
    for made in calls:
        if group and made.start_ms >= end:
            yield group
            group = []
        group.append(made)
        end = max(end, made.start_ms + made.duration_ms)
    yield group
