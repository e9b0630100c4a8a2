"""An answer's way to a taken socket: playing a recorded one, and telling where a live one ends."""

import re
import threading
from collections.abc import Callable
from contextlib import closing

from evalkit.capture import http_framing, transport_errors
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.network.wire.inbox import Inbox
from evalkit.capture.network.wire.request_reader import closes_connection
from evalkit.capture.playback import Playback, Steps
from evalkit.cassette.calls import Failure, Response, header

_NO_TIME = 1e-9
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_LAST_CHUNK = b"\n0\r\n\r\n"


def start_playing(steps: Steps, inbox: Inbox, on_end: Callable[[OSError | None], None]) -> None:
    """Put a playback's bytes into the inbox as they are due, from a thread that the replay's clock counts."""
    threading.Thread(target=_play, args=(steps, inbox, on_end), daemon=True).start()


def _play(steps: Steps, inbox: Inbox, on_end: Callable[[OSError | None], None]) -> None:
    with closing(steps):
        for step in steps:
            if isinstance(step, Failure):
                on_end(transport_errors.to_exception(step))
                return
            if isinstance(step, bytes):
                inbox.put(step)
                step = _NO_TIME if clock.is_exact() else 0  # the program takes it before the next comes
            assert isinstance(step, float | int)
            if inbox.closed.wait(step):
                return
    on_end(None)


def ends_connection(exchange: Playback) -> bool:
    """Return whether the server closes the connection after this answer."""
    response = exchange.call.response
    if response is None or exchange.call.failure or closes_connection(response.version, response.headers):
        return True
    has_length = http_framing.is_chunked(response) or header(response.headers, "content-length")
    return http_framing.has_body(response, exchange.request.method) and not has_length


class Progress:
    """Follows the bytes of a live answer, since a connection that is kept alive does not tell its end."""

    def __init__(self, method: str) -> None:
        self._method = method
        self._head: Response | None = None
        self._bytes = b""  # all of them until the head is whole, and then the last few
        self._body_size = 0

    def is_whole_after(self, data: bytes) -> bool:
        """Take more bytes, and return whether the answer seems to have ended with them."""
        self._bytes += data
        self._body_size += len(data)
        if self._head is None and (end := _END_OF_HEAD.search(self._bytes)):
            head, _, _ = http_framing.parse(self._bytes[: end.end()], self._method, closed=False)
            self._head = head or Response()
            self._body_size -= end.end()
        if self._head is None:
            return False
        self._bytes = self._bytes[-len(_LAST_CHUNK) :]
        if not http_framing.has_body(self._head, self._method):
            return True
        if http_framing.is_chunked(self._head):
            return self._bytes == _LAST_CHUNK
        return header(self._head.headers, "content-length") == str(self._body_size)
