"""The few words of a call that a timeline shows."""

import json
from contextlib import suppress

from evalkit.cassette.calls import Request
from evalkit.model import ModelCall
from evalkit.text import as_text


def newest_messages(model_call: ModelCall) -> str:
    """Return what a model was given since it last spoke, without its instructions if there is more."""
    given = [message for message in model_call.given or () if message.role != "unread"]
    newest: list[str] = []
    for message in reversed(given):
        if message.role not in ("user", "tool"):
            break
        newest.append(message.text)
    if given and not newest:
        return given[-1].text
    return "\n".join(reversed(newest))


def sent_beside_statement(request: Request) -> bytes:
    """Return a request's body without its `statement`: for SQL, only the parameters."""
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
