"""An event loop in C, which evalkit cannot put on its clock."""

from pathlib import Path

import pytest
from support.scenarios import answer
from support.server import Server

pytest.importorskip("uvloop")

PROGRAM = Path(__file__).parent / "programs" / "on_uvloop.py"


@pytest.mark.large
def test_a_program_on_uvloop_records_and_replays_offline(project):
    project.pipeline(PROGRAM.read_text(encoding="utf-8"))
    with Server({"/": answer}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
    assert sorted(request.query["name"] for request in server.requests) == ["fast", "q", "slow"]

    case = project.cases("replay", env=env)["one"]
    assert case["output"] == {"loop": "uvloop", "names": ["fast", "slow", "q"]}
    assert case["metrics"].get("latency_ms") is None
