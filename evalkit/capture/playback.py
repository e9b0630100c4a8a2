"""One recorded call, played back at the pace that it had."""

import time
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, TypeAlias

from evalkit.capture import http_framing
from evalkit.capture.determinism import task_ids
from evalkit.cassette.calls import SILENT, Call, Failure, Phase, Request, Response, header

if TYPE_CHECKING:
    from evalkit.capture.session import Session

Event: TypeAlias = Response | bytes | Failure  # the head, then the body's pieces; a failure is the last
Steps: TypeAlias = Generator[float | Event, None, None]  # a number is seconds to wait

_INSTANT = 1e-8  # sets apart calls that end in the same millisecond
_BURST = 0.02  # a stream's pauses are gathered into waits of about this long, since each wait has a cost


class Playback:
    def __init__(self, session: "Session", call: Call, request: Request, accepts: str = "*") -> None:
        self.session, self.call, self.request = session, call, request
        self.accepts: str | None = accepts  # the request's Accept-Encoding; None to get the body as stored
        client_waits = task_ids.current.get().client_waits
        self.is_awaited = client_waits or (lambda: True)
        self.margin = 0.5 if client_waits else 0.002  # another program's deadlines run on the real clock
        self.started = self.last = time.monotonic()
        takes = (call.timing.latency + call.timing.transfer) / 1000
        self.due = self.started + takes + session.lag + call.timing.order * _INSTANT
        self.has_ended = self.was_answered = False
        self.silent_since: float | None = None
        self.waited = 0.0  # how long the program bore the silence

    def is_plain(self, timeout: float | None) -> bool:
        """A whole response, in time, in an encoding that the client can undo."""
        response, timing = self.call.response, self.call.timing
        if response is None or response.opaque or self.call.failure:
            return False
        in_time = timeout is None or timeout >= (timing.latency + timing.transfer) / 1000
        return in_time and http_framing.is_accepted(
            header(response.headers, "content-encoding"), self.accepts or ""
        )

    def connect(self, timeout: float | None) -> Steps:
        """Nothing, unless the call failed before it was sent."""
        if self.call.failure and self.call.failure.phase != "read":
            yield from self._play(lambda: timeout, self.call.failure.phase)

    def read(self, timeout: Callable[[], float | None]) -> Steps:
        return self._play(timeout, "read")

    def connect_and_read(self, connect_timeout: float | None, timeout: Callable[[], float | None]) -> Steps:
        failure = self.call.failure
        return self.connect(connect_timeout) if failure and failure.phase != "read" else self.read(timeout)

    def _play(self, timeout: Callable[[], float | None], phase: Phase) -> Steps:
        call, timing = self.call, self.call.timing
        events: list[Event] = []
        if call.response:
            head, pieces = http_framing.pieces_of(call, self.request.method, self.accepts)
            events = [head, *pieces]
        silent = call.failure is not None and call.failure.kind in SILENT
        if call.failure and not silent:
            events.append(call.failure)
        self.session.in_flight[self] = None
        try:
            pause, owed = timing.latency / 1000, self.session.lag + timing.order * _INSTANT
            last = len(events) - 1
            gap = timing.transfer / 1000 / (last or 1)
            for index, event in enumerate(events):
                if (limit := timeout()) is not None and pause > limit:
                    yield limit
                    yield Failure("timeout", phase, "timed out")
                    return
                owed += pause
                if owed >= _BURST or (owed and index in (0, last)):
                    yield owed
                    owed = 0.0
                if index == last and not silent:
                    yield from self._after_earlier_calls()
                    self.has_ended = self.was_answered = True
                yield event
                pause = gap
        finally:
            self.session.in_flight.pop(self, None)
            self.last, self.has_ended = time.monotonic(), True
        if silent:
            yield from self._silence(timeout(), phase)

    def _after_earlier_calls(self) -> Steps:
        """Answers come in the recorded order. Only calls under way are waited for, so this always ends."""
        order = self.call.timing.order
        while len(self.session.in_flight) > 1:
            earlier = [
                other.due + (order - other.call.timing.order) * _INSTANT
                for other in list(self.session.in_flight)
                if 0 < other.call.timing.order < order
            ]
            self.due = max(earlier, default=0.0)
            if self.due <= (now := time.monotonic()) + _INSTANT / 2:
                return
            yield self.due - now

    def _silence(self, timeout: float | None, phase: Phase) -> Steps:
        """The engine said nothing for a while. What it would have said after that is not known."""
        assert self.call.failure
        known = self.call.timing.silence / 1000
        bearable = known * 1.02 + self.margin + self.session.patience
        self.silent_since = time.monotonic()
        try:
            yield bearable if timeout is None else min(timeout, bearable)
            if timeout is None or timeout > bearable:
                while not self.is_awaited():
                    yield (bearable := bearable * 2)
                self.session.outwaited(self.call, known)
        finally:
            self.end_silence()
        yield (
            self.call.failure
            if self.call.failure.kind == "timeout"
            else Failure("timeout", phase, "timed out")
        )

    def end_silence(self) -> None:
        if self.silent_since is not None:
            self.waited, self.silent_since = time.monotonic() - self.silent_since, None

    def on_the_wire(self, steps: Steps) -> Steps:
        """The same steps with the head and the pieces as HTTP/1.1 bytes."""
        response = self.call.response
        chunked = (
            response
            and http_framing.is_chunked(response)
            and http_framing.has_body(response, self.request.method)
        )
        with closing(steps):
            for step in steps:
                if isinstance(step, Response):
                    yield http_framing.head_bytes(step)
                elif isinstance(step, bytes) and chunked:
                    yield b"%x\r\n%b\r\n" % (len(step), step)
                elif isinstance(step, Failure) and step.kind in ("disconnected", "protocol"):
                    if step.kind == "protocol":
                        yield step.message.encode("latin-1", "replace")
                    return
                else:
                    yield step
        if chunked:
            yield b"0\r\n\r\n"


def events(steps: Steps) -> Iterator[Event]:
    with closing(steps):
        for step in steps:
            if isinstance(step, float | int):
                time.sleep(step)
            else:
                yield step


async def async_events(steps: Steps) -> AsyncIterator[Event]:
    import asyncio

    with closing(steps):
        for step in steps:
            if isinstance(step, float | int):
                await asyncio.sleep(step)
            else:
                yield step
