"""How fast another program gets its answers. Its clock is real, and not ours to move.

Each answer takes as long as it did, so that the program's time-outs fire. But real time is inexact, so
answers that are due at nearly the same moment are put in their recorded order, and set a little apart.
Without `Trust` they are put in the opposite order, which shows whether it matters.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import pairwise

from evalkit.capture.call_log import NumberedPlayback
from evalkit.capture.determinism.time.clock import real_now
from evalkit.capture.pace_facts import PaceFacts
from evalkit.capture.playback import Pacing, Playback, Steps, Timeout
from evalkit.cassette.calls import SILENT_FAILURES, Call, Cassette, Phase, Request, Timing
from evalkit.model import Suite

_CHANCE_SECONDS = 0.03  # an answer waits for one that was recorded before it, unless that is later by more
_LONGEST_CHANCE_SECONDS = 0.25  # by which a busy machine may have put off a call as it was recorded
_TURN_SECONDS = 0.02  # between two such answers, for the program to take in the first
_ALL_TURNS_SECONDS = 0.06  # shared by the answers that are due together, since the program has deadlines
_LONGEST_HOLD_SECONDS = 0.25  # behind an answer that its client does not read
_POLL_SECONDS = 0.002

_INSTANT_TURN_MS = 30
_MAX_INSTANT_TURNS = 40  # that one answer waits


class ProgramPace:
    """Times the answers that one case gives to other programs. `playbacks` is its growing list of calls."""

    def __init__(
        self, suite: Suite, cassette: Cassette, pacing: Pacing, playbacks: Sequence[Playback]
    ) -> None:
        self._is_real = suite.pace == "recorded" or cassette.paced
        self._pacing = pacing
        self._playbacks = playbacks
        self._playbacks_seen = 0
        self._answers: list[_PacedPlayback] = []
        self._recent: list[_PacedPlayback] = []  # those that another may yet have to take turns with
        self._orders_made: set[int] = set()
        self._calls_to_come = deque(sorted(filter(_order_of, cassette.calls), key=_order_of))
        self._next_call: Timing | None = None  # of the first of those, for the proxy's threads to read

    def playback(
        self, call: Call, request: Request, accepts: str, client_waits: Callable[[], bool]
    ) -> NumberedPlayback:
        """Return the playback that answers a request. Call this under the session's lock."""
        if not self._is_real:
            at_once = call._replace(timing=self._instant_timing(call.timing))
            return NumberedPlayback(at_once, request, self._pacing, accepts, client_waits)
        answer = _PacedPlayback(call, request, self._pacing, accepts, client_waits, self._wait_for_turn)
        self._answers.append(answer)
        long_ago = answer.asked_at - _TURN_SECONDS
        self._recent = [other for other in self._recent if not other.left_at or other.left_at > long_ago]
        self._recent.append(answer)
        self._note_made(answer.order)
        return answer

    def facts(self) -> PaceFacts | None:
        """Say how the case went, or return None if no answer took real time."""
        if not self._answers:
            return None
        delivered = [answer for answer in self._answers if answer.order and answer.left_at]
        orders = [answer.order for answer in sorted(delivered, key=lambda answer: answer.left_at)]
        was_missed = any(not (answer.was_taken or answer.call.failure) for answer in self._answers)
        return PaceFacts(
            waited_seconds=self._waited_seconds(),
            cpu_seconds=_cpu_seconds(),
            memory_bytes=_peak_memory_bytes(),
            has_strayed=was_missed or (self._pacing.trust.is_granted and orders != sorted(orders)),
        )

    def has_close_answers(self) -> bool:
        """Say whether an answer is or was due before, or hardly after, one that was recorded before it."""
        answers = sorted(
            (answer for answer in self._answers if answer.order), key=lambda answer: answer.order
        )
        return any(
            later.due <= earlier.due + _CHANCE_SECONDS or _were_close(earlier.call.timing, later.call.timing)
            for earlier, later in pairwise(answers)
        )

    def with_starts(self, timings: Sequence[Timing]) -> list[Timing]:
        """Return the cassette's timings, with when each of the program's calls was made in this replay."""
        asked_at = {answer.order: answer.asked_at for answer in self._answers if answer.order}
        first = min(asked_at.values(), default=0.0)
        started = []
        for timing in timings:
            if timing.order in asked_at:
                timing = timing._replace(start=round((asked_at[timing.order] - first) * 1000))
            started.append(timing)
        return started

    def _instant_timing(self, timing: Timing) -> Timing:
        """Return a timing that keeps nothing but the order of the answers."""
        ended = sum(playback.has_ended for playback in self._playbacks)
        turns = min(max(timing.order - 1 - ended, 0), _MAX_INSTANT_TURNS)
        return timing._replace(order=0, latency=turns * _INSTANT_TURN_MS, transfer=0)

    def _note_made(self, order: int) -> None:
        """Stop expecting a call, and those that the case's own process has made meanwhile."""
        self._orders_made.add(order)
        for playback in self._playbacks[self._playbacks_seen :]:
            self._orders_made.add(playback.call.timing.order)
        self._playbacks_seen = len(self._playbacks)
        while self._calls_to_come and self._calls_to_come[0].timing.order in self._orders_made:
            self._calls_to_come.popleft()
        self._next_call = self._calls_to_come[0].timing if self._calls_to_come else None

    def _wait_for_turn(self, answer: "_PacedPlayback") -> Iterator[float]:
        """Hold back an answer that is due, until those that only chance has put behind it have gone."""
        while (missing := self._next_call) and answer.comes_after(missing.order):
            if not answer.gives_way(missing, due=real_now() + _seconds(missing)):
                self._orders_made.add(missing.order)  # it may never come, so no later answer waits for it
                break
            yield _POLL_SECONDS

        others = [other for other in self._recent if other.overlaps(answer)]
        earlier = [other for other in others if answer.comes_after(other.order)]
        earlier = [other for other in earlier if answer.gives_way(other.call.timing, other.due)]
        if not earlier:
            return
        give_up_at = max(other.due for other in earlier) + _LONGEST_HOLD_SECONDS
        while not all(other.left_at for other in earlier) and real_now() < give_up_at:
            yield _POLL_SECONDS
        due_together = sum(abs(other.due - answer.due) <= _CHANCE_SECONDS for other in others)
        turn = min(_TURN_SECONDS, _ALL_TURNS_SECONDS / max(due_together, len(earlier)))
        yield from _wait_until(max(other.left_at for other in earlier) + turn)

    def _waited_seconds(self) -> float:
        """Return for how long at least one answer was on its way."""
        waited = 0.0
        counted_until = 0.0
        for answer in self._answers:
            until = answer.left_at or real_now()
            waited += max(until - max(answer.asked_at, counted_until), 0)
            counted_until = max(counted_until, until)
        return waited


