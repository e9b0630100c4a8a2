"""Ollama's own API: /api/chat and /api/generate."""

from evalkit.cassette.model_apis.answer import Answer, Event, count
from evalkit.model import Usage

API = "ollama"

_COUNTS = ("prompt_eval_count", "eval_count")


def recognises(event: Event) -> bool:
    """Say whether an event is of this API."""
    has_text = isinstance(event.get("message"), dict) or isinstance(event.get("response"), str)
    return has_text and isinstance(event.get("done"), bool)


def read(events: list[Event]) -> Answer:
    """Put an answer together."""
    answer = Answer(API)
    for event in events:
        message = event.get("message") or {}
        answer.add_text("text", message.get("content") or event.get("response"))
        answer.add_text("reasoning", message.get("thinking") or event.get("thinking"))
        for call in message.get("tool_calls") or ():
            function = call["function"]
            answer.add_tool_call(function["name"], call_id=call.get("id")).add(function.get("arguments"))
        counts = {name: event.get(name) for name in _COUNTS}
        answer.note(model=event.get("model"), counts=counts, finish_reason=event.get("done_reason"))
        answer.is_complete = bool(event.get("done"))
    answer.usage = Usage(*(count(answer.counts, name) for name in _COUNTS))
    return answer
