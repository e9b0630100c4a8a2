"""Visits the fields of Redis's hashes where a name stands apart from its value, as in HSET and HGET."""

import json
from collections.abc import Callable
from contextlib import suppress

from evalkit.cassette.protocols.redis_values import dump
from evalkit.cassette.secrets.tables import Rewrite
from evalkit.model import Json

_WRITES = ("HSET", "HMSET", "HSETNX")
_FIRST_FIELD = 2  # after the command's name and the key


def rewrite_commands(body: bytes, rewrite: Rewrite) -> bytes:
    """Return a request's body with the values that it writes to hashes rewritten."""
    return _rewritten(body, body, lambda commands, _: [_command(each, rewrite) for each in commands])


def rewrite_replies(body: bytes, request_body: bytes, rewrite: Rewrite) -> bytes:
    """Return a response's body with the values that it gives of hashes rewritten."""
    return _rewritten(body, request_body, lambda commands, replies: _replies(commands, replies, rewrite))


def _rewritten(body: bytes, request_body: bytes, change: Callable[[Json, Json], Json]) -> bytes:
    """Apply `change` to the list of the commands, and the list of the body's parts for them."""
    if b'["H' not in request_body and b'["h' not in request_body:
        return body
    with suppress(ValueError, LookupError, TypeError):  # the call failed, or the cassette was edited
        commands, parts = json.loads(request_body), json.loads(body)
        is_pipeline = isinstance(commands[0], list)
        changed = change(commands, parts) if is_pipeline else change([commands], [parts])[0]
        if changed != parts:
            return dump(changed)
    return body


def _command(command: list[Json], rewrite: Rewrite) -> list[Json]:
    words = list(command)
    if _name(command) in _WRITES:
        for place in range(_FIRST_FIELD + 1, len(words), 2):
            words[place] = rewrite(str(words[place - 1]), words[place])
    return words


def _replies(commands: list[Json], replies: list[Json], rewrite: Rewrite) -> list[Json]:
    rewritten = []
    queued: list[Json] = []  # in a transaction, whose replies all come with EXEC
    for command, reply in zip(commands, replies, strict=False):
        name, fields = _name(command), command[_FIRST_FIELD:]
        if reply == "QUEUED":
            queued.append(command)
        elif name == "EXEC" and isinstance(reply, list):
            reply, queued = _replies(queued, reply, rewrite), []
        elif name == "HGET" and not (isinstance(reply, dict) and "$error" in reply):
            reply = rewrite(str(fields[0]), reply)
        elif name == "HMGET" and isinstance(reply, list):
            reply = [rewrite(str(field), value) for field, value in zip(fields, reply, strict=True)]
        rewritten.append(reply)
    return rewritten + replies[len(rewritten) :]


def _name(command: list[Json]) -> str:
    return str(command[0]).upper()
