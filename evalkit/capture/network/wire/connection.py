"""The server's side of a taken socket. It has each request answered, live or from the cassette."""

import errno
import os
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from evalkit.capture import http_framing, session, transport_errors
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.network import allowed, unrecorded, websockets
from evalkit.capture.network.allowed import address_of
from evalkit.capture.network.attempts import HostAndPort, address_text
from evalkit.capture.network.unknown_addresses import unknown
from evalkit.capture.network.wire.inbox import Inbox
from evalkit.capture.network.wire.opening import Opening, origin, traffic_of
from evalkit.capture.network.wire.request_reader import Message, NotHttp, RequestReader
from evalkit.capture.network.wire.upstream import Upstream
from evalkit.capture.playback import Playback, Steps
from evalkit.cassette.calls import Failure, Request, header

_HANDSHAKE_OVER = b"\0"  # arrives when TLS's handshake has ended, in place of the server's messages
_GREETING_SECONDS = 1.0  # a client that is silent for so long is taken to wait for the server's first word
_NO_TIME = 1e-9
_PIPELINING = (
    "a request was sent before the answer to the last one was read, and evalkit does not record that. "
    "Name the function that sends them in the `functions` setting, or add the address to `allow`"
)


class Connection:
    """One connection of the program's. Requests are matched in the thread or task that writes them."""

    def __init__(self, descriptor: int, peer: HostAndPort) -> None:
        self.peer = peer  # as the program gave it
        self.inbox = Inbox(descriptor)
        self.upstream: Upstream | None = None
        names = [peer[0].lower(), *allowed.learned.names_of(peer[0])]
        self._address = (names[-1], peer[1])  # or a tunnel's far end
        self._is_secure = False
        self._reader: RequestReader | None = RequestReader()  # until the program speaks something else
        self._put_off: list[Callable[[Upstream], None]] = []  # the steps that would open a real connection
        self._live_call: LiveCall | None = None
        self._awaits_answer = False
        self._has_ended_writing = False
        self._has_written = False
        self._closed = threading.Event()
        self.opening = Opening(self._address, False, self.inbox.allow_writes)

    def connect(self) -> None:
        """Begin to connect. `opening` tells how that ends."""
        current = session.current()
        self.inbox.hold_writes()
        host, port = self.peer
        if (
            ":" in host or self._address[0] == "localhost"
        ):  # which of a name's addresses work is the machine's affair
            host = self._address[0]
        if current.live and not self._has_answers():
            self.upstream = Upstream(self.inbox)
        self._open(lambda upstream, done=None: upstream.connect((host, port), done))

    def start_tls(self, context: Any, host: str | None, on_buffers: bool = False) -> None:
        """Begin TLS's handshake. `finish_tls` tells how that ends."""
        self._is_secure = True
        self.opening = Opening(self._address, True, partial(self.inbox.put, _HANDSHAKE_OVER))
        self._open(lambda upstream, done=None: upstream.start_tls(context, host, on_buffers, done))

    def send(self, data: bytes) -> None:
        """Take bytes from the program."""
        self._has_written = True
        if self._reader is None:
            self._real_connection().send(data)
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
            self._awaits_answer = False
            if isinstance(error, TimeoutError) and timeout:
                self.opening.give_up(timeout)
            if self._live_call:
                self._live_call.fail(transport_errors.to_failure(error, "read"), timeout)
            raise
        self._awaits_answer = False
        if self._live_call and size and not peek:
            self._live_call.bytes_read(data)
            if not data:
                self._live_call.end()
        return data

    def end_writing(self) -> None:
        """Hear that the program will write no more."""
        self._has_ended_writing = True
        if self.upstream:
            self.upstream.end_writing()
        elif not self._awaits_answer:
            self.inbox.put(b"")

    def close(self) -> None:
        """Hear that the program has closed the socket."""
        self.opening.give_up()
        self._end_live_call()
        self.inbox.close()
        self._closed.set()
        if self.upstream:
            self.upstream.close()

    def _has_answers(self) -> bool:
        host, port = self.peer
        names = [host.lower(), *allowed.learned.names_of(host)]
        return any(traffic_of(session.current()).has_answers((name, port)) for name in names)

    def _open(self, step: Callable[..., None]) -> None:
        """Take a step of opening: for real, or as it was recorded."""
        if self.upstream:
            step(self.upstream, self.opening.end)
            return
        self._put_off.append(step)
        traffic = traffic_of(session.current())
        failure = self.opening.recorded_failure()
        if failure:
            self._start_playing(failure, failure.connect(None), self.opening.end)
        elif self._is_secure or self._has_answers() or traffic.has_tls_failure(self._address):
            self.opening.end()
        else:
            self._open_to_unknown_address()

    def _open_to_unknown_address(self) -> None:
        """At replay, let the program say what it wants. Only a local port is refused at once.

        The program may be waiting for a server of its own there, and must not be told that it is up.
        """
        unknown.add(self._address)
        if allowed.is_loopback(self._address[0]) and not _is_proxy(self._address):
            self.opening.end(ConnectionRefusedError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED)))
        else:
            self.opening.end()
            threading.Thread(target=self._refuse_if_silent, daemon=True).start()

    def _real_connection(self) -> Upstream:
        """Return the real connection, which is opened now if that was put off."""
        if self.upstream is None:
            clock.keep_real_pace()
            self.upstream = Upstream(self.inbox)
            for step in self._put_off:
                step(self.upstream)
        return self.upstream

    def _answer(self, message: Message) -> None:
        unknown.explain(self._address)
        if message.method == "CONNECT":
            self._open_tunnel(message)
        elif websockets.is_handshake(message.headers):
            self._leave_unrecorded(websockets.NOT_RECORDED, message.raw)
        elif self._awaits_answer:
            self._leave_unrecorded(_PIPELINING, message.raw)
        else:
            self._ask_session(message)

    def _ask_session(self, message: Message) -> None:
        self._end_live_call()
        current = session.current()
        exchange = current.answer(Request(message.method, self._url(message), message.headers, message.body))
        traffic_of(current).sent[self._address] += 1
        self._awaits_answer = True
        if isinstance(exchange, Playback):
            is_last = message.is_last or _ends_connection(exchange)
            steps = exchange.on_the_wire(exchange.connect_and_read(None, lambda: None))  # it times out itself
            self._start_playing(exchange, steps, partial(self._end_answer, is_last))
        else:
            self._live_call = exchange
            self._real_connection().send(message.raw, self._on_sent)

    def _url(self, message: Message) -> str:
        if urlsplit(message.target).scheme:  # as a proxy is asked
            return message.target
        host, port = self.peer
        stated_host, _ = address_of(f"//{header(message.headers, 'host')}")
        if stated_host in allowed.learned.names_of(self.peer[0]):  # several names may have one address
            host = stated_host
        return origin((host.lower(), port), self._is_secure) + message.target

    def _open_tunnel(self, message: Message) -> None:
        """Go on as the server behind the program's proxy, since a replay may have no proxy."""
        self._address = self.peer = address_of(f"//{message.target}")
        if self.upstream:
            self.upstream.open_tunnel(message.raw)
        else:
            self._put_off.append(lambda upstream: upstream.open_tunnel(message.raw))
        self.inbox.put(b"HTTP/1.1 200 Connection established\r\n\r\n")

    def _leave_unrecorded(self, why: str, request: bytes = b"") -> None:
        """Pass all the rest on in a live run, and block it at replay."""
        assert self._reader
        unknown.explain(self._address)
        if not session.current().live:
            unrecorded.block(address_text(self._address), why)
        if request and not inside_call.get():  # a replay may not get far enough to tell why
            session.current().escaped(address_text(self._address), why)
        self._end_live_call()
        self._real_connection().send(request + self._reader.unread, self._on_sent)
        self._reader = None

    def _refuse_if_silent(self) -> None:
        if not (self._closed.wait(_GREETING_SECONDS) or self._has_written or self.opening.error):
            self.inbox.put(unrecorded.unreachable(address_text(self._address)))

    def _on_sent(self, error: OSError | None) -> None:
        if error:
            self.inbox.put(error)

    def _end_live_call(self) -> None:
        if self._live_call:
            self._live_call.close()
            self._live_call = None

    def _start_playing(
        self, exchange: Playback, steps: Steps, on_end: Callable[[OSError | None], None]
    ) -> None:
        exchange.is_awaited = self._is_awaited
        threading.Thread(target=self._play, args=(steps, on_end), daemon=True).start()

    def _play(self, steps: Steps, on_end: Callable[[OSError | None], None]) -> None:
        with closing(steps):
            for step in steps:
                if isinstance(step, Failure):
                    on_end(transport_errors.to_exception(step))
                    return
                if isinstance(step, bytes):
                    self.inbox.put(step)
                    step = _NO_TIME if clock.is_exact() else 0  # the program takes it before the next comes
                assert isinstance(step, float | int)
                if self._closed.wait(step):
                    return
        on_end(None)

    def _end_answer(self, is_last: bool, error: OSError | None) -> None:
        if error or is_last or self._has_ended_writing:
            self.inbox.put(error or b"")

    def _is_awaited(self) -> bool:
        return not self.opening.ended.is_set() or self.inbox.is_polled or self.inbox.waiting_readers > 0


def _is_proxy(address: HostAndPort) -> bool:
    """Return whether a variable names this address as a proxy."""
    from urllib.request import getproxies_environment

    urls = getproxies_environment().values()
    return any(address_of(url if "//" in url else f"//{url}") == address for url in urls)


def _ends_connection(exchange: Playback) -> bool:
    """Return whether the server closes the connection after this answer."""
    response = exchange.call.response
    if response is None or exchange.call.failure:
        return True
    wish = header(response.headers, "connection").lower()
    if "close" in wish or (response.version == "HTTP/1.0" and "keep-alive" not in wish):
        return True
    has_length = http_framing.is_chunked(response) or header(response.headers, "content-length")
    return http_framing.has_body(response, exchange.request.method) and not has_length
