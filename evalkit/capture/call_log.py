"""Which recorded calls a replay played: how often, and in what order around the writes among them.

What an engine answers may depend on what was written to it before. So a recorded answer is known to hold
only while its call stays on the same side of each write to that engine.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from evalkit.capture.determinism.races.trust import Trust
from evalkit.capture.determinism.task_ids import TaskState, next_event
from evalkit.capture.playback import Playback, Steps, Timeout
from evalkit.cassette.calls import Call, Phase, Request, Response, Timing
from evalkit.cassette.protocols import is_incidental, is_repeatable, is_write
from evalkit.cassette.protocols.function import engine_digest, engines_behind, was_seen_writing


class NumberedPlayback(Playback):
    """A playback that notes when its first event, the response's head or a failure, reaches the program."""

    answered_event = 0
    got_response = False

    def _play(self, timeout: Timeout, phase: Phase) -> Steps:
        with closing(super()._play(timeout, phase)) as steps:
            for step in steps:
                if not self.answered_event and not isinstance(step, float | int):
                    self.answered_event = next_event()
                    self.got_response = isinstance(step, Response)
                yield step


class Play(NamedTuple):
    """One playing of a recorded call."""

    call: Call  # the cassette's own object
    playback: NumberedPlayback
    task: TaskState
    started: int  # an event's number, like `Playback.answered_event` and `TaskState.created`

    @property
    def branch(self) -> tuple[int, ...]:
        """The events that led from the main thread to this play. Thread timing cannot change how two sort."""
        return tuple(reversed([begun for _, begun in _ancestry(self)]))


class CallLog:
    """The plays of one cassette's calls."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = [call for call in calls if not is_incidental(call)]
        self._plays: dict[int, list[Play]] = {}  # by the id of the call, since equal calls may be several
        self._forgotten: set[int] = set()
        self._call_ids: dict[Playback, int] = {}
        self._last_write: dict[str, int] = {}  # by engine, when it started
        self._predecessors = _predecessors(self._calls)

    def add(self, play: Play) -> None:
        """Hear that a call is being played."""
        self._plays.setdefault(id(play.call), []).append(play)
        self._call_ids[play.playback] = id(play.call)
        if is_write(play.call):
            self._last_write[play.call.engine] = play.started

    def plays(self) -> dict[Playback, Play]:
        """Return the play of each playback of a recorded call."""
        return {play.playback: play for plays in self._plays.values() for play in plays}

    def answered_so_far(self, engine: str) -> set[int]:
        """Return which of an engine's calls the program has got, by their positions among that engine's."""
        calls = [call for call in self._calls if call.engine == engine]
        plays = [self._plays.get(id(call)) for call in calls]
        return {position for position, each in enumerate(plays) if each and each[0].playback.answered_event}

    def forget(self, call: Call) -> None:
        """Hear that an unplayed call is no departure from the recording."""
        self._forgotten.add(id(call))

    def why_not_repeatable(self, call: Call) -> str | None:
        """Say why a played call's answer cannot be given once more, or return None if it can."""
        last_play = self._plays[id(call)][-1]
        if _has_failed(last_play):  # so this is a retry
            return None
        if not is_repeatable(call):
            return "it is sent more often than it was recorded, and a second answer is not known"
        if self._last_write.get(call.engine, 0) > last_play.started:
            return "it is sent again after a write to that engine, and the new answer is not known"
        return None

    def engines_written_by(self, engine: str, request: Request) -> set[str]:
        """Return the engines whose answers a request that is not recorded may change."""
        namesakes = (call for call in self._calls if call.request.url == request.url)
        if not (is_write(Call(engine, request)) or any(map(was_seen_writing, namesakes))):
            return set()
        shared = engines_behind(self._calls)
        store = _store_of(Call(engine, request), shared)
        return {engine, *(call.engine for call in self._calls if _store_of(call, shared) == store)}

    def is_early(self, playback: Playback) -> bool:
        """Say whether a call that must come before this playback's has not been made yet."""
        earlier_calls = self._predecessors.get(self._call_ids.get(playback, 0), ())
        return any(id(earlier) not in self._plays for earlier in earlier_calls)

    def moved_calls(self, trust: Trust, *, on_real_clock: bool) -> Iterator[tuple[Call, Call]]:
        """Yield each call that no longer follows one that it must follow, with that one.

        On the real clock two calls may overlap by chance, so there `trust` excuses all but a full reversal.
        """
        for plays in self._plays.values():
            later = plays[0]
            for call in self._predecessors.get(id(later.call), ()):
                if id(call) not in self._plays:
                    continue
                earlier = self._plays[id(call)][0]
                if (earlier.playback.answered_event or earlier.started) <= later.started:
                    continue
                is_reversed = 0 < later.playback.answered_event < earlier.started
                if is_reversed or not (on_real_clock and trust.ask()):
                    yield later.call, call

    def departures(self) -> str:
        """Return how much more or less often than recorded each request was played. It is "" for none."""
        if len(self._plays) == len(self._calls) and all(len(plays) == 1 for plays in self._plays.values()):
            return ""
        positions: dict[object, int] = {}  # identical requests count as the first of them
        surplus: Counter[int] = Counter()
        for position, call in enumerate(self._calls, 1):
            if id(call) in self._forgotten:
                continue
            first = positions.setdefault((call.engine, call.request), position)
            surplus[first] += len(self._plays.get(id(call), ())) - 1
        return " ".join(f"{position}:{count:+}" for position, count in surplus.items() if count)

    def with_order(self, calls: Sequence[Call], timings: Sequence[Timing]) -> tuple[Timing, ...]:
        """Return the calls' timings with `after` and `before` as this replay shows them."""
        neighbours = self._neighbours()
        ordered = []
        for call, timing in zip(calls, timings, strict=True):
            after, before = neighbours.get(id(call), (0, 0))
            ordered.append(timing._replace(after=after, before=before))
        return tuple(ordered)

    def _neighbours(self) -> dict[int, tuple[int, int]]:
        by_engine: dict[str, list[Play]] = defaultdict(list)
        shared = engines_behind(self._calls)
        for plays in self._plays.values():
            if plays[0].call.timing.order:
                by_engine[_store_of(plays[0].call, shared)].append(plays[0])
        found = {}
        for plays in by_engine.values():
            writes = [play for play in plays if is_write(play.call)]
            if not writes:
                continue
            all_calls, only_writes = _Sequence(plays), _Sequence(writes)
            for play in plays:
                others = all_calls if is_write(play.call) else only_writes
                found[id(play.call)] = (others.last_before(play), others.first_after(play))
        return found


