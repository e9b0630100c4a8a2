"""Streams are assembled, and ranked lists found, in the shapes that real services use."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.cassette import decode
from evalkit.cassette.calls import Call, Cassette, Request, Response
from evalkit.compare.equality import same
from evalkit.inspection.file_diff import diff_cassettes
from evalkit.model import Suite
from evalkit.report.commands.diff import render_file
from evalkit.report.style import Style

SUITE = Suite("s", *[Path()] * 4)


def response(body, kind="application/json"):
    body = body if isinstance(body, str | bytes) else json.dumps(body)
    return Response(200, "OK", (("Content-Type", kind),), body if isinstance(body, bytes) else body.encode())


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


def test_other_streams_lose_nothing():
    assert decode.read(response("data: Green\n\ndata:  tea\n\n")).value == {"text": "Green tea"}
    assert decode.read(response(events({"choices": ["a"]}, {"n": 2}))).value == [
        {"choices": ["a"]},
        {"n": 2},
    ]
    assert decode.read(response(events(chat(content="a"), {"error": "full"}))).value == {
        "text": "a",
        "error": "full",
    }
    assert decode.read(response("绿茶".encode("gbk"), "text/plain; charset=gbk")).value == "绿茶"
    assert decode.read(response(b"\x89PNG\0\xff", "image/png")).value.startswith("6 bytes, SHA-256")
    entities = '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'
    assert decode.read(response(entities, "text/xml")).value == entities


def change(old, new, kind="application/json"):
    sides = (
        Cassette((Call("e", Request("GET", "http://e.example/"), response(body, kind)),))
        for body in (old, new)
    )
    return diff_cassettes(Path("c.yaml"), *sides, SUITE)


def feed(opening, entry, closing):
    return lambda keys: opening + "".join(entry.format(key) for key in keys) + closing


SHAPES = {
    "bare list": lambda keys: [{"url": key} for key in keys],
    "strings": lambda keys: ["query", list(keys)],
    "elasticsearch": lambda keys: {
        "hits": {
            "hits": [{"_index": "i", "_id": key, "_source": {"tags": [{"id": 1}, {"id": 2}]}} for key in keys]
        },
        "aggregations": {"years": {"buckets": [{"key": year} for year in range(9)]}},
    },
    "mediawiki": lambda keys: {"query": {"search": [{"ns": 0, "pageid": key, "title": "t"} for key in keys]}},
    "omitted when empty": lambda keys: (
        {"queries": {"request": [{"title": "t"}]}}
        | ({"items": [{"link": key} for key in keys]} if keys else {})
    ),
    "counted ids": lambda keys: {"results": [{"id": n, "title": key} for n, key in enumerate(keys)]},
    "chunks of a page": lambda keys: {"matches": [{"url": "u", "id": key} for key in keys]},
    "nested key": lambda keys: {"data": {"search": {"edges": [{"node": {"id": key}} for key in keys]}}},
    "batch": lambda keys: {"responses": [{"docs": [{"docno": key} for key in keys]}]},
    "atom": feed(
        '<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"><link href="x"/><link href="y"/>',
        "<entry><id>{}</id><author><name>n</name></author></entry>",
        "</feed>",
    ),
    "rss": feed(
        "<rss><channel><title>t</title>", '<item><guid isPermaLink="no">{}</guid></item>', "</channel></rss>"
    ),
    "ndjson": lambda keys: "".join(json.dumps({"id": key}) + "\n" for key in keys),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_ranked_list_is_found(shape):
    (found,) = change(SHAPES[shape]("abc"), SHAPES[shape]("cad")).changes
    assert (found.diff.entered, found.diff.left) == (("d",), ("b",))
    assert [(move.key, move.before, move.after) for move in found.diff.moved] == [("c", 3, 1), ("a", 1, 2)]


@pytest.mark.parametrize("shape", ["atom", "rss", "omitted when empty", "bare list"])
def test_one_result_or_none_is_still_a_ranking(shape):
    assert change(SHAPES[shape]("ab"), SHAPES[shape]("")).changes[0].diff.left == ("a", "b")
    assert change(SHAPES[shape]("a"), SHAPES[shape]("ab")).changes[0].diff.entered == ("b",)


def test_a_models_answer_is_words_and_no_ranking():
    def said(text, id_):
        return {
            "output": [{"type": "message", "id": id_, "content": [{"type": "output_text", "text": text}]}]
        }

    lines = render_file(change(said("Use warm water", "m1"), said("Use cold water", "m2")), Style())
    assert "      ~ output.0.content.0.text: Use [-warm-]{+cold+} water" in lines
    pieces = change(events(chat(content="ab")), events(chat(content="a"), chat(content="b")))
    assert (pieces.changes, pieces.minor) == ((), 1)


NAMES = st.sampled_from(
    ["results", "url", "id", "a.b", "", "0", "choices", "candidates", "type", "delta", "done"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.sampled_from(["", "a", "b", "\x1b[2J"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=10,
)


@given(VALUES, VALUES, st.booleans())
def test_any_two_answers_that_differ_are_said_to(old, new, streamed):
    found = change(*((events(value, value) if streamed else json.dumps(value)) for value in (old, new)))
    assert bool(found.changes or found.minor) or same(old, new)
    assert "\x1b" not in "".join(render_file(found, Style(), full=True))
