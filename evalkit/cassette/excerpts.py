"""The few words of a call that a timeline shows."""

import json
from contextlib import suppress

from evalkit.cassette.calls import Request
from evalkit.model import Json, ModelCall
from evalkit.text import as_text


def statement_of(request: Request) -> str:
    """Return a call's SQL, Redis commands or gRPC method, on one line. Any other call has none."""
    if request.kind == "grpc":
        return request.url.partition("://")[2].partition("/")[2]
    with suppress(ValueError, LookupError, TypeError):  # as for a connection, or in an edited cassette
        if request.kind == "sql":
            return " ".join(str(json.loads(request.body)["sql"]).split())
        if request.kind == "redis":
            words = json.loads(request.body)
            return "; ".join(map(_command, words if request.method == "PIPELINE" else [words]))
    return ""


def newest_messages(model_call: ModelCall) -> str:
    """Return what a model was given since it last spoke, without its instructions if there is more."""
    given = model_call.given or ()
    newest: list[str] = []
    for message in reversed(given):
        if message.role not in ("user", "tool"):
            break
        newest.append(message.text)
    if given and not newest:
        return given[-1].text
    return "\n".join(reversed(newest))


def sent_beside_statement(request: Request) -> bytes:
    """Return a request's body without what `statement_of` gives: for SQL, only the parameters."""
    if request.kind == "redis":
        return b""
    if request.kind == "sql":
        with suppress(ValueError, LookupError, TypeError):
            return as_text(json.loads(request.body)["parameters"]).encode("utf-8", "replace")
        return b""
    return request.body


def start_of(body: bytes, length: int) -> str:
    """Return the start of a body as text, or nothing if it is binary."""
    start = body[:length]
    return "" if b"\0" in start else start.decode("utf-8", "replace")


def _command(words: list[Json]) -> str:
    return " ".join(map(as_text, words))
