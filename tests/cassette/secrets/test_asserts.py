"""Asserts judge what the live program would have said, although a replay has only stand-ins."""

import pytest
from support.server import Server

PROGRAM = """
    import os, requests
    def run(query):
        user = requests.get(os.environ["URL"]).json()
        key = os.environ["LLM_API_KEY"]
        return "Your password is " + user["password"]
"""
ASSERTS = {
    "not-contains:Tr0ub4dor-3": False,
    "not-regex:Tr.ub": False,
    "contains:Tr0ub4dor-3": True,
    "equals:Your password is Tr0ub4dor-3": True,
    "not-contains:error": True,
    "not-contains:SECRET": True,
    "not-regex:sk-[a-z0-9]{20}": True,
}


@pytest.fixture
def record(project):
    def record(asserts, program=PROGRAM):
        project.pipeline(program, [{"id": "one", "input": "q", "asserts": list(asserts)}])
        with Server({"/": lambda _: {"user": "bob", "password": "Tr0ub4dor-3"}}) as server:
            project.evalkit("record", env={"URL": server.url, "LLM_API_KEY": "sk-" + "a1b2c3" * 4})
        return lambda: project.cases("replay", env={"URL": server.url})["one"]

    return record


def states(case):
    return [check["pass"] for check in case["decision"]["checks"]]


def test_each_assert_goes_as_it_did_live(project, record):
    replay = record(ASSERTS)
    assert states(replay()) == list(ASSERTS.values())
    assert "Tr0ub" not in project.read("cassettes/s/one.yaml")


@pytest.mark.parametrize(
    ("leaked", "expected"), [('user["password"]', [False, True]), ("key", [True, False])]
)
def test_a_leak_that_a_later_edit_brings_fails_its_assert(project, record, leaked, expected):
    replay = record(
        ["not-contains:Tr0ub4dor-3", "not-regex:sk-[a-z0-9]{20}"], PROGRAM.replace("+ user", "# ")
    )
    assert states(replay()) == [True, True]
    project.edit("app.py", '# ["password"]', f"+ {leaked}")
    case = replay()
    position = expected.index(False)
    assert not states(case)[position]


@pytest.mark.large
def test_an_assert_that_no_secret_matters_to_outlasts_an_edit(project, record):
    replay = record(["not-contains:error"])
    project.edit("app.py", "Your password", "The password")
    assert (replay()["verdict"], states(replay())) == ("new", [True])


@pytest.mark.large
def test_an_assert_that_is_newer_than_the_recording_is_not_known(project, record):
    replay = record(["contains:password"])
    project.edit("goldens/s/cases.yaml", "contains:password", "not-contains:Tr0ub4dor-3")
    assert replay()["verdict"] == "stale"
