"""Where a taken socket leads, and how it gets there: for real, or as it was recorded."""

import errno
import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from evalkit.capture import session
from evalkit.capture.network import allowed, unrecorded
from evalkit.capture.network.allowed import address_of
from evalkit.capture.network.attempts import HostAndPort, address_text
from evalkit.capture.network.unknown_addresses import unknown
from evalkit.capture.network.wire import answers
from evalkit.capture.network.wire.inbox import Inbox
from evalkit.capture.network.wire.opening import Opening, origin, traffic_of
from evalkit.capture.network.wire.request_reader import Message
from evalkit.capture.network.wire.upstream import Upstream
from evalkit.cassette.calls import header

_HANDSHAKE_OVER = b"\0"  # arrives when TLS's handshake has ended, in place of the server's messages
_GREETING_SECONDS = 1.0  # a client that is silent for so long is taken to wait for the server's first word


class Route:
    """The steps that open one connection. Where the cassette may answer, they are put off until needed."""

    def __init__(self, peer: HostAndPort, inbox: Inbox) -> None:
        self.peer = peer  # as the program gave it
        self.address = (self._host_names()[-1], peer[1])  # by name, if one is known
        self.upstream: Upstream | None = None
        self.is_used = False  # the program has written something
        self.opening = Opening(self.address, False, inbox.allow_writes)  # the latest step
        self._inbox = inbox
        self._is_secure = False
        self._put_off: list[Callable[[Upstream], None]] = []

    def connect(self) -> None:
        """Begin to connect. `opening` tells how that ends."""
        current = session.current()
        self._inbox.hold_writes()
        if current.live and not self._has_answers():
            self.upstream = Upstream(self._inbox)
        # Whether IPv6 works differs by machine, and a look-up that was played may be out of date.
        goes_by_name = ":" in self.peer[0] or self.address[0] == "localhost" or current.plays_calls
        self._open(partial(Upstream.connect, address=self.address if goes_by_name else self.peer))

    def start_tls(self, context: Any, host: str | None, on_buffers: bool = False) -> None:
        """Begin TLS's handshake. A byte arrives when it has ended, and `opening` then tells how."""
        self._is_secure = self.is_used = True
        self.opening = Opening(self.address, True, partial(self._inbox.put, _HANDSHAKE_OVER))
        self._open(partial(Upstream.start_tls, context=context, host=host, on_buffers=on_buffers))

    def open_tunnel(self, message: Message) -> None:
        """Go on as the server behind the program's proxy, since a replay may have no proxy."""
        self.address = self.peer = address_of(f"//{message.target}")
        if self.upstream:
            self.upstream.open_tunnel(message.raw)
        else:
            self._put_off.append(partial(Upstream.open_tunnel, request=message.raw))
        self._inbox.put(b"HTTP/1.1 200 Connection established\r\n\r\n")

    def url_of(self, message: Message) -> str:
        """Return the URL that a request on this connection asks for."""
        if urlsplit(message.target).scheme:  # as a proxy is asked
            return message.target
        host, port = self.peer
        stated_host, _ = address_of(f"//{header(message.headers, 'host')}")
        if stated_host in self._host_names():  # several names may have one address
            host = stated_host
        return origin((host.lower(), port), self._is_secure) + message.target

    def send(self, data: bytes) -> None:
        """Send bytes to the real server, after the steps that were put off."""
        if self.upstream is None:
            self.upstream = Upstream(self._inbox)
            for step in self._put_off:
                step(self.upstream)
        self.upstream.send(data, self._report_error)

    def _report_error(self, error: OSError | None) -> None:
        if error:
            self._inbox.put(error)

    def _host_names(self) -> list[str]:
        return [self.peer[0].lower(), *allowed.learned.names_of(self.peer[0])]

    def _has_answers(self) -> bool:
        traffic = traffic_of(session.current())
        return any(traffic.has_answers((name, self.peer[1])) for name in self._host_names())

    def _open(self, step: Callable[..., None]) -> None:
        if self.upstream:
            step(self.upstream, done=self.opening.end)
            return
        self._put_off.append(step)
        traffic = traffic_of(session.current())
        failure = self.opening.recorded_failure()
        if failure:
            answers.start_playing(failure.connect(None), self._inbox, self.opening.end)
        elif self._is_secure or self._has_answers() or traffic.has_tls_failure(self.address):
            self.opening.end()
        else:
            self._open_to_unknown_address()

    def _open_to_unknown_address(self) -> None:
        """At replay, let the program say what it wants. Only a local port is refused at once.

        The program may be waiting for a server of its own there, and must not be told that it is up.
        """
        unknown.add(self.address)
        if allowed.is_loopback(self.address[0]) and not _is_proxy(self.address):
            self.opening.end(ConnectionRefusedError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED)))
        else:
            self.opening.end()
            threading.Thread(target=self._refuse_if_silent, daemon=True).start()

    def _refuse_if_silent(self) -> None:
        if not (self._inbox.closed.wait(_GREETING_SECONDS) or self.is_used):
            self._inbox.put(unrecorded.unreachable(address_text(self.address)))


def _is_proxy(address: HostAndPort) -> bool:
    """Return whether a variable names this address as a proxy."""
    from urllib.request import getproxies_environment

    urls = getproxies_environment().values()
    return any(address_of(url if "//" in url else f"//{url}") == address for url in urls)
