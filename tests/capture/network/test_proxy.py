"""Other programs, through the proxy. Every address here is one of the test's own loopback servers."""

import functools
import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.scenarios import answer, write_scenarios
from support.server import Response, Server

from evalkit.capture.network.proxy.relay import refusal_advice

PROGRAMS = Path(__file__).with_name("programs")


def program(name):
    return (PROGRAMS / name).read_text(encoding="utf-8")


@functools.cache
def node():
    """Return the path of a Node that honours NODE_USE_ENV_PROXY, if there is one."""
    path = os.environ.get("NODE") or shutil.which("node")
    if path and "--use-env-proxy" in subprocess.check_output([path, "--help"], text=True):
        return path
    return None


needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="curl is absent")
needs_node = pytest.mark.skipif(not node(), reason="no Node with NODE_USE_ENV_PROXY; name one in NODE")
needs_namespace = pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"]).returncode != 0,
    reason="this system grants no network namespace",
)


def zipped(request):
    body = json.dumps({"results": [request.query["q"]]}).encode()
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return Response(
            gzip.compress(body), headers={"Content-Encoding": "gzip", "Content-Type": "application/json"}
        )
    return Response(body, headers={"Content-Type": "application/json"})


@pytest.fixture
def server(monkeypatch):
    routes = {"*": answer, "/search": zipped, "/stream": lambda _: iter(["data: 1\n\n", "data: 2\n\n"])}
    with Server(routes, https=True) as server:
        monkeypatch.setenv("URL", server.url)
        for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
            monkeypatch.setenv(name, server.ca_file)
        yield server


def command(project, *words, inputs=("中文 $(touch pwned)",), settings=""):
    """Write the suite `s`, which runs this command, with the cases c0, c1 and so on."""
    project.write("evalkit.toml", f"[suites.s]\ncommand = {json.dumps(words)}\n{settings}")
    cases = [{"id": f"c{number}", "input": value} for number, value in enumerate(inputs)]
    project.write("goldens/s/cases.yaml", json.dumps(cases))


CURL = 'curl -fsS -G "$URL/search" --data-urlencode "q=$1" -H "X-Api-Key: $MY_API_KEY"\nsleep 100 &\n'
PYTHON = """
import os, requests
def run(query):
    headers = {"X-Api-Key": os.environ["MY_API_KEY"]}
    return requests.get(os.environ["URL"] + "/search", params={"q": query}, headers=headers).json()
"""


@needs_curl
def test_a_shell_script_with_curl(project, server):
    project.write("search.sh", CURL)
    command(project, "sh", "search.sh", "{input}")
    project.evalkit("record", env={"MY_API_KEY": "planted1Aa"})
    server.stop()
    assert server.requests[0].headers["X-Api-Key"] == "planted1Aa"
    assert "planted" not in project.read("cassettes/s/c0.yaml")
    assert project.cases("replay")["c0"]["output"] == {"results": ["中文 $(touch pwned)"]}
    assert {path.name for path in project.root.rglob("*") if path.is_file()} == {
        "search.sh",
        "evalkit.toml",
        "cases.yaml",
        "c0.yaml",
    }
    project.edit("search.sh", "q=$1", "q=$1 more")
    assert project.cases("replay")["c0"]["calls"]["request_changed"] == [server.host]


@needs_curl
@pytest.mark.parametrize(("recorder", "player"), [("curl", "requests"), ("requests", "curl")])
@pytest.mark.large
def test_a_cassette_serves_the_proxy_and_python_alike(project, server, recorder, player):
    write_suite = {
        "curl": lambda: command(project, "sh", "search.sh", "{input}", inputs=["a b"]),
        "requests": lambda: project.pipeline(PYTHON, [{"id": "c0", "input": "a b"}]),
    }
    project.write("search.sh", CURL)
    write_suite[recorder]()
    project.evalkit("record", env={"MY_API_KEY": "planted1Aa"})
    server.stop()
    write_suite[player]()
    case = project.cases("replay")["c0"]
    assert (case["verdict"], case["output"]) == ("new", {"results": ["a b"]})
    assert not any(case["calls"].values())


@needs_node
@pytest.mark.large
def test_a_node_program_with_fetch(project, server):
    project.write("search.mjs", program("search.mjs"))
    command(
        project,
        node(),
        "search.mjs",
        inputs=[{"way": way} for way in ("plain", "race", "aborts", "too_late")],
    )
    with Server({"/": answer}) as plain:
        project.evalkit("record", env={"PLAIN": plain.url})
    server.stop()
    assert [case["output"] for case in project.cases("replay", env={"PLAIN": plain.url}).values()] == [
        [{"results": ["a"]}, "data: 1\n\ndata: 2\n\n", {"name": None, "body": "中"}, 200],
        ["0", "0.3", "0.6"],
        "TimeoutError",
        "too late",
    ]


@needs_curl
@pytest.mark.large
def test_a_python_targets_children_and_native_clients(project, server):
    names = ["cffi", "cffi_async", "child", "async_child", "system", "forked", "harmless"]
    write_scenarios(project, program("children.py"), names)
    project.evalkit("record")
    assert len(server.requests) == len(names)
    server.stop()
    assert {name: (case["output"], case["verdict"]) for name, case in project.cases("replay").items()} == {
        name: (name, "new") for name in names
    }


