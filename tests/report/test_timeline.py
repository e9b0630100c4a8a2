"""What a timeline says of a call, and how much a report may hold."""

import json

import pytest

from evalkit.cassette.calls import Request
from evalkit.cassette.excerpts import newest_messages, sent_beside_statement
from evalkit.cassette.protocols import redis
from evalkit.model import CallSummary, Message, ModelCall, Run, Usage
from evalkit.report.timeline import Timelines

QUERY = json.dumps({"sql": "SELECT a\n  FROM b WHERE c = $1", "parameters": [7], "user": "me"}).encode()


@pytest.mark.parametrize(
    ("request_", "statement", "sent"),
    [
        (Request("SELECT", "postgresql://h/d", (), QUERY, "sql"), "SELECT a FROM b WHERE c = $1", b"[7]"),
        (Request("CONNECT", "postgresql://h/d", (), b'{"user": "me"}', "sql"), "", b""),
        (redis.to_request("redis://h", (), [[b"GET", b"k"]]), "GET k", b""),
        (redis.to_request("redis://h", (), [[b"INCR", b"k"], [b"TTL", b"k"]]), "INCR k; TTL k", b""),
        (Request("UNARY", "grpc://h:1/shop.Shop/Find", (), b"{}", "grpc"), "shop.Shop/Find", b"{}"),
        (Request("POST", "https://h/", (), b"q=1"), "", b"q=1"),
    ],
)
def test_a_call_is_named_by_its_statement(request_, statement, sent):
    assert (request_.statement, sent_beside_statement(request_)) == (statement, sent)


def test_a_model_is_shown_with_what_it_was_given_since_it_last_spoke():
    given = [
        Message(role, str(at)) for at, role in enumerate(["system", "user", "assistant", "tool", "tool"])
    ]
    said = [newest_messages(ModelCall("other", given=tuple(given[:count]))) for count in (0, 1, 2, 5)]
    assert said == ["", "0", "1", "3\n4"]


def test_a_recorded_function_shows_the_tokens_of_its_models():
    def details(*inside):
        run = Run("c", calls=(CallSummary("app.ask", "CALL app.ask", "returned", inner_calls=inside),))
        return Timelines().of(run)["calls"][0][-1]

    small, large = (ModelCall("other", model=name, usage=Usage(600, 9)) for name in ("small", "large"))
    assert details(small) == {"model": "small", "tokens": "600 → 9 tokens"}
    assert details(small, large) == {
        "model": "small, large",
        "tokens": "1,200 → 18 tokens",
        "inside": ["small: 600 → 9 tokens", "large: 600 → 9 tokens"],
    }
    assert "tokens" not in details(small, ModelCall.unknown("it is too old"))


def test_a_large_report_keeps_every_call_but_only_the_first_texts():
    run = Run("c", calls=(CallSummary("e", "GET /", "200", sent="s" * 400, received="r" * 400),) * 10)
    timelines = Timelines()
    first, *_, last = data = [timelines.of(run) for _ in range(1000)]
    assert (first["lacksTexts"], last["lacksTexts"], len(last["calls"])) == (False, True, 10)
    assert len(json.dumps(data)) < 2_100_000
