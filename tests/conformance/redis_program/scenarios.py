"""What a program can do with Redis. Each scenario runs with the sync and with the async client.

`python scenarios.py` prints what they see without evalkit.
"""

import asyncio
import contextlib
import gzip
import inspect
import json
import os
import pickle
import zlib
from concurrent.futures import ThreadPoolExecutor

import redis
import redis.asyncio
from redis.backoff import FullJitterBackoff, NoBackoff

URL = os.environ["REDIS_URL"]
HAS_RESP_3 = redis.VERSION >= (5,)

POOL = redis.ConnectionPool.from_url(URL, health_check_interval=1, client_name="at-import")
AT_IMPORT = redis.Redis(connection_pool=POOL).echo("at import")


async def done(result):
    return await result if inspect.isawaitable(result) else result


async def outcome(action):
    """Return a text that shows the types of what an action gives, or its exception."""
    try:
        return repr(await done(action()))
    except Exception as error:
        return f"{type(error).__module__}.{type(error).__name__}: {error}"


async def outcomes(*actions):
    return [await outcome(action) for action in actions]


async def types(connect):
    client = connect()
    return await outcomes(
        lambda: client.set("text", "héllo 世界\r\n"),
        lambda: client.get("text"),
        lambda: client.mget("text", "absent"),
        lambda: client.incrby("count", 7),
        lambda: client.incrbyfloat("count", 0.5),
        lambda: client.hset("hash", mapping={"title": "Tea", "$ref": "", "n": 1}),
        lambda: client.hgetall("hash"),
        lambda: client.hgetall("absent"),
        lambda: client.zadd("rank", {"a": 0.1, "b": float("inf")}),
        lambda: client.zrange("rank", 0, -1, withscores=True),
        lambda: client.zscore("rank", "a"),
        lambda: client.sadd("set", 1),
        lambda: client.smembers("set"),
        lambda: client.xadd("stream", {"a": "b"}, id="1-1"),
        lambda: client.xread({"stream": "0"}),
        lambda: client.scan(match="te*", count=1000),
        lambda: client.config_get("maxmemory"),
        lambda: client.publish("news", "x"),
        lambda: client.ping(),
    )


async def decoded(connect):
    client = connect(decode_responses=True)
    return await outcomes(
        lambda: client.hset("hash", "größe", '{"a": [1, 2.50]}'),
        lambda: client.hgetall("hash"),
        lambda: client.set("binary", b"\xff\x00"),
        lambda: client.get("binary"),
        lambda: client.dump("binary"),
        lambda: client.type("hash"),
    )


async def binary(connect):
    client = connect()
    values = {
        "bytes": bytes(range(256)),
        "pickle": pickle.dumps({"title": "Tea", "scores": (0.5, None)}),
        "json": json.dumps({"title": "Thé"}),
        b"\xfe key": zlib.compress(b"packed"),
    }
    await done(client.mset({**values, "gzip": gzip.compress(b"zipped", mtime=0)}))
    return [
        repr(await done(client.mget(list(values)))),
        repr(gzip.decompress(await done(client.get("gzip")))),
    ]


async def errors(connect):
    client = connect()
    return await outcomes(
        lambda: client.set("text", "x"),
        lambda: client.lpush("text", 1),
        lambda: client.execute_command("NOSUCH"),
        lambda: client.evalsha("0" * 40, 0),
        lambda: client.set("text", None),
        lambda: client.get("text"),
    )


async def pipelines(connect):
    client = connect()

    def filled(transaction):
        return client.pipeline(transaction).hset("hash", "a", 1).incr("hash").hgetall("hash").get("absent")

    return await outcomes(
        lambda: filled(False).execute(raise_on_error=False),
        lambda: filled(True).execute(raise_on_error=False),
        lambda: filled(True).execute(),
        lambda: client.pipeline().execute_command("SET", "too few").execute(),
        lambda: client.pipeline(False).hlen("hash").execute(),
    )


async def watch(connect):
    client = connect()
    seen = []
    for is_disturbed in (False, True):
        pipeline = client.pipeline()
        await done(pipeline.watch("stock"))
        seen.append(await outcome(lambda pipeline=pipeline: pipeline.get("stock")))
        if is_disturbed:
            await done(client.set("stock", 9))
        pipeline.multi()
        seen.append(await outcome(pipeline.incr("stock").execute))
    await done(pipeline.watch("stock"))
    await done(pipeline.reset())
    return seen


