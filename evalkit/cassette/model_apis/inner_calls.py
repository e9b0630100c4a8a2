"""What a recorded function's call keeps of the calls to models that were made inside it.

That is one header of its response. It has no text and no tool's arguments, since those may hold a secret
that only the function saw, and which redaction therefore does not know.
"""

import json
from collections.abc import Sequence

from evalkit.cassette.calls import DNS_ENGINE, Call, Cassette, Headers, header
from evalkit.model import Json, ModelCall, ToolCall, Usage

_HEADER = "Model-Calls"
_PLAIN_FIELDS = ("api", "provider", "requested_model", "model", "is_complete", "surcharge", "why_unknown")
_TOO_OLD = "the recording of a function is too old to say whether it asked a model. Run: evalkit record"
_BY_KEY = "a function with `batch` asked a model, and what that used for each key is not known"


def to_headers(calls: Sequence[ModelCall]) -> Headers:
    """Return the header that keeps these calls, or none if there are none."""
    if not calls:
        return ()
    return ((_HEADER, json.dumps(list(map(_to_json, calls)))),)


def made_inside(call: Call, cassette: Cassette, returned: ModelCall | None) -> tuple[ModelCall, ...]:
    """Return the calls to models inside a call. `returned` is the model's answer that it gave, if any."""
    if not _is_function(call):
        return ()
    if not cassette.had_live_run or call.match != "exact":
        return (ModelCall.unknown(_TOO_OLD),)
    headers = call.response.headers if call.response else ()
    calls = list(map(_from_json, json.loads(header(headers, _HEADER.lower()) or "[]")))
    if calls and header(headers, "keys"):
        return tuple(each._replace(usage=Usage(), is_complete=False, why_unknown=_BY_KEY) for each in calls)
    for position, each in reversed(list(enumerate(calls))):
        if returned and _outline(returned) == _outline(each):
            calls[position] = returned._replace(provider=each.provider, requested_model=each.requested_model)
            break
    return tuple(calls)


def marked_as_unwatched(call: Call) -> Call:
    """Return a call of an older cassette as a new one may reuse it."""
    if not (_is_function(call) and call.response):
        return call
    headers = (*call.response.headers, *to_headers([ModelCall.unknown(_TOO_OLD)]))
    return call._replace(response=call.response._replace(headers=headers))


def _is_function(call: Call) -> bool:
    return call.kind == "function" and call.engine != DNS_ENGINE


def _outline(call: ModelCall) -> object:
    return call.api, call.is_complete, call.usage[:2], [tool.name for tool in call.tool_calls]


def _to_json(call: ModelCall) -> dict[str, Json]:
    fields = {name: getattr(call, name) for name in _PLAIN_FIELDS if getattr(call, name) is not None}
    tools = [[tool.name, tool.is_built_in] for tool in call.tool_calls]
    return {**fields, "usage": list(call.usage), "tools": tools}


def _from_json(fields: dict[str, Json]) -> ModelCall:
    return ModelCall(
        **{name: fields[name] for name in _PLAIN_FIELDS if name in fields},
        usage=Usage(*fields["usage"]),
        tool_calls=tuple(ToolCall(name, is_built_in=is_built_in) for name, is_built_in in fields["tools"]),
    )
