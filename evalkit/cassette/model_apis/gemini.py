"""Google's generateContent, of the Gemini API and of Vertex."""

import re
from functools import cache
from itertools import pairwise

from evalkit import json_paths
from evalkit.cassette.model_apis.answer import Answer, Event, ToolCallDraft, choice_number, count, total
from evalkit.model import Json, Usage

API = "gemini"


def recognises(event: Event) -> bool:
    """Say whether an event is of this API. A search for people has `candidates` too."""
    if _field(event, "usageMetadata") or _field(event, "promptFeedback"):
        return "candidates" in event or not any("embedding" in name for name in event)
    candidates = event.get("candidates")
    if not isinstance(candidates, list):
        return False
    contents = [each.get("content") for each in candidates if isinstance(each, dict)]
    return any(isinstance(content, dict) and "parts" in content for content in contents)


def read(events: list[Event]) -> Answer:
    """Put an answer together."""
    answer = Answer(API)
    candidates: dict[int, _Candidate] = {}
    block_reason = None
    for event in events:
        block_reason = block_reason or _field(_field(event, "promptFeedback") or {}, "blockReason")
        answer.note(model=_field(event, "modelVersion"), counts=_field(event, "usageMetadata"))
        for fields in event.get("candidates") or ():
            number = choice_number(fields.get("index"))
            if number not in candidates:
                candidates[number] = _Candidate(answer, number)
            candidates[number].add(fields)
    answer.note(finish_reason=block_reason)
    have_ended = bool(candidates) and all(candidate.has_ended for candidate in candidates.values())
    answer.is_complete = have_ended or bool(block_reason)
    answer.usage = _usage(answer.counts)
    return answer


class _Candidate:
    """Reads the pieces of one candidate."""

    def __init__(self, answer: Answer, number: int) -> None:
        self.has_ended = False
        self._answer = answer
        self._number = number
        self._open_call: ToolCallDraft | None = None  # more of its arguments will come
        self._built_in: dict[str, ToolCallDraft] = {}
        self._lists_built_in = False  # among its parts, as it does on request

    def add(self, fields: Json) -> None:
        for part in (fields.get("content") or {}).get("parts") or ():
            self._answer.add_text(
                "reasoning" if part.get("thought") else "text", part.get("text"), self._number
            )
            if (call := _field(part, "functionCall")) is not None:
                self._add_function_call(call)
            if call := _field(part, "toolCall"):
                name = _field(call, "toolName") or str(_field(call, "toolType")).lower()
                self._add_built_in(name, call.get("args"), call.get("id"))
                self._lists_built_in = True
            if code := _field(part, "executableCode"):
                self._add_built_in("code_execution", {"code": code.get("code")})

        grounding = _field(fields, "groundingMetadata") or {}
        self._note_built_in("google_search", "queries", _field(grounding, "webSearchQueries"))
        self._note_built_in("retrieval", "queries", _field(grounding, "retrievalQueries"))
        pages = _field(_field(fields, "urlContextMetadata") or {}, "urlMetadata") or ()
        self._note_built_in("url_context", "urls", [_field(page, "retrievedUrl") for page in pages])

        reason = _field(fields, "finishReason")
        self._answer.note(finish_reason=None if self._number else reason)
        self.has_ended = self.has_ended or bool(reason)

    def _add_function_call(self, call: Json) -> None:
        draft = self._open_call
        if call.get("name"):
            arguments = dict(call.get("args") or {})
            draft = self._answer.add_tool_call(call["name"], arguments, call.get("id"), choice=self._number)
        if draft:
            for piece in _field(call, "partialArgs") or ():
                _add_argument(draft.arguments, piece)
        self._open_call = draft if _field(call, "willContinue") else None

    def _add_built_in(self, tool: str, arguments: Json = None, call_id: Json = None) -> ToolCallDraft:
        return self._answer.add_tool_call(tool, arguments, call_id, is_built_in=True, choice=self._number)

    def _note_built_in(self, tool: str, argument: str, values: Json) -> None:
        """Note the use of a tool that shows only in the metadata, which a stream may repeat."""
        if not values or self._lists_built_in:
            return
        if tool not in self._built_in:
            self._built_in[tool] = self._add_built_in(tool)
        self._built_in[tool].arguments = {argument: values}


def _add_argument(arguments: Json, piece: Json) -> None:
    """Put one of Vertex's `partialArgs` at its path. The pieces of a text are joined."""
    path, _ = json_paths.read_path(_field(piece, "jsonPath"))
    steps = [int(step) if step.isdecimal() and not json_paths.is_quoted(step) else step for step in path]
    parent = arguments
    for step, next_step in pairwise(steps):
        parent = _child(parent, step, [] if isinstance(next_step, int) else {})
    text = _field(piece, "stringValue")
    earlier = _child(parent, steps[-1], None)
    if text is not None:
        parent[steps[-1]] = (earlier or "") + text
    elif earlier is None:
        number = _field(piece, "numberValue")
        parent[steps[-1]] = _field(piece, "boolValue") if number is None else number


def _child(parent: Json, step: str | int, default: Json) -> Json:
    if isinstance(parent, dict):
        return parent.setdefault(step, default)
    if step == len(parent):
        parent.append(default)
    return parent[step]


def _usage(counts: Json) -> Usage:
    def tokens(name: str) -> int | None:
        return count(counts, name, _in_snake_case(name))

    if tokens("promptTokenCount") is None:
        return Usage()
    return Usage(
        input_tokens=total(tokens("promptTokenCount"), tokens("toolUsePromptTokenCount")),
        # Google leaves out a count of 0.
        output_tokens=total(0, tokens("candidatesTokenCount"), tokens("thoughtsTokenCount")),
        cache_read_tokens=tokens("cachedContentTokenCount"),
    )


def _field(fields: Json, name: str) -> Json:
    """Return a field by its name in JSON, or by the one that it has in the SDK's objects."""
    return fields[name] if name in fields else fields.get(_in_snake_case(name))


@cache
def _in_snake_case(name: str) -> str:
    return re.sub("([A-Z])", r"_\1", name).lower()
