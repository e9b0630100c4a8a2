"""`--live`: one engine answers what the cassettes lack."""

import json
import time

import pytest
from support.postgres import running_postgres
from support.redis_server import RedisServer
from support.server import Response, Server

import evalkit
from evalkit.errors import EvalkitError
from evalkit.model import Execution

KEY = "sk-Zx81Qm4Tn7Lp2Vb9Rk3Wd6Hs"
TOKEN = "t9Kq2Lm8Xv4Bn7Rz1Pw5Jd3Fh"
APP = """
    import json, os, subprocess, sys, urllib.request
    PROMPT = "old"

    def ask(url, body=None, method=None, key=None):
        headers = {{"Authorization": "Bearer " + (key or os.environ.get("LLM_API_KEY", ""))}}
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method)) as reply:
            return json.load(reply)

    def run(kind):
        found = ask("{search}/find?q=" + (PROMPT if kind == "other-engine" else "x"))
        if kind == "put":
            return ask("{llm}/chat", PROMPT, "PUT")
        if kind == "after-put":
            ask("{llm}/chat", "fixed", "PUT")
        if kind == "login":
            token = ask("{llm}/login", {{}})["access_token"]
            return [ask("{llm}/chat", PROMPT, key=token)["said"], token]
        if kind == "fails":
            return ask("{llm}/fragile", PROMPT)
        said = ask("{llm}/chat", "fixed" if kind == "same" else PROMPT)
        if kind == "bypass" and PROMPT == "new":
            code = "import http.client as h; h.HTTPConnection('127.0.0.1', {search_port}).request('GET', '')"
            subprocess.run([sys.executable, "-S", "-c", code], capture_output=True)
        return [found, said]
"""
KINDS = ("same", "changed", "other-engine", "put", "after-put", "login", "fails", "bypass")


def chat(request):
    key = request.headers["Authorization"].removeprefix("Bearer ")
    return {"said": request.json(), "echo": key} if key in (KEY, TOKEN) else Response({}, 401)


def test_only_the_live_engine_answers_and_nothing_is_stored_or_leaked(project, tmp_path):
    routes = {
        "/chat": chat,
        "/login": lambda request: {"access_token": TOKEN},
        "/fragile": lambda request: {} if request.json() == "old" else Response({}, 503),
    }
    with Server(routes, https=True) as llm, Server({"*": lambda request: ["doc"]}) as search:
        code = APP.format(llm=llm.url, search=search.url, search_port=search.port)
        cases = [{"id": kind, "input": kind, "limit": {"max_latency_ms": 9000}} for kind in KINDS]
        project.pipeline(code, cases, f'engines = {{llm = "{llm.url}", search = "{search.url}"}}')
        trust = {"SSL_CERT_FILE": llm.ca_file}
        project.evalkit("record", env={**trust, "LLM_API_KEY": KEY})
        project.evalkit("accept")
        project.edit("app.py", 'PROMPT = "old"', 'PROMPT = "new"')
        stored = {path: path.read_bytes() for path in project.root.glob("[cg]*/s/*")}
        llm.requests.clear()
        search.requests.clear()

        without_key = project.cases("replay", "--live", "llm", "--case", "changed", env=trust)["changed"]
        assert "needs the real value of LLM_API_KEY" in json.dumps(without_key)
        assert not llm.requests

        project.write(".env", f"LLM_API_KEY={KEY}\n")
        files = [part for kind in ("markdown", "junit", "html") for part in (f"--{kind}", tmp_path / kind)]
        done = project.evalkit("replay", "--live", "llm", "--json", *files, env=trust)

    report = json.loads(done.stdout)
    found = {case["id"]: case for case in report["cases"]}
    assert {name: case["verdict"] for name, case in found.items()} == {
        "same": "same",
        "changed": "changed",
        "login": "changed",
        **dict.fromkeys(("other-engine", "bypass"), "stale"),
        **dict.fromkeys(("put", "after-put", "fails"), "error"),  # the program does not catch the failure
    }
    assert not any("latency" in reason for reason in found["changed"]["reasons"])
    assert "--live sends none" in json.dumps(found["put"])
    assert "may depend on PUT" in json.dumps(found["after-put"])
    assert "the live engine failed (503)" in json.dumps(found["fails"])
    assert not search.requests
    assert {request.method for request in llm.requests} == {"POST"}
    assert report["suites"]["s"]["live_calls"] == {"llm": len(llm.requests)} == {"llm": 6}
    for text in (
        done.stdout + done.stderr,
        *((tmp_path / kind).read_text() for kind in ("markdown", "junit", "html")),
    ):
        assert "6 calls to llm" in text
        assert KEY not in text
        assert TOKEN not in text
    assert stored == {path: path.read_bytes() for path in project.root.glob("[cg]*/s/*")}


