"""Chooses the decoder for an answer, and joins what it reads to what the request and the address tell."""

import json
from contextlib import suppress
from typing import Protocol

from evalkit.cassette.calls import Call
from evalkit.cassette.model_apis import (
    anthropic,
    bedrock,
    embeddings,
    gemini,
    ollama,
    openai_chat,
    openai_responses,
)
from evalkit.cassette.model_apis.addresses import Address, read_address
from evalkit.cassette.model_apis.answer import Answer, Event, text_or_none
from evalkit.cassette.model_apis.events import events_in
from evalkit.cassette.model_apis.prompts import given_in
from evalkit.model import Json, Message, ModelCall, Usage

_ODD_SHAPE = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_NO_TOKENS = Usage(0, 0, 0, 0)


class _Decoder(Protocol):
    def recognises(self, event: Event) -> bool: ...

    def read(self, events: list[Event]) -> Answer: ...


_DECODERS: tuple[_Decoder, ...] = (
    openai_chat,
    openai_responses,
    anthropic,
    gemini,
    ollama,
    embeddings,
    bedrock,
)


def assemble(events: list[Json], fallback: _Decoder | None = None) -> Answer | None:
    """Return the answer that events add up to, or None if they are of no API that is known here."""
    objects = [event for event in events if isinstance(event, dict)]
    with suppress(*_ODD_SHAPE):
        decoder = next((each for each in _DECODERS if any(map(each.recognises, objects))), fallback)
        if decoder:
            answer = decoder.read(objects)
            answer.error = next(filter(None, map(_error_in, objects)), answer.error)
            return answer
    return None


def read_model_call(call: Call, with_texts: bool) -> ModelCall | None:
    """Read a call that may be a model's."""
    address = read_address(call.request.url)
    request = _parsed(call.request.body)
    request = request if isinstance(request, dict) else {}
    answer = _answer_to(call, address)
    if answer is None or (answer.api == embeddings.API and not address.api and "model" not in request):
        answer = _missing_answer(call, address, request)
    if answer is None:
        return None
    model_call = ModelCall(
        api=answer.api,
        provider=address.provider,
        requested_model=text_or_none(request.get("model")) or address.model,
        model=answer.model,
        usage=answer.usage,
        tool_calls=answer.tool_calls(),
        finish_reason=answer.finish_reason,
        is_complete=answer.is_complete,
    )
    if not with_texts:
        return model_call
    text = answer.text("text") or answer.text("refusal")
    return model_call._replace(text=text, reasoning=answer.text("reasoning"), given=_given(request))


def _answer_to(call: Call, address: Address) -> Answer | None:
    response = call.response
    if response is None or _was_refused(call):
        return None
    if call.kind == "function":
        value = _parsed(response.body)
        events = value if isinstance(value, list) else [value]
    else:
        events = events_in(response.body)
    events = [event for event in events if isinstance(event, dict)]
    answer = assemble(events, fallback=bedrock if address.api == bedrock.API else None)
    if answer is None:
        return None
    billed = bedrock.billed_usage(events, response.headers)
    if answer.usage.input_tokens is None and billed.input_tokens is not None:
        answer.usage = billed._replace(output_tokens=billed.output_tokens or answer.usage.output_tokens)
    elif not answer.is_complete or answer.usage.input_tokens == 0:  # any counts are those of its beginning
        answer.usage = Usage()
    return answer


def _missing_answer(call: Call, address: Address, request: dict[str, Json]) -> Answer | None:
    """Return an empty answer if the request alone shows that a model was asked."""
    has_model = isinstance(request.get("model"), str)
    is_chat = has_model and "messages" in request and "token" not in call.request.url.rpartition("/")[2]
    if not (address.is_sure or (address.api and has_model) or is_chat):
        return None
    answer = Answer(address.api or "other")
    if _was_refused(call):
        answer.usage = _NO_TOKENS
        answer.is_complete = True
    return answer


def _was_refused(call: Call) -> bool:
    """Say whether the request never reached a model."""
    if call.response:
        return call.response.status >= 300
    return bool(call.failure and call.failure.phase != "read" and call.failure.kind != "not recorded")


def _error_in(event: Event) -> Json:
    return event.get("error") or (event.get("message") if event.get("type") == "error" else None)


def _given(request: dict[str, Json]) -> tuple[Message, ...]:
    with suppress(*_ODD_SHAPE):
        return given_in(request)
    return ()


def _parsed(body: bytes) -> Json:
    """Return a body's JSON, with the objects of a recorded function as plain data, or None."""
    with suppress(ValueError, RecursionError):
        return json.loads(body, object_hook=lambda value: value.get("value") if "$type" in value else value)
    return None
