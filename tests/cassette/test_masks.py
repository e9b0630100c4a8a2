"""Entries of `ignore` and `ignore_request` that hide a part of a value."""

import json
import time
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.cassette import masks
from evalkit.cassette.calls import Request
from evalkit.cassette.matching import request_key
from evalkit.errors import EvalkitError
from evalkit.grade.ranking import drop_ignored


@pytest.mark.parametrize(
    ("pattern", "text", "masked"),
    [
        ("job {hex:8}", "job 0badf00d, doc 0badf00d", "job ░, doc 0badf00d"),
        ("job {hex:8}", "job 0badf00d0", "job 0badf00d0"),
        ("{hex:4-8}", "cafe1 decaffeinated x1234", "░ decaffeinated x1234"),
        ("tmp{id:8}.txt", "/tmp/tmpa_9-Zq/k.txt", "/tmp/tmp░.txt"),
        ("{uuid}", "run-123e4567-e89b-42d3-a456-426614174000.", "run-░."),
        ("took {number}ms", "took -1.5e-3ms of 30ms", "took ░ms of 30ms"),
        (",{number},", ",1,2,3,", ",░,░,░,"),
        ("at {time}", "at 2027-01-02T03:04:05.678+01:00!", "at ░!"),
        ('{{"id": "{hex}"}}', '[{"id": "ab12"}]', '[{"id": "░"}]'),
        ("任务{hex:4}", "任务ab12完成", "任务░完成"),
        ("{number}", 0.25, "░"),
        ("{number}", True, True),
        ("{number}", [1], [1]),
    ],
)
def test_only_what_the_placeholders_match_is_hidden(pattern, text, masked):
    assert drop_ignored(text, [f"$ ~ {pattern}"]) == masked


@pytest.mark.parametrize("path", ["a.1.b.c", "a.*.b.c", '$.a[-1]["b.c"]'])
def test_a_path_is_spelled_as_ever_and_the_output_is_left_alone(path):
    output = {"a": [{}, {"b.c": "n 1", "d": "n 1"}], "e": ["n 1"]}
    before = deepcopy(output)
    masked = drop_ignored(output, [f"{path} ~ n {{number}}"])
    assert masked == {"a": [{}, {"b.c": "n ░", "d": "n 1"}], "e": ["n 1"]}
    assert (output, masked["e"] is output["e"]) == (before, True)


def test_a_key_with_a_tilde_is_still_a_key():
    assert drop_ignored({"y ~ log(x)": 1, "a ~ {b}": 2, "c": 3}, ["y ~ log(x)", '["a ~ {b}"]']) == {"c": 3}


@pytest.mark.parametrize(
    ("entry", "make"),
    [
        ("@url ~ jobs/{hex}", lambda tag: Request("GET", f"http://e/jobs/{tag}/log")),
        ("q ~ job {hex}", lambda tag: Request("GET", f"http://e/?q=log+job+{tag}")),
        ("X-Run ~ job {hex}", lambda tag: Request("GET", "http://e/", (("x-run", f"log job {tag}"),))),
        ("q ~ job {hex}", lambda tag: Request("POST", "http://e/", body=f"q=log+job+{tag}".encode())),
        ("$ ~ job {hex}", lambda tag: Request("POST", "http://e/", body=f"the log of job {tag}".encode())),
        ('a ~ "log": "{hex}', lambda tag: Request.for_function("f", _json({"a": json.dumps({"log": tag})}))),
    ],
)
def test_a_pattern_reaches_every_part_of_a_request(entry, make):
    request = make("ab12")
    edited = request._replace(
        url=request.url.replace("log", "end"),
        headers=tuple((name, value.replace("log", "end")) for name, value in request.headers),
        body=request.body.replace(b"log", b"end"),
    )
    assert request_key(request, [entry]) == request_key(make("cd34"), [entry])
    assert request_key(request, [entry]) != request_key(edited, [entry])


def _json(value):
    return json.dumps(value).encode()


def test_a_name_before_a_pattern_is_at_the_top_only():
    keys = {
        request_key(Request("POST", "http://e/", body=_json({"doc": {"id": n}})), ["id ~ {number}"])
        for n in (1, 2)
    }
    assert len(keys) == 2


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("a ~ job ([0-9a-f]+)", "not read as a regular expression"),
        ("a ~ ", "no placeholder"),
        (" ~ {hex}", "no path"),
        ("a ~ {hexx}", "{hexx} is not a placeholder"),
        ("a ~ {uuid:4}", "{uuid:4} is not a placeholder"),
        ("a ~ {hex", "a brace is not matched"),
        ("a ~ {hex:8-4}", "a length is"),
        ("a ~ {hex}{id}", "some text between them"),
        ("a ~ {hex}abc", "would swallow"),
        ("a ~ ░{hex}", "hidden already"),
    ],
)
def test_a_malformed_entry_says_what_is_wrong(entry, message):
    with pytest.raises(EvalkitError) as raised:
        masks.parse(entry)
    assert message in str(raised.value)


def test_no_text_makes_a_pattern_slow():
    started = time.process_time()
    for pattern in ("a{hex}z", "{hex}-{id}!{id}?", "1{number}x{number}y"):
        for text in ("a" * 20_000, "a-" * 10_000, "1" * 20_000):
            assert drop_ignored(text, [f"$ ~ {pattern}"]) == text
    assert time.process_time() - started < 5


PLACEHOLDERS = st.sampled_from(["{hex:2}", "{hex:1-3}", "{id:3}", "{number}"])
SIGNS = st.sampled_from(["", "-", ".", " ", "x", ":"])
PATTERNS = st.tuples(SIGNS, PLACEHOLDERS, SIGNS).map("".join)


@given(st.lists(PATTERNS, min_size=1, max_size=3), st.text("12ae-. x:", max_size=30))
def test_masking_twice_is_masking_once(patterns, text):
    entries = [f"$ ~ {pattern}" for pattern in patterns]
    once = drop_ignored(text, entries)
    assert drop_ignored(once, entries) == once


def test_a_malformed_pattern_is_refused_with_its_line(project):
    project.pipeline("def run(q): return q", settings='ignore = ["a ~ job ([0-9]+)"]')
    error = project.evalkit("record", status=1).stderr
    assert "evalkit.toml:3: " in error
    assert "not read as a regular expression" in error