def test_mistakes_are_refused_before_any_case_runs(project, cassette):
    engines = 'engines = {llm = "https://llm.test", kv = {url = "https://kv.test", cache = true}}'
    project.pipeline("def run(_): ...", settings=engines)
    cassette("one")
    for arguments, message in (
        ({"live": ["lmm"]}, "no engine 'lmm'. The engines are: kv, llm."),
        ({"live": ["kv"]}, "cache = true"),
        ({"live": ["llm"], "save_baseline": "b.json"}, "stores nothing"),
        ({"live": ["llm"], "execution": Execution(scheduler="x")}, "--scheduler"),
    ):
        with pytest.raises(EvalkitError, match=message):
            evalkit.replay(root=project.root, **arguments)


CLIENTS = """
    import asyncio, datetime, subprocess, sys, time, urllib.request
    import aiohttp, botocore.auth, botocore.awsrequest, botocore.credentials, httpx, requests
    WORD = "old"
    URL = "{url}/echo?q="
    AT_IMPORT = requests.get(URL + WORD).json()

    async def with_aiohttp(url):
        async with aiohttp.ClientSession() as client, client.get(url) as reply:
            return await reply.json(content_type=None)

    async def with_httpx(url):
        async with httpx.AsyncClient() as client:
            return (await asyncio.wait_for(client.get(url), 30)).json()

    def fetch(url):
        return requests.get(url).json()

    def signed(url):
        request = botocore.awsrequest.AWSRequest("GET", url)
        botocore.auth.SigV4Auth(botocore.credentials.Credentials("a", "b"), "es", "x").add_auth(request)
        return requests.get(url, headers={{"X-Amz-Date": request.headers["X-Amz-Date"]}}).json()

    def child(url):
        code = f"import urllib.request as u; print(u.urlopen({{url!r}}).read().decode())"
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout

    def run(client):
        url = URL + WORD + client
        value = globals()[client](url)
        return [asyncio.run(value) if asyncio.iscoroutine(value) else value, AT_IMPORT, time.gmtime().tm_year]
"""


@pytest.mark.large
def test_every_kind_of_call_goes_live_and_signatures_have_todays_date(project):
    def echo(request):
        request.wait(0.2)
        date = request.headers.get("X-Amz-Date")
        return (
            json.dumps(request.query["q"])
            if not date or date.startswith(time.strftime("%Y"))
            else Response({}, 403)
        )

    clients = ["with_aiohttp", "with_httpx", "fetch", "signed", "child"]
    with Server({"/echo": echo}) as server:
        cases = [{"id": client, "input": client} for client in clients]
        project.pipeline(CLIENTS.format(url=server.url), cases, 'functions = {"app.fetch" = {}}')
        project.evalkit("record")
        for path in project.root.glob("cassettes/s/[!i]*.yaml"):
            path.write_text(path.read_text().replace(time.strftime("%Y-"), "2020-"))
        project.edit("app.py", '"old"', '"new"')
        server.requests.clear()
        report = evalkit.replay(root=project.root, live=[server.host, "fetch"])
    for case in report.cases:
        assert case.verdict == "new", case.run
        assert f"new{case.id}" in case.output[0]
        assert case.output[1:] == ["new", 2020]
    assert sum(sum(case.run.live_calls.values()) for case in report.cases) == len(server.requests)


DATABASES = """
    import psycopg, redis
    LIMIT = 1

    def run(kind):
        if kind.startswith("redis"):
            client = redis.Redis(port={redis_port})
            return client.set("n", LIMIT) if kind == "redis-write" else client.lrange("ids", 0, LIMIT - 1)
        with psycopg.connect("{url}") as connection:
            connection.execute("SET application_name = 'app'")
            query = "SELECT n, current_setting('application_name') FROM generate_series(1, %s::int) n"
            rows = connection.execute(query, [LIMIT]).fetchall()
            if kind == "sql-then-log":
                connection.execute("INSERT INTO live_log VALUES (1)")
            if kind == "sql-write":
                connection.execute("INSERT INTO live_log VALUES (%s)", [LIMIT])
            return rows
"""


@pytest.mark.large
def test_databases_answer_reads_and_get_no_write(project):
    with running_postgres() as postgres, RedisServer() as kv:
        postgres.sql("CREATE TABLE live_log (n int)")
        kv.client().rpush("ids", "a", "b")
        kinds = ("redis", "redis-write", "sql", "sql-then-log", "sql-write")
        engines = f'db = "postgresql://{postgres.address}", '
        engines += f'kv = {{url = "redis://localhost:{kv.port}", cache = false}}'
        code = DATABASES.format(url=postgres.url, redis_port=kv.port)
        project.pipeline(code, [{"id": kind, "input": kind} for kind in kinds], f"engines = {{{engines}}}")
        project.evalkit("record")
        postgres.sql("DELETE FROM live_log")
        project.edit("app.py", "LIMIT = 1", "LIMIT = 2")
        found = {case.id: case for case in evalkit.replay(root=project.root, live=["db", "kv"]).cases}
        assert postgres.sql("SELECT * FROM live_log") == []
        assert kv.client().get("n") == b"1"
    assert {name for name, case in found.items() if case.is_unusable} == {"redis-write", "sql-write"}
    assert found["sql"].output == found["sql-then-log"].output == [[1, "app"], [2, "app"]]
    assert len(found["redis"].output) == 2
