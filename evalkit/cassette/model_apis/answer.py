"""A model's answer, as a decoder puts it together."""

from collections import defaultdict
from typing import Literal, TypeAlias

from evalkit.cassette.model_apis.events import parse_if_json
from evalkit.model import Json, ToolCall, Usage

Event: TypeAlias = dict[str, Json]  # one of a stream, or all of an answer that was not streamed
TextKind: TypeAlias = Literal["text", "reasoning", "refusal"]


class ToolCallDraft:
    """A tool call whose arguments come whole, or in pieces of JSON."""

    def __init__(self, name: Json, arguments: Json, call_id: Json, is_built_in: bool) -> None:
        self.name = text_or_none(name) or ""
        self.id = text_or_none(call_id)
        self.arguments = arguments  # any pieces take their place
        self.pieces: list[str] = []
        self._is_built_in = is_built_in

    def add(self, piece: Json) -> None:
        """Add a piece of the arguments. Some servers send them all as data."""
        if isinstance(piece, str):
            self.pieces.append(piece)
        elif piece:
            self.arguments = piece

    def finish(self) -> ToolCall:
        """Return the call as far as it has come."""
        text = "".join(self.pieces)
        arguments = parse_if_json(text) if text else self.arguments
        return ToolCall(self.name, {} if arguments is None else arguments, self.id, self._is_built_in)


class Answer:
    """Collects the pieces of an answer. A request may ask for several choices, which count from 0."""

    def __init__(self, api: str) -> None:
        self.api = api
        self.id: str | None = None
        self.model: str | None = None
        self.finish_reason: str | None = None
        self.error: Json = None
        self.is_complete = False
        self.counts: dict[str, Json] = {}  # the usage, in the API's own words
        self.usage = Usage()
        self._texts: dict[tuple[int, TextKind], list[str]] = defaultdict(list)
        self._tool_calls: list[tuple[int, ToolCallDraft]] = []

    def add_text(self, kind: TextKind, piece: Json, choice: int = 0) -> None:
        """Add a piece of text, if it is one."""
        if text_or_none(piece):
            self._texts[choice, kind].append(piece)

    def add_tool_call(
        self,
        name: Json,
        arguments: Json = None,
        call_id: Json = None,
        *,
        is_built_in: bool = False,
        choice: int = 0,
    ) -> ToolCallDraft:
        """Add a tool call, and return it for the pieces that follow."""
        draft = ToolCallDraft(name, arguments, call_id, is_built_in)
        self._tool_calls.append((choice, draft))
        return draft

    def note(self, *, model: Json = None, counts: Json = None, finish_reason: Json = None) -> None:
        """Keep the latest of each that is given. A null count leaves the earlier one."""
        self.model = text_or_none(model) or self.model
        self.finish_reason = text_or_none(finish_reason) or self.finish_reason
        if isinstance(counts, dict):
            self.counts.update((name, value) for name, value in counts.items() if value is not None)

    def text(self, kind: TextKind) -> str:
        """Return one kind of text of the first choice."""
        return "".join(self._texts.get((0, kind), ()))

    def other_choices(self) -> str:
        """Return all the texts of the choices after the first."""
        return "\n".join("".join(pieces) for (choice, _), pieces in sorted(self._texts.items()) if choice)

    def tool_calls(self) -> tuple[ToolCall, ...]:
        """Return the tool calls of each choice in turn, since the program may act on any."""
        return tuple(draft.finish() for _, draft in sorted(self._tool_calls, key=lambda pair: pair[0]))

    def as_data(self) -> dict[str, Json]:
        """Return every choice, for people to read. Ids are left out, since each recording has new ones."""
        data: dict[str, Json] = {}
        for (choice, kind), pieces in sorted(self._texts.items()):
            data[f"{kind} {choice + 1}" if choice else kind] = "".join(pieces)
        for _, draft in self._tool_calls:
            call = draft.finish()
            calls = data.setdefault("tool_calls", [])
            calls.append({"name": call.name, "arguments": call.arguments})
        facts = {"model": self.model, "usage": self.counts, "finish": self.finish_reason, "error": self.error}
        return data | {name: value for name, value in facts.items() if value}


def text_or_none(value: Json) -> str | None:
    """Return a value if it is a text that is not empty."""
    return value if isinstance(value, str) and value else None


def choice_number(value: Json) -> int:
    """Return the number of a choice. An API leaves out that of the first."""
    return value if isinstance(value, int) else 0


def count(counts: Json, *paths: str) -> int | None:
    """Return the number of tokens at the first of these dotted paths that has one."""
    for path in paths:
        value = counts
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is int and value >= 0:
            return value
    return None


def total(main: int | None, *others: int | None) -> int | None:
    """Add to a count those that an API keeps apart from it, and leaves out where there are none."""
    return None if main is None else main + sum(filter(None, others))
