"""What a recorded function's call means for its engine."""

import re
from itertools import pairwise

from evalkit.cassette.calls import Call, Request
from evalkit.cassette.secrets.names import words_of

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
    """Take a function for a write if it returns None, or if its name or its SQL says so."""
    if call.response is not None and call.response.body == b"null":
        return True
    return is_sure_write(call.request) or "create" in _verbs(call.request)


def is_sure_write(request: Request) -> bool:
    """Say whether a function is named like a write, or gets SQL that is one. `create` may ask a model."""
    return not _WRITING_VERBS.isdisjoint(_verbs(request)) or bool(_WRITING_SQL.search(request.body))


def is_repeatable(call: Call) -> bool:
    """Take a function to give the same value for the same arguments."""
    return True


def _verbs(request: Request) -> list[str]:
    """Return the words of a function's name that may be verbs, as in `bulk_save` or `get_or_create`."""
    words = ["and", *words_of(request.url.rpartition(".")[2])]
    return [word for before, word in pairwise(words) if before in _BEFORE_A_VERB]
