"""What a call to Redis means for its engine. A call is one command, or all the commands of a pipeline."""

import json
from collections.abc import Iterator
from typing import Any

from evalkit.cassette.calls import Call, Headers, Request, Response
from evalkit.cassette.protocols import redis_values
from evalkit.cassette.protocols.redis_commands import (
    Command,
    empty_reply,
    is_read,
    is_steady_read,
    keys_read,
    name_of,
)
from evalkit.cassette.protocols.redis_values import ErrorReply
from evalkit.cassette.secrets.names import password_headers
from evalkit.cassette.secrets.spellings import to_text

PIPELINE = "PIPELINE"  # the method of a call with several commands
RESP_3 = ("Protocol", "RESP3")  # a request's header, since replies have other shapes than in version 2
LOCK_SCRIPT = ("Script", "lock")  # a request's header: it releases or extends a lock of the client's

_PASSWORD = b"(see Db-Password)"
# By command, how far after a word a password stands. A user's name may come between.
_PASSWORD_DISTANCES = {
    "HELLO": {b"AUTH": 2},
    "MIGRATE": {b"AUTH": 1, b"AUTH2": 2},
    "CONFIG": {b"REQUIREPASS": 1, b"MASTERAUTH": 1},
}


def is_write(call: Call) -> bool:
    """Say whether a call may have changed the engine."""
    return is_sure_write(call.request)


def is_sure_write(request: Request) -> bool:
    """Say whether a request is meant to change the engine."""
    return not all(map(is_read, commands_of(request)))


def is_repeatable(call: Call) -> bool:
    """Say whether a second answer is known. That of a write, such as INCR, is not."""
    return all(map(is_steady_read, commands_of(call.request)))


def empty_answer(request: Request) -> Response:
    """Answer as a database does that is empty before each command. So a lock is always free, and kept."""
    commands = commands_of(request)
    if LOCK_SCRIPT in request.headers:
        return Response(body=to_body(commands, [1]))
    replies: list[Any] = []
    queued: list[Any] | None = None  # in a transaction, the replies that EXEC will give
    for command in commands:
        reply = empty_reply(command, resp=3 if RESP_3 in request.headers else 2)
        if name_of(command) == "MULTI":
            queued = []
        elif name_of(command) == "EXEC":
            reply, queued = queued, None
        elif queued is not None:
            queued.append(reply)
            reply = b"QUEUED"
        replies.append(reply)
    return Response(body=to_body(commands, replies))


def to_request(url: str, headers: Headers, commands: list[Command]) -> Request:
    """Return the request for commands that are sent together."""
    passwords: list[str] = []
    stored = redis_values.to_json([_without_passwords(command, passwords) for command in commands])
    headers += password_headers(*passwords)
    if len(commands) == 1:
        return Request(name_of(commands[0]), url, headers, redis_values.dump(stored[0]), "redis")
    return Request(PIPELINE, url, headers, redis_values.dump(stored), "redis")


def commands_of(request: Request) -> list[Command]:
    """Return the commands of a request."""
    return _listed(request, request.body)


def to_body(commands: list[Command], replies: list[Any]) -> bytes:
    """Return the body of the response that has these replies. A hash is a map in either protocol."""
    replies = list(replies)
    for command, holder, position in _places(commands, replies):
        reply = holder[position]
        is_map = name_of(command) == "HGETALL" or b" ".join(command[:2]).upper() == b"CONFIG GET"
        if is_map and isinstance(reply, list):
            holder[position] = dict(zip(reply[::2], reply[1::2], strict=True))
    stored = redis_values.to_json(replies)
    return redis_values.dump(stored[0] if len(commands) == 1 else stored)


def replies_of(request: Request, body: bytes) -> list[Any]:
    """Return the replies in a response's body, one for each command."""
    return _listed(request, body)


def look_ups(commands: list[Command], replies: list[Any]) -> Iterator[tuple[bytes, bool]]:
    """Yield each key that these commands looked up, and whether anything was found there."""
    for command, holder, position in _places(commands, list(replies)):
        reply = holder[position]
        if isinstance(reply, ErrorReply):
            continue
        if name_of(command) == "MGET":
            yield from ((key, value is not None) for key, value in zip(command[1:], reply, strict=False))
        else:
            is_empty = reply in ([], {}, set()) or reply == empty_reply(command, resp=3)
            yield from ((key, not is_empty) for key in keys_read(command))


def _places(commands: list[Command], replies: list[Any]) -> Iterator[tuple[Command, list[Any], int]]:
    """Yield each command that ran, the list that has its reply, and where. EXEC's list is copied first."""
    queued: list[Command] | None = None
    for position, (command, reply) in enumerate(zip(commands, replies, strict=False)):
        if name_of(command) == "MULTI":
            queued = []
        elif name_of(command) == "EXEC":
            if queued and isinstance(reply, list):  # or else the transaction did not run
                replies[position] = results = list(reply)
                yield from ((each, results, place) for place, each in enumerate(queued[: len(results)]))
            queued = None
        elif queued is not None:
            queued.append(command)
        elif reply != b"QUEUED":  # as it is after a MULTI that was sent by itself
            yield command, replies, position


def _listed(request: Request, body: bytes) -> list[Any]:
    values = redis_values.from_json(json.loads(body))
    return list(values) if request.method == PIPELINE else [values]


def _without_passwords(command: Command, passwords: list[str]) -> Command:
    """Move the passwords in a command that the program itself sends to `passwords`."""
    words = list(command)
    for place in _password_places(command):
        sign = words[place][:1] if name_of(command) == "ACL" else b""
        passwords.append(to_text(words[place].removeprefix(sign)))
        words[place] = sign + _PASSWORD
    return words


def _password_places(command: Command) -> list[int]:
    name = name_of(command)
    if name == "AUTH":
        return [len(command) - 1]
    if name == "ACL":
        return [place for place, word in enumerate(command) if word.startswith((b">", b"<", b"#"))]
    distances = _PASSWORD_DISTANCES.get(name)
    if not distances:
        return []
    places = [
        place + distances[word.upper()] for place, word in enumerate(command) if word.upper() in distances
    ]
    return [place for place in places if place < len(command)]
