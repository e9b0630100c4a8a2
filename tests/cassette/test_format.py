"""The cassette's file: what is written can be read back, is readable, and reports its damage."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.project import DATA, needs_data

from evalkit.cassette import bodies, reader, writer
from evalkit.cassette.calls import Call, Cassette, Failure, Race, Request, Response, Timing
from evalkit.errors import EvalkitError

awkward = st.text(
    st.sampled_from([*' \t\r\n,:"\\[]{}<>#|-↵↩é中😀\x85\u2028\ufeff', "\\u4e2d", "data", "1"]).map(
        lambda s: s[0]
    )
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | awkward,
    lambda inner: st.lists(inner, max_size=9) | st.dictionaries(st.text(), inner, max_size=6),
    max_leaves=40,
)
documents = st.builds(
    lambda value, ascii, style, end: (json.dumps(value, ensure_ascii=ascii, **style) + end).encode(),
    values,
    st.booleans(),
    st.sampled_from([{}, {"separators": (",", ":")}, {"indent": 2}, {"indent": "\t"}]),
    st.sampled_from(["", "\n", "\r\n", "\n\n"]),
)
any_body = st.binary() | documents | (st.text() | awkward).map(str.encode)
latin = st.text(st.characters(max_codepoint=255, exclude_characters="\r\n"))
kinds = st.sampled_from(
    ["text/event-stream", "text/html; charset=gbk", "a/b; charset=utf-16", "a/b; charset=rot13", ""]
)
headers = st.lists(st.tuples(st.from_regex(r"[A-Za-z!#*'|-]{1,12}", fullmatch=True), latin), max_size=4)


def cassette_of(body, headers=()):
    call = Call("wiki", Request("GET", "https://wiki.test/"), Response(200, "OK", tuple(headers), body))
    return Cassette((call,), recorded="2026-01-01T00:00:00.000Z", seed=1)


@given(any_body, any_body, kinds, headers, st.text(min_size=1), st.text())
def test_anything_survives_the_cassette(sent, body, kind, more, engine, message):
    pairs = (("Content-Type", kind), *more)
    call = Call(
        engine,
        Request("POST", f"https://a.test/?q={message}", pairs, sent),
        Response(200, "OK", pairs, body),
        Failure("reset", "read", message),
        Timing(1, 2, 3, 4, (5, 6), engine),
    )
    inner = Cassette(
        (call,), {"KEY": message}, "2026-01-01T00:00:00.000Z", 7, {engine: Race((1, 0), (3, 4), 0.5, 0.75)}
    )
    cassette = Cassette((call, call), startup=inner)
    text = writer.dump(cassette)
    assert reader.parse(text, "x.yaml") == cassette
    # It is plain YAML: another tool's rewrite of it holds the same calls.
    assert reader.parse(yaml.safe_dump(yaml.load(text, yaml.BaseLoader)), "x.yaml") == cassette


@pytest.mark.parametrize(
    ("sent", "kind"),
    [
        (Request.for_function("app.search", b'{"query": "tea"}'), "function"),
        (Request("CALL", "https://a.test/search", body=b'{"query": "tea"}'), "http"),
        (Request("CALL", "http://a.test/search"), "http"),
    ],
)
def test_a_call_keeps_its_kind_although_both_kinds_can_be_written_as_call(sent, kind):
    text = writer.dump(Cassette((Call("a", sent, failure=Failure("timeout")),)))
    assert "method: CALL\n" in text
    (call,) = reader.parse(text, "x.yaml").calls
    assert call.kind == kind
    assert call.request == sent


RESULTS = {
    "results": [{"url": f"https://a.test/{n}", "title": "国内生产总值 😀", "score": 1e-07} for n in range(3)]
}


@pytest.mark.parametrize("style", [{}, {"ensure_ascii": False}, {"separators": (",", ":")}])
def test_json_is_one_result_a_line_and_chinese_is_chinese(style):
    text, _ = bodies.to_text(json.dumps(RESULTS, **style).encode() + b"\n", "application/json")
    assert [line.count("国内生产总值 😀") for line in text.split("\n")] == [0, 0, 1, 1, 1, 0, 0]


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"indent": 4}])
def test_a_vector_is_one_line(style):
    body = json.dumps({"data": [{"embedding": [n / 7 for n in range(300)]}]}, **style).encode()
    text, form = bodies.to_text(body, "application/json")
    assert text.count("\n") < 10
    assert bodies.to_bytes(text, form) == body


@pytest.mark.parametrize(
    ("body", "kind", "text"),
    [
        (
            b"event: a\ndata: 1\n\nevent: b\ndata: 2\n\n",
            "text/event-stream",
            "event: a ↵ data: 1\nevent: b ↵ data: 2",
        ),
        (b"data: 1\r\n\r\ndata: 2\r\n\r\n", "text/event-stream", "data: 1\ndata: 2"),
        ("中文".encode("gbk"), "text/html; charset=GBK", "中文"),
        ('<meta charset="shift_jis">日本'.encode("shift_jis"), "text/html", '<meta charset="shift_jis">日本'),
        (b"\x89PNG\x00", "image/png", "iVBORwA="),
    ],
)
def test_readable_forms(body, kind, text):
    assert bodies.to_text(body, kind)[0] == text


def test_numbers_keep_their_spelling():
    body = b'{"values":[' + b",".join(b'{"a":1.10,"b":1E5,"c":%d}' % 10**30 for _ in range(9)) + b"]}"
    assert reader.parse(writer.dump(cassette_of(body)), "x").calls[0].response.body == body


@needs_data
def test_real_documents_survive():
    for line in (DATA / "cranfield" / "docs.jsonl").read_bytes().splitlines(keepends=True)[:200]:
        assert bodies.to_bytes(*bodies.to_text(line, "application/json")) == line


GOOD = writer.dump(cassette_of(json.dumps(RESULTS).encode(), [("A", "b")]))


def test_a_cassette_cut_off_anywhere_is_an_error():
    for end in range(len(GOOD) - 1):
        with pytest.raises(EvalkitError, match=r"^x\.yaml:\d+: "):
            reader.parse(GOOD[:end], "x.yaml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cassette/2", "cassette/3", "x.yaml:1: a newer evalkit"),
        ("    response:", "    respons:", "x.yaml:4: .*unknown key 'respons'"),
        ("200 OK", "OK", "x.yaml:8: the cassette is damaged"),
        ("form: escaped", "form: pickled", "x.yaml:8: .*'pickled' is missing or unknown"),
        ("  seed: 1", "<<<<<<< HEAD\n  seed: 1", "x.yaml:23: not valid YAML"),
        ("    - {}\n", "", "x.yaml:21: .*one line for each call to wiki"),
    ],
)
def test_damage_names_the_line(old, new, message):
    assert old in GOOD
    with pytest.raises(EvalkitError, match=message):
        reader.parse(GOOD.replace(old, new), "x.yaml")


@given(st.integers(0, len(GOOD) - 1), st.integers(0, 30), awkward)
def test_damage_is_never_a_traceback(at, length, junk):
    try:
        cassette = reader.parse(GOOD[:at] + junk + GOOD[at + length :], "x.yaml")
    except EvalkitError as error:
        assert str(error).startswith("x.yaml:")
    else:
        assert len(cassette.calls) == 1
