"""How calls to databases are named, and which of their parts are fields."""

import json

import pytest

from evalkit.cassette.calls import Request, Response
from evalkit.cassette.secrets.fields import Fields
from evalkit.cassette.secrets.names import Names

COLUMNS = ", ".join(f"docs.c{number} AS docs_c{number}" for number in range(9))
HIDE = Fields(Names(["email"]), lambda field: "hidden")


def call(kind, body):
    return Request("ASK", "db://host/0", body=json.dumps(body).encode(), kind=kind)


@pytest.mark.parametrize(
    ("kind", "body", "about"),
    [
        ("sql", {"sql": "INSERT INTO log\n  VALUES ($1)"}, ' "INSERT INTO log VALUES ($1)"'),
        (
            "sql",
            {"sql": f"SELECT {COLUMNS} FROM docs"},
            ' "SELECT docs.c0 AS docs_c0, docs.c1 AS docs_c1, docs.c2 AS … FROM docs"',
        ),
        ("sql", {"sql": f"SET key = '{'k' * 70}'"}, ' "SET key = …"'),
        ("sql", {"sql": "COMMIT;"}, ""),
        ("sql", {"user": "shop"}, ""),
        ("redis", ["SET", "search:tea", "value"], ' "search:tea"'),
        ("redis", [["MULTI"], ["INCR", "visits"], ["EXEC"]], ' "MULTI INCR visits EXEC"'),
        ("redis", ["GET", {"$base64": "AA=="}], ""),
        ("http", {"sql": "SELECT 1"}, ""),
    ],
)
def test_a_call_is_named_with_its_statement_or_key(kind, body, about):
    assert str(call(kind, body)) == f"ASK db://host/0{about}"


def test_values_written_to_a_hash_are_fields():
    sent = ["HSET", "email", "email", "a@b.example", "tea", "email", "password", "x9"]
    expected = ["HSET", "email", "email", "hidden", "tea", "email", "password", "hidden"]
    assert json.loads(HIDE.request(call("redis", sent)).body) == expected
    assert json.loads(HIDE.request(call("redis", [["PING"], sent])).body) == [["PING"], expected]


@pytest.mark.parametrize(
    ("sent", "reply", "expected"),
    [
        (["HGET", "user", "email"], "a@b.example", "hidden"),
        (["HGET", "user", "email"], None, None),
        (["HMGET", "user", "tea", "email"], ["green", "a@b.example"], ["green", "hidden"]),
        (
            [["MULTI"], ["GET", "email"], ["HGET", "user", "email"], ["EXEC"]],
            ["OK", "QUEUED", "QUEUED", ["kept", "a@b.example"]],
            ["OK", "QUEUED", "QUEUED", ["kept", "hidden"]],
        ),
    ],
)
def test_values_read_from_a_hash_are_fields(sent, reply, expected):
    response = HIDE.response(Response(body=json.dumps(reply).encode()), call("redis", sent))
    assert json.loads(response.body) == expected
