"""Anthropic's Messages API, which is the same on Vertex and in Bedrock's InvokeModel."""

from evalkit.cassette.model_apis.answer import Answer, Event, ToolCallDraft, count, total
from evalkit.model import Json, Usage

API = "anthropic"


def recognises(event: Event) -> bool:
    """Say whether an event is of this API."""
    if event.get("type") == "message":
        return "stop_reason" in event or "usage" in event
    return event.get("type") in ("message_start", "content_block_start", "content_block_delta")


def read(events: list[Event]) -> Answer:
    """Put an answer together."""
    answer = Answer(API)
    calls: dict[object, ToolCallDraft | None] = {}  # by the index of the block
    for event in events:
        event_type = event.get("type")
        delta = event.get("delta") or {}
        if event_type in ("message", "message_start"):
            message = event.get("message", event)
            for index, block in enumerate(message.get("content") or ()):
                calls[index] = _add_block(answer, block)
            reason = message.get("stop_reason")
            answer.note(model=message.get("model"), counts=message.get("usage"), finish_reason=reason)
        elif event_type == "content_block_start":
            calls[event["index"]] = _add_block(answer, event["content_block"])
        elif event_type == "content_block_delta":
            _add_block(answer, delta)
            if draft := calls.get(event["index"]):
                draft.add(delta.get("partial_json"))
        elif event_type == "message_delta":
            answer.note(counts=event.get("usage"), finish_reason=delta.get("stop_reason"))
        if event_type in ("message", "message_stop") or delta.get("stop_reason"):
            answer.is_complete = True
    answer.usage = _usage(answer.counts)
    return answer


def _add_block(answer: Answer, block: Json) -> ToolCallDraft | None:
    """Add a block, or a piece of one. Return the tool call that it begins, if it does."""
    answer.add_text("text", block.get("text"))
    answer.add_text("reasoning", block.get("thinking"))
    block_type = str(block.get("type"))
    if not block_type.endswith("tool_use"):
        return None
    is_built_in = block_type != "tool_use"
    return answer.add_tool_call(block["name"], block.get("input"), block.get("id"), is_built_in=is_built_in)


def _usage(counts: Json) -> Usage:
    """Add up the steps where there are several, since the top counts leave out a compaction's."""
    steps = counts.get("iterations") or [counts]

    def tokens(name: str) -> int | None:
        known = [number for step in steps if (number := count(step, name)) is not None]
        return sum(known) if known else None

    read, written = tokens("cache_read_input_tokens"), tokens("cache_creation_input_tokens")
    return Usage(total(tokens("input_tokens"), read, written), tokens("output_tokens"), read, written)
