"""A response as it travels: HTTP/1.1 bytes, and the pieces that a stream arrives in."""

import io
import re
from itertools import accumulate, pairwise
from types import SimpleNamespace
from typing import Any

from evalkit.cassette import checksums, compression
from evalkit.cassette.calls import Call, Failure, Response, header

# Content types that programs read whole, however the body arrives.
_DOCUMENT_TYPES = re.compile(r"application/json(;|$)|text/html|[/+]xml|image/")
_RESPONSE_START = b"HTTP/"
_END_OF_HEAD = rb"\n\r?\n"
_MAX_QUOTED_BYTES = 200  # of an answer that is not HTTP
_READ_BYTES = 2**20
_STATUSES_WITHOUT_BODY = (204, 304)


def parse(data: bytes, method: str, closed: bool) -> tuple[Response | None, list[bytes], Failure | None]:
    """Return a response's head, its body's pieces, and what is wrong if `data` is not a whole response.

    `closed` says whether the server closed the connection after `data`.
    """
    import http.client

    cut_short = Failure("disconnected" if closed else "abandoned")
    not_http = Failure("protocol", message=data[:_MAX_QUOTED_BYTES].decode("latin-1"))
    if not _RESPONSE_START.startswith(data[: len(_RESPONSE_START)]):
        return None, [], not_http
    if not re.search(_END_OF_HEAD, data):
        return None, [], cut_short

    fake_socket: Any = SimpleNamespace(makefile=lambda _: io.BufferedReader(io.BytesIO(data)))
    reader = http.client.HTTPResponse(fake_socket, method=method)
    try:
        reader.begin()
    except http.client.HTTPException:
        return None, [], not_http
    version = "HTTP/1.0" if reader.version == 10 else "HTTP/1.1"
    head = Response(reader.status, reader.reason, tuple(reader.msg.raw_items()), version=version)

    if reader.chunked:
        pieces, is_whole = _read_chunks(reader)
    else:
        pieces, is_whole = _read_unchunked(reader, closed)
    if is_whole:
        return head, pieces, None
    return head, pieces, cut_short


def _read_unchunked(reader: Any, closed: bool) -> tuple[list[bytes], bool]:
    """Return the body as one piece, and whether it is whole. One with no length ends with the connection."""
    from http.client import IncompleteRead

    has_length = reader.length is not None
    try:
        return [reader.read()], has_length or closed
    except IncompleteRead as error:
        return [error.partial], False


def _read_chunks(reader: Any) -> tuple[list[bytes], bool]:
    """Return each chunk of the body as a piece, and whether the body is whole."""
    from http.client import IncompleteRead

    pieces: list[bytes] = []
    chunk: list[bytes] = []  # a long one takes several reads
    try:
        while data := reader.read1(_READ_BYTES):
            chunk.append(data)
            if not reader.chunk_left:
                pieces.append(b"".join(chunk))
                chunk.clear()
    except IncompleteRead:
        return [*pieces, b"".join(chunk)], False
    return pieces, True


def pieces_of(call: Call, method: str, accepts: str | None) -> tuple[Response, list[bytes]]:
    """Return the head and the body as the client should get them: compressed again, and in pieces.

    `accepts` is the request's Accept-Encoding, or None to get the body as it is stored.
    """
    response = call.response
    assert response
    pieces = _split_body(response, call.timing.pieces)
    stated_length = header(response.headers, "content-length")
    encoding = header(response.headers, "content-encoding")
    if encoding and not response.opaque:
        if accepts is None:
            return response, pieces
        if not response.unasked and not is_accepted(encoding, accepts):  # another client recorded it
            response = _without_header(response, "content-encoding")
        elif pieces:
            pieces = compression.compress(pieces, encoding, whole=not call.failure, size=stated_length)

    if checksums.has_checksum(response) and has_body(response, method) and not call.failure:
        response = checksums.with_checksums_of(response, b"".join(pieces))
    length = sum(map(len, pieces))
    if call.failure and stated_length.isdecimal():
        length = max(length + 1, int(stated_length))  # a body that was cut off must still fall short
    if stated_length in ("", str(length)) or not has_body(response, method):
        return response, pieces
    # A placeholder, or another compressor, has changed the length.
    return _with_content_length(response, length), pieces


