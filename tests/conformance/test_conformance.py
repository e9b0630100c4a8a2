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
JOBS = {"outcomes": 6, "sdks": 1, "startup": 2}


def group(suite):
    return pytest.mark.xdist_group(f"conformance-{suite}")


PAIRS = [
    pytest.param(suite, scenario, client, id=f"{scenario.name}--{client}", marks=group(suite))
    for suite in matrix.SUITES
    for scenario, client in matrix.pairs(suite)
]


def three_ways(root, suite, pairs):
    shutil.copytree(Path(__file__).with_name("program"), root)
    project = Project(root)
    project.write("evalkit.toml", f'[suites.{suite}]\ntarget = "{suite}:run"\n')
    inputs = {f"{one.name}--{client}": {"scenario": one.name, "client": client} for one, client in pairs}
    if suite == "startup":
        inputs = {one.name: {"scenario": one.name} for one in matrix.SUITES[suite]}
    cases = [{"id": id, "input": input} for id, input in inputs.items()]
    project.write(f"goldens/{suite}/cases.yaml", json.dumps(cases))

    def run(way, *command, **more):
        folder = root / "seen" / way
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
    report = json.loads(replay.stdout)["cases"] if replay.returncode == 0 else []
    return SimpleNamespace(
        plain=plain, record=record, replay=replay, cases={one["id"]: one for one in report}
    )


@pytest.fixture(scope="session")
def ways(request, tmp_path_factory):
    chosen = [item.callspec.params for item in request.session.items if item.originalname == "test_pair"]

    @functools.cache
    def of(suite):
        pairs = [(one["scenario"], one["client"]) for one in chosen if one["suite"] == suite]
        try:
            return three_ways(tmp_path_factory.mktemp(suite) / "project", suite, pairs or matrix.pairs(suite))
        except Exception as error:  # kept, or each of the suite's tests would run it all again
            return error

    def ways(suite):
        if isinstance(of(suite), Exception):
            pytest.fail(f"{suite} could not run: {of(suite)}", pytrace=False)
        return of(suite)

    return ways


@pytest.mark.parametrize(("suite", "scenario", "client"), PAIRS)
def test_pair(ways, suite, scenario, client):
    ran, case = ways(suite), f"{scenario.name}--{client}"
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
