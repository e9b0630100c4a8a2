import pytest
from support.graded import compared, ranking, suite_of

from evalkit.api.accept import save_results
from evalkit.api.evaluation import Evaluation
from evalkit.compare import baseline
from evalkit.model import Case, Report, Run

NEAR = 0.50001


def one(before, after, **settings):
    return compared(suite_of(Case("q"), **settings), {"q": before}, {"q": after}).cases[0]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (0.5, NEAR, "same"),
        (0.5, 0.5001, "changed"),
        (ranking("ab", score=0.5), ranking("ab", score=NEAR), "same"),
        ([0.5, 0, 0.25], [NEAR, 0, 0.25], "same"),
        ([["a", 0.5], ["a", NEAR]], [["a", NEAR], ["a", NEAR]], "same"),
        ({"deep": [{"vector": [0.5]}]}, {"deep": [{"vector": [NEAR]}]}, "same"),
        (ranking("ab", score=0.5), ranking("ba", score=NEAR), "changed"),
        ({"n": 1_000_000}, {"n": 1_000_001}, "changed"),
        ([1e6, 1e6 + 1], [1e6 + 1, 1e6], "changed"),
        ([{"id": 0.5}], [{"id": NEAR}], "changed"),
        ("0.5", str(NEAR), "changed"),
        (0.0, 1e-9, "changed"),
    ],
)
def test_it_covers_floats_and_nothing_else(before, after, verdict):
    assert one(before, after, float_tolerance=1e-4).verdict == verdict


def test_a_diff_leaves_out_the_floats_that_it_covers():
    case = one({"a": 0.5, "b": 1}, {"a": NEAR, "b": 2}, float_tolerance=1e-4)
    assert [field.path for field in case.diff.fields] == ["b"]


@pytest.mark.parametrize("view", [None, lambda score: [score], lambda score: f"scored {score}"])
def test_noise_breaks_no_limit_on_bytes_and_rewrites_nothing(tmp_path, view):
    def assess(suite, score):
        run = Run("q", {"score": score}, view=view and view(score))
        return Report((Evaluation(suite, suite.cases, baseline.load(suite)).assess([run]),))

    suite = suite_of(Case("q"), root=tmp_path, float_tolerance=1e-4, view=view and "app:view")
    report = assess(suite, 0.5)
    save_results(report)
    stored = suite.baseline.read_bytes()
    limited = suite._replace(cases=(Case("q", limit={"max_bytes": report.cases[0].metrics["bytes"]}),))
    report = assess(limited, NEAR)
    assert report.ok
    save_results(report)
    assert suite.baseline.read_bytes() == stored


def test_the_setting_is_named_only_where_it_would_settle_the_case():
    (hint,) = one(ranking("ab", score=0.5), ranking("ab", score=NEAR)).hints
    assert hint.endswith("set float_tolerance = 1e-4")
    assert not one(ranking("ab", score=0.5), ranking("ba", score=NEAR)).hints
    assert not one(0.5, 0.51).hints
    assert not one(Run("q", 0.5, view="a"), Run("q", NEAR, view="b"), view="app:view").hints
