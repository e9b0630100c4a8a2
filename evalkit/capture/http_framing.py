"""A response as it travels: HTTP/1.1 bytes, and the pieces that a stream arrives in."""

import io
import re
from itertools import accumulate, pairwise
from types import SimpleNamespace

from evalkit.cassette import compression
from evalkit.cassette.calls import Call, Failure, Response, header

_DOCUMENT = re.compile(r"application/json(;|$)|text/html|[/+]xml|image/")


def parse(data: bytes, method: str, closed: bool) -> tuple[Response | None, list[bytes], Failure | None]:
    """The head, the body's pieces, and what is wrong if `data` is not a whole response."""
    import http.client

    cut = Failure("disconnected" if closed else "abandoned")
    if data and not b"HTTP/".startswith(data[:5]):
        return None, [], Failure("protocol", message=data[:200].decode("latin-1"))
    if not re.search(rb"\n\r?\n", data):
        return None, [], cut
    stream = SimpleNamespace(makefile=lambda _: io.BufferedReader(io.BytesIO(data)))
    parsed = http.client.HTTPResponse(stream, method=method)  # type: ignore[arg-type]
    try:
        parsed.begin()
    except http.client.HTTPException:
        return None, [], Failure("protocol", message=data[:200].decode("latin-1"))
    version = "HTTP/1.0" if parsed.version == 10 else "HTTP/1.1"
    response = Response(parsed.status, parsed.reason, tuple(parsed.msg.raw_items()), version=version)
    pieces = []
    try:
        if not parsed.chunked:
            whole = closed if parsed.length is None else True
            return response, [parsed.read()], None if whole else cut
        while piece := parsed.read1(2**20):
            pieces.append(piece + parsed.read(parsed.chunk_left) if parsed.chunk_left else piece)
    except http.client.IncompleteRead as error:
        return response, [*pieces, piece if parsed.chunked and parsed.chunk_left else error.partial], cut
    return response, pieces, None


def pieces_of(call: Call, method: str, accepts: str | None) -> tuple[Response, list[bytes]]:
    """The head and the body as the client should get them: compressed again, and in pieces."""
    response = call.response
    assert response
    pieces = _split(response, call.timing.pieces)
    length = header(response.headers, "content-length")
    encoding = "" if response.opaque else header(response.headers, "content-encoding")
    if encoding and accepts is None:
        return response, pieces
    if encoding and not response.unasked and not is_accepted(encoding, accepts or ""):  # another client's
        kept = tuple(pair for pair in response.headers if pair[0].lower() != "content-encoding")
        response = response._replace(headers=kept)
    elif encoding and pieces:
        pieces = compression.compress(pieces, encoding, whole=not call.failure, size=length)
    size = sum(map(len, pieces))
    if call.failure and length.isdecimal():
        size = max(size + 1, int(length))  # it must still fall short
    if length in ("", str(size)) or not has_body(response, method):
        return response, pieces
    # A placeholder, or another compressor, has changed the length.
    mended = tuple((k, str(size) if k.lower() == "content-length" else v) for k, v in response.headers)
    return response._replace(headers=mended), pieces


def is_accepted(encoding: str, accepts: str) -> bool:
    return "*" in accepts or encoding.lower() in accepts.lower()


def has_body(response: Response, method: str) -> bool:
    return method != "HEAD" and response.status not in (204, 304)


def is_chunked(response: Response) -> bool:
    return "chunked" in header(response.headers, "transfer-encoding").lower()


def head_bytes(response: Response) -> bytes:
    version = "HTTP/1.0" if response.version == "HTTP/1.0" else "HTTP/1.1"
    lines = [f"{version} {response.status} {response.reason}", *map(": ".join, response.headers), "", ""]
    return "\r\n".join(lines).encode("latin-1", "replace")


def sizes_worth_keeping(response: Response, pieces: list[bytes]) -> tuple[int, ...]:
    """Only for a stream, and only where cutting at its events or lines would not give the same pieces."""
    kind = header(response.headers, "content-type")
    if (
        header(response.headers, "content-length")
        or _DOCUMENT.search(kind)
        or b"".join(pieces) != response.body
    ):
        return ()
    pieces = [piece for piece in pieces if piece]
    sizes, natural = tuple(map(len, pieces)), _split(response, ())
    # Where the network cut an event in two is chance, and no program can rely on it.
    keeps_events = len(natural) > 1 and set(accumulate(map(len, natural))) <= set(accumulate(sizes))
    return () if keeps_events or pieces == natural else sizes


def _split(response: Response, sizes: tuple[int, ...]) -> list[bytes]:
    body, kind = response.body, header(response.headers, "content-type")
    if sizes:
        pieces = [body[start:end] for start, end in pairwise([0, *accumulate(sizes[:-1]), len(body)])]
    elif header(response.headers, "content-length"):
        pieces = [body]
    elif "event-stream" in kind:
        pieces = _events(body)
    else:
        pieces = body.splitlines(keepends=True) if "ndjson" in kind or "jsonl" in kind else [body]
    return [piece for piece in pieces if piece]


def _events(body: bytes) -> list[bytes]:
    end = b"\r\n\r\n" if b"\r\n\r\n" in body else b"\n\n"
    *events, rest = body.split(end)
    return [*(event + end for event in events), rest]
