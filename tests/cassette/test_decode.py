"""Answers are decoded, and models' streams assembled, in the shapes that real services use."""

import json

import pytest

from evalkit.cassette import decode
from evalkit.cassette.calls import Response


def response(body, content_type="application/json"):
    if isinstance(body, str):
        body = body.encode()
    return Response(200, "OK", (("Content-Type", content_type),), body)


def events(*items, end="\n\n"):
    return "".join(f"data: {json.dumps(item, ensure_ascii=False)}{end}" for item in items)


def chat(**delta):
    return {"choices": [{"index": 0, "delta": delta}]}


def gemini(*parts, **more):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **more}]}


def block(index, **delta):
    return {"type": "content_block_delta", "index": index, "delta": delta}


GEMINI = [
    gemini({"text": "hm", "thought": True}, {"text": "Green "}),
    gemini({"text": "茶\u2028"}, {"functionCall": {"name": "find", "args": {"q": 1}}}, finishReason="STOP"),
]
STREAMS = {
    "openai chat": events(
        {"choices": [], "prompt_filter_results": []},
        chat(role="assistant", content=None, reasoning_content="hm"),
        chat(content="Green "),
        chat(content="茶\u2028"),
        chat(tool_calls=[{"index": 0, "id": "c", "function": {"name": "find", "arguments": '{"q"'}}]),
        chat(tool_calls=[{"index": 0, "function": {"arguments": ": 1}"}}]),
    )
    + ": keep-alive\n\ndata: [DONE]\n\n",
    "openai responses": events(
        {"type": "response.reasoning_summary_text.delta", "delta": "hm"},
        {"type": "response.output_text.delta", "delta": "Green "},
        {"type": "response.output_text.delta", "delta": "茶\u2028"},
        {"type": "response.output_text.done", "text": "Green 茶\u2028"},
        {
            "type": "response.output_item.added",
            "output_index": 2,
            "item": {"type": "function_call", "name": "find"},
        },
        {"type": "response.function_call_arguments.delta", "output_index": 2, "delta": '{"q": 1}'},
    ),
    "anthropic, cut off": "event: message_start\n"
    + events(
        {"type": "message_start", "message": {"content": []}},
        block(0, type="thinking_delta", thinking="hm"),
        {"type": "ping"},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
        block(1, type="text_delta", text="Green "),
        block(1, type="text_delta", text="茶\u2028"),
        {
            "type": "content_block_start",
            "index": 2,
            "content_block": {"type": "tool_use", "name": "find", "input": {}},
        },
        block(2, type="input_json_delta", partial_json='{"q":'),
        block(2, type="input_json_delta", partial_json="1}"),
    )
    + 'data: {"type": "mess',
    "gemini events": events(*GEMINI, end="\r\n\r\n"),
    "gemini array": json.dumps(GEMINI, indent=2),
    "ollama": "".join(
        json.dumps({"message": message, "done": False}, ensure_ascii=False) + "\n"
        for message in (
            {"thinking": "hm", "content": ""},
            {"content": "Green "},
            {"content": "茶\u2028", "tool_calls": [{"function": {"name": "find", "arguments": {"q": 1}}}]},
        )
    ),
}


@pytest.mark.parametrize("dialect", STREAMS)
def test_a_stream_is_assembled(dialect):
    value = decode.read(response(STREAMS[dialect])).value
    value.pop("finish", None)
    assert value == {
        "reasoning": "hm",
        "text": "Green 茶\u2028",
        "tool_calls": [{"name": "find", "arguments": {"q": 1}}],
    }


def test_events_that_are_not_json_are_joined_as_text():
    assert decode.read(response("data: Green\n\ndata:  tea\n\n")).value == {"text": "Green tea"}


def test_events_of_an_unknown_dialect_are_kept_as_they_are():
    unknown = [{"choices": ["a"]}, {"n": 2}]
    assert decode.read(response(events(*unknown))).value == unknown


def test_an_error_in_a_stream_is_kept_beside_the_text():
    stream = events(chat(content="a"), {"error": "full"})
    assert decode.read(response(stream)).value == {"text": "a", "error": "full"}


def test_text_is_decoded_by_its_charset():
    assert decode.read(response("绿茶".encode("gbk"), "text/plain; charset=gbk")).value == "绿茶"


def test_binary_data_becomes_its_size_and_digest():
    assert decode.read(response(b"\x89PNG\0\xff", "image/png")).value.startswith("6 bytes, SHA-256")


def test_xml_entities_are_not_expanded():
    entities = '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'
    assert decode.read(response(entities, "text/xml")).value == entities
