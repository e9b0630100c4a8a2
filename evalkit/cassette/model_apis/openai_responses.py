"""OpenAI's Responses API, whose answer is a list of items."""

from collections import defaultdict

from evalkit.cassette.model_apis.answer import Answer, Event, TextKind, count
from evalkit.model import Json, Usage

API = "openai-responses"

_ENDS = ("completed", "incomplete", "failed", "cancelled")
# By the type of a part, which is also what its events are named after.
_TEXT_KINDS: dict[str, TextKind] = {
    "output_text": "text",
    "refusal": "refusal",
    "reasoning_text": "reasoning",
    "summary_text": "reasoning",
    "reasoning_summary_text": "reasoning",
}
# What events that carry arguments are named after → the item's field that they fill.
_ARGUMENT_FIELDS = {
    "function_call_arguments": "arguments",
    "mcp_call_arguments": "arguments",
    "custom_tool_call_input": "input",
    "code_interpreter_call_code": "code",
}
_RUN_BY_THE_PROGRAM = ("function", "custom_tool", "computer", "local_shell", "shell", "apply_patch")


def recognises(event: Event) -> bool:
    """Say whether an event is of this API."""
    return str(event.get("type")).startswith("response.") or _is_whole(event)


def read(events: list[Event]) -> Answer:
    """Put an answer together."""
    answer = Answer(API)
    items: dict[object, _Item] = defaultdict(_Item)
    final_output = None
    for event in events:
        if "response" not in event and not _is_whole(event):
            items[event.get("output_index")].add(event)
            continue
        response = event.get("response", event)
        answer.note(model=response.get("model"), counts=response.get("usage"))
        answer.error = response.get("error")
        status = str(event.get("type") or response.get("status") or "completed").removeprefix("response.")
        if status in _ENDS:
            answer.note(finish_reason=status)
            answer.is_complete = True
            final_output = response.get("output")
    for item in final_output or [item.as_far_as_known() for item in items.values()]:
        _add_item(answer, item)
    answer.usage = Usage(
        input_tokens=count(answer.counts, "input_tokens"),
        output_tokens=count(answer.counts, "output_tokens"),
        cache_read_tokens=count(answer.counts, "input_tokens_details.cached_tokens"),
        cache_write_tokens=count(answer.counts, "input_tokens_details.cache_write_tokens"),
    )
    return answer


def _is_whole(event: Event) -> bool:
    return event.get("object") in ("response", "response.compaction") and "output" in event


class _Item:
    """Collects the events of one item, for a stream that does not end with the whole answer."""

    def __init__(self) -> None:
        self._fields: dict[str, Json] = {}
        self._pieces: dict[tuple[str, object], list[str]] = defaultdict(list)  # by subject and part

    def add(self, event: Event) -> None:
        subject, _, stage = str(event.get("type")).removeprefix("response.").rpartition(".")
        key = (subject, event.get("content_index", event.get("summary_index")))
        if subject == "output_item":
            self._fields = event["item"]
            if stage == "done":
                self._pieces.clear()
        elif subject in _TEXT_KINDS or subject in _ARGUMENT_FIELDS:
            if stage == "delta":
                self._pieces[key].append(event["delta"])
            elif stage == "done":
                whole = event.get(_ARGUMENT_FIELDS.get(subject, "text")) or event.get("refusal")
                self._pieces[key] = [whole] if whole else self._pieces[key]

    def as_far_as_known(self) -> dict[str, Json]:
        item = dict(self._fields)
        parts = []
        for (subject, _), pieces in self._pieces.items():
            if subject in _ARGUMENT_FIELDS:
                item[_ARGUMENT_FIELDS[subject]] = "".join(pieces)
            else:
                parts.append({"type": subject, "text": "".join(pieces)})
        return item | {"summary": [], "content": parts} if parts else item


def _add_item(answer: Answer, item: Json) -> None:
    item_type = str(item.get("type", "message"))
    if item_type.endswith("_call"):
        _add_tool_call(answer, item_type.removesuffix("_call"), item)
    elif item_type in ("message", "reasoning"):
        for part in (*(item.get("summary") or ()), *(item.get("content") or ())):
            if part.get("type") in _TEXT_KINDS:
                answer.add_text(_TEXT_KINDS[part["type"]], part.get("text") or part.get("refusal"))


def _add_tool_call(answer: Answer, tool: str, item: Json) -> None:
    details = {
        name: item[name] for name in ("queries", "code", "actions", "revised_prompt") if item.get(name)
    }
    draft = answer.add_tool_call(
        name=item.get("name") or tool,
        arguments=item.get("input") or item.get("action") or item.get("operation") or details,
        call_id=item.get("call_id") or item.get("id"),
        is_built_in=tool not in _RUN_BY_THE_PROGRAM and item.get("execution") != "client",
    )
    draft.add(item.get("arguments"))
