"""Says which answers to one worker's import may be given to another worker's, in place of a live call.

The other worker goes on live. So whatever it needs to have happened must be sent again: a write, a login, a
statement on its own connection, or a recorded function, which may set something up in its process.
"""

import re
from collections.abc import Iterable, Sequence

from evalkit.cassette.calls import Call
from evalkit.cassette.outages import reusable_calls
from evalkit.cassette.protocols import is_write

# The ends of the paths under which models' APIs answer.
_MODEL_ENDPOINT = re.compile(
    r"(embed(dings?|contents?)?|rerank|completions|generatecontent|/chat|/generate|/messages|/responses)$"
)
_EMBEDDING_NAME = re.compile(r"(embed\w*|encode)$")  # of a path or a function
_NUMBERS = re.compile(rb"\[\s*\[\s*-?\d|\[\s*-?\d+\.\d")
_VECTOR = re.compile(rb"\[\s*(?:-?\d\.\d[\d.eE+-]*,\s*){7}")


def among(calls: Sequence[Call]) -> list[Call]:
    """Return an import's calls to models, and its reads from the engines that it does not write to."""
    reusable = reusable_calls(calls)
    written = _written_engines(reusable)
    unfinished = {call.request for call in reusable if call.failure}
    return [
        call
        for call in reusable
        if call.request not in unfinished
        and (_names_a_model(call) or (_changes_nothing(call) and call.engine not in written))
    ]


def unaffected_by(later: Iterable[Call], shared: Iterable[Call]) -> list[Call]:
    """Leave out the reads from engines that a case has written to."""
    written = _written_engines(later)
    return [call for call in shared if call.engine not in written or _asks_a_model(call)]


def _written_engines(calls: Iterable[Call]) -> set[str]:
    return {call.engine for call in calls if is_write(call) and not _asks_a_model(call)}


def _changes_nothing(call: Call) -> bool:
    return _asks_a_model(call) or (call.kind == "http" and not is_write(call))


def _asks_a_model(call: Call) -> bool:
    """Say whether a call names a model, or turns something else into vectors."""
    if _names_a_model(call):
        return True
    if call.kind in ("sql", "redis") or call.request.method in ("GET", "PUT") or call.response is None:
        return False
    vector = _NUMBERS if _EMBEDDING_NAME.search(_path(call)) else _VECTOR
    return bool(vector.search(call.response.body)) and not _VECTOR.search(call.request.body)


def _names_a_model(call: Call) -> bool:
    """Say whether a call is surely one to a model's API, which other calls to that engine do not affect."""
    path = _path(call)
    is_named = b'"model"' in call.request.body or "/models/" in path
    return call.request.method == "POST" and is_named and bool(_MODEL_ENDPOINT.search(path))


def _path(call: Call) -> str:
    return call.request.url.partition("?")[0].rstrip("/").lower()
