"""Caches, dropped engines and tracing services, and the engines that a cache would hide."""

import pytest
from support.server import Server

import evalkit
from evalkit.cassette.calls import Call, Request, Response, Timing
from evalkit.cassette.tracing import ingestion_of


@pytest.mark.parametrize(
    ("line", "agent", "service"),
    [
        ("POST https://api.smith.langchain.com/runs/multipart", "", "LangSmith"),
        ("POST http://own/api/v1/runs/batch", "langsmith-py/0.4", "LangSmith"),
        ("GET https://api.smith.langchain.com/commits/-/prompt/latest", "langsmith-py/0.4", None),
        ("POST https://api.smith.langchain.com/runs/query", "langsmith-py/0.4", None),
        ("POST http://own/runs/batch", "langgraph-sdk-py/0.2", None),
        ("POST http://own/api/public/ingestion", "", "Langfuse"),
        ("GET http://own/api/public/v2/prompts/answer", "", None),
        ("GET http://own/api/public/scores", "", None),
        ("POST https://o1.ingest.sentry.io/api/45/envelope/", "", "Sentry"),
        ("POST https://us.i.posthog.com/batch/", "", "PostHog"),
        ("POST http://own/i/v0/e/?ip=0", "posthog-node/4", "PostHog"),
        ("POST https://us.i.posthog.com/flags/?v=2", "posthog-python/6", None),
        ("POST http://own/batch", "", None),
        ("POST https://api.openai.com/v1/traces/ingest", "", "OpenAI Agents' tracing"),
        ("POST http://own/any/path", "OTel-OTLP-Exporter-Python/1.30", "OTLP"),
        ("POST http://own/v1/logs", "", None),
    ],
)
def test_only_ingestion_is_dropped(line, agent, service):
    ingestion = ingestion_of(Request(*line.split(), (("User-Agent", agent),)))
    assert (ingestion and ingestion.service) == service


APP = """
    import os, subprocess, sys, threading, time, urllib.error, urllib.request

    def send(url, body=None):
        try:
            return urllib.request.urlopen(url, body).read().decode()
        except urllib.error.HTTPError as error:
            return error.code

    def export():
        while True:
            send("{traces}/late", os.urandom(4))
            time.sleep(0.01)

    def run(kind):
        if kind == "child":
            code = "import urllib.request as u; u.urlopen('{traces}/child', b'x')"
            subprocess.run([sys.executable, "-c", code], check=True)
        threading.Thread(target=export, daemon=True).start()
        cached = send("{kv}/key")
        send("{kv}/key", os.urandom(4))
        send("{own}/api/public/ingestion", os.urandom(4))
        send("{kept}/api/public/ingestion", b"{{}}")
        return [cached, send("{own}/api/public/v2/prompts/p"), os.environ.get("LANGSMITH_TRACING")]
"""


def test_silenced_calls_are_never_sent_stored_or_counted(project):
    with Server({"*": lambda request: "text"}) as server:
        urls = {name: f"{server.url}/{name}" for name in ("traces", "kv", "own", "kept")}
        settings = """
            [suites.s.engines]
            traces = {{url = "{traces}", drop = true}}
            kv = {{url = "{kv}", cache = true}}
            own = "{own}"
            kept = {{url = "{kept}", drop = false}}
        """
        cases = [{"id": kind, "input": kind} for kind in ("plain", "child")]
        project.pipeline(APP.format(**urls), cases, settings.format(**urls))
        done = project.evalkit("record", env={"LANGSMITH_TRACING": "true"})
    assert "Tracing was dropped: Langfuse at own." in done.stdout
    assert {each.path for each in server.requests} == {
        "/kept/api/public/ingestion",
        "/own/api/public/v2/prompts/p",
    }
    report = evalkit.replay(root=project.root)
    assert report.ok
    assert report.suites[0].remarks[-1].startswith("Tracing was dropped: Langfuse at own.")
    for case in report.cases:
        assert (case.output, case.result.calls) == ([404, "text", "true"], {"kept": 1, "own": 1})


def test_an_older_cassette_with_such_calls_stays_the_same(project, cassette):
    code = """
        from urllib.request import Request, urlopen
        def run(_):
            urlopen(Request("http://own.test/batch/", None, {"User-Agent": "posthog-go/1"}, method="POST"))
            return urlopen("http://own.test/flags/").read().decode()
    """
    project.pipeline(code, settings='engines = {"own.test" = {url = "http://own.test", drop = false}}')
    answer = Response(200, "OK", (), b"on")
    requests = Request("POST", "http://own.test/batch/"), Request("GET", "http://own.test/flags/")
    cassette(
        "one", *(Call("own.test", each, answer, timing=Timing(latency=900)) for each in requests), version=1
    )
    evalkit.accept(root=project.root)
    project.edit("evalkit.toml", ", drop = false", "")
    (case,) = evalkit.check(root=project.root).cases
    assert (case.verdict, case.result.calls, case.run.findings) == ("same", {"own.test": 1}, ())


CACHED = """
    import json, urllib.request

    def cache_get(key):
        return json.load(urllib.request.urlopen("{kv}/get"))[0]

    def run(query):
        urllib.request.urlopen("{search}/spell").read()
        found = cache_get(query)
        if found is None:
            found = json.load(urllib.request.urlopen("{search}/find"))
            urllib.request.urlopen("{kv}/set", json.dumps(found).encode()).read()
        return found
"""


def test_a_cache_cannot_hide_an_engine(project):
    held = [None]
    kv_routes = {"/get": lambda request: held[-1:], "/set": lambda request: held.append(request.json()) or {}}
    with Server(kv_routes) as kv, Server({"*": lambda request: ["doc"]}) as search:
        code = CACHED.format(kv=kv.url, search=search.url)
        project.pipeline(code, settings=f'allow = ["{kv.host}"]')
        printed = project.evalkit("record", status=2).stdout
        assert f"never called {search.host}: did {kv.host} answer as a cache?" in printed

        settings = f'functions = {{"app.cache_get" = {{}}}}\nengines = {{find = "{search.url}/find"}}'
        project.pipeline(code, settings=settings)
        good = project.read("cassettes/s/one.yaml")
        printed = project.evalkit("record", status=1).stdout
        assert (
            "find answered before, and was not called this time (did cache_get answer as a cache?" in printed
        )
        assert project.read("cassettes/s/one.yaml") == good
        project.evalkit("record", "--force")
    assert "/find" not in project.read("cassettes/s/one.yaml")
