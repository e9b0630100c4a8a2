"""`InterpreterPoolExecutor`, whose interpreters have none of evalkit's patches."""

import json
import sys
from pathlib import Path

import pytest
from support.server import Server

PROGRAM = Path(__file__).parent / "programs" / "in_interpreters.py"


@pytest.mark.skipif(sys.version_info < (3, 14), reason="it came with Python 3.14")
def test_other_interpreters_may_compute_and_may_not_call(project):
    project.pipeline(PROGRAM.read_text(encoding="utf-8"))
    project.evalkit("record")
    assert project.cases("replay")["one"]["output"] == [6, 24]

    project.edit("app.py", "CALLS = False", "CALLS = True")
    with Server() as server:
        case = project.cases("replay", env={"PORT": str(server.port)})["one"]
    assert case["verdict"] == "stale"
    assert "another interpreter" in json.dumps(case)
