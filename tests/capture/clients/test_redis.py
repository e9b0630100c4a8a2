"""Redis in a user's project: caches, secrets, changes, faults, and what stays live."""

import json
import pickle
import re
import time
import zlib
from itertools import product

import pytest
from support.redis_server import RedisServer, free_port, needs_redis
from support.server import Server

pytestmark = needs_redis

CACHED_SEARCH = """
    import json, redis, requests
    cache = redis.Redis.from_url("{redis}")

    def look_up(key):
        return cache.get(key)

    def run(query):
        query = requests.get("{web}/spell").text
        hit = look_up(f"results:{{query}}")
        if hit:
            return json.loads(hit)
        ranking = sorted(requests.get("{web}/search").json())
        cache.set(f"results:{{query}}", json.dumps(ranking))
        return ranking
    """


@pytest.fixture
def server():
    with RedisServer() as running:
        yield running


@pytest.fixture
def web():
    with Server({"/spell": lambda _: "tea", "/search": lambda _: ["b", "a", "c"]}) as running:
        yield running


def holds_data(server):
    return f'[suites.s.engines]\ndata = {{url = "{server.url}", cache = false}}\n'


def question(project):
    """Return what `record` asks, having checked that it stored nothing."""
    asked = project.evalkit("record", status=1).stderr
    assert not list(project.root.glob("cassettes/**/*.yaml"))
    return asked


def paste(project, asked, choice):
    (line,) = re.findall(rf".*cache = {choice}}}.*", asked)
    project.write("evalkit.toml", f"{project.read('evalkit.toml')}\n[suites.s.engines]\n{line}\n")


SETTINGS = {
    "recorded": "",
    "allowed": 'allow = ["127.0.0.1:{port}"]',
    "in a function": 'functions = {{"app.look_up" = {{}}}}',
}
SIGNS = {
    "cold": "a key was not found, and was then written",
    "expiring": "a key that was read will expire",
    "warm": "where a key is not found, the program (writes it|asks 127.0.0.1)",
}
QUICK = [("recorded", "warm")]


@pytest.mark.parametrize(
    ("way", "state"),
    [
        pytest.param(*pair, marks=() if pair in QUICK else pytest.mark.large)
        for pair in product(SETTINGS, SIGNS)
    ],
)
def test_a_cache_is_asked_about_and_then_hides_nothing(project, server, web, way, state):
    code = CACHED_SEARCH.format(redis=server.url, web=web.url)
    project.pipeline(code, settings=SETTINGS[way].format(port=server.port))
    if state != "cold":
        server.client().set("results:tea", '["a", "b", "c"]', ex=600 if state == "expiring" else None)
    asked = question(project)
    assert re.search(SIGNS[state], asked)
    assert len(web.requests) == (2 if state == "cold" else 1)  # finding that out costs no call

    paste(project, asked, "true")
    server.stop()
    project.evalkit("record")
    project.evalkit("accept")
    project.edit("app.py", ".json())", ".json(), reverse=True)")
    assert project.cases("check", status=2)["one"]["output"] == ["c", "b", "a"]


@pytest.mark.large
@pytest.mark.parametrize("way", ["allowed", "in a function"])
def test_data_that_is_not_recorded_needs_no_other_setting(project, server, way):
    code = f"""
        import redis

        def look_up(key):
            return redis.from_url("{server.url}", decode_responses=True).get(key)

        def run(query):
            return look_up(query)
        """
    project.pipeline(code, settings=SETTINGS[way].format(port=server.port))
    server.client().set("q", "stored")
    project.evalkit("record")
    assert "redis://" not in project.read("cassettes/s/one.yaml")
    assert project.cases("replay")["one"]["output"] == "stored"


@pytest.mark.large
def test_redis_alone_is_asked_about_and_may_hold_data(project, server):
    project.pipeline(f"import redis\nrun = lambda key: redis.from_url('{server.url}').get(key).decode()")
    server.client().set("q", "stored")
    asked = question(project)
    assert "it answered the case with no other engine" in asked
    paste(project, asked, "false")
    project.evalkit("record")
    assert project.cases("replay")["one"]["output"] == "stored"


