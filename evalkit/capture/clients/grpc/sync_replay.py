"""Turns a replay into the events that the sync API expects of the core."""

import math
import threading
import time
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
        self.calls: dict[PlayedCall, None] = {}  # those with a batch that is not done, in their order
        self._is_delivering = False

    def next_event(self) -> Any:
        """Wait for the next event, and return it."""
        with self.changed:
            while True:
                wake_at = math.inf
                for call in list(self.calls):
                    event = call.take_event()
                    if event:
                        return event
                    wake_at = min(wake_at, call.replay.wake_at)
                self.changed.wait(None if wake_at == math.inf else max(wake_at - time.monotonic(), 0))

    def deliver_in_thread(self) -> None:
        """Have one thread give each event to its handler, for as long as there are calls."""
        with self.changed:
            if not self._is_delivering:
                self._is_delivering = True
                threading.Thread(target=self._deliver, daemon=True).start()

    def _deliver(self) -> None:
        while self._is_still_needed():
            event = self.next_event()
            event.tag(event)

    def _is_still_needed(self) -> bool:
        with self.changed:
            self._is_delivering = bool(self.calls)
            return self._is_delivering


class PlayedCall:
    """Has the methods that grpcio calls on a native call. Each batch comes with a tag for its event."""

    def __init__(self, replay: Replay, queue: EventQueue, batches: Sequence[Any]) -> None:
        self.replay = replay
        self._queue = queue
        self._batches = [([operation.type() for operation in batch], tag) for batch, tag in batches]
        with queue.changed:
            queue.calls[self] = None
            queue.changed.notify_all()

    def operate(self, batch: Sequence[Any], tag: Any) -> bool:
        """Add a batch, and say whether the call was still going."""
        with self._queue.changed:
            if not self._batches:
                return False
            for message in sent_by(batch):
                self.replay.send(message)
            self._batches.append(([operation.type() for operation in batch], tag))
            self._queue.changed.notify_all()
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
            self._queue.changed.notify_all()

    def take_event(self) -> Any:
        """Return the event of a batch that is done, if there is one. The queue's lock must be held."""
        self.replay.is_reading = any(_Operation.receive_message in kinds for kinds, _ in self._batches)
        self.replay.advance()
        for position, (kinds, tag) in enumerate(self._batches):
            if all(map(self._is_done, kinds)):
                del self._batches[position]
                if not self._batches:
                    del self._queue.calls[self]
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
