"""Plays one RPC. It never waits itself, so the same logic serves threads and asyncio."""

import math
import time
from collections import deque
from contextlib import suppress

from grpc import StatusCode

from evalkit.capture.clients.grpc import messages
from evalkit.capture.clients.grpc.rpc import Rpc
from evalkit.capture.clients.grpc.status import (
    DEADLINE_EXCEEDED,
    TURN,
    Metadata,
    Status,
    from_head,
    is_made_up,
)
from evalkit.capture.clients.grpc.watch import PARTLY_LIVE
from evalkit.capture.playback import Event, Pause, Playback, Steps, on_event_loop
from evalkit.cassette.calls import Failure, Response, header

_ROUNDING = 1e-10  # seconds
_LONGEST_STANDSTILL = 600.0  # seconds for which the program and the recording may wait for each other
_OUT_OF_TURN = "the program now waits for an answer at a point where the recording went on sending"


class Replay:
    """The state of an RPC as the program may see it. Call `advance` after each change, and at `wake_at`."""

    def __init__(self, rpc: Rpc, playback: Playback, *, is_async: bool = False) -> None:
        self.initial_metadata: Metadata | None = None
        self.messages: deque[bytes] = deque()  # those that the program has not read
        self.status: Status | None = None
        self.is_reading = False  # the program waits for a message
        self.now = time.monotonic()
        self._rpc = rpc
        self._is_async = is_async
        self._deadline = math.inf if rpc.deadline is None else rpc.deadline
        self._unsent: deque[bytes | None] = deque()
        self._recorded_status: Status | None = None  # the program gets it after the last message
        self._steps: Steps | None = None
        self._due = math.inf  # of the next step or, between turns, of giving up
        self._play(playback)
        self.advance()

    @property
    def has_sent_all(self) -> bool:
        """Whether the program may send its next message."""
        return not self._unsent or self.status is not None

    @property
    def wake_at(self) -> float:
        """When something next happens without the program. It is infinite if nothing will."""
        return math.inf if self.status else min(self._due, self._deadline)

    def send(self, message: bytes | None) -> None:
        """Take a message of the program's stream or, with None, the end of it."""
        self._unsent.append(message)

    def cancel(self, status: Status) -> None:
        """End the RPC from the program's side."""
        if self.status:
            return
        if self._is_between_turns() and self.is_reading and not self.messages:
            self._rpc.note_unknown(self._playback.call.engine, _OUT_OF_TURN)
        self.messages.clear()
        self._end(status)

    def advance(self, reached: float = 0.0) -> None:
        """Do all that is due. `reached` is a time that a timer has just fired for."""
        self.now = max(time.monotonic(), self.now, reached)
        while self.status is None:
            if self._recorded_status and not (self.messages and self._rpc.streams_answers):
                self._end(self._recorded_status)
            elif self._deadline <= min(self.now + _ROUNDING, self._due):
                self._expire()
            elif self._is_between_turns() and self._unsent:
                self._next_turn()
            elif self._due > self.now + _ROUNDING:
                break
            elif self._steps:
                self._take(next(self._steps, None))
            else:
                self._give_up(_OUT_OF_TURN)
        if self._steps is None:
            is_stuck = self._unsent or (self.is_reading and not self.messages)
            self._due = min(self._due, self.now + _LONGEST_STANDSTILL) if is_stuck else math.inf

    def _is_between_turns(self) -> bool:
        return self._steps is None and self._recorded_status is None

    def _play(self, playback: Playback) -> None:
        self._playback = playback
        playback.is_awaited = lambda: self.is_reading or not self._rpc.streams_answers
        self._steps = playback.connect_and_read(None, lambda: None)  # a deadline is for the whole RPC
        self._due = self.now

    def _next_turn(self) -> None:
        head = self._playback.call.response or Response()
        exchange = self._rpc.next_turn(header(head.headers, TURN), self._unsent.popleft())
        if isinstance(exchange, Playback):
            self._play(exchange)
        else:
            self._give_up(PARTLY_LIVE)

    def _take(self, step: float | Event | None) -> None:
        head = self._playback.call.response
        if isinstance(step, float | int):
            self._due = self.now + (on_event_loop(step) if self._is_async else step)
            if isinstance(step, Pause) and not self._is_async:
                self._bring_deadline_nearer(step)
        elif isinstance(step, Failure):
            self._end(Status.from_failure(step))
        elif head is None:
            self._give_up("the cassette has no answer to it")
        elif step is None:
            self._end_turn(head)
        elif isinstance(step, Response):
            if self.initial_metadata is None:
                self.initial_metadata, _ = from_head(head)
        elif not is_made_up(head):
            self._receive(step)

    def _bring_deadline_nearer(self, pause: Pause) -> None:
        """Count the seconds that are skipped, and skip those up to a deadline that passed live too."""
        failure = self._playback.call.failure
        if failure and self._rpc.streams_answers:  # the program needs real time to read what came before
            return
        if failure and failure.kind == "timeout" and self._deadline <= self.now + pause.seconds:
            self._deadline = self.now
        else:
            self._deadline -= pause.seconds - pause

    def _receive(self, line: bytes) -> None:
        try:
            self.messages.append(messages.load(line, self._rpc.types.response))
        except ValueError as error:
            self._give_up(f"the recorded answer does not fit its type: {error}")

    def _end_turn(self, head: Response) -> None:
        self._steps = None
        self._due = math.inf
        _, status = from_head(head)
        self._recorded_status = status
        if status and status.code is StatusCode.OK and is_made_up(head) and not self._rpc.streams_answers:
            self.messages.append(b"")

    def _expire(self) -> None:
        failure = self._playback.call.failure
        is_as_recorded = failure and failure.kind == "timeout" and failure.raised
        self.cancel(Status.from_failure(failure) if failure and is_as_recorded else DEADLINE_EXCEEDED)

    def _give_up(self, why: str) -> None:
        self._rpc.note_unknown(self._playback.call.engine, why)
        self._end(Status(StatusCode.UNAVAILABLE, f"evalkit: {why}"))

    def _end(self, status: Status) -> None:
        self.status = status
        if self.initial_metadata is None:
            self.initial_metadata = ()
        if self._steps:
            with suppress(ValueError):  # the garbage collector has cancelled the RPC in the middle of a step
                self._steps.close()
