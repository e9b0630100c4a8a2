"""One live call, watched as the program makes it. Nothing is read that the program did not ask for."""

from time import monotonic

from evalkit.capture import http_framing
from evalkit.cassette import compression
from evalkit.cassette.calls import SILENT, Call, Failure, Request, Response, Timing, header
from evalkit.errors import EvalkitError


class LiveCall:
    """An adapter reports either `head` and each `piece`, or the connection's own `bytes_read`."""

    def __init__(self, engine: str, request: Request, accepts: str) -> None:
        self.engine, self.request, self.accepts = engine, request, accepts
        self.started = self.first = self.last = monotonic()
        self.ended: float | None = None
        self._response: Response | None = None
        self._failure: Failure | None = None
        self._pieces: list[bytes] = []
        self._wire: list[bytes] | None = None
        self._size = 0
        self._whole = False
        self._timeout: float | None = None

    def head(self, response: Response) -> None:
        self._response = response
        self.first = self.last = monotonic()

    def piece(self, data: bytes) -> None:
        self._keep(self._pieces, data)

    def bytes_read(self, data: bytes) -> None:
        if self._wire is None:
            self._wire, self._failure, self.first = [], None, monotonic()
        self._keep(self._wire, data)

    def end(self) -> None:
        """The body is over, or the server has closed the connection."""
        self._whole, self.ended = True, self.ended or monotonic()

    def fail(self, failure: Failure, timeout: float | None = None) -> None:
        self._failure, self._timeout, self.ended = failure, timeout, monotonic()

    def close(self) -> None:
        self.ended = self.ended or monotonic()

    def call(self) -> Call:
        try:
            compression.check_size(self._size)
            return self._call()
        except EvalkitError as error:
            return Call(
                self.engine, self.request, failure=Failure("unstorable", message=f"{self.request}: {error}")
            )

    def _call(self) -> Call:
        response, pieces, failure = self._response, list(self._pieces), self._failure
        if self._wire is not None:
            response, pieces, flaw = http_framing.parse(
                b"".join(self._wire), self.request.method, closed=self._whole
            )
            failure = flaw and (flaw if flaw.kind == "protocol" else failure or flaw)
        elif not self._whole:
            failure = failure or Failure("abandoned")
        if failure and failure.kind == "abandoned" and b"".join(pieces[-2:]).endswith(b"data: [DONE]\n\n"):
            failure = None  # the SDKs hang up at this event, which is the last
        ended = self.ended or monotonic()
        silence = 0.0
        if failure and failure.kind in SILENT:
            silence = self._timeout or ended - self.last
        elif failure:
            self.last, self.first = ended, self.first if response else ended
        timing = Timing(0, _ms(self.first - self.started), _ms(self.last - self.first), _ms(silence))
        if response:
            response = _decoded(response._replace(body=b"".join(pieces)), self.accepts)
            timing = timing._replace(pieces=http_framing.sizes_worth_keeping(response, pieces))
        return Call(self.engine, self.request, response, failure, timing)

    def _keep(self, kept: list[bytes], data: bytes) -> None:
        self._size += len(data)
        if data and self._size <= compression.MAX_BODY:
            kept.append(data)
            self.last = monotonic()


def _decoded(response: Response, accepts: str) -> Response:
    if encoding := header(response.headers, "content-encoding"):
        body = compression.decompress(response.body, encoding)
        if body is None:
            return response._replace(opaque=True)
        return response._replace(body=body, unasked=not http_framing.is_accepted(encoding, accepts))
    return response


def _ms(seconds: float) -> int:
    return int(seconds * 1000 + 1e-6)  # down, so that a replay is never slower than the run that it repeats
