"""Puts a model's streamed answer back together: its text, reasoning and tool calls."""

import json
import re
from collections import defaultdict
from contextlib import suppress

from evalkit.model import Json

_LINE_END = re.compile(r"\r\n?")


def server_events(text: str) -> list[Json]:
    """Return the data of each server-sent event, parsed where it is JSON."""
    events = []
    for block in _LINE_END.sub("\n", text).split("\n\n"):
        data_lines = []
        for line in block.split("\n"):
            if line.startswith("data:"):
                data_lines.append(line.removeprefix("data:").removeprefix(" "))
        if data_lines and data_lines != ["[DONE]"]:
            events.append(_parse_if_json("\n".join(data_lines)))
    return events


def json_lines(text: str) -> list[Json] | None:
    """Return the JSON object on each line, or None if a line holds none. The last line may be cut off."""
    events = [_parse_if_json(line) for line in text.split("\n") if line.strip()]
    must_be_objects = events[:-1] if len(events) > 1 else events
    if events and all(isinstance(event, dict) for event in must_be_objects):
        return events
    return None


def assemble(events: list[Json]) -> dict[str, Json] | None:
    """Return what a model said in these events, or None if they are in no dialect that is known here."""
    if events and all(isinstance(event, str) for event in events):
        return {"text": "".join(events)}
    assembler = _Assembler()
    try:
        for event in events:
            if isinstance(event, dict):
                assembler.add_event(event)
        return assembler.answer()
    except (AttributeError, LookupError, TypeError):  # the events use a dialect's names, in another shape
        return None


def _parse_if_json(text: str) -> Json:
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith(("{", "[")):
            return json.loads(text)
    return text


