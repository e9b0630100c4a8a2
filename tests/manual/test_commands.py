"""Runs every `sh` and `python` block of the manual as written, in order, in its page's scene."""

import os
import re
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest
from manual.pages import PAGES
from manual.scenes import SCENES

# These would run the tests again, need gigabytes, or ask the package index for news. Under `make -n`, only
# their targets and prerequisites are checked. `make test`, with its `lint`, is what .ci/run itself runs.
DRY = re.compile(r"^make (?=(test|test-\w+|lint|bench|lock)( |$))", re.MULTILINE)

# tests/install and tests/examples do much the same in less time, and a cluster is slow to start.
LARGE = ("README.md#use-it", "examples.md", "scale.md#a-dask-cluster", "agents.md", "databases.md")

BLOCKS = defaultdict(list)
for page in PAGES.values():
    for fence in page.fences:
        if fence.language in ("sh", "python"):
            section = f"{page.name}#{fence.section}"
            BLOCKS[section if section in SCENES else page.name].append(fence)


def run(fence, folder):
    if fence.language == "sh":
        command = ["bash", "-euxo", "pipefail", "-c", DRY.sub("make -n ", fence.text)]
    else:
        command = [sys.executable, "-c", fence.text]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, start_new_session=True) as shell:
        try:
            assert shell.wait(timeout=300) == 0, fence.text
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    "place",
    [
        pytest.param(place, marks=pytest.mark.large if place in LARGE else ())
        for place in sorted({*BLOCKS, *SCENES})
    ],
)
def test_the_commands_run(place, project, monkeypatch):
    assert place in SCENES, "nothing runs this page's commands: give it a scene in scenes.py"
    assert BLOCKS[place], "this scene has no commands left"
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in list(os.environ):  # what an outer make or pytest would hand down
        if re.fullmatch(r"MAKE\w+|MFLAGS|ARGS|VENV|SCRATCH|PYTEST_\w+", name):
            monkeypatch.delenv(name)
    with SCENES[place](project, monkeypatch):
        for fence in BLOCKS[place]:
            run(fence, project.root)
