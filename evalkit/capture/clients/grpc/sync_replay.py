"""Turns a replay into the events that the sync API expects of the core."""

import heapq
import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from grpc._cython import cygrpc

from evalkit.capture.clients.grpc.replay import Replay
from evalkit.capture.clients.grpc.status import Status

_Operation = cygrpc.OperationType


def sent_by(batch: Sequence[Any]) -> Iterator[bytes | None]:
    """Yield the messages that a batch sends, and None for the end of them."""
    for operation in batch:
        if operation.type() == _Operation.send_message:
            yield operation._message
        elif operation.type() == _Operation.send_close_from_client:
            yield None


class EventQueue:
    """Gives out the events of some played calls, each at its time."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self._wake_times: dict[PlayedCall, float] = {}  # of each call with a batch that is not done
        self._timers: list[tuple[float, int, PlayedCall]] = []  # a heap, in which some are out of date
        self._timer_numbers = itertools.count()
        self._to_look_at: deque[PlayedCall] = deque()
        self._is_delivering = False

    def look_at(self, call: "PlayedCall") -> None:
        """Hear that a call is new, or that the program has changed it."""
        with self.changed:
            if call.has_batches:
                self._wake_times.setdefault(call, math.inf)
                self._to_look_at.append(call)
                self.changed.notify_all()

    def next_event(self) -> Any:
        """Wait for the next event, and return it."""
        with self.changed:
            while True:
                if not self._to_look_at:
                    self._wait()
                elif event := self._event_of(self._to_look_at.popleft()):
                    return event

    def deliver_in_thread(self) -> None:
        """Have one thread give each event to its handler, for as long as there are calls."""
        with self.changed:
            if not self._is_delivering:
                self._is_delivering = True
                threading.Thread(target=self._deliver, daemon=True).start()

    def _event_of(self, call: "PlayedCall") -> Any:
        if call not in self._wake_times:
            return None
        event = call.take_event()
        wake_at = call.replay.wake_at
        if not call.has_batches:
            del self._wake_times[call]
        elif event:
            self._to_look_at.appendleft(call)  # it may have another
        elif wake_at != self._wake_times[call]:
            self._wake_times[call] = wake_at
            if wake_at < math.inf:
                heapq.heappush(self._timers, (wake_at, next(self._timer_numbers), call))
        return event

    def _wait(self) -> None:
        """Wait until the program changes a call, or until the next timer."""
        if not self._timers:
            self.changed.wait()
            return
        wake_at, _, call = self._timers[0]
        if self._wake_times.get(call) != wake_at:
            heapq.heappop(self._timers)
        elif wake_at <= time.monotonic() or not self.changed.wait(wake_at - time.monotonic()):
            heapq.heappop(self._timers)
            self._wake_times[call] = math.inf
            call.replay.advance(reached=wake_at)
            self._to_look_at.append(call)

    def _deliver(self) -> None:
        while self._is_still_needed():
            event = self.next_event()
            event.tag(event)

    def _is_still_needed(self) -> bool:
        with self.changed:
            self._is_delivering = bool(self._wake_times)
            if not self._is_delivering:
                self._timers.clear()
            return self._is_delivering


class PlayedCall:
    """Has the methods that grpcio calls on a native call. Each batch comes with a tag for its event."""

    def __init__(self, replay: Replay, queue: EventQueue, batches: Sequence[Any]) -> None:
        self.replay = replay
        self._queue = queue
        self._batches = [([operation.type() for operation in batch], tag) for batch, tag in batches]
        queue.look_at(self)

    @property
    def has_batches(self) -> bool:
        """Whether any batch is not done. Once all are, the call is over."""
        return bool(self._batches)

    def operate(self, batch: Sequence[Any], tag: Any) -> bool:
        """Add a batch, and say whether the call was still going."""
        with self._queue.changed:
            if not self._batches:
                return False
            for message in sent_by(batch):
                self.replay.send(message)
            self._batches.append(([operation.type() for operation in batch], tag))
            self._queue.look_at(self)
            return True

    def next_event(self) -> Any:
        """Wait until a batch is done, and return its event."""
        try:
            return self._queue.next_event()
        except BaseException:  # from a signal's handler
            self.cancel(cygrpc.StatusCode.cancelled, "Cancelled")
            raise

    def cancel(self, code: int, details: str) -> None:
        """End the call with this status."""
        with self._queue.changed:
            self.replay.cancel(Status.from_core(code, details))
            self._queue.look_at(self)

    def take_event(self) -> Any:
        """Return the event of a batch that is done, if there is one. The queue's lock must be held."""
        self.replay.is_reading = any(_Operation.receive_message in kinds for kinds, _ in self._batches)
        self.replay.advance()
        for position, (kinds, tag) in enumerate(self._batches):
            if all(map(self._is_done, kinds)):
                del self._batches[position]
                if _Operation.receive_message in kinds:
                    self.replay.is_reading = False
                return SimpleNamespace(tag=tag, batch_operations=[self._result(kind) for kind in kinds])
        return None

    def _is_done(self, kind: Any) -> bool:
        replay = self.replay
        if replay.status:
            return True
        if kind == _Operation.receive_initial_metadata:
            return replay.initial_metadata is not None
        if kind == _Operation.receive_message:
            return bool(replay.messages)
        return kind != _Operation.receive_status_on_client and replay.has_sent_all

    def _result(self, kind: Any) -> Any:
        """Return a finished operation, whose values grpcio gets by calling its methods."""
        replay = self.replay
        values: dict[str, Any] = {"type": kind, "initial_metadata": replay.initial_metadata}
        if kind == _Operation.receive_message:
            values["message"] = replay.messages.popleft() if replay.messages else None
        elif replay.status:
            values["code"] = replay.status.number
            values["details"] = replay.status.details
            values["trailing_metadata"] = replay.status.trailing_metadata
            values["error_string"] = replay.status.debug
        return SimpleNamespace(**{name: lambda value=value: value for name, value in values.items()})
