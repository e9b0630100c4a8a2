"""Finds the texts that a request gives a model. The APIs nest them alike, so one walk serves all."""

import hashlib
import json
from collections.abc import Iterator
from itertools import groupby

from evalkit.model import Json, Message

_DEFINITIONS = ("tools", "functions", "toolConfig")
_INSTRUCTIONS = ("system", "instructions", "systemInstruction", "system_instruction", "preamble")
_TURNS = (
    *("chat_history", "messages", "contents", "input", "prompt", "suffix", "inputText", "message"),
    *("texts", "content", "requests", "instances"),  # of embeddings
)
_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("assistant", "model", "chatbot"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    "user": "user",
}
# Fields that hold a text, or more parts. An image, a sound or a PDF is in none of them.
_HOLDERS = (
    *("title", "context", "text", "content", "parts", "message", "refusal", "variables"),
    *("document", "source", "guardContent", "searchResult", "tool_calls"),
)
_RESULTS = ("toolResult", "functionResponse", "function_response", "codeExecutionResult")
_CALLS = ("function", "function_call", "custom", "toolUse", "functionCall")
# Fields of a part that hold an image, a sound or a file, or that point to one.
_MEDIA = (
    *("image", "images", "image_url", "audio", "audio_url", "input_audio", "video", "video_url", "bytes"),
    *("file", "file_id", "file_url", "file_data", "fileData", "inline_data", "inlineData"),
    *("document_url", "s3Location"),
)
_OPAQUE_TYPES = ("base64", "url", "item_reference", "compaction")
# Fields of a request that bring in what the provider has kept.
_KEPT = ("conversation", "conversation_id", "cachedContent", "cached_content", "context")
_DIGEST_LENGTH = 16


def given_in(request: dict[str, Json]) -> tuple[Message, ...]:
    """Return the tools' definitions, the instructions, and then each turn of the conversation."""
    given = [Message("tools", _as_text(request[name])) for name in _DEFINITIONS if request.get(name)]
    for name in _INSTRUCTIONS:  # Google's SDK gives them the role "user"
        given += [Message("system", part.text) for part in _texts(request.get(name), "system")]
    given += _beside_the_turns(request)
    given += [Message("tool", _as_text(document)) for document in _as_list(request.get("documents"))]
    for turn in (turn for name in _TURNS for turn in _as_list(request.get(name))):
        for role, parts in groupby(_texts(turn, "user"), key=lambda part: part.role):
            given.append(Message(role, "\n".join(part.text for part in parts)))
    return tuple(given)


def continuation_of(answer_id: str) -> Message:
    """Return the mark of a request that continues the conversation which led to an answer."""
    return _unread("previous_response_id", answer_id)


def _beside_the_turns(request: dict[str, Json]) -> Iterator[Message]:
    if request.get("previous_response_id"):
        yield continuation_of(request["previous_response_id"])
    prompt = request.get("prompt")
    if isinstance(prompt, dict) and "id" in prompt:
        yield _unread("stored prompt", [prompt["id"], prompt.get("version")])
    yield from (_unread(name, request[name]) for name in (*_KEPT, "images") if request.get(name))


def _unread(name: str, value: Json) -> Message:
    digest = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
    return Message("unread", f"[not shown: {name} {digest[:_DIGEST_LENGTH]}]")


def _texts(value: Json, role: Json) -> Iterator[Message]:
    if isinstance(value, str) and value:
        yield Message(role, value)
    elif isinstance(value, list):
        for part in value:
            yield from _texts(part, role)
    elif isinstance(value, dict):
        yield from _texts_of_part(value, _ROLES.get(str(value.get("role")).lower(), role))


def _texts_of_part(part: dict[str, Json], role: Json) -> Iterator[Message]:
    part_type = str(part.get("type"))
    if part_type.endswith(("_result", "_call_output")) and part_type != "search_result":
        role = "tool"
    elif part_type == "reasoning":
        return
    if part_type.endswith(("tool_use", "_call")) and "name" in part:
        yield _call(part)
    if part_type in _OPAQUE_TYPES:
        yield _unread(part_type, part)
    yield from (_unread(name, part[name]) for name in _MEDIA if part.get(name))
    for name in _HOLDERS:
        held = part.get(name)
        yield from _texts(list(held.values()) if name == "variables" and held else held, role)
    if part_type == "text":  # a document's source
        yield from _texts(part.get("data"), role)
    for name in ("output", "stdout", "stderr"):
        yield from _texts(part.get(name), "tool")
    for name in ("json", "response"):
        if part.get(name) is not None:
            yield Message(role, _as_text(part[name]))
    for name in _RESULTS:
        yield from _texts(part.get(name), "tool")
    yield from (_call(part[name]) for name in _CALLS if isinstance(part.get(name), dict))


def _call(call: dict[str, Json]) -> Message:
    arguments = call.get("arguments") or call.get("input") or call.get("args") or {}
    return Message("assistant", f"{call.get('name')}({_as_text(arguments)})")


def _as_list(value: Json) -> list[Json]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
