"""An RPC's metadata and status, as the head of a `Response`.

The head has the HTTP status that gRPC's own documentation gives for the code, so that retries and outages are
judged as for HTTP. Its headers are the initial metadata, then `grpc-status`, and then the trailing metadata.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

from grpc import StatusCode
from grpc._cython import cygrpc

from evalkit.capture.clients.grpc import messages
from evalkit.cassette.calls import Failure, Headers, Response, header
from evalkit.cassette.protocols.grpc import CONTINUE

Metadata = tuple[Any, ...]  # pairs of a name and a value, which is bytes if the name ends in -bin

TURN = "grpc-turn"  # names a turn and all before it. The next turn's request refers to it
_CONTENT_TYPE = "Content-Type"  # it is there if the initial metadata has arrived
_STATUS = "grpc-status"
_DETAILS = "grpc-message"
_DEBUG = "grpc-debug"

_HTTP_STATUSES = {
    "OK": 200,
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "OUT_OF_RANGE": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "ABORTED": 409,
    "RESOURCE_EXHAUSTED": 429,
    "CANCELLED": 499,
    "UNIMPLEMENTED": 501,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}
_OTHER_HTTP_STATUS = 500
_MADE_UP_CODES = {200: StatusCode.OK, 429: StatusCode.RESOURCE_EXHAUSTED, 500: StatusCode.INTERNAL}
_CODES_BY_NUMBER = {code.value[0]: code for code in StatusCode}


class Status(NamedTuple):
    """How an RPC ended."""

    code: Any
    details: str = ""
    trailing_metadata: Metadata = ()
    debug: str = ""

    @classmethod
    def from_core(cls, number: int, details: str, metadata: Metadata = (), debug: str = "") -> "Status":
        """Make a status from what the native core gives."""
        code = _CODES_BY_NUMBER.get(number, StatusCode.UNKNOWN)
        return cls(code, details or "", tuple(metadata or ()), debug or "")

    @classmethod
    def from_failure(cls, failure: Failure) -> "Status":
        """Make the status of an RPC to which the server gave none."""
        if failure.kind == "timeout":
            return DEADLINE_EXCEEDED._replace(details=failure.message, debug=failure.raised)
        return cls(StatusCode.UNAVAILABLE, failure.message)

    @property
    def number(self) -> int:
        """The code as the native core gives it."""
        return int(self.code.value[0])


DEADLINE_EXCEEDED = Status(StatusCode.DEADLINE_EXCEEDED, "Deadline Exceeded")


def to_headers(metadata: Iterable[Any]) -> Headers:
    """Return metadata as text."""
    return tuple((_text(name), _text(value)) for name, value in metadata)


def to_head(initial: Metadata | None, status: Status | None, *, is_stream: bool, turn: str) -> Response:
    """Return the head for what has arrived so far."""
    headers = [(TURN, turn)] if turn else []
    if initial is not None:
        headers.append((_CONTENT_TYPE, "application/x-ndjson" if is_stream else "application/json"))
        headers += to_headers(initial)
    if status is None:
        return CONTINUE._replace(headers=tuple(headers))
    name = status.code.name
    headers.append((_STATUS, name))
    headers += [pair for pair in ((_DETAILS, status.details), (_DEBUG, status.debug)) if pair[1]]
    headers += to_headers(status.trailing_metadata)
    return Response(_HTTP_STATUSES.get(name, _OTHER_HTTP_STATUS), name, tuple(headers))


def as_timed_out(head: Response) -> Response:
    """Mark the head of an RPC whose deadline passed before any message, so that it counts as no answer."""
    name = DEADLINE_EXCEEDED.code.name
    return head._replace(status=_HTTP_STATUSES[name], reason=name)


def is_made_up(head: Response) -> bool:
    """Say whether this ends an RPC for a failing or a dropped engine, and so holds no messages."""
    return head.status in _MADE_UP_CODES and not header(head.headers, _STATUS)


def from_head(head: Response) -> tuple[Metadata | None, Status | None]:
    """Undo `to_head`."""
    if is_made_up(head):
        code = _MADE_UP_CODES[head.status]
        return (), Status(code, "" if code is StatusCode.OK else head.reason)
    names = [name for name, _ in head.headers]
    end = names.index(_STATUS) if _STATUS in names else len(names)
    initial = _to_metadata(head.headers[:end]) if _CONTENT_TYPE in names else None
    trailers = head.headers[end:]
    if not trailers:
        return initial, None
    code = StatusCode.__members__.get(header(trailers, _STATUS), StatusCode.UNKNOWN)
    return initial, Status(code, header(trailers, _DETAILS), _to_metadata(trailers), header(trailers, _DEBUG))


def _to_metadata(headers: Headers) -> Metadata:
    return tuple(
        cygrpc._Metadatum(name, unquote_to_bytes(value) if name.endswith("-bin") else value)
        for name, value in headers
        if name not in (TURN, _CONTENT_TYPE, _STATUS, _DETAILS, _DEBUG)
    )


def _text(value: str | bytes) -> str:
    return messages.escape(value) if isinstance(value, bytes) else value
