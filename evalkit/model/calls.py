"""Calls, as reports list them and as asserts and scorers get them."""

from typing import Literal, NamedTuple

from evalkit.model.settings import Json


class Usage(NamedTuple):
    """The tokens of one call to a model. None is a count that is not known; a refused request used 0."""

    input_tokens: int | None = None  # with the cached ones, read or written
    output_tokens: int | None = None  # with those of reasoning; 0 for embeddings
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None


class ModelUsage(NamedTuple):
    """All that the price of one call depends on. The fields are those of `ModelCall`."""

    model: str | None
    requested_model: str | None
    provider: str | None
    usage: Usage


class ToolCall(NamedTuple):
    """A model's use of a tool."""

    name: str
    arguments: Json = None  # as data; the text as it came, where that is not JSON
    id: str | None = None
    is_built_in: bool = False  # the provider ran it, as with web search and MCP, and not the program


class Message(NamedTuple):
    """One text that a request gave a model."""

    # "tool": a result; "tools": definitions; "unread": a mark for an image, a file or a kept conversation
    role: Literal["system", "user", "assistant", "tool", "tools", "unread"]
    text: str


class ModelCall(NamedTuple):
    """What a model was asked and what it answered, in the same form for every API."""

    # openai-chat, openai-responses, embeddings, anthropic, gemini, bedrock, ollama, non-text or other
    api: str
    provider: str | None = None  # as far as the address tells: "openai", "azure", "groq", "aws"…
    requested_model: str | None = None
    model: str | None = None  # the one that answered, if the answer names it
    usage: Usage = Usage()
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str | None = None  # in the API's own word
    is_complete: bool = True  # false if the answer was cut off or unreadable, so tool calls may be missing
    surcharge: str | None = None  # what it is billed for besides text tokens at the standard rate
    why_unknown: str | None = None  # where the answer is in no cassette
    id: str | None = None  # only where a later request can continue from this answer
    # In a `Run`, these four are None unless the suite has `keeps_model_texts`.
    other_choices: str | None = None  # the text and reasoning of the choices after the first
    text: str | None = None
    reasoning: str | None = None
    given: tuple[Message, ...] | None = None

    @property
    def is_language_model(self) -> bool:
        """Whether it may have written a text or called a tool."""
        return self.api not in ("embeddings", "non-text")

    @classmethod
    def unknown(cls, why: str) -> "ModelCall":
        """Return a call that may have been made, and of which nothing is known."""
        return cls("other", is_complete=False, why_unknown=why)

    @classmethod
    def from_json(cls, fields: list[Json]) -> "ModelCall":
        """Rebuild a call from the nested lists that `json` makes of it."""
        call = cls(*fields)
        return call._replace(
            usage=Usage(*call.usage),
            tool_calls=tuple(ToolCall(*each) for each in call.tool_calls),
            given=None if call.given is None else tuple(Message(*each) for each in call.given),
        )


class CallSummary(NamedTuple):
    """One call, as reports list it, and as asserts and scorers get it."""

    engine: str
    request: str  # "GET https://…"
    outcome: str  # "200", "timeout", "abandoned", "not recorded"…
    size: int = 0
    # Only a replay has the rest.
    position: int = 0  # from 1, in the order that the program made them; thread timing does not change it
    start_ms: int | None = None  # on the replay's clock; None where real time had a part in the case
    duration_ms: int | None = None
    model_call: ModelCall | None = None
    statement: str = ""  # its SQL, Redis commands or gRPC method, where the suite keeps texts or excerpts
    sent: str = ""  # these two are the excerpts
    received: str = ""
    inner_calls: tuple[ModelCall, ...] = ()  # those that a recorded function made

    @property
    def model_calls(self) -> tuple[ModelCall, ...]:
        """The calls to models that this call is, or that were made inside it."""
        return self.inner_calls or ((self.model_call,) if self.model_call else ())
