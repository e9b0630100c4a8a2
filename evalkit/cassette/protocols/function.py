"""What a recorded function's call means for its engine."""

import json
import re
import zlib
from collections.abc import Iterable
from itertools import pairwise

from evalkit.cassette.calls import Call, Request, header
from evalkit.cassette.secrets.names import words_of

# Headers of its response, which say what the live run saw it do.
WROTE = "Wrote"
ENGINES = "Engine-Digests"

_WRITING_VERBS = {
    *(
        "add",
        "append",
        "clear",
        "commit",
        "decr",
        "decrement",
        "delete",
        "drop",
        "enqueue",
        "incr",
        "increment",
    ),
    *("insert", "persist", "pop", "publish", "push", "put", "remove", "save", "set", "store", "update"),
    *("upload", "upsert", "write"),
}
_BEFORE_A_VERB = ("and", "or", "then", "bulk", "batch", "async", "db", "try")
_WRITING_SQL = re.compile(
    rb'(?i)"(\s|\\n)*(insert(\s|\\n)+(or \w+ )?into|delete(\s|\\n)+from|update \S+(\s|\\n)+set)\b'
)


def is_write(call: Call) -> bool:
    """Take a function for a write if it returns None, if it was seen to be one, or by its name or its SQL."""
    if was_seen_writing(call) or (call.response is not None and call.response.body == b"null"):
        return True
    return is_sure_write(call.request) or "create" in _verbs(call.request)


def is_sure_write(request: Request) -> bool:
    """Say whether a function is named like a write, or gets SQL that is one. `create` may ask a model."""
    return not _WRITING_VERBS.isdisjoint(_verbs(request)) or has_writing_sql(request.body)


def has_writing_sql(text: bytes) -> bool:
    """Say whether a string in this JSON starts like SQL that changes rows."""
    return bool(_WRITING_SQL.search(text))


def was_seen_writing(call: Call) -> bool:
    """Say whether the live run saw a function write. One with `batch` is declared to only read."""
    return bool(_stored(call, WROTE)) and not _stored(call, "Keys")


def engines_behind(calls: Iterable[Call]) -> set[str]:
    """Return the digests of the engines that the functions among these calls were seen to use."""
    return {digest for call in calls for digest in json.loads(_stored(call, ENGINES) or "[]")}


def engine_digest(engine: str) -> str:
    """Return what stands for an engine whose address the cassette may not hold."""
    return f"{zlib.crc32(engine.encode()):08x}"


def is_repeatable(call: Call) -> bool:
    """Take a function to give the same value for the same arguments."""
    return True


def _stored(call: Call, name: str) -> str:
    return header(call.response.headers, name.lower()) if call.kind == "function" and call.response else ""


def _verbs(request: Request) -> list[str]:
    """Return the words of a function's name that may be verbs, as in `bulk_save` or `get_or_create`."""
    words = ["and", *words_of(request.url.rpartition(".")[2])]
    return [word for before, word in pairwise(words) if before in _BEFORE_A_VERB]
