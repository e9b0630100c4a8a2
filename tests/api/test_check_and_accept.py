"""check, accept and replay as a user runs them, on outputs from a file."""

import json
import subprocess
import sys

import pytest
from support.graded import give, ranking

import evalkit
from evalkit.errors import EvalkitError

CASES = [{"id": "one", "relevant": {"a": 3}}, {"id": "two", "relevant": {"a": 3}}]
OUTPUTS = {"one": ranking("ab", score=0.9), "two": ranking("ab")}
BASELINE = "goldens/s/baseline.json"


@pytest.fixture
def accepted(project):
    give(project, OUTPUTS, CASES)
    evalkit.accept(root=project.root)
    return project


def verdicts(project, **options):
    return {case.id: case.verdict for case in evalkit.check(root=project.root, **options).cases}


def test_from_no_baseline_to_red_to_green(project):
    give(project, OUTPUTS, CASES)
    assert "Run: evalkit accept s" in project.evalkit("check", status=1).stderr
    assert "Accepted 2 cases into goldens/s/baseline.json" in project.evalkit("accept").stdout
    assert "Passed: 2 cases (2 same)" in project.evalkit("check").stdout

    give(project, OUTPUTS | {"one": ranking("ca", score=0.7)})
    files = {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}
    report = json.loads(project.evalkit("check", "--json", status=2).stdout)
    assert files == {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}
    assert (report["schema"], report["ok"]) == ("evalkit-report/1", False)
    expected = {
        "suite": "s",
        "id": "one",
        "verdict": "regressed",
        "reasons": ["ndcg 1 → 0.6309", "mrr 1 → 0.5", "1 entered, 1 left, 1 moved, 1 field changed"],
        "output": ranking("ca", score=0.7),
        "metrics": {"kept": 2, "bytes": 61, "ndcg": pytest.approx(0.6309, abs=1e-4), "mrr": 0.5},
        "status": None,
        "calls": {
            "not_recorded": [],
            "request_changed": [],
            "extra_attempts": [],
            "unplayed": [],
            "escaped": [],
        },
        "diff": {
            "entered": ["c"],
            "left": ["b"],
            "moved": [{"key": "a", "from": 1, "to": 2}],
            "fields": [{"key": "a", "path": "score", "from": 0.9, "to": 0.7}],
        },
    }
    assert {name: report["cases"][0][name] for name in expected} == expected
    assert report["suites"]["s"]["means"]["mrr"] == 0.75
    assert report["suites"]["s"]["changes"]["mrr"]["change"] == -0.25

    assert "regressed one" in project.evalkit("replay").stdout
    project.evalkit("replay", "--check")
    project.evalkit("check", "--case", "two")
    evalkit.accept(root=project.root)
    assert evalkit.check(root=project.root).ok


def test_a_green_check_does_not_import_deepdiff(accepted):
    give(accepted, OUTPUTS | {"one": ranking("ab", score=0.9 + 1e-15)})  # one is noisy, and two is identical
    code = "import sys, evalkit; assert evalkit.check().ok; assert 'deepdiff' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=accepted.root, check=True)


def test_a_broken_limit_fails_even_when_accepted(project):
    give(project, {"one": ranking("a")}, [{"id": "one", "limit": {"min_kept": 2}}])
    assert "kept 1 is below min_kept 2" in project.evalkit("replay", "--check", status=2).stdout
    assert "`check` still fails" in project.evalkit("accept").stdout
    assert verdicts(project) == {"one": "regressed"}


@pytest.mark.parametrize("limit", ["min_ndcg", "max_mrr", "min_score"])
def test_a_limit_on_an_absent_metric_is_an_error(project, limit):
    give(project, OUTPUTS, [{"id": "one", "limit": {limit: 0.5}}])
    with pytest.raises(EvalkitError, match=limit):
        evalkit.replay(root=project.root)