class _PacedPlayback(NumberedPlayback):
    """A playback that keeps to its times on the real clock, and waits for its turn before it ends."""

    def __init__(
        self,
        call: Call,
        request: Request,
        pacing: Pacing,
        accepts: str,
        client_waits: Callable[[], bool],
        wait_for_turn: Callable[["_PacedPlayback"], Iterator[float]],
    ) -> None:
        unordered = call._replace(timing=call.timing._replace(order=0))  # the replay's clock has no say in it
        super().__init__(unordered, request, pacing, accepts, client_waits)
        self.order = _order_of(call)
        self.asked_at = real_now()
        self.due = self.asked_at + _seconds(call.timing) + pacing.lag
        self.left_at = 0.0  # once the last of it has gone
        self.was_taken = False  # the client was still there when its turn came
        self._wait_for_turn = wait_for_turn

    def overlaps(self, later: "_PacedPlayback") -> bool:
        """Say whether this was still on its way when the other was asked for."""
        return not self.left_at or self.left_at > later.asked_at

    def comes_after(self, order: int) -> bool:
        """Say whether the answer of this recorded order goes first, where the two are close."""
        if self._pacing.trust.is_granted:
            return 0 < order < self.order
        return 0 < self.order < order

    def gives_way(self, earlier: Timing, due: float) -> bool:
        """Say whether to wait for a call that was recorded as ending first, and is now due at that time.

        A slower call ended first because it had a head start. What the proof's replay did not show of
        that was chance, and need not come about again.
        """
        own = self.call.timing
        if not self._pacing.trust.is_granted:  # a busy machine may have parted two that were close
            return due <= self.due + (
                _LONGEST_CHANCE_SECONDS if _were_close(earlier, own) else _CHANCE_SECONDS
            )
        head_start = _seconds(earlier) - _seconds(own)
        if own.start is not None and earlier.start is not None:
            head_start -= max(own.start - earlier.start, 0) / 1000
        by_chance = min(max(head_start, 0), _LONGEST_CHANCE_SECONDS)
        return due <= self.due + by_chance + _CHANCE_SECONDS

    def _play(self, timeout: Timeout, phase: Phase) -> Steps:
        # A client may act on the head alone, so only a stream's head goes ahead of its turn.
        is_stream = self.call.timing.transfer / 1000 > _CHANCE_SECONDS
        has_had_turn = False
        planned = self.asked_at  # so that neither our own work nor a late wake-up adds to the latency
        try:
            with closing(super()._play(timeout, phase)) as steps:
                for step in steps:
                    if isinstance(step, float | int):
                        planned += step
                        yield from _wait_until(planned)
                        continue
                    if not has_had_turn and (self.has_ended or not is_stream):
                        has_had_turn = True
                        yield from self._wait_for_turn(self)
                        self.was_taken = self.is_awaited()
                    if self.has_ended:
                        self.left_at = real_now()
                    yield step
        finally:
            self.left_at = self.left_at or real_now()


def _wait_until(moment: float) -> Iterator[float]:
    seconds = moment - real_now()
    if seconds > 0:
        yield seconds


def _seconds(timing: Timing) -> float:
    return (timing.latency + timing.transfer) / 1000


def _were_close(one: Timing, other: Timing) -> bool:
    """Say whether two calls were under way together in the proof's replay, and ended at nearly one moment."""
    if one.start is None or other.start is None:
        return False
    ends = one.start / 1000 + _seconds(one), other.start / 1000 + _seconds(other)
    overlapped = max(one.start, other.start) / 1000 < min(ends)
    return overlapped and abs(ends[0] - ends[1]) <= _CHANCE_SECONDS


def _order_of(call: Call) -> int:
    """Return the call's place among the answers, or 0 if it ends in silence and so has none."""
    if call.failure and call.failure.kind in SILENT_FAILURES:
        return 0
    return call.timing.order


def _cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def _peak_memory_bytes() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return unit * sum(
        resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
