"""OpenAI's chat and legacy completions, as OpenAI, Azure and the many compatible servers answer them."""

from evalkit.cassette.model_apis.answer import Answer, Event, ToolCallDraft, choice_number, count
from evalkit.model import Json, Usage

API = "openai-chat"


def recognises(event: Event) -> bool:
    """Say whether an event is of this API. A poll has `choices` too, and they may have a `text`."""
    choices = event.get("choices")
    if not isinstance(choices, list):
        return False
    if "completion" in str(event.get("object")):
        return True
    marks = {"delta", "message", "finish_reason"}
    return any(isinstance(choice, dict) and marks & choice.keys() for choice in choices)


def read(events: list[Event]) -> Answer:
    """Put an answer together."""
    answer = Answer(API)
    choices: dict[int, _Choice] = {}
    for event in events:
        for fields in event.get("choices") or ():
            number = choice_number(fields.get("index"))
            if number not in choices:
                choices[number] = _Choice(answer, number)
            choices[number].add(fields)
        groq = event.get("x_groq") or {}
        answer.note(model=event.get("model"), counts=event.get("usage") or groq.get("usage"))
    ends_with_usage = bool(events[-1].get("usage")) and not events[-1].get("choices")
    have_ended = bool(choices) and all(choice.has_ended for choice in choices.values())
    answer.is_complete = have_ended or ends_with_usage
    answer.usage = _usage(answer.counts)
    return answer


class _Choice:
    """Reads the pieces of one choice."""

    def __init__(self, answer: Answer, number: int) -> None:
        self.has_ended = False
        self._answer = answer
        self._number = number
        self._calls: dict[object, ToolCallDraft] = {}  # the latest at each index

    def add(self, fields: Json) -> None:
        is_whole = "delta" not in fields and bool(fields.get("message"))
        message = fields.get("delta") or fields.get("message") or {}
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        self._answer.add_text("reasoning", reasoning, self._number)
        self._answer.add_text("refusal", message.get("refusal"), self._number)
        self._answer.add_text("text", (message.get("audio") or {}).get("transcript"), self._number)
        self._add_content(message.get("content") or fields.get("text"))

        for tool in message.get("executed_tools") or ():  # Groq's own; a stream repeats each with its output
            if is_whole or tool.get("output") is None:
                name = tool.get("name") or tool.get("type")
                draft = self._answer.add_tool_call(name, is_built_in=True, choice=self._number)
                draft.add(tool.get("arguments"))
        for call in message.get("tool_calls") or ():
            self._add_tool_call(call, is_whole)
        if message.get("function_call"):
            self._add_tool_call({"index": "legacy", "function": message["function_call"]}, is_whole)

        reason = fields.get("finish_reason")
        self._answer.note(counts=fields.get("usage"), finish_reason=None if self._number else reason)
        self.has_ended = self.has_ended or is_whole or bool(reason)

    def _add_content(self, content: Json) -> None:
        """Add a text, or the list of blocks that Mistral's reasoning models give."""
        if not isinstance(content, list):
            self._answer.add_text("text", content, self._number)
            return
        for block in content:
            self._answer.add_text("text", block.get("text"), self._number)
            thinking = block.get("thinking")
            for thought in thinking if isinstance(thinking, list) else [{"text": thinking}]:
                self._answer.add_text("reasoning", thought.get("text"), self._number)

    def _add_tool_call(self, call: Json, is_whole: bool) -> None:
        function = call.get("function") or call.get("custom") or {}
        name, index = function.get("name"), call.get("index")
        draft = self._calls.get(index)
        if draft is None or is_whole or _starts_another(call, name, draft):
            draft = self._answer.add_tool_call(name, call_id=call.get("id"), choice=self._number)
            self._calls[index] = draft
        elif name and name != draft.name:  # some servers repeat it in every piece
            draft.name += name
        draft.add(function.get("arguments") or function.get("input"))


def _starts_another(call: Json, name: Json, latest: ToolCallDraft) -> bool:
    """Say whether a piece begins a new call. Some servers give all calls one index, or none."""
    if not name:
        return False
    if call.get("id") and latest.id and call["id"] != latest.id:
        return True
    has_arguments = bool((call.get("function") or {}).get("arguments"))
    if has_arguments and latest.pieces:
        return latest.pieces[-1].endswith("}") and not isinstance(latest.finish().arguments, str)
    return call.get("index") is None and not call.get("id")


def _usage(counts: Json) -> Usage:
    input_tokens = count(counts, "prompt_tokens")
    output_tokens = count(counts, "completion_tokens")
    all_tokens = count(counts, "total_tokens")
    if input_tokens is not None and output_tokens is not None and all_tokens:
        output_tokens = max(output_tokens, all_tokens - input_tokens)  # xAI and Gemini leave reasoning out
    read = count(counts, "prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens")
    written = count(counts, "prompt_tokens_details.cache_write_tokens", "cache_creation_input_tokens")
    return Usage(input_tokens, output_tokens, read, written)