def test_accepting_one_case_leaves_the_others(accepted):
    before = accepted.read(BASELINE)
    give(accepted, {"one": ranking("x"), "two": ranking("y")})
    evalkit.accept(cases=["two"], root=accepted.root)
    assert accepted.read(BASELINE).partition('"two"')[0] == before.partition('"two"')[0]
    assert verdicts(accepted) == {"one": "regressed", "two": "same"}


def test_a_removed_case_is_missing_until_it_is_accepted(accepted):
    give(accepted, OUTPUTS, CASES[:1])
    assert verdicts(accepted) == {"one": "same", "two": "missing"}
    assert verdicts(accepted, cases=["one"]) == {"one": "same"}
    evalkit.accept(cases=["one"], root=accepted.root)
    assert verdicts(accepted, cases=["two"]) == {"two": "missing"}
    evalkit.accept(cases=["two"], root=accepted.root)
    assert verdicts(accepted) == {"one": "same"}


def test_float_noise_and_key_order_do_not_rewrite_the_baseline(accepted):
    before = accepted.read(BASELINE)
    give(accepted, OUTPUTS | {"one": {"results": [{"score": 0.9 + 1e-16, "url": key} for key in "ab"]}})
    evalkit.accept(root=accepted.root)
    assert accepted.read(BASELINE) == before


@pytest.mark.parametrize(
    ("outputs", "cases", "message"),
    [
        ({"one": ranking("z")}, CASES, "error s/two"),
        ({"one": {"hits": []}, "two": {"hits": []}}, CASES, "no output has a ranked list"),
        ({}, [{"id": name, "asserts": ["is-json"]} for name in OUTPUTS], "decided nothing"),
        (OUTPUTS, [], "decided nothing"),
    ],
)
def test_accept_refuses_and_writes_nothing(accepted, outputs, cases, message):
    before = accepted.read(BASELINE)
    give(accepted, outputs, cases)
    with pytest.raises(EvalkitError, match=message):
        evalkit.accept(root=accepted.root)
    assert accepted.read(BASELINE) == before


def test_no_case_is_an_error(project):
    give(project, OUTPUTS, [])
    with pytest.raises(EvalkitError, match="no case"):
        evalkit.check(root=project.root)


def test_a_saved_file_holds_every_suite_and_can_be_compared_with(project):
    give(project, OUTPUTS, CASES, '[suites.t]\noutputs = "outputs.json"')
    project.write("goldens/t/cases.yaml", "- {id: two, input: q}")
    project.write("before.json", "")
    project.evalkit("replay", "--save-baseline", "before.json")
    assert not (project.root / BASELINE).exists()
    give(project, OUTPUTS | {"two": ranking("ba")})
    report = json.loads(project.evalkit("replay", "--compare", "before.json", "--json").stdout)
    assert [case["verdict"] for case in report["cases"]] == ["same", "regressed", "changed"]
    with pytest.raises(EvalkitError, match="no such baseline"):
        evalkit.replay(root=project.root, compare=project.root / "typo.json")
    with pytest.raises(EvalkitError, match="of one suite"):
        evalkit.replay(root=project.root, save_baseline=project.root / BASELINE)
    with pytest.raises(EvalkitError, match=r"this is not a baseline\. Name another"):
        evalkit.replay(root=project.root, save_baseline=project.root / "outputs.json")


def test_report_files_are_written_when_the_gate_fails(accepted):
    give(accepted, OUTPUTS | {"one": ranking("ba")})
    accepted.evalkit("check", "--markdown", "o/r.md", "--junit", "o/r.xml", "--html", "o/r.html", status=2)
    for name in ("md", "xml", "html"):
        assert "ndcg 1 → 0.6309" in accepted.read(f"o/r.{name}")


def test_the_gate_flag_overrides_the_setting(accepted):
    give(accepted, OUTPUTS | {"one": ranking("ac")}, settings='gate = "quality"')
    assert evalkit.check(root=accepted.root).ok
    accepted.evalkit("check", "--gate", "exact", status=2)
    accepted.evalkit("check", "--gate", "lenient", status=1)
