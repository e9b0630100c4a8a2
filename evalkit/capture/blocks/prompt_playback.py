"""Plays calls back on the real clock without their latencies, but in their order and with their time-outs."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Generator
from contextlib import closing

from evalkit.capture.blocks.loop_skipping import LoopSkipping
from evalkit.capture.blocks.thread_skipping import ThreadSkipping
from evalkit.capture.call_log import NumberedPlayback
from evalkit.capture.determinism.time.clock import real_now
from evalkit.capture.playback import Pacing, Pause, Steps, Timeout
from evalkit.cassette.calls import SILENT_FAILURES, Call, Phase
from evalkit.cassette.protocols import is_incidental

_POLL_SECONDS = 0.001
_QUIET_LOOKS = 2  # in a row, since a thread that was just woken still seems to wait
_SPARE_SECONDS = 0.5  # for the program's own deadline to end a silence, on a busy machine


class _RealWait(float):
    """Seconds that must really pass."""


class PromptPacing(Pacing):
    """Knows which recorded answers the program has yet to get."""

    def __init__(self, on_waited_too_long: Callable[[Call, float], None], calls: Collection[Call]) -> None:
        super().__init__(on_waited_too_long)
        self.extra_wait = _SPARE_SECONDS
        self.loops = LoopSkipping()
        self.threads = ThreadSkipping(
            sum(call.timing.latency + call.timing.transfer for call in calls) / 1000
        )
        self.overlapping: set[int] = set()  # the orders of calls that began before an earlier answer came
        self.ended: set[int] = set()
        self._awaited: deque[int] = deque()
        latest_end = 0.0
        for timing in sorted(call.timing for call in calls if _is_answered(call)):
            if timing.start is not None:
                if timing.start < latest_end:
                    self.overlapping.add(timing.order)
                latest_end = max(latest_end, timing.start + timing.latency + timing.transfer)
                self._awaited.append(timing.order)

    def awaits_before(self, order: int) -> bool:
        """Say whether an answer that was recorded before this one has not come yet."""
        try:
            while (first := self._awaited[0]) in self.ended:
                self._awaited.remove(first)
        except (IndexError, ValueError):  # none is left, or another thread has just taken it
            return bool(self._awaited)
        return first < order


class PromptPlayback(NumberedPlayback):
    """A playback that waits only where the program could tell the difference without a clock."""

    _pacing: PromptPacing

    def _play(self, timeout: Timeout, phase: Phase) -> Steps:
        yield 0.0  # other tasks get their turn, as they did live
        try:
            with closing(super()._play(timeout, phase)) as steps:
                for step in steps:
                    if isinstance(step, (_RealWait, Pause)) or not isinstance(step, (float, int)):
                        yield step
                    else:
                        left = yield from self._wait_for_other_threads(step)
                        yield from self._pause(left, is_silence=False)
        finally:
            self._pacing.ended.add(self.call.timing.order)

    def _wait_for_other_threads(self, seconds: float) -> Generator[float, None, float]:
        """Really wait while another thread may keep a deadline. Return the seconds that are left."""
        threads, thread = self._pacing.threads, threading.get_ident()
        if seconds < _POLL_SECONDS or threads.is_alone():
            return seconds
        on_loop: list[None] = []
        poll = Pause(_POLL_SECONDS)
        poll.seconds, poll.begin_on_loop = _POLL_SECONDS, lambda: on_loop.append(None)
        began, skipped = real_now(), threads.skipped
        due = began + skipped + seconds
        left, polls, quiet = seconds, 0, 0
        try:
            while left > 0 and quiet < _QUIET_LOOKS:
                yield poll
                polls += 1  # counted too, since the clock may be frozen
                left = seconds - max(real_now() - began, polls * _POLL_SECONDS)
                if not on_loop:  # a loop may keep deadlines meanwhile, and has its own time
                    threads.waiting[thread] = due
                    left -= threads.skipped - skipped
                quiet = quiet + 1 if threads.may_skip(due) else 0
            if left > 0 and not on_loop:
                threads.skipped += left
        finally:
            threads.waiting.pop(thread, None)
        return max(left, 0.0)

    def _pause(self, seconds: float, *, is_silence: bool) -> Steps:
        """Let some seconds pass for an event loop. A thread waits only for a silence."""
        ends: list[Callable[[], object]] = []
        pause = Pause(seconds if is_silence else 0)
        pause.seconds = seconds
        pause.begin_on_loop = lambda: ends.append(
            self._pacing.loops.begin_wait(seconds, is_silence=is_silence)
        )
        try:
            yield pause
        finally:
            for end in ends:
                end()
        if not ends:  # a deadline that began earlier now has this much more left
            self._pacing.extra_wait += seconds - pause

    def _wait_for_earlier_calls(self) -> Steps:
        """Let the calls that won the race win again. That takes no longer than this call did."""
        order = self.call.timing.order
        if order in self._pacing.overlapping:
            for _ in range(round(self._duration / _POLL_SECONDS)):  # not by the clock, which may be frozen
                if not self._pacing.awaits_before(order):
                    break
                yield _RealWait(_POLL_SECONDS)
        self._pacing.ended.add(order)

    def _stay_silent(self, timeout: float | None) -> Steps:
        """End a client's time-out at once. Any other deadline is the program's own, and must run out."""
        failure, recorded = self.call.failure, self.call.timing.silence / 1000
        if timeout is not None and failure and failure.kind == "timeout":
            if timeout > self._longest_silence(recorded):
                self._pacing.on_waited_too_long(self.call, recorded)
            return
        with closing(super()._stay_silent(timeout)) as steps:
            for step in steps:
                assert isinstance(step, float | int)
                yield from self._pause(step, is_silence=True)


def _is_answered(call: Call) -> bool:
    return not (is_incidental(call) or (call.failure and call.failure.kind in SILENT_FAILURES))
