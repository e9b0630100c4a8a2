"""Recognises what is paid for and not read here, so that no figure passes for a whole sum without it."""

import json
import re

from evalkit.cassette.calls import Call
from evalkit.cassette.model_apis.addresses import NON_TEXT, OTHER, Address
from evalkit.cassette.model_apis.answer import Answer
from evalkit.model import Json

_FREE_PATH = re.compile(r"token[^/]*$|/(moderations|files|uploads|conversations|cancel)\b")
_NON_TEXT_PATH = re.compile(
    r"/images/(generations|edits|variations)|/audio/(speech|transcriptions|translations)"
    r"|/rerank(ing)?\b|/text-to-speech|/speech-to-text|:synthesize$|/speech:\w*recognize$"
)
_LATER_ANSWER_PATH = re.compile(r"/threads/([^/]+/)?runs\b|/(v1|messages)/batches$|:batchgeneratecontent$")
_PROMPT_FIELDS = {"messages", "prompt", "input", "inputs", "contents"}
_MODEL_FIELDS = {"model", "model_id", "modelId"}
_SAMPLING_FIELDS = {"temperature", "max_tokens", "max_new_tokens", "n_predict", "parameters"}
_TOKEN_COUNT = re.compile(rb'"(prompt|completion|input|output)_tokens"\s*:\s*\d')
# In an answer's usage, as JSON: tokens that have a rate of their own.
_OTHER_RATE = re.compile(
    r'"(audio_tokens|ephemeral_1h_input_tokens)": [1-9]|"modality": "AUDIO"|"ttl": "1h"'
    r'|"candidatesTokensDetails": \[[^\]]*"IMAGE"'
)


def api_of(call: Call, address: Address, request: dict[str, Json]) -> str | None:
    """Return `NON_TEXT` or `OTHER` for a call that no decoder reads, if it seems to ask a model."""
    path = call.request.url.partition("?")[0].lower()
    if call.kind != "http" or _FREE_PATH.search(path):
        return None
    names_a_model = any(isinstance(request.get(name), str) for name in _MODEL_FIELDS)
    if _NON_TEXT_PATH.search(path) or (names_a_model and request.keys() >= {"query", "documents"}):
        return NON_TEXT
    if request.keys() & _PROMPT_FIELDS and (names_a_model or request.keys() & _SAMPLING_FIELDS):
        return OTHER
    if _LATER_ANSWER_PATH.search(path) and (address.provider or "assistant_id" in request):
        return OTHER
    if call.response and _TOKEN_COUNT.search(call.response.body):
        return OTHER
    return NON_TEXT if address.provider not in (None, "ollama") else None


def surcharge(answer: Answer, request: dict[str, Json]) -> str | None:
    """Name what an answer is billed for besides text tokens at the standard rate."""
    if answer.usage.input_tokens == 0:  # it was refused
        return None
    if answer.api == NON_TEXT:
        return "work such as images, speech or reranking"
    for tool in answer.tool_calls():
        if tool.is_built_in:
            return f"the provider's tool {tool.name}"
    if "web_search_options" in request:
        return "the provider's web search"
    if "priority" in (request.get("service_tier"), answer.counts.get("service_tier")):
        return "the priority tier"
    if _OTHER_RATE.search(json.dumps(answer.counts)):
        return "audio, images or a long-lived cache"
    return None
