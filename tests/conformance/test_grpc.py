"""Each gRPC scenario runs without evalkit, recording, and replaying with the server gone."""

import json
import os
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support.grpc_shop import PROGRAM, serving_shop
from support.project import Project

pytestmark = pytest.mark.xdist_group("conformance-grpc")

TOKEN = "tk7Hq2Vx9Lm4Zp8RtB3n"
# A scenario → a part of what it must see, so that three equal failures do not pass.
SIGNS = {
    "unary": '["IMPORT", "\\u00c9\\nt", "b\'14%\\\\xff\'", [[["shard", "\'1\'"], ["shard", "\'2\'"]]',
    "unary_async": '"TEAt", [["cost", "\'3\'"]], "OK", true',
    "statuses": '["_InactiveRpcError", "UNAVAILABLE"]',
    "statuses_async": '["AioRpcError", "NOT_FOUND", "no such\\nthing: \\u00e9", [["why"',
    "streams": '["a+b", "", ["_InactiveRpcError", "NOT_FOUND"',
    "streams_async": '["x+y", "a+b"], ["a", ["AioRpcError", "NOT_FOUND"',
    "dialogue": '["a", "aa!", "aa!aa!!"]',
    "dialogue_async": '[["aa!same", true], ["bb!same", true]]',
    "deadlines": '[["_MultiThreadedRendezvous", "DEADLINE_EXCEEDED"]], "SOON"',
    "deadlines_async": '[["AioRpcError", "DEADLINE_EXCEEDED"], "TimeoutError"]',
    "futures": '["FutureTimeoutError", "FAST", "SLOW"]',
    "cancellation": '[true, "FutureCancelledError", "a", true',
    "cancellation_async": '[true, true, "CancelledError", true',
    "interceptors": "AGAIN ABORTED",
    "interceptors_async": "TEAt",
    "secure": '["TLS Ask", ["a", "ab"]]',
    "secure_async": "TLS Ask",
    "readiness": '[null, "FutureTimeoutError"]',
    "readiness_async": '["TimeoutError", "IDLE", "READY"]',
}


@pytest.fixture(scope="module")
def ways(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grpc")
    project = Project(shutil.copytree(PROGRAM, folder / "project"))
    project.write("evalkit.toml", '[suites.s]\ntarget = "scenarios:run"\nisolation = "worker"\n')
    project.write("goldens/s/cases.yaml", json.dumps([{"id": name, "input": name} for name in SIGNS]))

    def seen_by(way, *command):
        (folder / way).mkdir()
        variables = {**os.environ, **env, "SHOP_TOKEN": TOKEN, "SEEN": str(folder / way)}
        done = subprocess.run(
            [sys.executable, *command],
            cwd=project.root,
            env=variables,
            capture_output=True,
            text=True,
            timeout=200,
        )
        done.seen = {path.name: json.loads(path.read_text()) for path in (folder / way).iterdir()}
        return done

    with serving_shop(project.root) as shop, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held, so that nobody else can listen there
        env = {
            "SHOP": f"{shop.address} {shop.secure_address} 127.0.0.1:{closed.getsockname()[1]}",
            "no_proxy": "*",
        }
        plain = seen_by("plain", "scenarios.py", *SIGNS)
        assert plain.returncode == 0, plain.stderr
        record = seen_by("record", "-m", "evalkit", "record")
    return SimpleNamespace(
        project=project, plain=plain, record=record, cases=project.cases("replay", env=env)
    )


@pytest.mark.parametrize("name", SIGNS)
def test_the_program_sees_the_same_three_ways(ways, name):
    plain = ways.plain.seen[name]
    assert SIGNS[name] in json.dumps(plain)
    assert ways.record.seen[name] == plain
    replayed = ways.cases[name]
    assert replayed["verdict"] == "new", replayed["reasons"]
    assert replayed["output"] == plain
    assert not any(replayed["calls"].values())


def test_record_proves_every_cassette(ways):
    assert ways.record.returncode == 0, ways.record.stdout + ways.record.stderr


def test_cassettes_show_fields_and_hold_no_credentials(ways):
    text = ways.project.read("cassettes/s/secure.yaml")
    assert '{"text": "TLS Ask", "@layout": ' in text
    assert "authorization: Bearer " in text
    assert TOKEN not in text
    assert "k3Jx9Qw7Lm2Zp8Rt" not in text
