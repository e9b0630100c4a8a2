"""Edits that leave the output as it is, but change what the engines would receive."""

import json
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from support.project import Project
from support.server import Response, Server

PROGRAM = Path(__file__).with_name("programs") / "stateful_index.py"
ROUTES = {"/broken": lambda _: Response({}, 503), "*": lambda _: {}}

STALE = {
    "read_moves_before_write": "was recorded after POST",
    "first_of_two_reads_moves_after_write": "was recorded after GET",
    "writes_swap": "was recorded after POST",
    "read_no_longer_waits_for_write": "was recorded after POST",
    "phases_of_threads_swap": "was recorded after POST",
    "write_lost_and_another_repeated": "more often than it was recorded",
    "more_samples": "more often than it was recorded",
    "read_again_after_write": "again after a write",
    "user_agent_dropped": "user-agent",
    "signature_dropped": "x-signature",
    "new_stage_behind_a_key": "RERANK_API_KEY",
}
SAME = ["reads_swap", "parallel_writes_swap", "user_agent_changes", "key_that_was_unset_too"]
CHANGED = ["read_lost_and_another_repeated", "retry_after_a_failure"]

pytestmark = pytest.mark.xdist_group("calls_are_behaviour")


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """Each case's report after its edit, on a machine that has no key."""
    project = Project(tmp_path_factory.mktemp("project"))
    cases = [{"id": name, "input": name} for name in (*STALE, *SAME, *CHANGED)]
    project.pipeline(PROGRAM.read_text("utf-8"), cases)
    with Server(ROUTES) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env | {"RERANK_API_KEY": "planted1Aa"})
    project.evalkit("accept", env=env)
    project.evalkit("check", env=env)
    project.edit("app.py", "EDITED = False", "EDITED = True")
    return project.cases("check", env=env, status=2)


@pytest.mark.parametrize("name", STALE)
def test_an_answer_that_is_not_known_is_stale(edited, name):
    assert edited[name]["verdict"] == "stale"
    assert STALE[name] in json.dumps(edited[name]["findings"])


@pytest.mark.parametrize("name", SAME)
def test_an_edit_that_no_engine_could_notice_is_the_same(edited, name):
    assert edited[name]["verdict"] == "same"


@pytest.mark.parametrize("name", CHANGED)
def test_repeated_reads_and_retries_are_a_change_with_a_note(edited, name):
    assert edited[name]["verdict"] == "changed"
    assert edited[name]["calls"]["extra_attempts"]


def test_recording_what_is_missing_asks_again_for_a_call_that_moved_across_a_write(project):
    documents = []
    routes = {"/index": lambda request: documents.append(request) or {}, "/count": lambda _: len(documents)}
    code = PROGRAM.read_text("utf-8") + "\ndef run(_):\n    return [call(*WRITE), call(*READ)]\n"
    project.pipeline(code)
    with Server(routes) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
        documents.clear()
        project.edit("app.py", "[call(*WRITE), call(*READ)]", "[call(*READ), call(*WRITE)]")
        project.evalkit("record", "--missing", env=env)
    assert project.cases("replay", env=env)["one"]["output"] == [0, {}]


def test_recording_what_is_missing_reads_again_after_a_new_write(project):
    documents = []
    routes = {"/index": lambda request: documents.append(request) or {}, "/count": lambda _: len(documents)}
    project.pipeline(PROGRAM.read_text("utf-8") + "\ndef run(_):\n    return [call(*READ)]\n")
    with Server(routes) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
        project.edit("app.py", "return [call(*READ)]", "return [call(*WRITE), call(*READ)]")
        project.evalkit("record", "--missing", env=env)
    assert project.cases("replay", env=env)["one"]["output"] == [{}, 1]


def test_recording_what_is_missing_keeps_the_calls_of_format_1_that_lack_an_unmatched_header(project):
    project.pipeline("""
        import os, requests
        def run(query):
            return requests.get(os.environ["URL"], headers={"User-Agent": "mine"}).json()
    """)
    asked = []
    with Server({"/": lambda request: asked.append(request) or {}}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
        project.edit("cassettes/s/one.yaml", "      headers: |-\n        User-Agent: (not matched)\n", "")
        project.edit("cassettes/s/one.yaml", "evalkit-cassette/2", "evalkit-cassette/1")
        project.evalkit("record", "--missing", env=env)
    assert len(asked) == 1
    assert "User-Agent: (not matched)" in project.read("cassettes/s/one.yaml")


@pytest.mark.large
def test_a_commands_call_may_overtake_a_write_by_chance_but_not_by_an_edit(project):
    steps = "call(*WRITE); call(*READ)"
    overtaken = "t = Timer(0.2, call, WRITE); t.start(); call(*READ); t.join()"
    main = f"if os.environ.get('BUSY'):\n    {overtaken}\nelse:\n    {steps}"
    project.write("main.py", f"from threading import Timer\n{PROGRAM.read_text('utf-8')}\n{main}")
    project.write("evalkit.toml", f"[suites.s]\ncommand = {json.dumps([sys.executable, 'main.py'])}")
    project.write("goldens/s/cases.yaml", "- {id: one, input: q}")
    with Server(ROUTES) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
    project.evalkit("accept", env=env)
    assert project.cases("replay", env={**env, "BUSY": "1"})["one"]["verdict"] == "same"
    for old, new in pairwise([steps, "call(*READ); call(*WRITE)", overtaken]):
        project.edit("main.py", old, new)
        assert project.cases("replay", env=env)["one"]["verdict"] == "stale"
