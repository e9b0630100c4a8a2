"""`diff` finds the ranked list in an answer, in the shapes that real services use."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.cassette.calls import Call, Cassette, Request, Response
from evalkit.grade.equality import same
from evalkit.inspection.file_diff import diff_cassettes
from evalkit.model import Suite
from evalkit.report.commands.diff import render_file
from evalkit.report.style import Style

SUITE = Suite("s", *[Path()] * 4)


def cassette_that_answers(body):
    text = body if isinstance(body, str) else json.dumps(body)
    response = Response(200, "OK", (("Content-Type", "application/json"),), text.encode())
    return Cassette((Call("e", Request("GET", "http://e.example/"), response),))


def change(old, new):
    return diff_cassettes(Path("c.yaml"), cassette_that_answers(old), cassette_that_answers(new), SUITE)


def events(*items):
    return "".join(f"data: {json.dumps(item, ensure_ascii=False)}\n\n" for item in items)


def chat(**delta):
    return {"choices": [{"index": 0, "delta": delta}]}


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
    def answer(text, id_):
        return {
            "output": [{"type": "message", "id": id_, "content": [{"type": "output_text", "text": text}]}]
        }

    lines = render_file(change(answer("Use warm water", "m1"), answer("Use cold water", "m2")), Style())
    assert "      ~ output.0.content.0.text: Use [-warm-]{+cold+} water" in lines


def test_a_stream_that_is_only_cut_differently_is_a_minor_change():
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
