"""A streamed answer, put back together: its text, reasoning and tool calls."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from evalkit.model import Json

_LINE_END = re.compile(r"\r\n?")


def server_events(text: str) -> list[Json]:
    """The data of each server-sent event, parsed where it is JSON."""
    events = []
    for block in _LINE_END.sub("\n", text).split("\n\n"):
        lines = [line[5:].removeprefix(" ") for line in block.split("\n") if line.startswith("data:")]
        if lines and lines != ["[DONE]"]:
            events.append(_parsed("\n".join(lines)))
    return events


def json_lines(text: str) -> list[Json] | None:
    """None unless every line is a JSON object. The last may be cut off."""
    events = [_parsed(line) for line in text.split("\n") if line.strip()]
    whole = events[:-1] or events
    return events if whole and all(isinstance(event, dict) for event in whole) else None


def assemble(events: list[Json]) -> dict[str, Json] | None:
    """What a model said in these events; None where they are in no dialect known here."""
    if events and all(isinstance(event, str) for event in events):
        return {"text": "".join(events)}
    answer = _Answer()
    try:
        for event in events:
            if isinstance(event, dict):
                answer.add(event)
        return answer.whole()
    except (AttributeError, LookupError, TypeError):  # a dialect's names, with another shape
        return None


def _parsed(text: str) -> Json:
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith(("{", "[")):
            return json.loads(text)
    return text


class _Answer:
    def __init__(self) -> None:
        self.is_known = False
        self.texts: dict[tuple[int, str], list[str]] = defaultdict(list)  # by choice and kind
        self.tools: dict[object, tuple[list[str], list[str]]] = {}  # pieces of the name and the arguments
        self.facts: dict[str, Json] = {}

    def add(self, event: dict[str, Json]) -> None:
        kind = str(event.get("type"))
        self._note(error=event.get("error") or (kind == "error" and event.get("message")))
        if "choices" in event:
            self._openai_chat(event)
        elif kind.startswith("response."):
            self._openai_responses(kind.removeprefix("response."), event)
        elif kind.startswith(("content_block_", "message_")):
            self._anthropic(event)
        elif "candidates" in event or "promptFeedback" in event:
            self._gemini(event)
        elif "done" in event and ("response" in event or "message" in event):
            self._ollama(event)
        else:
            return
        self.is_known = True

    def whole(self) -> dict[str, Json] | None:
        texts = {
            f"{kind} {choice + 1}" if choice else kind: "".join(pieces)
            for (choice, kind), pieces in sorted(self.texts.items())
        }
        tools = list(self._tool_calls())
        answer = texts | ({"tool_calls": tools} if tools else {})
        is_model = self.is_known and (answer or self.facts)
        return answer | self.facts if is_model else None

    def _tool_calls(self) -> Iterator[Json]:
        for name, arguments in self.tools.values():
            yield {"name": "".join(name), "arguments": _parsed("".join(arguments) or "{}")}

    def _say(self, choice: int = 0, **pieces: str | None) -> None:
        for kind, piece in pieces.items():
            if piece:
                self.texts[choice, kind].append(piece)

    def _call(self, slot: object, name: str | None = None, arguments: Json = None) -> None:
        """Adds to the tool call in `slot`. One that comes whole has None for its slot."""
        names, pieces = self.tools.setdefault(object() if slot is None else slot, ([], []))
        if name and name not in names:  # some servers repeat it in every piece
            names.append(name)
        if arguments:
            pieces.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def _note(self, **facts: Json) -> None:
        for name, value in facts.items():
            if value:
                earlier = self.facts.get(name)
                self.facts[name] = earlier | value if type(earlier) is type(value) is dict else value

    def _openai_chat(self, event: Json) -> None:
        self._note(model=event.get("model"), usage=event.get("usage"))
        for choice in event["choices"] or ():
            number, delta = choice.get("index") or 0, choice.get("delta") or {}
            self._say(
                number,
                text=delta.get("content") or choice.get("text"),
                reasoning=delta.get("reasoning_content") or delta.get("reasoning"),
                refusal=delta.get("refusal"),
            )
            for call in delta.get("tool_calls") or ():
                function = call.get("function") or {}
                slot = (number, call["index"]) if "index" in call else None
                self._call(slot, function.get("name"), function.get("arguments"))
            self._note(finish=choice.get("finish_reason"))

    def _openai_responses(self, kind: str, event: Json) -> None:
        delta, item, response = event.get("delta"), event.get("item") or {}, event.get("response") or {}
        if kind == "output_text.delta":
            self._say(text=delta)
        elif kind == "refusal.delta":
            self._say(refusal=delta)
        elif kind in ("reasoning_text.delta", "reasoning_summary_text.delta"):
            self._say(reasoning=delta)
        elif kind == "output_item.added" and item.get("type") == "function_call":
            self._call(event["output_index"], item["name"])
        elif kind == "function_call_arguments.delta":
            self._call(event["output_index"], arguments=delta)
        elif kind in ("completed", "incomplete", "failed"):
            self._note(finish=kind)
        self._note(model=response.get("model"), usage=response.get("usage"), error=response.get("error"))

    def _anthropic(self, event: Json) -> None:
        message, block, delta = (event.get(name) or {} for name in ("message", "content_block", "delta"))
        for part in block, delta:
            self._say(text=part.get("text"), reasoning=part.get("thinking"))
        if "name" in block or "partial_json" in delta:
            self._call(event["index"], block.get("name"), delta.get("partial_json"))
        usage = event.get("usage") or message.get("usage")
        self._note(model=message.get("model"), usage=usage, finish=delta.get("stop_reason"))

    def _gemini(self, event: Json) -> None:
        blocked = (event.get("promptFeedback") or {}).get("blockReason")
        self._note(model=event.get("modelVersion"), usage=event.get("usageMetadata"), finish=blocked)
        for candidate in event.get("candidates") or ():
            for part in (candidate.get("content") or {}).get("parts") or ():
                kind = "reasoning" if part.get("thought") else "text"
                self._say(candidate.get("index") or 0, **{kind: part.get("text")})
                if call := part.get("functionCall"):
                    self._call(None, call.get("name"), call.get("args"))
            self._note(finish=candidate.get("finishReason"))

    def _ollama(self, event: Json) -> None:
        message = event.get("message") or {}
        self._say(
            text=message.get("content") or event.get("response"),
            reasoning=message.get("thinking") or event.get("thinking"),
        )
        for call in message.get("tool_calls") or ():
            self._call(None, call["function"]["name"], call["function"].get("arguments"))
        self._note(model=event.get("model"), finish=event.get("done_reason"))
