"""Which SQL calls are writes, and which have a second answer that is known."""

import json

import pytest

from evalkit.cassette import protocols, refresh
from evalkit.cassette.calls import Call, Failure, Request, Response
from evalkit.cassette.protocols import sql


def call(text, method=None, answer=b"{}", **fields):
    body = json.dumps({"sql": text, **fields}).encode()
    request = Request(method or sql.first_word(text), "postgresql://db:5432/shop", (), body, "sql")
    return Call("db", request, Response(body=answer))


@pytest.mark.parametrize(
    "text",
    [
        "SELECT count(*), lower (title) FROM items WHERE id = ANY($1) AND id IN (1, 2)",
        "/* delete */ (SELECT 'insert; update', \"delete\", $q$ drop $q$, E'\\' into') -- merge",
        "WITH best(id) AS (SELECT 1) SELECT ts_rank(v, websearch_to_tsquery($1)), $2::vector(3) FROM best",
        "SELECT row_number() OVER (ORDER BY embedding <=> CAST($1 AS vector(3))) FROM items",
        "COPY items (id) TO STDOUT",
        "SHOW search_path",
        "BEGIN ISOLATION LEVEL SERIALIZABLE",
        "ROLLBACK",
    ],
)
def test_a_read_may_be_repeated(text):
    assert not protocols.is_write(call(text))
    assert protocols.is_repeatable(call(text))


@pytest.mark.parametrize(
    "text",
    [
        "insert into items values (1)",
        "WITH gone AS (DELETE FROM items RETURNING id) SELECT * FROM gone",
        "SELECT 1; TRUNCATE items",
        "SELECT nextval('ids')",
        "SELECT * FROM shop.place_order ($1)",
        'SELECT "PlaceOrder"($1)',
        "SELECT * INTO copy FROM items",
        "SELECT set_config('role', $1, true)",
        "EXPLAIN ANALYZE UPDATE items SET id = 1",
        "SET LOCAL hnsw.ef_search = 100",
        "FETCH 10 FROM results",
        "COPY items FROM STDIN",
    ],
)
def test_a_write_may_not_be_repeated(text):
    assert protocols.is_write(call(text))
    assert not protocols.is_repeatable(call(text))


@pytest.mark.parametrize("text", ["SELECT * FROM items ORDER BY random()", "SELECT CURRENT_TIMESTAMP"])
def test_a_read_of_chance_or_of_the_time_has_no_second_answer(text):
    assert not protocols.is_write(call(text))
    assert not protocols.is_repeatable(call(text))


@pytest.mark.parametrize("text", ["COMMIT", "ROLLBACK"])
def test_the_end_of_a_transaction_is_a_write_only_if_that_held_one(text):
    assert protocols.is_write(call(text, transaction="written"))
    assert not protocols.is_write(call(text, transaction="open"))


def test_a_connection_that_fails_counts_as_a_call():
    connect = call("", "CONNECT")
    assert protocols.is_incidental(connect)
    assert not protocols.is_incidental(connect._replace(response=None, failure=Failure("refused", "connect")))


def test_setup_is_stored_once_unless_its_answers_differ():
    same = [call("SET x = 1", "SETUP")] * 3
    differing = [call("TABLE t", "DESCRIBE", answer) for answer in (b"1", b"1", b"2")]
    reads = [call("TABLE t")] * 2
    assert refresh.in_stable_order([*same, *differing, *reads], ()) == (same[0], *differing, *reads)
