"""Programs as each framework's quick-start writes them, gated with no setting but the target."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest
from frameworks import model_server
from support.project import Project
from support.server import free_port

pytestmark = pytest.mark.frameworks

PROGRAMS = Path(__file__).with_name("programs")
NAMES = sorted(path.stem for path in PROGRAMS.glob("with_*.py"))
CASES = [{"id": city.lower(), "input": f"Will it rain in {city}?"} for city in ("Oslo", "Lima", "Pune")]
NOTES = {"oslo": "Oslo is wet in autumn.", "lima": "Lima is dry all year.", "pune": "Pune has a monsoon."}
KEY = "sk-made-up-5f1c09d7b3a24e68a0c4"
NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "False",
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}


@contextmanager
def mcp_service(port):
    """A server that the target does not start, and which is therefore an engine."""
    command = [sys.executable, PROGRAMS / "mcp_server.py", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_listening(port):
                assert server.poll() is None, "the MCP server did not start"
                time.sleep(0.1)
            yield
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def files_of(project):
    paths = [path for path in project.root.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    return {path.relative_to(project.root).as_posix(): path.read_bytes() for path in paths}


def verdicts(project, environment, status):
    return {case["verdict"] for case in project.cases("check", env=environment, status=status).values()}


@pytest.mark.parametrize("name", NAMES)
def test_a_quick_start_is_gated_with_no_setting(name, project, tmp_path):
    project.pipeline((PROGRAMS / f"{name}.py").read_text(), CASES)
    shutil.copy(PROGRAMS / "mcp_server.py", project.root)
    for city, note in NOTES.items():
        project.write(f"data/{city}.txt", note)
    written = files_of(project)

    mcp_port = free_port()
    with model_server.serve() as model, mcp_service(mcp_port) if name == "with_mcp_http" else nullcontext():
        environment = NO_TELEMETRY | {
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_BASE": f"{model.url}/v1",
            "HTTPS_PROXY": model.url,  # which refuses, so that nothing leaves this machine
            "MCP_URL": f"http://127.0.0.1:{mcp_port}/mcp",
        }
        project.evalkit("record", env=environment | {"OPENAI_API_KEY": KEY})
    embedded = b"".join(request.body for request in model.requests if request.path == "/v1/embeddings")
    assert embedded.count(NOTES["lima"].encode()) <= 1, "the corpus was paid for more than once"
    project.evalkit("accept", env=environment)
    accepted = files_of(project)
    assert all(path.startswith(("cassettes/", "goldens/")) for path in accepted.keys() - written.keys())
    assert not any(KEY.encode() in content for content in accepted.values())

    moved = Project(shutil.copytree(project.root, tmp_path / "another folder"))
    shutil.rmtree(project.root)
    assert verdicts(moved, environment, status=0) == {"same"}
    assert files_of(moved) == accepted

    moved.edit("app.py", "Answer briefly.", "Answer at length.")
    report = moved.evalkit("check", env=environment, status=2).stdout
    assert f"{len(CASES)} stale" in report
    assert "length" in report, "the report shows how the request changed"
