"""Reads calls to models: one decoder for each API, which gives the same `ModelCall`, streamed or not.

A decoder is a module with `API`, `recognises(event)` and `read(events)`. An answer that was not streamed is a
stream of one event. The answer's shape chooses the decoder, since gateways serve any API at any address.
To add one, list it in `decoders.py`, and its path in `addresses.py`.
"""

import re
from collections.abc import Iterable
from importlib import import_module

from evalkit.cassette.calls import Call
from evalkit.model import ModelCall

# A request to a model has one of these in its path or its body, and a function's answer has its usage.
_PATH_WORDS = (
    *("completions", "responses", "embed", "messages", "predict", "generate", "/model/", "/chat"),
    *("/images/", "/audio/", "speech", ":synthesize", "/rerank", "/runs", "/batches", "openai."),
)
_REQUEST_FIELD = rb'"(?:model|model_id|modelId|messages|prompt|inputs|contents)"\s*:'
_USAGE_FIELDS = (b'"usage', b'eval_count"')


def read_call(call: Call, *, with_texts: bool = True) -> ModelCall | None:
    """Return what a model was asked and what it answered, or None if this is no call to a model.

    Without texts, `text`, `reasoning` and `given` are None.
    """
    if not _may_ask_a_model(call):
        return None
    from evalkit.cassette.model_apis import decoders  # a suite with no model is spared that import

    return decoders.read_model_call(call, with_texts)


def load_decoders_for(calls: Iterable[Call]) -> None:
    """Import now what `read_call` would for these calls, so that no forked process has to."""
    if any(map(_may_ask_a_model, calls)):
        import_module(f"{__name__}.decoders")


def _may_ask_a_model(call: Call) -> bool:
    request = call.request
    if call.kind == "function":
        return bool(call.response and any(field in call.response.body for field in _USAGE_FIELDS))
    if call.kind != "grpc" and (call.kind, request.method) != ("http", "POST"):
        return False
    path = request.url.partition("?")[0].lower()
    if call.response and b'_tokens"' in call.response.body:
        return True
    return any(word in path for word in _PATH_WORDS) or bool(re.search(_REQUEST_FIELD, request.body))
