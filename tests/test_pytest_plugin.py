import os
import subprocess
import sys

import pytest
from support.graded import give, ranking

import evalkit

CASES = [{"id": name, "relevant": {"a": 1}} for name in ("good", "worse", "中文")]


def run_pytest(project, *args, status):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "evalkit.pytest_plugin", "-p", "xdist", "-rfs", *args],
        cwd=project.root,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def changed(project):
    outputs = {case["id"]: ranking("ab") for case in CASES} | {"gone": 1}
    unanswered = {"id": "unanswered", "asserts": ["is-json"]}
    give(project, outputs, [*CASES, unanswered, {"id": "gone"}])
    evalkit.accept(root=project.root)
    give(project, outputs | {"worse": ranking("ba")}, [*CASES, unanswered])
    project.write("test_own.py", "def test_own():\n    pass\n")
    return project


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_each_case_is_a_test_with_its_diff(changed, workers):
    printed = run_pytest(changed, "--evalkit", *workers, status=1)
    assert "2 failed, 3 passed, 1 skipped" in printed
    for text in (
        "FAILED evalkit::s::worse",
        "ndcg 1 → 0.6309",
        "↓  1 → 2   a",
        "evalkit::s::gone - Failed: missing",
    ):
        assert text in printed


def test_k_or_an_id_selects_cases(changed):
    assert "1 passed in" in run_pytest(changed, "--evalkit", "evalkit::s::good", status=0)
    assert "1 passed, 5 deselected" in run_pytest(changed, "--evalkit", "-k", "good", status=0)


def test_a_fallen_mean_fails_a_test_of_its_own(changed):
    changed.edit("evalkit.toml", "[suites.s]", '[suites.s]\ngate = "mean"')
    printed = run_pytest(changed, "--evalkit", "-k", "not gone", status=1)
    assert "1 failed, 4 passed" in printed
    assert "mean ndcg 1 → 0.877" in printed


def test_without_a_baseline_no_case_passes(project):
    give(project, {"one": 1}, [{"id": "one"}])
    assert "Run: evalkit accept s" in run_pytest(project, "--evalkit", status=1)


def test_it_costs_nothing_unless_asked_for(project):
    project.write("evalkit.toml", "not toml")
    project.write(
        "test_own.py", "import sys\ndef test_own():\n    assert 'evalkit.model' not in sys.modules\n"
    )
    assert "1 passed" in run_pytest(project, status=0)
    assert "evalkit.toml" in run_pytest(project, "--evalkit", status=2)
