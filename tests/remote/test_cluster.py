"""`--scheduler`, against a real Dask cluster on loopback."""

import os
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
from evalkit.remote.dask_cluster import run_batch

PROGRAMS = Path(__file__).with_name("programs")
APP = (PROGRAMS / "holds_one_case.py").read_text("utf-8")
WORKERS = (PROGRAMS / "local_cluster.py").read_text("utf-8")
needs_dask = pytest.mark.skipif(not find_spec("distributed"), reason="needs the dask extra")


@needs_dask
@pytest.mark.large
def test_a_cluster_gives_the_local_report_though_a_worker_is_killed(project, tmp_path):
    project.write("lib/ranker.py", "def rank(query, results):\n    return results\n")
    cases = [{"id": f"q{n}", "input": f"q{n}", "relevant": {"a": 3}} for n in range(6)]
    with Server({"/": lambda _: [{"url": "a"}, {"url": "b"}]}) as server:
        project.pipeline(APP.replace("URL", server.url), cases, 'python_path = ["lib"]')
        assert evalkit.record(root=project.root).ok
    evalkit.accept(root=project.root)

    # The workers start in an older checkout, which passes, and have it on their path.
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
def test_a_bad_address_is_refused(project, address):
    project.pipeline("def run(query):\n    return query\n")
    with pytest.raises(EvalkitError, match="takes an address"):
        evalkit.replay(root=project.root, execution=Execution(scheduler=address))


def test_a_worker_with_another_version_refuses():
    assert "not 0.0.1" in run_batch("0.0.1", b"", b"")
