"""Redis's values come back from a cassette as they were, and an empty answer is that of an empty server."""

import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.redis_server import RedisServer, needs_redis

from evalkit.cassette import protocols
from evalkit.cassette.calls import Call
from evalkit.cassette.protocols import redis_pickles
from evalkit.cassette.protocols.redis import look_ups, replies_of, to_request
from evalkit.cassette.protocols.redis_commands import empty_reply
from evalkit.cassette.protocols.redis_values import ErrorReply, dump, from_json, to_json
from evalkit.cassette.secrets.mask import Masker
from evalkit.cassette.secrets.names import Names

DATA = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
STRINGS = st.one_of(
    st.binary(),
    st.sampled_from([b"$json", b"$error", b"\x80.", b"{}", b"x\x9c"]),
    DATA.map(lambda data: json.dumps(data).encode()),
    st.builds(pickle.dumps, DATA, st.integers(0, 5)),
)
REPLIES = st.recursive(
    STRINGS
    | st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.just(ErrorReply("no")),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(STRINGS, inner, max_size=3),
    max_leaves=5,
)


def commands(*lines):
    return [line.encode().split() for line in lines]


@given(REPLIES)
def test_a_reply_comes_back_as_it_was(reply):
    assert repr(from_json(json.loads(dump(to_json(reply))))) == repr(reply)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("rest", [[], [f"row {n}" for n in range(12000)], ["x" * 70000, b"y" * 70000, 1]])
def test_a_pickle_stays_whole_when_a_string_changes_its_length(protocol, rest):
    outline, strings = redis_pickles.split(pickle.dumps(["short", *rest], protocol))
    assert strings[0] == "short"
    changed = redis_pickles.join(outline, ["long" * 100, *strings[1:]])
    assert pickle.loads(changed) == ["long" * 100, *rest]


@pytest.mark.parametrize(
    ("lines", "is_write", "is_repeatable"),
    [
        (["get k"], False, True),
        (["MULTI", "HGETALL k", "EXEC"], False, True),
        (["SRANDMEMBER k"], False, False),
        (["GET k", "INCR n"], True, False),
        (["UNHEARD.OF k"], True, False),
    ],
)
def test_writes_and_repeats(lines, is_write, is_repeatable):
    call = Call("r", to_request("redis://r/0", (), commands(*lines)))
    assert (protocols.is_write(call), protocols.is_repeatable(call)) == (is_write, is_repeatable)


@pytest.mark.parametrize(
    "line", ["AUTH pw1", "auth me pw1", "HELLO 3 AUTH me pw1", "MIGRATE h 1 k 0 5 AUTH pw1"]
)
def test_a_password_moves_from_the_command_to_a_header_that_is_masked(line):
    request = to_request("redis://r/0", (), commands(line))
    assert json.loads(request.body) == [word.replace("pw1", "(see Db-Password)") for word in line.split()]
    assert request.headers == (("Db-Password", "pw1"),)
    stored = repr(Masker(Names()).request(request))
    assert "pw1" not in stored and stored.count("__SECRET_") == 1


def test_look_ups_are_found_inside_a_transaction():
    sent = commands("MULTI", "MGET a b", "HMGET c x", "LLEN d", "EXEC")
    replies = [b"OK", b"QUEUED", b"QUEUED", b"QUEUED", [[b"", None], [None], 2]]
    assert list(look_ups(sent, replies)) == [(b"a", True), (b"b", False), (b"c", False), (b"d", True)]
    empty = protocols.empty_answer(request := to_request("redis://r/0", (), sent))
    assert not any(was_found for _, was_found in look_ups(sent, replies_of(request, empty.body)))


@needs_redis
def test_an_empty_reply_is_that_of_an_empty_server():
    lines = """GET k; GETEX k; GETDEL k; GETSET k v; GETRANGE k 0 1; MGET a b; HGET k f; HMGET k f g; HKEYS k;
        EXISTS k; TTL k; TYPE k; STRLEN k; SCAN 0; KEYS *; DBSIZE; LRANGE k 0 1; LPOP k; LPOP k 2; SPOP k;
        SPOP k 2; SMEMBERS k; SMISMEMBER k a; ZRANGE k 0 1; ZSCORE k m; ZMSCORE k a b; ZPOPMIN k; SET k v;
        SET k v NX EX 5; SET k v XX; SET k v GET; SETNX k v; SETEX k 5 v; MSET a 1 b 2; APPEND k abc; INCR k;
        INCRBY k 5; DECR k; DECRBY k 5; INCRBYFLOAT k 0.5; HINCRBY k f 3; HSET k a 1 b 2; HSETNX k a 1;
        RPUSH k a b; LTRIM k 0 1; SADD k a a b; ZADD k 1 a 2 b; ZADD k XX 1 a; ZADD k NX CH 1 a; PFADD k a;
        DEL k; EXPIRE k 5; HDEL k f; ZREMRANGEBYSCORE k 0 1; PUBLISH c m; PING; ECHO x; SCRIPT LOAD return"""
    with RedisServer() as server:
        connection = server.client().connection_pool.make_connection()
        for command in commands(*lines.split(";")):
            connection.send_command(*command)
            assert empty_reply(command, resp=3) == connection.read_response(), command
            connection.send_command("FLUSHALL")
            connection.read_response()
