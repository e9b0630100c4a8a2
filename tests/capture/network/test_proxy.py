"""Other programs, through the proxy. Every address here is one of the test's own loopback servers."""

import functools
import gzip
import json
import os
import shutil
import subprocess
import sys

import pytest
from support.scenarios import answer, write_scenarios
from support.server import Response, Server


@functools.cache
def node():
    """One that honours NODE_USE_ENV_PROXY."""
    found = os.environ.get("NODE") or shutil.which("node")
    return (
        found
        if found and "--use-env-proxy" in subprocess.check_output([found, "--help"], text=True)
        else None
    )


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
    project.write("evalkit.toml", f"[suites.s]\ncommand = {json.dumps(words)}\n{settings}")
    project.write(
        "goldens/s/cases.yaml", json.dumps([{"id": f"c{n}", "input": each} for n, each in enumerate(inputs)])
    )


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
@pytest.mark.parametrize("recorder", ["curl", "requests"])
def test_a_cassette_serves_the_proxy_and_python_alike(project, server, recorder):
    ways = {
        "curl": lambda: command(project, "sh", "search.sh", "{input}", inputs=["a b"]),
        "requests": lambda: project.pipeline(PYTHON, [{"id": "c0", "input": "a b"}]),
    }
    project.write("search.sh", CURL)
    ways.pop(recorder)()
    project.evalkit("record", env={"MY_API_KEY": "planted1Aa"})
    project.evalkit("accept")
    server.stop()
    ways.popitem()[1]()
    project.evalkit("check")


NODE = """
import {text} from "node:stream/consumers";
const input = JSON.parse(await text(process.stdin)), url = process.env.URL;
const get = async (name, wait, options) => (await (await fetch(`${url}/?name=${name}&wait=${wait}`, options)).json()).name;
const ways = {
  plain: async () => [await (await fetch(url + "/search?q=a")).json(), await (await fetch(url + "/stream")).text(),
    await (await fetch(url, {method: "POST", body: "中"})).json(), (await fetch(process.env.PLAIN, {method: "HEAD"})).status],
  race: async () => { const order = []; await Promise.all([0.6, 0, 0.3].map(w => get(w, w).then(n => order.push(n)))); return order; },
  aborts: () => get("hung", 30, {signal: AbortSignal.timeout(700)}).catch(error => error.name),
  too_late: () => Promise.race([get("late", 1.2), new Promise(done => setTimeout(done, 600, "too late"))]),
};
console.log(JSON.stringify(await ways[input.way]()));
"""


@needs_node
def test_a_node_program_with_fetch(project, server):
    project.write("search.mjs", NODE)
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


NATIVE = """
import asyncio, multiprocessing, os, platform, subprocess, tempfile, curl_cffi, requests
URL = os.environ["URL"] + "/?name="
def fetch(name):
    return requests.get(URL + name).json()["name"]

def cffi():
    return curl_cffi.get(URL + "cffi", impersonate="chrome").json()["name"]
async def cffi_async():
    async with curl_cffi.AsyncSession() as session:
        return (await session.get(URL + "cffi_async")).json()["name"]
def child():
    return subprocess.check_output(["curl", "-sS", URL + "child"], env={"PATH": os.environ["PATH"]}, timeout=30).decode()[10:15]
async def async_child():
    process = await asyncio.create_subprocess_exec("curl", "-sS", URL + "async_child", stdout=subprocess.PIPE)
    return (await asyncio.wait_for(process.communicate(), 30))[0].decode()[10:21]
def system():
    path = tempfile.mktemp()
    os.system(f"curl -sS '{URL}system' > {path}")
    return open(path).read()[10:16]
def forked():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(fetch, ["forked"]).get(30)
def harmless():
    platform.processor(), subprocess.run(["true"])
    return fetch("harmless")
"""


@needs_curl
def test_a_python_targets_children_and_native_clients(project, server):
    names = ["cffi", "cffi_async", "child", "async_child", "system", "forked", "harmless"]
    write_scenarios(project, NATIVE, names)
    project.evalkit("record")
    assert len(server.requests) == len(names)
    server.stop()
    assert {name: (case["output"], case["verdict"]) for name, case in project.cases("replay").items()} == {
        name: (name, "new") for name in names
    }


@needs_curl
def test_without_the_extra_a_child_is_stale_and_says_what_to_install(project, server):
    write_scenarios(
        project,
        NATIVE.replace("check_output", "run").replace(".decode()[10:15]", ".args"),
        ["child", "harmless"],
    )
    project.write("hide/sitecustomize.py", "import sys; sys.modules['trustme'] = None")
    env = {"PYTHONPATH": str(project.root / "hide")}
    project.edit("app.py", '"-sS", URL + "child"', f'"-sS", "--cacert", {server.ca_file!r}, URL + "child"')
    assert "evalkit-replay[proxy]" in project.evalkit("record", env=env, status=2).stdout
    cases = project.cases("replay", env=env)
    assert (cases["child"]["verdict"], cases["harmless"]["verdict"], len(server.requests)) == (
        "stale",
        "new",
        2,
    )


@needs_curl
@needs_namespace
def test_going_around_the_proxy_is_stopped_and_never_green(project, server):
    project.write("search.sh", 'curl -sS "$URL"\n')
    command(project, "sh", "search.sh")
    project.evalkit("record")
    project.write("search.sh", 'curl -sS "$URL"; curl -s --noproxy "*" "$URL" > /dev/null; true\n')
    assert project.cases("replay")["c0"]["calls"]["escaped"] == ["the network"]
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


def test_a_command_that_fails(project):
    script = (
        "import sys, time; way = input(); way == 'hang' and time.sleep(99); sys.exit('no index for ' + way)"
    )
    command(project, sys.executable, "-c", script, inputs=["x", "hang"], settings="timeout = 2")
    report = project.evalkit("record", status=1).stdout
    for expected in ("exited with status 1", "no index for x", "timed out after 2 s"):
        assert expected in report
    command(project, "no-such-program")
    assert "no such program" in project.evalkit("record", status=1).stderr
    command(project, "sh", "-c", "echo {input}")
    assert "an argument of its own" in project.evalkit("record", status=1).stderr
