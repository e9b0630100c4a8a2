"""The server's side of a taken socket. It has each request answered, live or from the cassette."""

from functools import partial

from evalkit.capture import session, transport_errors
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.network import unrecorded, websockets
from evalkit.capture.network.attempts import HostAndPort, address_text
from evalkit.capture.network.unknown_addresses import unknown
from evalkit.capture.network.wire import answers
from evalkit.capture.network.wire.inbox import Inbox
from evalkit.capture.network.wire.opening import traffic_of
from evalkit.capture.network.wire.request_reader import Message, NotHttp, RequestReader, closes_connection
from evalkit.capture.network.wire.route import Route
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Request

_PIPELINING = (
    "a request was sent before the answer to the last one was read, and evalkit does not record that. "
    "Name the function that sends them in the `functions` setting, or add the address to `allow`"
)


class Connection:
    """One connection of the program's. Requests are matched in the thread or task that writes them."""

    def __init__(self, descriptor: int, peer: HostAndPort) -> None:
        self.inbox = Inbox(descriptor)
        self.route = Route(peer, self.inbox)
        self._reader: RequestReader | None = RequestReader()  # until the program speaks something else
        self._live_call: LiveCall | None = None
        self._progress = answers.Progress("")
        self._awaits_answer = False
        self._has_ended_writing = False

    def send(self, data: bytes) -> None:
        """Take bytes from the program."""
        self.route.is_used = True
        if self._reader is None:
            self.route.send(data)
            return
        self._reader.unread += data
        try:
            while self._reader and self._reader.unread and (message := self._reader.next_request()):
                self._answer(message)
        except NotHttp:
            self._leave_unrecorded(unrecorded.NOT_HTTP)
        if self._reader and self._reader.asks_to_continue():
            self.inbox.put(b"HTTP/1.1 100 Continue\r\n\r\n")

    def receive(self, size: int, timeout: float | None, peek: bool = False) -> bytes:
        """Give bytes to the program. Only what it reads is recorded."""
        try:
            data = self.inbox.take(size, timeout, peek)
        except BlockingIOError:
            raise
        except OSError as error:
            self._hear_of_error(error, timeout)
            raise
        self._awaits_answer = False
        if self._live_call and size and not peek:
            self._live_call.bytes_read(data)
            if not data:
                self._live_call.end()
            elif self._progress.is_whole_after(data):
                self._live_call.close()
        return data

    def end_writing(self) -> None:
        """Hear that the program will write no more."""
        self._has_ended_writing = True
        if self.route.upstream:
            self.route.upstream.end_writing()
        elif not self._awaits_answer:
            self.inbox.put(b"")

    def close(self) -> None:
        """Hear that the program has closed the socket."""
        self.route.opening.give_up()
        self._end_live_call()
        self.inbox.close()
        if self.route.upstream:
            self.route.upstream.close()

    def _answer(self, message: Message) -> None:
        unknown.explain(self.route.address)
        if message.method == "CONNECT":
            self.route.open_tunnel(message)
        elif websockets.is_handshake(message.headers):
            self._leave_unrecorded(websockets.NOT_RECORDED, message.raw)
        elif self._awaits_answer:
            self._leave_unrecorded(_PIPELINING, message.raw)
        else:
            self._ask_session(message)

    def _ask_session(self, message: Message) -> None:
        self._end_live_call()
        current = session.current()
        exchange = current.answer(
            Request(message.method, self.route.url_of(message), message.headers, message.body)
        )
        traffic_of(current).sent[self.route.address] += 1
        self._awaits_answer = True
        if isinstance(exchange, Playback):
            self._play(exchange, message)
            return
        if exchange is None:
            clock.keep_real_pace()
        self._live_call = exchange
        self._progress = answers.Progress(message.method)
        self.route.send(message.raw)

    def _play(self, exchange: Playback, message: Message) -> None:
        exchange.is_awaited = self.inbox.is_awaited
        is_last = closes_connection(message.version, message.headers) or answers.ends_connection(exchange)
        steps = exchange.on_the_wire(exchange.connect_and_read(None, lambda: None))  # the reader times out
        answers.start_playing(steps, self.inbox, partial(self._end_answer, is_last))

    def _end_answer(self, is_last: bool, error: OSError | None) -> None:
        if error or is_last or self._has_ended_writing:
            self.inbox.put(error or b"")

    def _leave_unrecorded(self, why: str, request: bytes = b"") -> None:
        """Pass all the rest on in a live run, and block it at replay."""
        assert self._reader
        address = address_text(self.route.address)
        unknown.explain(self.route.address)
        if not session.current().live:
            unrecorded.block(address, why)
        if request and not inside_call.get():  # a replay may not get far enough to tell why
            session.current().escaped(address, why)
        self._end_live_call()
        self.route.send(request + self._reader.unread)
        self._reader = None

    def _hear_of_error(self, error: OSError, timeout: float | None) -> None:
        self._awaits_answer = False
        if isinstance(error, TimeoutError) and timeout:
            self.route.opening.give_up(timeout)
        if self._live_call:
            self._live_call.fail(transport_errors.to_failure(error, "read"), timeout)

    def _end_live_call(self) -> None:
        if self._live_call:
            self._live_call.close()
            self._live_call = None
