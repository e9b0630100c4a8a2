"""Each scenario × client runs without evalkit, recording, and replaying with the servers gone.

The program must see the same all three times. The pairs are the cases of three suites, each run once for
each way; with `-k`, only the chosen pairs run.
"""

import functools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from conformance import matrix, upstream
from support.project import REPOSITORY, Project
from support.server import Server

# Many outcomes only wait for a time-out, while each job on the SDKs pays for their import.
JOBS = {"outcomes": 3, "sdks": 1, "startup": 2}

# The default tests take one client of each adapter through every scenario, and the others through a few.
MAIN_CLIENTS = ("requests", "httpx", "httpx2-async", "aiohttp", "openai", "openai-async")
MAIN_SCENARIOS = ("post", "stream", "refused")


def group(suite):
    """Return the mark that keeps a suite's tests in one process, where they share its runs."""
    return pytest.mark.xdist_group(f"conformance-{suite}")


def marks(suite, scenario, client):
    """Return a pair's marks."""
    is_main = suite == "startup" or client in MAIN_CLIENTS or scenario.name in MAIN_SCENARIOS
    return [group(suite)] if is_main else [group(suite), pytest.mark.large]


PAIRS = [
    pytest.param(
        suite, scenario, client, id=f"{scenario.name}--{client}", marks=marks(suite, scenario, client)
    )
    for suite in matrix.SUITES
    for scenario, client in matrix.pairs(suite)
]


def write_project(root, suite, pairs):
    """Copy the program to `root`, and give it a case for each pair."""
    shutil.copytree(Path(__file__).with_name("program"), root)
    project = Project(root)
    project.write("evalkit.toml", f'[suites.{suite}]\ntarget = "{suite}:run"\n')
    cases = []
    if suite == "startup":  # one case serves all the clients
        for scenario in matrix.SUITES[suite]:
            cases.append({"id": scenario.name, "input": {"scenario": scenario.name}})
    else:
        for scenario, client in pairs:
            arguments = {"scenario": scenario.name, "client": client}
            cases.append({"id": f"{scenario.name}--{client}", "input": arguments})
    project.write(f"goldens/{suite}/cases.yaml", json.dumps(cases))


def run_three_ways(root, suite, pairs):
    """Run the pairs without evalkit, recording and replaying, and return what each run saw."""
    write_project(root, suite, pairs)

    def run(way, *command, **more):
        folder = root.parent / "seen" / way  # what a case writes in the project is thrown away
        folder.mkdir(parents=True)
        done = subprocess.run(
            [sys.executable, *map(str, command)],
            cwd=root,
            env={**os.environ, **env, "SEEN": str(folder), **more},
            capture_output=True,
            encoding="utf-8",
            timeout=400,
        )
        done.seen = {path.stem: json.loads(path.read_text()) for path in folder.iterdir()}
        return done

    with (
        Server(upstream.routes()) as http,
        Server(upstream.routes(), https=True) as https,
        Server(https=True) as stranger,
        socket.socket() as closed,
    ):
        closed.bind(("127.0.0.1", 0))  # held, so that nobody else can listen there
        env = {
            "HTTP_URL": http.url,
            "HTTPS_URL": https.url,
            "STRANGER_URL": stranger.url,
            "CLOSED_PORT": str(closed.getsockname()[1]),
            "CA_FILE": https.ca_file,
            "PYTHONPATH": str(root),  # for sitecustomize.py
            "CLIENTS": " ".join(sorted({client for _, client in pairs})),
            "no_proxy": "*",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        # Forks would share the connections that `startup` opens at import.
        plain = run("plain", "plain.py", suite, 1 if suite == "startup" else 6)
        assert plain.returncode == 0, plain.stderr
        record = run("record", "-m", "evalkit", "record", "-j", JOBS[suite])
        for server in (http, https, stranger):
            server.stop()
        replay = run("replay", "-m", "evalkit", "replay", "--json", RESOLVER="down")
    cases = {}
    if replay.returncode == 0:
        cases = {case["id"]: case for case in json.loads(replay.stdout)["cases"]}
    return SimpleNamespace(plain=plain, record=record, replay=replay, cases=cases)


@pytest.fixture(scope="session")
def ways(request, tmp_path_factory):
    """A function that returns the three runs of a suite. It runs each suite once."""
    chosen = [item.callspec.params for item in request.session.items if item.originalname == "test_pair"]

    @functools.cache
    def runs_or_error(suite):
        pairs = [(params["scenario"], params["client"]) for params in chosen if params["suite"] == suite]
        root = tmp_path_factory.mktemp(suite) / "project"
        try:
            return run_three_ways(root, suite, pairs or matrix.pairs(suite))
        except Exception as error:  # kept, or each of the suite's tests would run it all again
            return error

    def runs_of(suite):
        runs = runs_or_error(suite)
        if isinstance(runs, Exception):
            pytest.fail(f"{suite} could not run: {runs}", pytrace=False)
        return runs

    return runs_of


@pytest.mark.parametrize(("suite", "scenario", "client"), PAIRS)
def test_pair(ways, suite, scenario, client):
    ran = ways(suite)
    case = f"{scenario.name}--{client}"
    plain = ran.plain.seen[case]
    for scheme in ("http", "https"):
        assert re.search(scenario.sign, json.dumps(plain[scheme], ensure_ascii=False)), plain[scheme]

    assert case in ran.record.seen, (ran.record.stdout + ran.record.stderr)[-3000:]
    assert ran.record.seen[case] == plain, "recording changed what the program sees"

    assert ran.replay.returncode == 0, ran.replay.stderr[-3000:]
    replayed = ran.cases[scenario.name if suite == "startup" else case]
    assert replayed["verdict"] == "new", replayed["reasons"]
    output = replayed["output"][client] if suite == "startup" else replayed["output"]
    assert output == plain, "the replay differs from the live run"
    assert {note: engines for note, engines in replayed["calls"].items() if engines} == {}


@pytest.mark.parametrize("suite", [pytest.param(suite, marks=group(suite)) for suite in matrix.SUITES])
def test_record_proves_every_cassette(ways, suite):
    record = ways(suite).record
    assert record.returncode == 0, record.stdout + record.stderr


def test_the_manual_lists_exactly_what_is_tested():
    page = (REPOSITORY / "docs" / "clients.md").read_text(encoding="utf-8")
    tables = [table for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE) if "✓" in table]
    assert tables == [matrix.table("outcomes", "startup"), matrix.table("sdks")]
