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


def start_of(body: bytes, length: int) -> str:
    """Return the start of a body on one line, or nothing if it is binary."""
    start = body[:length]
    if b"\0" in start:
        return ""
    return " ".join(start.decode("utf-8", "replace").split())


def _command(words: list[Json]) -> str:
    return " ".join(map(as_text, words))