def _without_header(response: Response, unwanted: str) -> Response:
    headers = [(name, value) for name, value in response.headers if name.lower() != unwanted]
    return response._replace(headers=tuple(headers))


def _with_content_length(response: Response, length: int) -> Response:
    headers = []
    for name, value in response.headers:
        if name.lower() == "content-length":
            value = str(length)
        headers.append((name, value))
    return response._replace(headers=tuple(headers))


def is_accepted(encoding: str, accepts: str) -> bool:
    """Return whether a request with the Accept-Encoding `accepts` can take this Content-Encoding."""
    return "*" in accepts or encoding.lower() in accepts.lower()


def has_body(response: Response, method: str) -> bool:
    """Return whether HTTP lets this response have a body."""
    return method != "HEAD" and response.status not in _STATUSES_WITHOUT_BODY


def is_chunked(response: Response) -> bool:
    """Return whether the response's body travels in chunks."""
    return "chunked" in header(response.headers, "transfer-encoding").lower()


def head_bytes(response: Response) -> bytes:
    """Return the status line and the headers as a server sends them. HTTP/2 is written as HTTP/1.1."""
    version = "HTTP/1.0" if response.version == "HTTP/1.0" else "HTTP/1.1"
    lines = [f"{version} {response.status} {response.reason}\r\n"]
    for name, value in response.headers:
        lines.append(f"{name}: {value}\r\n")
    lines.append("\r\n")
    return "".join(lines).encode("latin-1", "replace")


def sizes_worth_keeping(response: Response, pieces: list[bytes]) -> tuple[int, ...]:
    """Return the sizes of the pieces that a body arrived in, if a cassette needs them.

    It does only for a stream, and only where cutting at its events or lines would not give the same pieces.
    """
    if header(response.headers, "content-length"):
        return ()
    if _DOCUMENT_TYPES.search(header(response.headers, "content-type")):
        return ()
    if b"".join(pieces) != response.body:  # they were compressed
        return ()
    pieces = list(filter(None, pieces))
    natural_pieces = _split_body(response, ())
    if pieces == natural_pieces:
        return ()
    # Where the network cut an event in two is chance, and no program can rely on it.
    if len(natural_pieces) > 1 and _end_offsets(natural_pieces) <= _end_offsets(pieces):
        return ()
    return tuple(map(len, pieces))


def _end_offsets(pieces: list[bytes]) -> set[int]:
    return set(accumulate(map(len, pieces)))


def _split_body(response: Response, sizes: tuple[int, ...]) -> list[bytes]:
    """Cut the body into pieces of these sizes or, with none, at the events or lines of a stream."""
    body = response.body
    content_type = header(response.headers, "content-type")
    if sizes:
        # The last piece takes the rest, since a placeholder may have changed the length.
        offsets = [0, *accumulate(sizes[:-1]), len(body)]
        pieces = [body[start:end] for start, end in pairwise(offsets)]
    elif header(response.headers, "content-length"):
        pieces = [body]
    elif "event-stream" in content_type:
        pieces = _split_events(body)
    elif "ndjson" in content_type or "jsonl" in content_type:
        pieces = body.splitlines(keepends=True)
    else:
        pieces = [body]
    return list(filter(None, pieces))


def _split_events(body: bytes) -> list[bytes]:
    """Cut a body of server-sent events after each blank line."""
    separator = b"\r\n\r\n" if b"\r\n\r\n" in body else b"\n\n"
    *events, rest = body.split(separator)
    pieces = [event + separator for event in events]
    pieces.append(rest)
    return pieces
