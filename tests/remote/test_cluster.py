"""`--scheduler`, against a real Dask cluster on loopback."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.project import Project
from support.server import Server

import evalkit
from evalkit.errors import EvalkitError
from evalkit.model import Execution
from evalkit.project import load
from evalkit.remote.bundle import SecretScan, pack

APP = """
    import json, os, pathlib, time, urllib.request
    from ranker import rank

    def run(query):
        results = json.load(urllib.request.urlopen(f"URL/?q={query}"))
        if query == "q2" and (flag := pathlib.Path(os.environ.get("HOLD", "none"))).exists():
            flag.rename(flag.with_name("held"))
            while flag.with_name("held").exists():
                pass
        return rank(query, results)
"""
needs_dask = pytest.mark.skipif(not find_spec("distributed"), reason="needs the dask extra")
KEY = "k9Qz7Lm2Xw4Rt8Vb"
WORKERS = """
import sys
from distributed import LocalCluster

if __name__ == "__main__":
    options = dict(host="127.0.0.1", scheduler_port=0, dashboard_address=None, worker_dashboard_address=None)
    with LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **options) as cluster:
        print(cluster.scheduler_address, *(nanny.pid for nanny in cluster.workers.values()), flush=True)
        sys.stdin.read()
"""


def git(project, *args):
    subprocess.run(["git", *args], cwd=project.root, check=True)


def parcel_of(project):
    (suite,) = load(project.root)
    return pack(suite, SecretScan(suite))


@needs_dask
def test_a_cluster_gives_the_local_report_though_a_worker_is_killed(project, tmp_path):
    project.write("lib/ranker.py", "def rank(query, results):\n    return results\n")
    cases = [{"id": f"q{n}", "input": f"q{n}", "relevant": {"a": 3}} for n in range(6)]
    with Server({"/": lambda _: [{"url": "a"}, {"url": "b"}]}) as server:
        project.pipeline(APP.replace("URL", server.url), cases, 'python_path = ["lib"]')
        assert evalkit.record(root=project.root).ok
    evalkit.accept(root=project.root)

    # The workers stand in an older checkout, which passes, and have it on their path.
    old = Project(shutil.copytree(project.root, tmp_path / "old"))
    project.edit("lib/ranker.py", "return results", 'return 1 / 0 if query == "q1" else results[::-1]')
    (project.root / "cassettes/s/q0.yaml").unlink()
    project.edit("cassettes/s/q5.yaml", '"b"', '"edited"')
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(old.root), str(old.root / "lib")]),
        "HOLD": str(tmp_path / "hold"),
        "TMPDIR": str(tmp_path),
    }
    (tmp_path / "hold").touch()
    command = [sys.executable, old.write("workers.py", WORKERS)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=old.root, env=environment, **pipes) as cluster:
        local = project.evalkit("check", "--json", status=2).stdout
        address, *workers = cluster.stdout.readline().split()
        with ThreadPoolExecutor() as pool:
            remote = pool.submit(project.evalkit, "check", "--json", "--scheduler", address, status=2)
            while not ((tmp_path / "held").exists() or remote.done()):
                time.sleep(0.05)
            for worker in workers:  # both, since either may be the one that is in the middle of q2
                os.kill(int(worker), signal.SIGKILL)
            (tmp_path / "held").unlink(missing_ok=True)
            assert remote.result().stdout == local
        assert not (tmp_path / "hold").exists()
        assert all(text in local for text in ("ZeroDivisionError", "no cassette", "edited", "regressed"))

        project.write("cassettes/s/q3.yaml", "format: [")
        with pytest.raises(EvalkitError, match=r"project/cassettes/s/q3\.yaml"):
            evalkit.check(cases=["q3"], root=project.root, execution=Execution(scheduler=address))


@needs_dask
@pytest.mark.parametrize("address", ["", "127.0.0.1", "tcp://127.0.0.1:port", "ftp://127.0.0.1:1"])
def test_what_is_no_address(project, address):
    project.pipeline("def run(query):\n    return query\n")
    with pytest.raises(EvalkitError, match="takes an address"):
        evalkit.replay(root=project.root, execution=Execution(scheduler=address))


def test_what_travels(project, monkeypatch):
    monkeypatch.setenv("ENGINE_API_KEY", KEY)
    project.pipeline("def run(query):\n    return query\n")
    project.write(".prompts/main.txt", "Be brief.")
    project.write(".gitignore", "local.py\n")
    git(project, "init", "-q")
    git(project, "add", ".")
    project.write("new.txt", "not yet added")
    project.write("cassettes/other/one.yaml", "goes with its case")
    for name in (".env", "local.py", "credentials.json", "deploy/server.pem"):
        project.write(name, f"KEY = '{KEY}'")
    (project.root / "link.txt").symlink_to(project.write("../outside.txt", KEY))
    parcel = parcel_of(project)
    tracked = {".gitignore", ".prompts/main.txt", "app.py", "evalkit.toml", "goldens/s/cases.yaml"}
    assert set(parcel.files) == {*tracked, "new.txt"}
    assert parcel.left_behind == ("local",)
    assert KEY.encode() not in pickle.dumps(parcel)


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("notes.txt", f"the key is {KEY}", r"notes.txt: it holds a secret \(ENGINE_API_KEY\)"),
        ("notes.txt", "from-dotenv-7Hq2", "OTHER_SECRET"),
        ("notes.txt", "ghp_" + "a1B2c3D4e5F6" * 3, "github-token"),
        ("evalkit.toml", '[suites.s]\ntarget = "app:run"\nallow = ["localhost:5432"]', "`allow` keeps"),
        ("evalkit.toml", '[suites.s]\ntarget = "deleted:run"', "no module 'deleted'"),
    ],
)
def test_what_is_refused_before_anything_is_sent(project, monkeypatch, name, text, why):
    monkeypatch.setenv("ENGINE_API_KEY", KEY)
    project.pipeline("def run(query):\n    return query\n")
    project.write(".env", 'export OTHER_SECRET="from-dotenv-7Hq2"')
    project.write(name, text)
    with pytest.raises(EvalkitError, match=why) as raised:
        parcel_of(project)
    assert KEY not in str(raised.value)


def test_a_worker_with_other_code_refuses(project, tmp_path, monkeypatch):
    from evalkit.remote.dask_cluster import run_batch

    def install(name, version, source=None):
        project.write(f"../site/{name}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")
        if source:
            origin = f'{{"url": "{Path(source).as_uri()}", "dir_info": {{"editable": true}}}}'
            project.write(f"../site/{name}.dist-info/direct_url.json", origin)
            project.write(f"../site/{name}.dist-info/RECORD", f"{name}.pth,,\n")
            project.write(f"../site/{name}.pth", f"{source}/src\n")

    project.pipeline("def run(query):\n    return query\n", settings='python_path = ["../shared"]')
    for name in ("../shared/helper.py", "../sibling/src/sibling.py", "src/own.py"):
        project.write(name, "WEIGHT = 1")
    install("ranker", "1.0")
    install("sibling", "1.0", tmp_path / "sibling")
    install("own", "1.0", project.root)
    monkeypatch.syspath_prepend(tmp_path / "site")
    parcel = parcel_of(project)
    suite = parcel.unpack(tmp_path / "there", tmp_path / "cassettes")
    assert suite.env["PYTHONPATH"].endswith(str(tmp_path / "there" / "src"))

    install("ranker", "2.0")
    for name in ("../shared/helper.py", "../sibling/src/sibling.py"):
        project.write(name, "WEIGHT = 2")
    parcel = parcel._replace(versions={**parcel.versions, "evalkit": "0.1.0 (edited)"}, left_behind=("yaml",))
    with pytest.raises(EvalkitError) as raised:
        parcel.unpack(tmp_path / "again", tmp_path / "cassettes")
    for what in (
        "ranker is 2.0 there, and 1.0 here",
        "sibling is",
        "shared is",
        "evalkit is",
        "its own yaml",
    ):
        assert what in str(raised.value)
    assert "not 0.0.1" in run_batch("0.0.1", b"", b"")
