"""One live call, watched as the program makes it. Nothing is read that the program did not ask for."""

from collections.abc import Callable
from time import monotonic

from evalkit.capture import http_framing
from evalkit.cassette import compression
from evalkit.cassette.calls import SILENT_FAILURES, Call, Failure, Request, Response, Timing, header
from evalkit.errors import EvalkitError

_LAST_EVENT = b"data: [DONE]\n\n"  # the SDKs hang up at this event, without reading to the end


class LiveCall:
    """Gathers one call. An adapter reports either `head` and each `piece`, or the socket's `bytes_read`."""

    def __init__(self, engine: str, request: Request, accepts: str) -> None:
        self.engine = engine
        self.request = request
        self.started = monotonic()
        self.last_activity = self.started
        self.on_answer: Callable[[], object] = tuple  # hears of the answer's start, and of a failure
        # Gives more headers for the response, which are only known once the run is over.
        self.late_headers: Callable[[], tuple[tuple[str, str], ...]] = tuple
        self._accepts = accepts  # the request's Accept-Encoding
        self._first_byte = self.started
        self._ended: float | None = None
        self._response: Response | None = None
        self._failure: Failure | None = None
        self._pieces: list[bytes] = []
        self._raw_bytes: list[bytes] | None = None
        self._size = 0
        self._is_complete = False
        self._timeout: float | None = None

    def head(self, response: Response) -> None:
        """Take the response's status and headers."""
        self._response = response
        self.on_answer()
        self._first_byte = monotonic()
        self.last_activity = self._first_byte

    def revise(self, response: Response) -> None:
        """Take a fuller head, such as one with the trailers. The latency stays as it is."""
        self._response = response

    def piece(self, data: bytes) -> None:
        """Take one piece of the body."""
        self._keep(self._pieces, data)

    def bytes_read(self, data: bytes) -> None:
        """Take bytes as they came from the connection, with HTTP's framing."""
        if self._raw_bytes is None:
            self._raw_bytes = []
            self.on_answer()
            self._failure = None  # sending may have failed, and yet the server has answered
            self._first_byte = monotonic()
        self._keep(self._raw_bytes, data)

    def end(self) -> None:
        """Hear that the body is over, or that the server has closed the connection."""
        self._is_complete = True
        self.close()

    def fail(self, failure: Failure, timeout: float | None = None) -> None:
        """Hear that the call failed. `timeout` is the client's limit for the phase that failed."""
        self._failure = failure
        self.on_answer()
        self._timeout = timeout
        self._ended = monotonic()

    def close(self) -> None:
        """Hear that the program has stopped reading."""
        if self._ended is None:
            self._ended = monotonic()

    def is_under_way(self) -> bool:
        """Say whether the program still waits for the answer, or for more of it."""
        failure = self.to_call().failure if self._ended is None else None
        return failure is not None and failure.kind == "abandoned"

    def to_call(self) -> Call:
        """Return what has been seen so far, as a cassette holds it."""
        try:
            compression.check_size(self._size)
            response, pieces, failure = self._outcome()
            timing = self._timing(response, failure)
            if response:
                response = _decompressed(response._replace(body=b"".join(pieces)), self._accepts)
                timing = timing._replace(pieces=http_framing.sizes_worth_keeping(response, pieces))
        except EvalkitError as error:
            failure = Failure("unstorable", message=f"{self.request}: {error}")
            return Call(self.engine, self.request, failure=failure)
        if late_headers := self.late_headers():
            response = response or Response()
            response = response._replace(headers=(*response.headers, *late_headers))
        return Call(
            engine=self.engine, request=self.request, response=response, failure=failure, timing=timing
        )

    def _outcome(self) -> tuple[Response | None, list[bytes], Failure | None]:
        if self._raw_bytes is not None:
            response, pieces, failure = self._parse(b"".join(self._raw_bytes))
        else:
            response, pieces, failure = self._response, list(self._pieces), self._failure
            if failure is None and not self._is_complete:
                failure = Failure("abandoned")
        if failure and failure.kind == "abandoned" and b"".join(pieces[-2:]).endswith(_LAST_EVENT):
            failure = None
        return response, pieces, failure

    def _parse(self, data: bytes) -> tuple[Response | None, list[bytes], Failure | None]:
        """Read the connection's bytes. An error counts only where they are not a whole response."""
        response, pieces, flaw = http_framing.parse(data, self.request.method, closed=self._is_complete)
        if flaw is None or flaw.kind == "protocol":
            return response, pieces, flaw
        return response, pieces, self._failure or flaw

    def _timing(self, response: Response | None, failure: Failure | None) -> Timing:
        ended = self._ended or monotonic()
        silence = 0.0
        if failure and failure.kind in SILENT_FAILURES:
            silence = self._timeout or ended - self.last_activity
        elif failure:  # the failure is the engine's last word, and with no response also its first
            self.last_activity = ended
            if response is None:
                self._first_byte = ended
        return Timing(
            latency=_milliseconds(self._first_byte - self.started),
            transfer=_milliseconds(self.last_activity - self._first_byte),
            silence=_milliseconds(silence),
        )

    def _keep(self, kept: list[bytes], data: bytes) -> None:
        self._size += len(data)
        if data and self._size <= compression.MAX_BODY:
            kept.append(data)
            self.last_activity = monotonic()


def _decompressed(response: Response, accepts: str) -> Response:
    encoding = header(response.headers, "content-encoding")
    if not encoding:
        return response
    body = compression.decompress(response.body, encoding)
    if body is None:
        return response._replace(opaque=True)
    return response._replace(body=body, unasked=not http_framing.is_accepted(encoding, accepts))


def _milliseconds(seconds: float) -> int:
    """Round down, so that a replay is never slower than the run that it repeats."""
    return int(seconds * 1000 + 1e-6)  # so that float error does not cost a millisecond
