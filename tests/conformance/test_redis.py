"""Each scenario of redis_program/ runs without evalkit, recording, and replaying with the server gone."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from support.project import Project
from support.redis_server import RedisServer, free_port, needs_redis

pytestmark = [needs_redis, pytest.mark.xdist_group("conformance-redis")]

PASSWORD = "kq7-Zr41-pw9x-Lm20"
PROGRAM = Path(__file__).with_name("redis_program") / "scenarios.py"

# A scenario → a pattern in what the program sees without evalkit, to show that it took place.
SIGNS = {
    "types": r"7\.5.*b'title': b'Tea'.*inf",
    "decoded": r"größe.*UnicodeDecodeError",
    "binary": r"xff.*Tea.*zipped",
    "errors": r"ResponseError: WRONGTYPE.*NoScriptError.*DataError",
    "pipelines": r"1, \w*:?ResponseError.*0, \w*:?ResponseError.*Command # 2.*wrong number",
    "watch": r"\[1\].*WatchError",
    "scripts": r"b'k', 2, \w*:?ResponseError.*b'piped', 3.*True.*False.*True",
    "many_at_once": r"b'0', b'1', b'2'",
    "pool_from_import": r"at import.*in the case",
    "other_ways_in": r"None.*in 0.*in 0",
    "own_auth": r"invalid username-password.*still in",
    "failures": r"Error 111.*Error 111.*Error 1 .*invalid username.*out of range.*TimeoutError.*again",
    "cancelled": r"TimeoutError.*again",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("redis")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    tls_port, closed_port = free_port(), free_port()
    tls = ["--tls-port", tls_port, "--tls-auth-clients", "no"]
    tls += ["--tls-cert-file", folder / "server.pem", "--tls-key-file", folder / "server.pem"]
    project = Project(folder / "project")

    with RedisServer(*tls, password=PASSWORD) as server:
        env = {
            "REDIS_URL": server.url,
            "UNIX_SOCKET": server.path,
            "TLS_URL": f"rediss://127.0.0.1:{tls_port}/0",
            "CLOSED_URL": f"redis://127.0.0.1:{closed_port}/0",
            "AUTHORITY": str(folder / "authority.pem"),
        }
        project.pipeline(
            PROGRAM.read_text(encoding="utf-8"),
            settings=f"""
            [suites.s.engines]
            data = {{url = "redis://127.0.0.1:{server.port}", cache = false}}
            local = {{url = "redis://redis.sock", cache = false}}
            secure = {{url = "{env["TLS_URL"]}", cache = false}}
            """,
        )
        plain = subprocess.run([sys.executable, PROGRAM], env={**os.environ, **env}, capture_output=True)
        assert plain.returncode == 0, plain.stderr.decode()
        project.evalkit("record", env=env)  # it fails unless a replay gives what the live run gave
    del env["REDIS_URL"]  # its stand-in leads to the same engine
    return SimpleNamespace(
        plain=json.loads(plain.stdout),
        replayed=project.cases("replay", env=env)["one"],
        cassette=project.read("cassettes/s/one.yaml"),
    )


@pytest.mark.parametrize("scenario", SIGNS)
def test_the_program_sees_the_same_three_ways(runs, scenario):
    plain = {name: seen for name, seen in runs.plain.items() if name.startswith(f"{scenario}-")}
    assert re.search(SIGNS[scenario], json.dumps(plain[f"{scenario}-async-resp2"], ensure_ascii=False))
    assert {name: runs.replayed["output"][name] for name in plain} == plain


def test_the_cassette_has_no_handshake_and_no_password(runs):
    for unwanted in (PASSWORD, "a-wrong-pass", "HELLO", "SETINFO", "SETNAME", "SELECT"):
        assert unwanted not in runs.cassette


def test_the_cassette_is_readable(runs):
    assert '["SET", "text", "héllo 世界\\r\\n"]' in runs.cassette
    assert '["ZSCORE", "rank", "a"]' in runs.cassette
    assert '{"$pickle": ["title", "Tea", "scores"]' in runs.cassette
    assert '{"$zlib": "packed"}' in runs.cassette
