"""The records that a cassette holds: calls, with their requests and outcomes, and races."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from evalkit.cassette import statements
from evalkit.cassette.file_format import VERSION

Headers: TypeAlias = tuple[tuple[str, str], ...]  # in order, with repeats; bytes are read as Latin-1
Phase: TypeAlias = Literal["connect", "send", "read"]
Match: TypeAlias = Literal["exact", "no-headers", "order"]  # how much of a request must be equal
CallKind: TypeAlias = Literal["http", "function", "sql", "redis", "grpc"]

FUNCTION_VERB = "CALL"  # takes the place of an HTTP method, in cassettes and reports
DNS_ENGINE = "dns"
SILENT_FAILURES = ("timeout", "abandoned")  # the kinds of failure in which the engine sent nothing more


# The scheme of a stored URL says which kind of call it is. A function's name has none.
_KIND_BY_SCHEME: dict[str, CallKind] = {"postgresql": "sql", "redis": "redis", "grpc": "grpc"}


def kind_of(method: str, url: str) -> CallKind:
    """Return the kind of the call that a cassette stores with this method and URL."""
    scheme, _, _ = url.partition("://")
    if method == FUNCTION_VERB and "://" not in url:
        return "function"
    return _KIND_BY_SCHEME.get(scheme, "http")


def header(headers: Headers, name: str) -> str:
    """Return the first value of a header, or "" if there is none. `name` must be in lower case."""
    for key, value in headers:
        if key.lower() == name:
            return value
    return ""


class Request(NamedTuple):
    """What the program asked of an engine."""

    method: str  # empty for a function; for a database, the statement's or the command's first word
    url: str  # for a function, its name
    headers: Headers = ()
    body: bytes = b""  # for a function, its arguments as JSON
    kind: CallKind = "http"

    @classmethod
    def for_function(cls, name: str, arguments: bytes = b"") -> "Request":
        """Make the request of a recorded function's call."""
        return cls(method="", url=name, body=arguments, kind="function")

    @property
    def verb(self) -> str:
        """The first word of the request, as cassettes and reports show it."""
        return FUNCTION_VERB if self.kind == "function" else self.method

    @property
    def statement(self) -> str:
        """Its SQL, Redis commands or gRPC method, on one line. Any other call has none."""
        return statements.statement(self.kind, self.url, self.body)

    def __str__(self) -> str:
        about = statements.gist(self.kind, self.body)
        return f'{self.verb} {self.url} "{about}"' if about else f"{self.verb} {self.url}"


class Response(NamedTuple):
    """An HTTP response, or the value that a function returned.

    A function's value is JSON in `body`, and has no status. But an injected fault gives a function's call
    an HTTP status too, so only `Call.kind` says which kind of call this answers.
    """

    status: int = 0  # 0 where there is none
    reason: str = ""
    headers: Headers = ()
    body: bytes = b""  # decompressed, unless `opaque`
    version: str = "HTTP/1.1"
    opaque: bool = False  # its Content-Encoding could not be undone
    unasked: bool = False  # it came compressed, although the client had not asked for that


class Failure(NamedTuple):
    """How a call ended, if not with a whole response. A part of a response may have come first.

    `kind` is one of these:

        dns, host-unknown        the host's name could not be resolved
        refused                  the connection was refused
        certificate              the server's certificate was rejected
        tls, tls-closed          TLS failed, or the connection closed in the middle of it
        reset, aborted,
        broken-pipe              the connection broke
        network                  any other error of the network
        timeout                  the client's time limit ran out
        disconnected             the server closed the connection before the response was whole
        protocol                 the answer was not HTTP; `message` holds its start
        abandoned                the program stopped waiting, or the case ended first
        raised                   a recorded function raised; `message` holds the exception as JSON
        unstorable               a cassette cannot hold the call, so the recording fails
        not recorded             at replay, the cassette has no answer to the request

    It is a plain `str`, since a cassette that was edited may hold another. That replays as a connection
    error.
    """

    kind: str
    phase: Phase = "read"
    message: str = ""
    raised: str = ""  # the client's own exception, where the three fields above do not determine it


