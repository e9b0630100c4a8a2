"""A user's tests whose engines, pools and connections are shared. Those named `live` need the servers."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import asyncpg
import grpc
import psycopg
import psycopg2
import pytest
import redis
import sqlalchemy
from psycopg import connect

import evalkit

URL = os.environ["DATABASE"]
DRIVERS = ("psycopg", "psycopg2")
ENGINES = {name: sqlalchemy.create_engine(URL.replace("://", f"+{name}://", 1)) for name in DRIVERS}
CACHE = redis.Redis.from_url(os.environ["REDIS"])


@pytest.fixture(scope="module", autouse=True)
def closed_at_the_end():
    yield
    CACHE.close()
    for engine in ENGINES.values():
        engine.dispose()


def select(driver, number):
    with ENGINES[driver].connect() as connection:
        return connection.scalar(sqlalchemy.text(f"select {number} + 1"))


@pytest.mark.cassette
@pytest.mark.parametrize("driver", DRIVERS)
def test_first(driver):
    assert select(driver, 1) == 2
    assert CACHE.set("word", driver)


@pytest.mark.parametrize("driver", DRIVERS)
def test_live_in_between(driver):
    assert select(driver, 5) == 6
    with ENGINES[driver].connect() as connection:
        assert len(connection.scalar(sqlalchemy.text("select repeat('x', 3000000)"))) == 3_000_000
    assert CACHE.ping()


@pytest.mark.cassette
@pytest.mark.parametrize("driver", DRIVERS)
def test_second(driver):
    assert select(driver, 2) == 3
    assert CACHE.get("word") == b"psycopg2"


@pytest.mark.cassette
def test_asyncpg():
    async def ask():
        async with asyncpg.create_pool(URL, min_size=2, max_size=2) as pool:
            return await pool.fetchval("select $1::int", 7)

    assert asyncio.run(ask()) == 7


@pytest.mark.parametrize("record", ["none", "all"])
def test_live_connections_that_are_older_are_refused_unless_allowed(tmp_path, record):
    def check(ask, said="outside a cassette"):
        with evalkit.use_cassette(tmp_path / "c.yaml", record, allow=["localhost"]):
            ask()
        with (
            pytest.raises(evalkit.CassetteMismatch, match=said),
            evalkit.use_cassette(tmp_path / "c.yaml", record),
            suppress(Exception),
        ):
            ask()

    with closing(psycopg.connect(URL)) as connection:
        check(lambda: connection.execute("select 1"))
    with closing(psycopg2.connect(URL)) as connection:
        check(lambda: connection.cursor().execute("select 1"))
    check(lambda: connect(URL).close(), "imported by name")
    with asyncio.Runner() as runner:
        connection = runner.run(asyncpg.connect(URL))
        check(lambda: runner.run(connection.fetchval("select 1")))
        runner.run(connection.close())
    assert psycopg2.extensions.get_wait_callback() is None


def test_live_grpc_channels(tmp_path):
    echo = {"Echo": grpc.unary_unary_rpc_method_handler(lambda request, _: request)}
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("s.S", echo)])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    path, engines = tmp_path / "c.yaml", {"s": f"grpc://{address}"}
    with grpc.insecure_channel(address) as older:
        with evalkit.use_cassette(path, "none"):  # the server is the test's own
            assert older.unary_unary("/s.S/Echo")(b"own") == b"own"
        refused = pytest.raises(evalkit.CassetteMismatch, match="outside a cassette")
        with refused, evalkit.use_cassette(path, "none", engines=engines):
            older.unary_unary("/s.S/Echo")(b"older")
    with evalkit.use_cassette(path, "all", engines=engines):
        channel = grpc.insecure_channel(address)
        call = channel.unary_unary("/s.S/Echo")
        assert call(b"one") == b"one"
    assert call(b"after") == b"after"
    server.stop(0).wait()
    with evalkit.use_cassette(path, "none", engines=engines):
        assert call(b"one") == b"one"
    channel.close()


@pytest.mark.parametrize("allow", [[], ["other.example"]])
@pytest.mark.parametrize("padding", [0, 2_000_000])
def test_live_an_older_psycopg2_connection_sends_nothing(tmp_path, allow, padding):
    with closing(psycopg2.connect(URL)) as used, closing(psycopg2.connect(URL)) as idle:
        used.autocommit = idle.autocommit = True
        closed = psycopg2.connect(URL)
        with evalkit.use_cassette(tmp_path / "c.yaml", "none", allow=allow):
            closed.close()
        with (
            pytest.raises(evalkit.CassetteMismatch, match="outside a cassette"),
            evalkit.use_cassette(tmp_path / "c.yaml", "none", allow=allow),
            suppress(Exception),
        ):
            used.cursor().execute("create table leaked ()" + " " * padding)
        cursor = idle.cursor()
        cursor.execute("select pg_sleep(0.2)")
        cursor.execute("select to_regclass('leaked')")
        assert cursor.fetchone() == (None,)


@pytest.mark.parametrize("is_async", [False, True])
def test_live_grpc_deadlines(tmp_path, is_async):
    def wait(request, _):
        time.sleep(float(request))
        return request

    async def ask_async(seconds, timeout):
        async with grpc.aio.insecure_channel(address) as channel:
            return await channel.unary_unary("/s.S/Wait")(seconds, timeout=timeout)

    def ask(seconds, timeout):
        try:
            if is_async:
                return asyncio.run(ask_async(seconds, timeout))
            with grpc.insecure_channel(address) as channel:
                return channel.unary_unary("/s.S/Wait")(seconds, timeout=timeout)
        except grpc.RpcError as error:
            return error.code()

    handlers = {"Wait": grpc.unary_unary_rpc_method_handler(wait)}
    server = grpc.server(ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("s.S", handlers)])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    use = partial(evalkit.use_cassette, tmp_path / "c.yaml", engines={"s": f"grpc://{address}"})
    late = grpc.StatusCode.DEADLINE_EXCEEDED
    with use("all"):
        assert (ask(b"0.5", 9), ask(b"2", 1.5)) == (b"0.5", late)
    server.stop(0).wait()
    for timeout, expected in ((9, b"0.5"), (0.3, late)):
        began = time.monotonic()
        with use("none"):
            assert (ask(b"0.5", timeout), ask(b"2", 1.5)) == (expected, late)
        assert time.monotonic() - began < 1.4
