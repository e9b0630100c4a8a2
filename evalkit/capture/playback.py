"""Plays one recorded call back, at the pace that it had.

A playback is a generator of steps: events to hand to the client, and seconds to wait between them. It never
waits itself, so the same logic serves threads (`events`) and asyncio (`async_events`).
"""

import math
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterator
from contextlib import closing
from typing import Any, TypeAlias

from evalkit.capture import http_framing
from evalkit.capture.determinism.races.log import SAME_TIME_SECONDS
from evalkit.capture.determinism.races.trust import Trust
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.due_times import DueTimes
from evalkit.cassette.calls import SILENT_FAILURES, Call, Failure, Phase, Request, Response, header

Event: TypeAlias = Response | bytes | Failure  # the head, then the body's pieces; a failure is the last
Steps: TypeAlias = Generator[float | Event, None, None]  # a number is seconds to wait
Timeout: TypeAlias = Callable[[], float | None]  # asked before each event, since a client may change it

_LEAST_SECONDS = 1e-6  # that any call takes, so that an elapsed time is never zero
_ORDER_STEP = 1e-8  # seconds; sets apart calls that end in the same millisecond
_SHORTEST_WAIT = 0.02  # a stream's pauses are gathered into waits of this long, since each wait has a cost

# On the real clock, the program that was proved may seem to wait this much longer for a silent engine.
_SILENCE_FACTOR = 1.02
_SILENCE_MARGIN = 0.002
_OTHER_PROGRAMS_MARGIN = 0.5  # instead of that, since its deadlines are not on our clock
_OTHER_PROGRAMS_LEAST_MARGIN = 0.03  # even where it has been edited, since it takes a while to hang up


def _now() -> float:
    return time.monotonic()  # looked up at each call, since a replay replaces it


class Pause(float):
    """A wait on the real clock. Its value is what a thread waits, which may be less than it stands for."""

    seconds: float  # that it stands for
    begin_on_loop: Callable[[], None]


def on_event_loop(step: float) -> float:
    """Return the seconds for which the running event loop is to wait, by its own time."""
    if not isinstance(step, Pause):
        return step
    step.begin_on_loop()
    return step.seconds


class Pacing:
    """What the playbacks of one case share."""

    def __init__(
        self, on_waited_too_long: Callable[[Call, float], None], now: Callable[[], float] = _now
    ) -> None:
        self.on_waited_too_long = on_waited_too_long  # gets the call, and how long its silence is known for
        self.now = now
        self.began = now()
        self.lag = _LEAST_SECONDS  # added to every call
        self.extra_wait = 0.0  # seconds that a silence may last beyond its recorded length
        self.in_flight: dict[Playback, None] = {}  # a set that keeps its order
        self.due_times = DueTimes()  # of those that have an order, less their steps
        self.trust = Trust()
        self.is_live = False  # so `now` is the real time