async def scripts(connect):
    client = connect()
    await done(client.script_flush())
    script = client.register_script("return {KEYS[1], ARGV[1] + 1, redis.error_reply('MINE no')}")
    pipeline = client.pipeline()
    await done(script(keys=["piped"], args=[2], client=pipeline))
    lock = client.lock("lock", timeout=60)
    return await outcomes(
        lambda: script(keys=["k"], args=[1]),
        pipeline.execute,
        lock.acquire,
        lambda: client.lock("lock").acquire(blocking=False),
        lambda: lock.extend(5),
        lock.release,
    )


async def many_at_once(connect):
    # Under RESP3, version 5 checks a connection before it has logged in.
    client = connect(health_check_interval=0 if redis.VERSION[0] == 5 else 1)
    await done(client.mset({f"k{number}": number for number in range(6)}))
    keys = [f"k{number % 6}" for number in range(12)]
    if isinstance(client, redis.asyncio.Redis):
        return repr(await asyncio.gather(*map(client.get, keys)))
    with ThreadPoolExecutor(4) as threads:
        return repr(list(threads.map(client.get, keys)))


async def pool_from_import(connect):
    return [repr(AT_IMPORT), repr(redis.Redis(connection_pool=POOL).echo("in the case"))]


async def other_ways_in(connect):
    password = connect().connection_pool.connection_kwargs["password"]
    await done(connect().set("where", "in 0"))
    clients = [
        connect(URL.removesuffix("/0") + "/3"),
        connect(f"unix://{os.environ['UNIX_SOCKET']}", password=password),
        connect(os.environ["TLS_URL"], password=password, ssl_ca_certs=os.environ["AUTHORITY"]),
    ]
    return [await outcome(lambda client=client: client.get("where")) for client in clients]


async def own_auth(connect):
    client = connect()
    return await outcomes(lambda: client.auth("a-wrong-pass-91k2"), lambda: client.echo("still in"))


async def failures(connect):
    once = {"retry": connect.retry(NoBackoff(), 0)}
    patient = {
        "retry": connect.retry(FullJitterBackoff(0.002, 0.001), 2),
        "retry_on_error": [redis.ConnectionError],
    }
    slow = connect(socket_timeout=0.5, **once)
    return await outcomes(
        connect(os.environ["CLOSED_URL"], **once).ping,
        connect(os.environ["CLOSED_URL"], **patient).ping,
        connect(os.environ["TLS_URL"], ssl_cert_reqs="required", **once).ping,
        connect(f"unix://{os.environ['UNIX_SOCKET']}", password="a-wrong-pass-91k2", **once).ping,
        connect(URL.removesuffix("/0") + "/99", **once).ping,
        lambda: slow.blpop("absent", 0),
        lambda: slow.echo("again"),
    )


async def cancelled(connect):
    client = connect()
    if not isinstance(client, redis.asyncio.Redis):
        return "only tasks can be cancelled"
    waited = await outcome(lambda: asyncio.wait_for(client.blpop("absent", 0), 0.2))
    return [waited, await outcome(lambda: client.echo("again"))]


SCENARIOS = [types, decoded, binary, errors, pipelines, watch, scripts, many_at_once]
ONCE = [pool_from_import, other_ways_in, own_auth, failures, cancelled]  # the protocol is nothing to them


class Connect:
    """Makes clients of one kind, and closes them."""

    def __init__(self, library, protocol):
        self.library = library
        self.retry = library.retry.Retry
        self.options = {"protocol": protocol} if HAS_RESP_3 else {}
        self.clients = []

    def __call__(self, url=URL, **options):
        self.clients.append(self.library.Redis.from_url(url, **self.options, **options))
        return self.clients[-1]

    async def close(self):
        while self.clients:
            with contextlib.suppress(redis.RedisError):
                await done(self.clients.pop().connection_pool.disconnect())


async def run_all():
    seen = {}
    for kind, library in (("sync", redis), ("async", redis.asyncio)):
        for protocol, scenarios in ((2, SCENARIOS + ONCE), (3, SCENARIOS)):
            connect = Connect(library, protocol)
            for scenario in scenarios:
                await done(connect().flushall())
                seen[f"{scenario.__name__}-{kind}-resp{protocol}"] = await scenario(connect)
                await connect.close()
    return seen


def run(_):
    return asyncio.run(run_all())


if __name__ == "__main__":
    print(json.dumps(run(None)))
