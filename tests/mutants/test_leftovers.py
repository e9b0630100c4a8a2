"""An edit that makes a case lean on what another has left is red, wherever that was left."""

import json
import re
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("programs").joinpath("leftovers.py").read_text(encoding="utf-8")
PLACES = re.findall(r'(?m)^place\(\s*"([^"]+)"', PROGRAM)
COMMON_PLACES = ["dict", "class-attribute", "default-argument", "variable", "file"]


def cases_for(places):
    return [
        {"id": f"{name}-{number}", "input": {"name": name, "is_first": number == 1}}
        for name in places
        for number in (1, 2)
    ]


@pytest.mark.parametrize(
    ("places", "flags"),
    [
        pytest.param(COMMON_PLACES, ["--isolation", "shared"], id="common"),
        pytest.param(PLACES, ["--isolation", "shared"], id="all", marks=pytest.mark.large),
        pytest.param(PLACES, ["--isolation", "worker"], id="worker", marks=pytest.mark.large),
    ],
)
def test_a_case_that_works_only_after_another_is_red(project, places, flags):
    project.pipeline(PROGRAM, cases_for(places))
    project.write("late.py", "notes = []\n")
    project.evalkit("record", "-j2")
    project.evalkit("accept", "-j1")
    assert '"process"' not in project.read("goldens/s/baseline.json"), "the guard missed what `accept` found"

    project.edit("app.py", "ALWAYS_FILLS = True", "ALWAYS_FILLS = False")
    checked = project.evalkit("check", "-j1", "--json", *flags, status=2)
    # Or the test would prove nothing: a case that only reads is followed in its process by one that fills.
    processes = re.findall(r"process (\d+)", checked.stderr)[: 2 * len(places)]
    assert len(set(processes)) <= len(places) + 1
    report = json.loads(checked.stdout)
    assert [case["id"] for case in report["cases"] if case["failed"]] == [f"{name}-2" for name in places]
    (remark,) = report["suites"]["s"]["remarks"]
    assert "since case dict-1 changes app.table." in remark


def test_no_case_leans_on_what_another_has_set_in_a_compiled_library(project):
    program = """
        import csv

        def run(letter):
            if True:
                csv.register_dialect("pipes", delimiter="|")
            return "pipes" in csv.list_dialects()
    """
    project.pipeline(program, [{"id": "first", "input": "a"}, {"id": "second", "input": "b"}])
    project.evalkit("record")
    project.evalkit("accept")
    project.edit("app.py", "if True", "if letter == 'a'")
    cases = project.cases("check", "--isolation", "shared", status=2)
    assert (cases["first"]["verdict"], cases["second"]["verdict"]) == ("same", "changed")
