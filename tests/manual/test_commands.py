"""Follows every page of the manual as written, in its scene, and compares the output that it shows."""

import os
import re
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from manual.pages import PAGES
from manual.scenes import SCENES
from manual.steps import follow, is_step, shows

QUICK = ("README.md", "tutorial.md")

BLOCKS = defaultdict(list)
for name, page in PAGES.items():
    for fence in page.fences:
        section = f"{name}#{fence.section}"
        BLOCKS[section if section in SCENES else name].append(fence)


def test_every_page_with_commands_has_a_scene():
    assert {place for place, fences in BLOCKS.items() if any(map(is_step, fences))} == set(SCENES)


@pytest.mark.parametrize(
    "place",
    [pytest.param(place, marks=() if place in QUICK else pytest.mark.large) for place in sorted(SCENES)],
)
def test_the_commands_run(place, project, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in list(os.environ):  # what an outer make or pytest would hand down
        if re.fullmatch(r"MAKE\w+|MFLAGS|ARGS|VENV|SCRATCH|PYTEST_\w+", name):
            monkeypatch.delenv(name)
    with SCENES[place](project, monkeypatch) as port:
        follow(BLOCKS[place], project, port)


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [
        ("recorded 2020-01-01 in 7 ms\nndcg  0.5\nFailed", True),
        ("…\nndcg …\n…", True),
        ("…\nndcg 0.6\n…", False),
        ("ndcg 0.5\nFailed", False),
        ("…\nndcg 0.5", False),
        ("recorded …\nFailed", False),
        ("…\nFailed\n…\nndcg 0.5\n…", False),
    ],
)
def test_only_times_spacing_and_marked_cuts_may_differ(shown, agrees):
    assert shows(shown, "recorded 2027-01-04 in 45 ms\n\n  ndcg 0.5\nFailed\n") == agrees
