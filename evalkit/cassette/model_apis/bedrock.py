"""Amazon Bedrock: Converse, and InvokeModel for the models that speak no other API here."""

from evalkit.cassette.calls import Headers
from evalkit.cassette.model_apis.answer import Answer, Event, ToolCallDraft, count, total
from evalkit.model import Json, Usage

API = "bedrock"

_METRICS = "amazon-bedrock-invocationMetrics"  # in the last event of InvokeModel's stream
_CONVERSE_EVENTS = ("messageStart", "contentBlockStart", "contentBlockDelta")
# The names that Titan, Llama, Mistral, Cohere and the first Claude models have for the same things.
_CHOICE_LISTS = ("results", "outputs", "generations")
_TEXT_FIELDS = ("outputText", "generation", "completion", "text")
_REASON_FIELDS = ("completionReason", "stop_reason", "finish_reason", "stopReason")


def recognises(event: Event) -> bool:
    """Say whether an event is of this API."""
    if "stopReason" in event and "output" in event:
        return True
    return any(name in event for name in (*_CONVERSE_EVENTS, _METRICS))


def read(events: list[Event]) -> Answer:
    """Put an answer together."""
    answer = Answer(API)
    calls: dict[object, ToolCallDraft] = {}  # by the index of the block
    for event in events:
        message = (event.get("output") or {}).get("message") or {}
        for index, block in enumerate(message.get("content") or ()):
            _add_block(answer, block, calls, index)
        if piece := event.get("contentBlockStart") or event.get("contentBlockDelta"):
            _add_block(
                answer, piece.get("start") or piece.get("delta") or {}, calls, piece.get("contentBlockIndex")
            )
        _add_plain_text(answer, event.get("messageStop") or event)
        answer.note(counts=(event.get("metadata") or event).get("usage"))
    answer.is_complete = answer.finish_reason is not None
    answer.usage = _usage(answer.counts)
    return answer


def billed_usage(events: list[Event], headers: Headers) -> Usage:
    """Return what InvokeModel says that a call used, whichever API its model speaks."""
    if events and _METRICS in events[-1]:
        return _usage(events[-1][_METRICS])
    numbers = {name.lower(): int(value) for name, value in headers if value.isdecimal() and len(value) < 20}

    def tokens(kind: str) -> int | None:
        return numbers.get(f"x-amzn-bedrock-{kind}-token-count")

    read, written = tokens("cache-read-input"), tokens("cache-write-input")
    return Usage(total(tokens("input"), read, written), tokens("output"), read, written)


def _add_block(answer: Answer, block: Json, calls: dict[object, ToolCallDraft], index: object) -> None:
    """Add a block of Converse, or a piece of one."""
    answer.add_text("text", block.get("text"))
    for cited in (block.get("citationsContent") or {}).get("content") or ():
        answer.add_text("text", cited.get("text"))
    reasoning = block.get("reasoningContent") or {}
    answer.add_text("reasoning", reasoning.get("reasoningText", reasoning).get("text"))
    tool = block.get("toolUse")
    if tool:
        if "name" in tool:
            is_built_in = tool.get("type") == "server_tool_use"
            calls[index] = answer.add_tool_call(
                tool["name"], None, tool.get("toolUseId"), is_built_in=is_built_in
            )
        calls[index].add(tool.get("input"))


def _add_plain_text(answer: Answer, event: Event) -> None:
    choices = next((event[name] for name in _CHOICE_LISTS if name in event), [event])
    for number, choice in enumerate(choices):
        if choice.get("event_type") != "stream-end":
            answer.add_text("text", next(filter(None, map(choice.get, _TEXT_FIELDS)), None), number)
        answer.note(finish_reason=next(filter(None, map(choice.get, _REASON_FIELDS)), None))
        for call in choice.get("tool_calls") or ():  # Cohere's
            answer.add_tool_call(call["name"], call.get("parameters"), choice=number)


def _usage(counts: Json) -> Usage:
    read = count(counts, "cacheReadInputTokens", "cacheReadInputTokenCount")
    written = count(counts, "cacheWriteInputTokens", "cacheWriteInputTokenCount")
    input_tokens = total(count(counts, "inputTokens", "inputTokenCount"), read, written)
    return Usage(input_tokens, count(counts, "outputTokens", "outputTokenCount"), read, written)
