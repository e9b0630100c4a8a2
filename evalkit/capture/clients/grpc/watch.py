"""Records one live RPC, from what the program sends and from what it is about to be given."""

import time
from _thread import RLock

from grpc import StatusCode

from evalkit.capture.clients.grpc import messages
from evalkit.capture.clients.grpc.rpc import Rpc
from evalkit.capture.clients.grpc.status import Metadata, Status, as_timed_out, to_head
from evalkit.capture.live_call import LiveCall
from evalkit.cassette.calls import Failure, Response

PARTLY_LIVE = "a stream of requests cannot be partly live and partly played. Run `evalkit record`"

_TIMER_ERROR = 0.005  # seconds by which the core's deadline may differ from ours


class Watch:
    """Hears of an RPC's events, from any thread and in any order. With no live call, it does nothing."""

    # These are of the current turn.
    _live_call: LiveCall | None
    _initial: Metadata | None

    def __init__(self, rpc: Rpc, live_call: LiveCall | None) -> None:
        self._rpc = rpc
        self._lock = RLock()
        self._has_initial_metadata = False
        self._status: Status | None = None
        self._has_ended = False
        self._begin_turn(live_call)

    def send(self, message: bytes | None) -> None:
        """Hear that the program is about to send a message of its stream or, with None, to close it."""
        with self._lock:
            if not self._live_call or self._has_ended:
                return
            engine = self._live_call.engine
            self._live_call.revise(self._head())
            self._live_call.end()
            exchange = self._rpc.next_turn(self._turn, message)
            if not isinstance(exchange, LiveCall):
                self._rpc.note_unknown(engine, PARTLY_LIVE)
                exchange = None
            self._begin_turn(exchange)

    def initial_metadata(self, metadata: Metadata | None) -> None:
        """Hear of the server's initial metadata. None means that it has not arrived."""
        with self._lock:
            if metadata is None or self._has_initial_metadata or not self._live_call:
                return
            self._has_initial_metadata = True
            self._initial = tuple(metadata)
            # The core also reports none at all when an RPC fails, which is no sign of life.
            if self._initial or self._status:
                self._report(self._live_call)

    def message(self, data: bytes | None) -> None:
        """Hear of a message. None is the end of them."""
        with self._lock:
            if data is None or not self._live_call:
                return
            if self._initial is None:  # its content type says how the messages are stored
                self._initial = ()
            self._report(self._live_call)
            self._has_messages = True
            line_end = b"\n" if self._rpc.streams_answers else b""
            self._live_call.piece(messages.dump(data, self._rpc.types.response) + line_end)

    def status(self, status: Status) -> None:
        """Hear how the RPC ended."""
        with self._lock:
            live_call, deadline = self._live_call, self._rpc.deadline
            if not live_call or self._has_ended:
                return
            self._has_ended = True
            if deadline and status.code is StatusCode.DEADLINE_EXCEEDED and _has_passed(deadline):
                self._time_out(live_call, status, deadline)
                return
            self._status = status
            self._report(live_call)
            live_call.last_activity = time.monotonic()
            live_call.end()

    def abandon(self) -> None:
        """Hear that the program has cancelled the RPC. What the core says after that is not the engine's."""
        with self._lock:
            if self._live_call and not self._has_ended:
                if self._initial is not None:
                    self._live_call.revise(self._head())
                self._live_call.close()
                self._live_call = None

    def _begin_turn(self, live_call: LiveCall | None) -> None:
        self._live_call = live_call
        self._turn = self._rpc.name_turn(live_call) if live_call else ""
        self._initial = None
        self._has_messages = False

    def _time_out(self, live_call: LiveCall, status: Status, deadline: float) -> None:
        if self._initial and not self._has_messages:
            live_call.revise(as_timed_out(self._head()))
        failure = Failure("timeout", message=status.details, raised=status.debug)
        live_call.fail(failure, timeout=max(deadline - live_call.last_activity, 0) + _TIMER_ERROR)

    def _report(self, live_call: LiveCall) -> None:
        """Bring the head up to date. Until a message has come, the latency runs to the latest news."""
        if self._has_messages:
            live_call.revise(self._head())
        else:
            live_call.head(self._head())

    def _head(self) -> Response:
        return to_head(self._initial, self._status, is_stream=self._rpc.streams_answers, turn=self._turn)


def _has_passed(deadline: float) -> bool:
    return time.monotonic() > deadline - _TIMER_ERROR