@needs_curl
def test_without_the_extra_a_child_is_stale_and_says_what_to_install(project, server):
    write_scenarios(project, program("children.py"), ["child_that_may_fail", "harmless"])
    project.write("hide/sitecustomize.py", "import sys; sys.modules['trustme'] = None")
    env = {"PYTHONPATH": str(project.root / "hide"), "CA_FILE": server.ca_file}
    assert "evalkit-replay[proxy]" in project.evalkit("record", env=env, status=2).stdout
    cases = project.cases("replay", env=env)
    assert cases["child_that_may_fail"]["verdict"] == "stale"
    assert cases["harmless"]["verdict"] == "new"
    assert len(server.requests) == 2


@needs_curl
@needs_namespace
def test_going_around_the_proxy_is_stopped_and_never_green(project, server):
    project.write("search.sh", 'curl -sS "$URL"\n')
    command(project, "sh", "search.sh")
    project.evalkit("record")
    project.write("search.sh", 'curl -sS "$URL"; curl -s --noproxy "*" "$URL" > /dev/null; true\n')
    assert project.cases("replay")["c0"]["calls"]["escaped"] in ([server.host], ["the network"])
    assert len(server.requests) == 1


@needs_curl
def test_a_client_that_ignores_proxies_needs_a_base_url(project, server):
    project.write("search.sh", 'curl -s --noproxy "*" "$API/search?q=a"; true\n')
    command(project, "sh", "search.sh")
    assert "base_url_env" in project.evalkit("record", env={"API": server.url}, status=2).stdout
    command(
        project, "sh", "search.sh", settings=f'engines.api = {{url = "{server.url}", base_url_env = "API"}}'
    )
    project.evalkit("record")
    server.stop()
    assert project.cases("replay")["c0"]["output"] == {"results": ["a"]}
    assert f"url: {server.url}/search?q=a" in project.read("cassettes/s/c0.yaml")


@needs_curl
def test_the_proxy_checks_upstream_certificates_and_serves_only_its_run(project, server):
    script = """
        curl -s "$STRANGER" || echo untrusted
        curl -s -o /dev/null -w "%{http_connect}" --proxy "http://${https_proxy#*@}" "$URL"; true
    """
    project.write("search.sh", script)
    command(project, "sh", "search.sh")
    with Server({"/": answer}, https=True) as stranger:
        project.evalkit("record", env={"STRANGER": stranger.url})
        assert project.cases("replay", env={"STRANGER": stranger.url})["c0"]["output"] == "untrusted\n407"
        assert stranger.requests == server.requests == []


def test_a_command_that_fails_or_hangs(project):
    script = """if True:
        import sys, time
        way = input()
        if way == "hang":
            time.sleep(99)
        sys.exit("no index for " + way)"""
    command(project, sys.executable, "-c", script, inputs=["x", "hang"], settings="timeout = 2")
    report = project.evalkit("record", status=1).stdout
    for expected in ("exited with status 1", "no index for x", "timed out after 2 s"):
        assert expected in report


def test_a_command_that_does_not_exist(project):
    command(project, "no-such-program")
    assert "no such program" in project.evalkit("record", status=1).stderr


def test_the_input_may_not_be_part_of_a_script(project):
    command(project, "sh", "-c", "echo {input}")
    assert "an argument of its own" in project.evalkit("record", status=1).stderr


@pytest.mark.parametrize("way", ["command", pytest.param("child", marks=pytest.mark.large)])
@pytest.mark.parametrize("path", [shutil.which("node"), pytest.param(node(), marks=pytest.mark.large)])
def test_any_node_is_recorded_and_keeps_its_options(project, server, path, way):
    if not path:
        pytest.skip("Node is absent")
    project.write("main.mjs", program("plain_node.mjs"))
    if way == "command":
        command(project, path, "main.mjs")
    else:
        run = f"json.loads(subprocess.check_output([{path!r}, 'main.mjs']))"
        project.pipeline(f"import json, subprocess\ndef run(_): return {run}", [{"id": "c0", "input": ""}])
    with Server({"/": answer}) as plain:
        env = {"PLAIN": plain.url, "NODE_OPTIONS": "--title=mine"}
        project.evalkit("record", env=env)
    server.stop()
    case = project.cases("replay", env=env)["c0"]
    first, stream, *others, own, title = case["output"]
    assert (case["verdict"], json.loads(first)) == ("new", {"name": "fetch", "body": "中"})
    assert [json.loads(other)["name"] for other in others] == ["plain", "https", "http"]
    assert (stream, own, title) == ("data: 1\n\ndata: 2\n\n", "own server", "mine")


@needs_curl
def test_plain_http_passes_a_users_proxy_that_opens_no_tunnel(project):
    command(project, "curl", "-fsS", "http://engine.test/?name=a")
    with Server({"/": answer}) as users_proxy:
        env = {"http_proxy": f"http://me:planted1Aa@{users_proxy.host}", "no_proxy": "", "NO_PROXY": ""}
        project.evalkit("record", env=env)
    (request,) = users_proxy.requests
    assert request.target == "http://engine.test/?name=a"
    assert request.headers["Proxy-Authorization"] == "Basic bWU6cGxhbnRlZDFBYQ=="
    cassette = project.read("cassettes/s/c0.yaml")
    assert "url: http://engine.test/?name=a" in cassette
    assert "Proxy-Authorization" not in cassette


def test_the_advice_on_a_refused_certificate_knows_where_go_ignores_the_variable():
    assert "base_url_env" in refusal_advice("darwin")
    assert "Go" not in refusal_advice("linux")