class _Sequence:
    """Finds which of some plays the program itself put before or after another.

    Tasks that run side by side have no order, even where one happens to finish first. A call follows another
    only if the task that they both descend from made it, or started its branch, after the other's answer.
    """

    def __init__(self, plays: Sequence[Play]) -> None:
        # For each task, the plays in it and under it, as an event's number and the call's `order`.
        self._answered: dict[object, list[tuple[int, int]]] = defaultdict(list)
        self._begun: dict[object, list[tuple[int, int]]] = defaultdict(list)
        for play in plays:
            for task, begun in _ancestry(play):
                self._begun[task].append((begun, play.call.timing.order))
                if play.playback.answered_event:
                    self._answered[task].append((play.playback.answered_event, play.call.timing.order))
        for events in (*self._answered.values(), *self._begun.values()):
            events.sort()

    def last_before(self, play: Play) -> int:
        """Return the `order` of the last call that was answered before this one could begin, or 0."""
        latest = (0, 0)
        for task, begun in _ancestry(play):
            position = bisect_left(self._answered[task], (begun, 0))
            if position:
                latest = max(latest, self._answered[task][position - 1])
        return latest[1]

    def first_after(self, play: Play) -> int:
        """Return the `order` of the first call that could begin only after this one's answer, or 0."""
        answered = play.playback.answered_event
        if not answered:
            return 0
        candidates = []
        for task, _ in _ancestry(play):
            position = bisect_right(self._begun[task], (answered, 0))
            candidates += self._begun[task][position : position + 1]
        return min(candidates)[1] if candidates else 0


def _store_of(call: Call, shared: set[str]) -> str:
    """Return what a call reads or writes. All functions, and the engines `shared` with them, count as one."""
    return "" if call.kind == "function" or engine_digest(call.engine) in shared else call.engine


def _ancestry(play: Play) -> Iterator[tuple[TaskState | None, int]]:
    """Yield the play's task and each above it, with when that task made the call or started its branch.

    None is the main thread, which the calls of other programs count with.
    """
    task, begun = play.task, play.started
    while task.parent is not None:
        yield task, begun
        task, begun = task.parent, task.created
    yield None, begun


def _predecessors(calls: Sequence[Call]) -> dict[int, list[Call]]:
    """Return the calls that each call must follow, by its id."""
    by_order = {call.timing.order: call for call in calls if call.timing.order}
    predecessors: dict[int, list[Call]] = defaultdict(list)
    for call in calls:
        if call.timing.after in by_order:
            predecessors[id(call)].append(by_order[call.timing.after])
        if call.timing.before in by_order:
            predecessors[id(by_order[call.timing.before])].append(call)
    return predecessors


def _has_failed(play: Play) -> bool:
    """Say whether the program saw a failure: a recorded one, or its own time-out on a recorded answer."""
    response, failure = play.call.response, play.call.failure
    if response is None or response.status >= 400:
        return True
    if failure is not None and failure.kind != "abandoned":
        return True
    return play.playback.has_ended and not play.playback.got_response