class Timing(NamedTuple):
    """The facts about a call that differ from run to run. Times are whole milliseconds."""

    order: int = 0  # 1 for the call that ended first; 0 where unknown
    latency: int = 0  # until the headers, or the failure
    transfer: int = 0  # from the headers to the last byte
    silence: int = 0  # how long nothing came before a time-out fired or the program gave up
    pieces: tuple[int, ...] = ()  # sizes of a stream's pieces, where they are not its events or lines
    by: str = ""  # the thread or task that made the call, where others sent the same request
    start: float | None = None  # when the proof's replay made the call, on its clock since the case began
    # The `order` of the nearest calls that it must follow and precede, because it or they are writes.
    after: int = 0
    before: int = 0


class Call(NamedTuple):
    """A request to an engine, and its outcome: a response, a failure, or a response and then a failure."""

    engine: str
    request: Request
    response: Response | None = None
    failure: Failure | None = None
    timing: Timing = Timing()
    match: Match = "exact"  # looser only for calls from other tools' files, which hold less
    model_cache: str = ""  # the library that made this call to download a model into its cache
    outage: str = ""  # what came with a status of success, such as an HTML page, in place of an answer

    @property
    def kind(self) -> CallKind:
        """The protocol that the call speaks, or "function"."""
        return self.request.kind

    @property
    def outcome(self) -> str:
        """How the call ended, in a few words: "200", "returned", "timeout" or "200, then reset"."""
        parts = []
        if self.response:
            # By the status and not by `kind`, since an injected fault gives a function's call a status.
            parts.append(str(self.response.status or "returned"))
        if self.failure:
            parts.append(self.failure.kind)
        return ", then ".join(parts)


class Race(NamedTuple):
    """The result of one wait on several futures."""

    winners: tuple[int, ...]  # the futures' positions by age, in the order that the program got them
    at: tuple[int, ...] = ()  # when the program got each, in milliseconds since the case began
    timeout: float | None = None  # the wait's limit in seconds, if it ran out
    ended: float = 0.0  # in seconds since the case began
    replayed: tuple[float, ...] = ()  # milliseconds on the clock of the proof's replay


class Cassette(NamedTuple):
    """Everything that was recorded for one case."""

    calls: tuple[Call, ...] = ()
    secrets: Mapping[str, str] = {}  # variable that the target read → its stand-in
    recorded: str | None = None  # ISO 8601, UTC
    seed: int | None = None
    races: Mapping[str, Race] = {}
    paced: bool = False  # another program needs its answers to take as long as they did
    startup: "Cassette | None" = None  # what was recorded while the target was imported
    calls_in: str = ""  # the file that has the import's calls and races, until `store` has read them from it
    version: int = VERSION  # of the format that it was recorded in, which decides what a replay may compare
    variables_set: tuple[str, ...] = ()  # other variables that the target read
    variables_unset: tuple[str, ...] = ()  # those that it asked for in vain
    untracked_files: Mapping[str, str] = {}  # that the target read and git did not track → a digest, or ""
    program_files: Mapping[str, str] = {}  # digests of the proved code, if the proof holds only for that
    secret_uses: Mapping[str, str] = {}  # of the proof's replay; see `secrets/uses.py`
    native_code: tuple[str, ...] = ()  # the child programs and native libraries that its proof ran
    tasks: tuple[str, ...] = ()  # the project's functions that ran as tasks, if anything was drawn
    kept_draws: Mapping[str, str] = {}  # random values and dates that an earlier recording's calls hold
    failed_proof: str | None = None  # how its replay differed from the live run, if it did
    latency_ms: int | None = None  # of the proof's replay
    plays: str | None = None  # of the proof's replay; see `Run.plays`
    # A digest of an assert → the stand-ins that matter to it; of an assert and an output → how it went live.
    live_checks: Mapping[str, tuple[str, ...]] = {}

    @property
    def had_live_run(self) -> bool:
        """Whether `record` made this in today's format. An older or imported one knows less of its run."""
        return self.version > 1 and self.seed is not None

    @property
    def is_of_python_alone(self) -> bool:
        """Whether a proof has shown that the case runs nothing that could go around Python's sockets."""
        return self.plays is not None and not self.native_code

    @property
    def every_call(self) -> tuple[Call, ...]:
        """The calls made while the target was imported, and then the case's own."""
        if self.startup:
            return self.startup.calls + self.calls
        return self.calls