def test_data_needs_no_setting_and_its_secrets_are_redacted(project, server, web):
    key = "vK83hd7Qm2Xw9Lp4Zr6Ty1Bn5Cs0Ef"
    token = "Jd72kQ9xWm41Zp8Rv3Ty6Bn0Lc5Hs"
    client = server.client()
    client.set("pickled", pickle.dumps({"sent with": key, "n": 1}))
    client.set("packed", zlib.compress(json.dumps({"sent with": key}).encode()))
    client.hset("account", mapping={"plan": "gold", "access_token": token})
    project.pipeline(f"""
        import json, os, pickle, zlib, redis, requests
        data = redis.Redis.from_url("{server.url}", decode_responses=False)

        def run(query):
            key = os.environ["SEARCH_API_KEY"]
            pickled, packed = data.mget("pickled", "packed")
            account = data.hgetall("account")
            data.rpush("log", pickle.dumps([query, key]), f"used {{key}}")
            requests.get("{web.url}/search", headers={{"X-Api-Key": key}})
            if not packed:
                return []
            found = [pickle.loads(pickled)["sent with"], json.loads(zlib.decompress(packed))["sent with"]]
            return [found == [key, key], account[b"plan"].decode()]
        """)
    project.evalkit("record", env={"SEARCH_API_KEY": key})
    cassette = project.read("cassettes/s/one.yaml")
    assert key not in cassette and token not in cassette
    assert '{"$pickle": ["sent with", "__SECRET_SEARCH_API_KEY__", "n"]' in cassette
    server.stop()
    assert project.cases("replay")["one"]["output"] == [True, "gold"]


def test_a_cache_needs_no_server_for_pipelines_counters_and_locks(project):
    url = f"redis://127.0.0.1:{free_port()}"
    project.pipeline(
        f"""
        import asyncio, redis, redis.asyncio

        async def in_a_task():
            cache = redis.asyncio.from_url("{url}/2", decode_responses=True)
            async with cache.lock("busy", timeout=5) as lock:
                await lock.extend(5)
                return await cache.pipeline().hset("h", "a", 1).hgetall("h").execute()

        def run(query):
            cache = redis.from_url("{url}")
            with cache.lock("busy"):
                seen = [cache.set("k", 1, nx=True), cache.get("k"), cache.incr("n"), cache.mget("a", "b")]
            seen.append(cache.transaction(lambda pipeline: (pipeline.multi(), pipeline.incr("n", 2)), "n"))
            try:
                cache.eval("return 1", 0)
            except redis.ResponseError as error:
                seen.append("does not know what an empty cache answers to this EVAL" in str(error))
            return [*seen, asyncio.run(in_a_task())]
        """,
        settings=f'[suites.s.engines]\ncache = {{url = "{url}", cache = true}}',
    )
    project.evalkit("record")
    assert project.cases("replay")["one"]["output"] == [True, None, 1, [None, None], [2], True, [1, {}]]


@pytest.mark.large
def test_a_changed_or_moved_command_is_stale_and_faults_are_connection_errors(project, server):
    project.pipeline(
        f"""
        import redis
        data = redis.from_url("{server.url}")

        def run(query):
            data.zadd("rank", {{"a": 1, "b": 2}})
            return [data.zcard("rank"), data.zrange("rank", 0, 5)[0].decode()]
        """,
        settings=holds_data(server),
    )
    project.evalkit("record")
    project.evalkit("accept")
    (engine,) = json.loads(project.evalkit("ablate", "--json").stdout)["suites"]["s"]["engines"]
    for fault in ("refused", "429", "500"):
        assert "ConnectionError" in engine["faults"][fault]["crashed"]["one"]
    assert "TimeoutError" in engine["faults"]["timeout"]["crashed"]["one"]

    project.edit("app.py", "0, 5", "0, 4")
    assert project.cases("check", status=2)["one"]["verdict"] == "stale"
    project.evalkit("record", "--missing")
    assert project.cases("check")["one"]["verdict"] == "same"
    project.edit("app.py", '    data.zadd("rank"', '    count = data.zcard("rank")\n    data.zadd("rank"')
    project.edit("app.py", '[data.zcard("rank"),', "[count,")
    assert project.cases("check", status=2)["one"]["verdict"] == "stale"


SUBSCRIBER = """
    import redis
    client = redis.from_url("{url}")

    def listen():
        with client.pubsub(ignore_subscribe_messages=True) as channel:
            channel.subscribe("news")
            channel.get_message(timeout=5)
            client.publish("news", "hello")
            return channel.get_message(timeout=5)["data"].decode()

    def run(query):
        try:
            return listen()
        except Exception:
            return "swallowed"
    """


