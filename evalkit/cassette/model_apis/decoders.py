"""Chooses the decoder for an answer, and joins what it reads to what the request and the address tell."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from evalkit.cassette.calls import Call, CallKind
from evalkit.cassette.model_apis import (
    anthropic,
    bedrock,
    embeddings,
    gemini,
    ollama,
    openai_chat,
    openai_responses,
    unread,
)
from evalkit.cassette.model_apis.addresses import OTHER, Address, read_address
from evalkit.cassette.model_apis.answer import Answer, Event, text_or_none
from evalkit.cassette.model_apis.events import events_in
from evalkit.cassette.model_apis.prompts import given_in
from evalkit.model import Json, Message, ModelCall, Usage

_ODD_SHAPE = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_PROTOBUF_WRAPPERS = ("fields", "struct_value", "string_value", "number_value", "bool_value")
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
    request = _parsed(call.request.body, _untagged)
    request = request if isinstance(request, dict) else {}
    requested_model = text_or_none(request.get("model")) or address.model
    answer = _answer_to(call, address) or _missing_answer(call, address, request)
    if answer is None or _is_data(answer, requested_model):
        return None
    model_call = ModelCall(
        api=answer.api,
        provider=address.provider,
        requested_model=requested_model,
        model=answer.model,
        usage=answer.usage,
        tool_calls=answer.tool_calls(),
        finish_reason=answer.finish_reason,
        is_complete=answer.is_complete,
        surcharge=unread.surcharge(answer, request),
        id=answer.id,
    )
    if not with_texts:
        return model_call
    text = answer.text("text") or answer.text("refusal")
    return model_call._replace(
        text=text,
        reasoning=answer.text("reasoning"),
        given=_given(request),
        other_choices=answer.other_choices(),
    )


def _answer_to(call: Call, address: Address) -> Answer | None:
    response = call.response
    if response is None or _was_refused(call):
        return None
    events = _events_of(call.kind, response.body)
    answer = assemble(events, fallback=bedrock if address.api == bedrock.API else None)
    if answer is None:
        return None
    if answer.api == openai_responses.API:
        answer.id = text_or_none((events[0].get("response") or events[0]).get("id"))
    if not answer.is_complete or answer.usage.input_tokens == 0:  # counts of its beginning, or made-up ones
        answer.usage = Usage()
    billed = bedrock.billed_usage(events, response.headers)
    if answer.usage.input_tokens is None and billed.input_tokens is not None:
        answer.usage = billed._replace(output_tokens=0) if answer.api == embeddings.API else billed
        answer.is_complete = True
    return answer


def _events_of(kind: CallKind, body: bytes) -> list[Event]:
    if kind == "http":
        values = events_in(body)
    elif kind == "grpc":
        values = [_parsed(line, _from_protobuf) for line in body.splitlines()]
    else:
        value = _parsed(body, _untagged)
        values = value if isinstance(value, list) else [value]
    return [value for value in values if isinstance(value, dict)]


def _is_data(answer: Answer, model: str | None) -> bool:
    """Say whether an answer's vectors may as well come from a database."""
    return answer.api == embeddings.API and not model and answer.usage.input_tokens is None


def _missing_answer(call: Call, address: Address, request: dict[str, Json]) -> Answer | None:
    """Return an empty answer if the request alone shows that a model was asked."""
    has_model = isinstance(request.get("model"), str)
    is_chat = has_model and "messages" in request and "token" not in call.request.url.rpartition("/")[2]
    api: str | None = address.api or OTHER
    if not (address.is_sure or (address.api and has_model) or is_chat):
        api = unread.api_of(call, address, request)
    if api is None:
        return None
    answer = Answer(api)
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


def _parsed(body: bytes, unwrap: Callable[[dict[str, Json]], Json]) -> Json:
    """Return a body's JSON as plain data, or None."""
    with suppress(*_ODD_SHAPE):
        return json.loads(body, object_hook=unwrap)
    return None


def _untagged(fields: dict[str, Json]) -> Json:
    """Take the name of its class off an object that a recorded function took or returned."""
    return fields.get("value") if "$type" in fields else fields


def _from_protobuf(fields: dict[str, Json]) -> Json:
    """Take off the messages that protobuf wraps JSON in, as it does a tool's arguments."""
    if len(fields) != 1:
        return fields
    ((name, value),) = fields.items()
    if name == "list_value":
        return value.get("values", [])
    if name == "null_value":
        return None
    return value if name in _PROTOBUF_WRAPPERS else fields
