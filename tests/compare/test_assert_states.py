"""An accepted failure excuses only the asserts that failed then."""

import json
from pathlib import Path

import pytest
from support.graded import compared, suite_of

from evalkit.api.evaluation import Evaluation
from evalkit.inspection.file_diff import diff_baselines
from evalkit.model import Case, Decision, Result, Run

A, B, C = "contains:a", "contains:b", "contains:c"


def one(old_asserts, before, asserts, after, source=None, gate=None):
    old, new = (suite_of(Case("q", asserts=texts, source=source)) for texts in (old_asserts, asserts))
    return compared(new, {"q": before}, {"q": after}, earlier=old, gate=gate).cases[0]


@pytest.mark.parametrize("source", [None, Path("q.md")])
@pytest.mark.parametrize(
    ("asserts", "after", "verdict"),
    [
        ((A, B, C), "b", "same"),
        ((C, B, A, A), "b", "same"),
        ((A, C), "b", "same"),
        ((A, B, C, "not-contains:x"), "b", "same"),
        ((A, B, C), "x", "regressed"),
        ((C, B, A), "c", "regressed"),  # as many hold as before
        ((A, B, C, "contains:x"), "b", "regressed"),
        ((A, "icontains:b", C), "x", "regressed"),
        ((A, B, C), Run("q", has_output=False), "regressed"),
        ((A, B, C), "bc", "improved"),
    ],
)
def test_each_assert_is_compared_beside_an_accepted_failure(source, asserts, after, verdict):
    for gate in "exact", "quality", "mean":
        case = one((A, B, C), "b", asserts, after, source, gate)
        assert case.verdict == verdict
        assert case.failed == (verdict == "regressed" or (gate == "exact" and verdict != "same"))


def test_a_failure_of_another_tier_excuses_no_assert():
    cascade = {"embedding": {"backend": "difflib"}}
    old, new = (suite_of(Case("q", expected="tea", asserts=texts), cascade=cascade) for texts in ((), (A,)))
    assert compared(new, {"q": "x"}, {"q": "x"}, earlier=old).cases[0].verdict == "regressed"


def test_an_entry_of_format_1_has_no_states_to_compare():
    suite = suite_of(Case("q", asserts=(A, B)))
    stored = {"q": Result("q", "x", True, decision=Decision("fail", 0, "tier1-asserts"))}
    assert Evaluation(suite, suite.cases, stored).assess([Run("q", "x")]).ok


def test_diff_names_the_assert():
    case = one((A, B), "b", (A, B), "x")
    file = diff_baselines(Path("b"), {"q": case.before}, {"q": case.result}, suite_of(case.case))
    assert [field[1:4] for field in file.changes[0].fields] == [(f"assert {B}", "pass", "fail")]


def test_wiki_check_sees_it_and_stores_no_secret(project):
    secret = "hunter2-correct-horse"
    project.write("evals/q.md", f"---\ninput: q\nasserts:\n  - {A}\n  - not-contains:{secret}\n---\n")
    project.write("outputs.json", json.dumps({"q": "x"}))
    wiki = ["wiki", "--evals-dir=evals", "--outputs=outputs.json", "--baseline=b.json"]
    env = {"DB_PASSWORD": secret}
    project.evalkit(*wiki, "--write-baseline", env=env)
    assert secret not in project.read("b.json")
    project.evalkit(*wiki, "--check")  # on a machine that lacks the variable

    project.write("outputs.json", json.dumps({"q": secret}))
    shown = project.evalkit(*wiki, "--check", status=2, env=env).stdout
    assert "an assert that held now fails: not-contains:" in shown
    assert secret not in shown
