"""What a cassette holds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

Headers: TypeAlias = tuple[tuple[str, str], ...]  # in order, with repeats; bytes are read as Latin-1
Phase: TypeAlias = Literal["connect", "send", "read"]
Match: TypeAlias = Literal["exact", "no-headers", "order"]

CallKind: TypeAlias = Literal["http", "function"]

FUNCTION_VERB = "CALL"  # stands where an HTTP method would, in cassettes and reports
DNS_ENGINE = "dns"
SILENT = ("timeout", "abandoned")  # the failures in which the engine said nothing more, for all we know


def header(headers: Headers, name: str) -> str:
    """The first value of the header `name`, given in lower case, or ''."""
    for key, value in headers:
        if key.lower() == name:
            return value
    return ""


class Request(NamedTuple):
    """What the program asked of an engine."""

    method: str  # empty for a function
    url: str  # for a function, its name
    headers: Headers = ()
    body: bytes = b""  # for a function, its arguments as JSON
    kind: CallKind = "http"

    @classmethod
    def for_function(cls, name: str, arguments: bytes = b"") -> Request:
        """Make the request of a recorded function's call."""
        return cls(method="", url=name, body=arguments, kind="function")

    @property
    def verb(self) -> str:
        """The first word of the request, as cassettes and reports show it."""
        return FUNCTION_VERB if self.kind == "function" else self.method

    def __str__(self) -> str:
        return f"{self.verb} {self.url}"


class Response(NamedTuple):
    """An HTTP response or, with no status, the value that a function returned."""

    status: int = 0
    reason: str = ""
    headers: Headers = ()
    body: bytes = b""  # decompressed, unless `opaque`
    version: str = "HTTP/1.1"
    opaque: bool = False  # its Content-Encoding could not be undone
    unasked: bool = False  # it came compressed although the client had not offered to take it so


class Failure(NamedTuple):
    """How a call ended, if not with a whole response. Part of one may have come first."""

    kind: str  # "timeout", "refused", "abandoned"…; "raised" for a function's exception
    phase: Phase = "read"
    message: str = ""
    raised: str = ""  # the client's own exception, where the three above do not give it


class Timing(NamedTuple):
    """What belongs to one run of a call. Times are whole milliseconds."""

    order: int = 0  # 1 for the call that ended first; 0 where unknown
    latency: int = 0  # until the headers, or the failure
    transfer: int = 0  # from the headers to the last byte
    silence: int = 0  # how long nothing came before a time-out fired or the program gave up
    pieces: tuple[int, ...] = ()  # sizes of a stream's pieces, where they are not its events or lines
    by: str = ""  # the thread or task that made it, where others sent the same request


class Call(NamedTuple):
    engine: str
    request: Request
    response: Response | None = None
    failure: Failure | None = None
    timing: Timing = Timing()
    match: Match = "exact"  # looser only for calls from other tools' files, which hold less

    @property
    def kind(self) -> CallKind:
        """Whether this is an HTTP call or a recorded function's."""
        return self.request.kind

    @property
    def outcome(self) -> str:
        status = [str(self.response.status or "returned")] if self.response else []
        return ", then ".join(status + ([self.failure.kind] if self.failure else []))


class Race(NamedTuple):
    """What one wait on several futures saw."""

    winners: tuple[int, ...]  # the futures' positions by age, in the order they were handed over
    at: tuple[int, ...] = ()  # when each was, in milliseconds since the case began
    timeout: float | None = None  # seconds, if it ran out
    ended: float = 0.0  # in seconds since the case began


class Cassette(NamedTuple):
    calls: tuple[Call, ...] = ()
    secrets: Mapping[str, str] = {}  # variable that the target read → its stand-in
    recorded: str | None = None  # ISO 8601, UTC
    seed: int | None = None
    races: Mapping[str, Race] = {}
    paced: bool = False  # another program needs its answers to take as long as they did
    startup: Cassette | None = None  # the same, for importing the target

    @property
    def every_call(self) -> tuple[Call, ...]:
        return (self.startup.calls if self.startup else ()) + self.calls
