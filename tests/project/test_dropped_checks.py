"""What a user wrote as a check is read, refused or reported, and never skipped."""

import pytest
from support.graded import give

import evalkit
from evalkit.errors import EvalkitError
from evalkit.project import load


@pytest.fixture
def given(project):
    give(project, {"1": "x", "2": "y"}, [{"id": 1}, {"id": 2}])
    return project


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("cases-extra.yaml", "- x", "cases-extra.yaml: its cases would not be read"),
        ("more_cases.csv", "input\nx", "would not be read"),
        ("sub/cases.yaml", "- x", "sub/cases.yaml: its cases would not be read"),
        ("cases.csv", "input,relevant.d1\nx,3", "'relevant.d1' would not be read"),
        ("cases.jsonl", '{"input": "x", "limit.min_kept": 1}', "'limit.min_kept' would not be read"),
        ("cases.yml", "- id: a\n  asserts:\n    not-contains:A\n    not-contains:B", "part of the assert"),
        ("cases.yml", "- id: a\n  asserts: |\n    not-contains:A\n    is-json", "part of the assert"),
        ("cases.yml", "- id: a\n  asserts:\n  - not-contains:A\n    - regex:B", "part of the assert"),
        ("cases.yml", "- id: a\n  asserts:\n  - not-contains: A\n      - regex:B", "part of the assert"),
    ],
)
def test_what_would_be_dropped_is_refused(given, name, text, message):
    given.write(f"goldens/s/{name}", text)
    with pytest.raises(EvalkitError, match=message):
        load(given.root)


def test_what_is_read_and_what_is_left_out_on_purpose(given):
    given.write(
        "evalkit.toml", given.read("evalkit.toml") + '[suites.t]\noutputs = "o"\ngoldens = "goldens/s/t"'
    )
    for name in "_cases-old.yaml", "t/cases.yaml", "showcases.json":
        given.write(f"goldens/s/{name}", "- x")
    given.write("goldens/s/cases.csv", "id,input,limit.min_kept\nsheet,x,5")
    given.write(
        "goldens/s/cases.yaml", "- id: long\n  asserts:\n  - contains:a\n    b\n  - contains:in python:3"
    )
    given.write("elsewhere/linked.md", "---\ninput: x\n---\n")
    for link, target in ("goldens/s/a", "elsewhere"), ("elsewhere/loop", "goldens/s"), ("goldens/s/up", "."):
        (given.root / link).symlink_to(given.root / target)
    assert [(case.id, case.limit, case.asserts) for case in load(given.root, ["s"])[0].cases] == [
        ("long", {}, ("contains:a b", "contains:in python:3")),
        ("sheet", {"min_kept": 5}, ()),
        ("linked", {}, ()),
    ]


def test_lint_reports_a_space_that_weakens_a_negation(given):
    give(given, {}, [{"id": "a", "asserts": ["not-contains: TODO", "contains: b", {"not-contains": "c"}]}])
    (problem,) = evalkit.lint(root=given.root)
    assert "'not-contains: TODO' may never fail" in problem.message


@pytest.mark.parametrize(
    ("setting", "message"), [('view = "app:v"', "`view` needs a target"), ('measures = ["P@0"]', "P@0")]
)
def test_a_setting_that_can_measure_nothing_is_refused(given, setting, message):
    give(given, {"1": "x"}, settings=setting)
    with pytest.raises(EvalkitError, match=message):
        evalkit.replay(root=given.root)


@pytest.mark.parametrize("name", ["check", "lint", "record", "judge", "show", "ablate", "prune"])
def test_one_name_is_no_list(given, name):
    with pytest.raises(EvalkitError, match="suites must be a list"):
        getattr(evalkit, name)("s", root=given.root)


def test_an_id_may_be_a_number(given):
    evalkit.accept(root=given.root)
    give(given, {"1": "x"}, [{"id": 1}])
    report = evalkit.check(cases=[1, 2], root=given.root)
    assert [(case.id, case.verdict) for case in report.cases] == [("1", "same"), ("2", "missing")]