class Playback:
    """One answer to one request.

    `client_waits` is given where the client is another program, and says whether it is still connected.
    """

    def __init__(
        self,
        call: Call,
        request: Request,
        pacing: Pacing,
        accepts: str = "*",
        client_waits: Callable[[], bool] | None = None,
    ) -> None:
        self.call = call
        self.request = request
        self.accepts: str | None = accepts  # the request's Accept-Encoding; None to get the body as stored
        self.is_awaited = client_waits or _always
        self.last_activity = pacing.now()
        self.start = self.last_activity - pacing.began  # in seconds since the case began
        self.has_ended = False
        self.was_answered = False
        self.waited = 0.0  # how long the program waited while the engine was silent
        self._pacing = pacing
        self._is_for_other_program = client_waits is not None
        self._silent_since: float | None = None
        self._duration = (call.timing.latency + call.timing.transfer) / 1000
        self._due = self.last_activity + self._duration + pacing.lag
        proved_start = call.timing.start
        # How much later it starts than in the proof's replay. Nothing can have gained on an unknown start.
        self._shift = -math.inf if proved_start is None else self.start - proved_start / 1000

    def is_plain(self, timeout: float | None) -> bool:
        """Say whether this is a whole response, in time, and in an encoding that the client can undo."""
        response = self.call.response
        if response is None or response.opaque or self.call.failure:
            return False
        if timeout is not None and timeout < self._duration:
            return False
        return http_framing.is_accepted(header(response.headers, "content-encoding"), self.accepts or "")

    def connect(self, timeout: float | None) -> Steps:
        """Yield the steps of a call that failed before its request was sent. Any other call has none."""
        failure = self.call.failure
        if failure and failure.phase != "read":
            yield from self._play(lambda: timeout, failure.phase)

    def read(self, timeout: Timeout) -> Steps:
        """Return the steps of the response."""
        return self._play(timeout, "read")

    def connect_and_read(self, connect_timeout: float | None, timeout: Timeout) -> Steps:
        """Return all the steps, for a client that connects and reads in one go."""
        failure = self.call.failure
        if failure and failure.phase != "read":
            return self.connect(connect_timeout)
        return self.read(timeout)

    def on_the_wire(self, steps: Steps) -> Steps:
        """Yield the same steps, with the head and the pieces as HTTP/1.1 bytes."""
        chunked = self._is_chunked()
        with closing(steps):
            for step in steps:
                if isinstance(step, Response):
                    yield http_framing.head_bytes(step)
                elif isinstance(step, bytes) and chunked:
                    yield b"%x\r\n%b\r\n" % (len(step), step)
                elif isinstance(step, Failure) and step.kind == "disconnected":
                    return
                elif isinstance(step, Failure) and step.kind == "protocol":
                    yield step.message.encode("latin-1", "replace")  # what the server sent in place of HTTP
                    return
                else:
                    yield step
        if chunked:
            yield b"0\r\n\r\n"

    def end_silence(self) -> None:
        """Stop counting how long the program has waited for a silent engine."""
        if self._silent_since is not None:
            self.waited = self._pacing.now() - self._silent_since
            self._silent_since = None

    def seconds_taken(self) -> float:
        """Return how long the program waited for this call, or would have to if it is still under way."""
        if not self.has_ended:
            return self._duration
        return self.last_activity - self._pacing.began - self.start + self.waited

    def _is_chunked(self) -> bool:
        response = self.call.response
        if response is None:
            return False
        return http_framing.is_chunked(response) and http_framing.has_body(response, self.request.method)

    def _play(self, timeout: Timeout, phase: Phase) -> Steps:
        timing = self.call.timing
        failure = self.call.failure
        ends_in_silence = failure is not None and failure.kind in SILENT_FAILURES
        events = self._response_events()
        if failure and not ends_in_silence:
            events.append(failure)

        last = len(events) - 1
        pause = timing.latency / 1000
        pause_between_pieces = timing.transfer / 1000 / (last or 1)
        owed = self._pacing.lag + timing.order * _ORDER_STEP  # seconds that have not been waited yet
        self._pacing.in_flight[self] = None
        if timing.order:
            self._pacing.due_times.put(timing.order, self._due, self._shift)
        try:
            for index, event in enumerate(events):
                limit = timeout()
                if limit is not None and pause > limit:
                    yield limit
                    yield _timed_out(phase)
                    return
                owed += pause
                if owed >= _SHORTEST_WAIT or (owed and index in (0, last)):
                    yield owed
                    owed = 0.0
                if index == last and not ends_in_silence:
                    yield from self._wait_for_earlier_calls()
                    self.has_ended = True
                    self.was_answered = True
                yield event
                pause = pause_between_pieces
        finally:
            self._pacing.in_flight.pop(self, None)
            if timing.order:
                self._pacing.due_times.remove(timing.order)
            self.last_activity = self._pacing.now()
            self.has_ended = True
        if failure and ends_in_silence:
            yield from self._stay_silent(timeout())
            yield failure if failure.kind == "timeout" else _timed_out(phase)

    def _response_events(self) -> list[Event]:
        if not self.call.response:
            return []
        head, pieces = http_framing.pieces_of(self.call, self.request.method, self.accepts)
        return [head, *pieces]

    def _wait_for_earlier_calls(self) -> Steps:
        """Keep answers in their recorded order. Only calls under way are waited for, so this always ends.

        A call that now starts earlier, beside another, than in the proof's replay does not wait for that one.
        """
        order = self.call.timing.order
        pacing = self._pacing
        while order and len(pacing.in_flight) > 1:
            is_exact = self._is_exact()
            due = pacing.due_times.latest(order, self._shift + SAME_TIME_SECONDS if is_exact else math.inf)
            seconds = due + order * _ORDER_STEP - pacing.now()
            if seconds <= _ORDER_STEP / 2 or not (is_exact or pacing.trust.ask()):
                return
            pacing.due_times.put(order, due, self._shift)
            yield seconds

    def _is_exact(self) -> bool:
        """Say whether this call's times can be held to those of the proof's replay."""
        return self.call.timing.start is not None and clock.is_exact()

    def _longest_silence(self, recorded: float) -> float:
        """Return how long the program may wait, where the engine was silent for so many seconds."""
        is_measured = self._is_exact() and not self._is_for_other_program
        if self._pacing.is_live or (not is_measured and self._pacing.trust.ask()):
            margin = _OTHER_PROGRAMS_MARGIN if self._is_for_other_program else _SILENCE_MARGIN
            return recorded * _SILENCE_FACTOR + margin
        return recorded + (_OTHER_PROGRAMS_LEAST_MARGIN if self._is_for_other_program else SAME_TIME_SECONDS)

    def _stay_silent(self, timeout: float | None) -> Steps:
        """Say nothing for as long as the engine did. What it would have said after that is not known."""
        recorded = self.call.timing.silence / 1000
        wait = self._longest_silence(recorded) + self._pacing.extra_wait
        self._silent_since = self._pacing.now()
        try:
            if timeout is not None and timeout <= wait:
                yield timeout
                return
            yield wait
            while not self.is_awaited():  # nobody is reading, so nobody has waited too long yet
                wait *= 2
                yield wait
            self._pacing.on_waited_too_long(self.call, recorded)
        finally:
            self.end_silence()


def events(steps: Steps) -> Iterator[Event]:
    """Yield a playback's events, and sleep between them."""
    with closing(steps):
        for step in steps:
            if not isinstance(step, float | int):
                yield step
            elif step:  # a wait of no length is only a turn for an event loop
                time.sleep(step)


async def async_events(steps: Steps) -> AsyncIterator[Event]:
    """Yield a playback's events, and sleep between them without blocking the event loop."""
    sleep = _async_sleep()
    with closing(steps):
        for step in steps:
            if isinstance(step, float | int):
                await sleep(on_event_loop(step))
            else:
                yield step


def _async_sleep() -> Callable[[float], Awaitable[None]]:
    """Return the `sleep` of the library that runs the current task."""
    asyncio, trio = sys.modules.get("asyncio"), sys.modules.get("trio")
    library: Any = asyncio
    if trio and not (asyncio and asyncio._get_running_loop()):
        library = trio
    return library.sleep  # type: ignore[no-any-return]


def _always() -> bool:
    return True


def _timed_out(phase: Phase) -> Failure:
    return Failure("timeout", phase, "timed out")