@pytest.mark.large
def test_a_subscription_is_refused_with_two_remedies_that_work(project, server):
    code = SUBSCRIBER.format(url=server.url)
    project.pipeline(code)
    refused = project.evalkit("record", status=1)
    assert "SUBSCRIBE cannot be recorded. Name the function" in refused.stdout + refused.stderr
    for setting in (f'allow = ["127.0.0.1:{server.port}"]', 'functions = {"app.listen" = {}}'):
        project.pipeline(code, settings=setting)
        project.evalkit("record")
        assert "redis://" not in project.read("cassettes/s/one.yaml")
        assert project.cases("replay")["one"]["output"] == "hello"


@pytest.mark.large
def test_a_cluster_and_a_sentinel_replay(project, server, tmp_path):
    configuration = tmp_path / "sentinel.conf"
    configuration.write_text(f"sentinel monitor main 127.0.0.1 {server.port} 1\n")
    clustered = (
        "--cluster-enabled",
        "yes",
        "--cluster-port",
        free_port(),
        "--cluster-announce-ip",
        "127.0.0.1",
    )
    with RedisServer(*clustered) as node, RedisServer("--sentinel", configuration=configuration) as sentinel:
        node.client().execute_command("CLUSTER ADDSLOTSRANGE", 0, 16383)
        while "cluster_state:ok" not in str(node.client().execute_command("CLUSTER", "INFO")):
            time.sleep(0.1)
        project.pipeline(f"""
            import asyncio, redis, redis.asyncio

            async def in_a_task():
                async with redis.asyncio.RedisCluster.from_url("{node.url}") as cluster:
                    seen = await cluster.pipeline().incr("a").incr("b").execute()
                main = redis.asyncio.Sentinel([("127.0.0.1", {sentinel.port})]).master_for("main")
                return [*seen, await main.incr("a"), await main.incr("a")]

            def run(query):
                cluster = redis.RedisCluster.from_url("{node.url}")
                seen = [cluster.incr("a"), *cluster.pipeline().incr("a").incr("b").execute()]
                main = redis.Sentinel([("127.0.0.1", {sentinel.port})]).master_for("main")
                return [*seen, main.incr("a"), main.incr("a"), *asyncio.run(in_a_task())]
            """)
        project.evalkit("record")
    server.stop()
    assert project.cases("replay")["one"]["output"] == [1, 2, 1, 1, 2, 3, 2, 3, 4]


def test_a_connections_password_is_only_in_a_header_that_is_masked():
    import redis

    from evalkit.capture.clients.redis.connections import request_for
    from evalkit.cassette.secrets.mask import Masker
    from evalkit.cassette.secrets.names import Names

    without, first, second = (
        request_for(redis.Connection(password=password), [[b"GET", b"k"]]) for password in (None, "x1", "y2")
    )
    for request, password in ((first, "x1"), (second, "y2")):
        assert request == without._replace(headers=(*without.headers, ("Db-Password", password)))
        stored = repr(Masker(Names()).request(request))
        assert password not in stored and stored.count("__SECRET_") == 1


@pytest.mark.large
@pytest.mark.parametrize(("library", "wait"), [("redis", "int"), ("redis.asyncio", "asyncio.run")])
def test_cases_that_share_a_process_find_the_pool_as_the_import_left_it(project, server, library, wait):
    code = f"""
        import asyncio, os, {library}
        store = {library}.Redis.from_url("{server.url}")

        def run(query):
            print("case", query, os.getpid())
            if query == "sets":
                store.connection_pool.connection_kwargs["db"] = 1
            return {wait}(store.exists("tea"))
        """
    engines = f'[suites.s.engines]\nstore = {{url = "redis://127.0.0.1:{server.port}", cache = false}}\n'
    settings = 'isolation = "shared"\n' + engines
    project.pipeline(code, [{"id": name, "input": name} for name in ("a", "b", "sets", "c")], settings)
    project.evalkit("record")
    project.evalkit("accept")
    pids = dict(re.findall(r"case (\S+) (\d+)", project.evalkit("check", "--jobs=1").stderr))
    assert pids["a"] == pids["b"] == pids["sets"] != pids["c"]

    project.edit("app.py", '== "sets"', 'in ("b", "sets")')  # a connection left by `a` would hide this
    findings = project.cases("check", "--jobs=1", status=2)["b"]["findings"]
    assert f"{server.port}/1" in json.dumps(findings)