class _Assembler:
    """Collects the pieces of an answer, with one method for the events of each dialect."""

    def __init__(self) -> None:
        self.is_known_dialect = False
        self.texts: dict[tuple[int, str], list[str]] = defaultdict(list)  # by choice, and kind of text
        self.tool_calls: dict[object, tuple[list[str], list[str]]] = {}  # pieces of the name and arguments
        self.metadata: dict[str, Json] = {}  # the model, the usage, why it finished, and any error

    def add_event(self, event: dict[str, Json]) -> None:
        event_type = str(event.get("type"))
        error = event.get("error")
        if not error and event_type == "error":
            error = event.get("message")
        self._add_metadata(error=error)

        if "choices" in event:
            self._openai_chat(event)
        elif event_type.startswith("response."):
            self._openai_responses(event_type.removeprefix("response."), event)
        elif event_type.startswith(("content_block_", "message_")):
            self._anthropic(event)
        elif "candidates" in event or "promptFeedback" in event:
            self._gemini(event)
        elif "done" in event and ("response" in event or "message" in event):
            self._ollama(event)
        else:
            return
        self.is_known_dialect = True

    def answer(self) -> dict[str, Json] | None:
        """Return the whole answer, or None if the events gave none."""
        if not self.is_known_dialect:
            return None
        answer: dict[str, Json] = {}
        for (choice, kind), pieces in sorted(self.texts.items()):
            label = f"{kind} {choice + 1}" if choice else kind
            answer[label] = "".join(pieces)

        tool_calls = []
        for name_pieces, argument_pieces in self.tool_calls.values():
            arguments = _parse_if_json("".join(argument_pieces) or "{}")
            tool_calls.append({"name": "".join(name_pieces), "arguments": arguments})
        if tool_calls:
            answer["tool_calls"] = tool_calls

        answer.update(self.metadata)
        return answer or None

    def _add_text(self, choice: int = 0, **pieces: str | None) -> None:
        """Add a piece to each kind of text that is given: `text`, `reasoning` or `refusal`."""
        for kind, piece in pieces.items():
            if piece:
                self.texts[choice, kind].append(piece)

    def _add_tool_call(self, key: object, name: str | None = None, arguments: Json = None) -> None:
        """Add pieces to the tool call with this key. The key is None for a call that comes whole."""
        if key is None:
            key = object()
        name_pieces, argument_pieces = self.tool_calls.setdefault(key, ([], []))
        if name and name not in name_pieces:  # some servers repeat it in every piece
            name_pieces.append(name)
        if arguments:
            argument_pieces.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def _add_metadata(self, **values: Json) -> None:
        """Keep the latest of each value that is not empty. Objects, such as the usage, are merged."""
        for name, value in values.items():
            if not value:
                continue
            earlier = self.metadata.get(name)
            if isinstance(earlier, dict) and isinstance(value, dict):
                value = earlier | value
            self.metadata[name] = value

    def _openai_chat(self, event: Json) -> None:
        self._add_metadata(model=event.get("model"), usage=event.get("usage"))
        for choice in event["choices"] or ():
            index = choice.get("index") or 0
            delta = choice.get("delta") or {}
            self._add_text(
                index,
                text=delta.get("content") or choice.get("text"),
                reasoning=delta.get("reasoning_content") or delta.get("reasoning"),
                refusal=delta.get("refusal"),
            )
            for call in delta.get("tool_calls") or ():
                function = call.get("function") or {}
                key = (index, call["index"]) if "index" in call else None
                self._add_tool_call(key, function.get("name"), function.get("arguments"))
            self._add_metadata(finish=choice.get("finish_reason"))

    def _openai_responses(self, event_type: str, event: Json) -> None:
        delta = event.get("delta")
        item = event.get("item") or {}
        if event_type == "output_text.delta":
            self._add_text(text=delta)
        elif event_type == "refusal.delta":
            self._add_text(refusal=delta)
        elif event_type in ("reasoning_text.delta", "reasoning_summary_text.delta"):
            self._add_text(reasoning=delta)
        elif event_type == "output_item.added" and item.get("type") == "function_call":
            self._add_tool_call(event["output_index"], item["name"])
        elif event_type == "function_call_arguments.delta":
            self._add_tool_call(event["output_index"], arguments=delta)
        elif event_type in ("completed", "incomplete", "failed"):
            self._add_metadata(finish=event_type)
        response = event.get("response") or {}
        self._add_metadata(
            model=response.get("model"), usage=response.get("usage"), error=response.get("error")
        )

    def _anthropic(self, event: Json) -> None:
        message = event.get("message") or {}
        block = event.get("content_block") or {}
        delta = event.get("delta") or {}
        for part in (block, delta):
            self._add_text(text=part.get("text"), reasoning=part.get("thinking"))
        if "name" in block or "partial_json" in delta:
            self._add_tool_call(event["index"], block.get("name"), delta.get("partial_json"))
        usage = event.get("usage") or message.get("usage")
        self._add_metadata(model=message.get("model"), usage=usage, finish=delta.get("stop_reason"))

    def _gemini(self, event: Json) -> None:
        feedback = event.get("promptFeedback") or {}
        self._add_metadata(
            model=event.get("modelVersion"),
            usage=event.get("usageMetadata"),
            finish=feedback.get("blockReason"),
        )
        for candidate in event.get("candidates") or ():
            index = candidate.get("index") or 0
            content = candidate.get("content") or {}
            for part in content.get("parts") or ():
                if part.get("thought"):
                    self._add_text(index, reasoning=part.get("text"))
                else:
                    self._add_text(index, text=part.get("text"))
                call = part.get("functionCall")
                if call:
                    self._add_tool_call(None, call.get("name"), call.get("args"))
            self._add_metadata(finish=candidate.get("finishReason"))

    def _ollama(self, event: Json) -> None:
        message = event.get("message") or {}
        self._add_text(
            text=message.get("content") or event.get("response"),
            reasoning=message.get("thinking") or event.get("thinking"),
        )
        for call in message.get("tool_calls") or ():
            function = call["function"]
            self._add_tool_call(None, function["name"], function.get("arguments"))
        self._add_metadata(model=event.get("model"), finish=event.get("done_reason"))
