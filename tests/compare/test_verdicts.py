from pathlib import Path

import pytest
from support.graded import compared, ranking, suite_of

from evalkit.api.evaluation import Evaluation
from evalkit.errors import EvalkitError
from evalkit.model import CallSummary, Case, Decision, Finding, Result, Run

CASE = Case("q", relevant={"a": 3, "b": 1})
PAGE = Case("q", asserts=("contains:yes",), source=Path("q.md"))
CALL = CallSummary("web", "GET /", "200")
NO_OUTPUT = Run("q", has_output=False)


def one(case, before, after, **settings):
    (comparison,) = compared(suite_of(case, **settings), {"q": before}, {"q": after}).cases
    return comparison


def noted(note):
    return Run("q", ranking("ba"), findings=(Finding(note, "web", note),))


@pytest.mark.parametrize(
    ("after", "verdict", "fails"),
    [
        (NO_OUTPUT._replace(error="Boom\ntrace", stale="too"), "error", "exact quality mean limits"),
        (NO_OUTPUT, "error", "exact quality mean limits"),
        (NO_OUTPUT._replace(stale="no cassette"), "stale", "exact quality mean limits"),
        (noted("not_recorded"), "stale", "exact quality mean limits"),
        (noted("request_changed"), "stale", "exact quality mean limits"),
        (noted("escaped"), "stale", "exact quality mean limits"),
        (ranking("abxy"), "regressed", "exact quality mean limits"),  # better, but past its limit
        (ranking("bxa"), "regressed", "exact quality"),
        (ranking("ab"), "improved", "exact"),
        (ranking("ba", snippet=""), "changed", "exact"),
        (Run("q", ranking("ba"), calls=(CALL,)), "changed", "exact"),
        (noted("unplayed"), "same", ""),
        (noted("extra_attempts"), "same", ""),
    ],
)
def test_each_verdict_under_each_gate(after, verdict, fails):
    suite = suite_of(CASE._replace(limit={"max_kept": 3}))
    for gate in ("exact", "quality", "mean", "limits"):
        (case,) = compared(suite, {"q": ranking("ba")}, {"q": after}, gate=gate).cases
        assert (case.verdict, case.failed) == (verdict, gate in fails), gate
        assert bool(case.reasons) == (verdict != "same")


def test_new_and_missing():
    for gate, failed in [(None, [True, True]), ("quality", [False, True]), ("limits", [False, False])]:
        cases = compared(suite_of(CASE), {"old": 1}, {"q": ranking("a")}, gate=gate).cases
        assert [(case.verdict, case.failed) for case in cases] == list(
            zip(["new", "missing"], failed, strict=True)
        )


def test_a_fall_outweighs_a_rise():
    case = one(Case("q", relevant={"a": 2, "b": 3}), ranking("a"), ranking("xba"))
    assert (case.verdict, case.reasons[:2]) == ("regressed", ("mrr 1 → 0.5", "ndcg 0.3374 → 0.6653"))


def test_editing_labels_neither_fakes_nor_hides_a_fall():
    def verdict(relevant, after):
        suite = suite_of(CASE._replace(relevant=relevant))
        return compared(suite, {"q": ranking("xa")}, {"q": after}, earlier=suite_of(CASE)).cases[0].verdict

    assert verdict({"a": 3, "y": 3, "z": 3}, ranking("xa")) == "same"
    assert verdict({"a": 3, "x": 3}, ranking("x")) == "regressed"  # though above the stored ndcg
    assert verdict(None, ranking("xa")) == "regressed"  # ndcg vanished


@pytest.mark.parametrize(
    ("settings", "after"), [({"results": "hits"}, {"hits": ["x", "a"]}), ({"key": "to"}, [{"to": "b"}])]
)
def test_renaming_the_list_or_its_key_does_not_hide_a_fall(settings, after):
    report = compared(suite_of(CASE, **settings), {"q": ranking("a")}, {"q": after}, earlier=suite_of(CASE))
    assert report.cases[0].verdict == "regressed"


def test_a_new_ignore_applies_to_the_baseline_too():
    suite = suite_of(CASE, ignore=("results.*.at",))
    report = compared(suite, {"q": ranking("a", at=1)}, {"q": ranking("a", at=2)}, earlier=suite_of(CASE))
    assert report.cases[0].verdict == "same"


def test_labels_for_another_key_hide_no_fall():
    old, new = (suite_of(Case("q", relevant={key: 3}), gate="mean", tolerance=1) for key in ("1", "a"))
    report = compared(new, {"q": ranking("123")}, {"q": ranking("cba")}, earlier=old)
    assert (report.ok, report.cases[0].changes["ndcg"]) == (False, (1, 0.5))
    assert compared(new, {"q": ranking("123")}, {"q": ranking("123")}, earlier=old).ok
    assert (
        compared(new, {"q": ranking("23")}, {"q": ranking("a")}, earlier=old).cases[0].verdict == "improved"
    )


@pytest.mark.parametrize(
    ("expected", "output", "verdict"),
    [
        ("refunds take thirty days, ok", "refunds take thirty days", "same"),
        ("refunds take thirty days, ok", "refunds take thirty days,", "improved"),
        ("refunds take thirty days", "refunds take thirty days.", "regressed"),
        ("never", "refunds take thirty days", "regressed"),
    ],
)
def test_editing_expected_neither_fakes_nor_hides_a_fall(expected, output, verdict):
    old, new = (
        suite_of(PAGE._replace(asserts=(), expected=text), cascade={"embedding": {"backend": "difflib"}})
        for text in ("refunds take thirty days!!", expected)
    )
    report = compared(new, {"q": "refunds take thirty days"}, {"q": output}, earlier=old)
    assert report.cases[0].verdict == verdict


@pytest.mark.parametrize(
    ("before", "after", "verdict", "failed"),
    [
        ("yes", "yes indeed", "changed", False),
        ("yes", "no", "regressed", True),
        ("yes", NO_OUTPUT, "regressed", True),
        ("no", "yes", "improved", False),
        ("no", "no", "same", False),
        ("no", NO_OUTPUT, "changed", False),
        (NO_OUTPUT, "no", "changed", False),
        (NO_OUTPUT, NO_OUTPUT, "same", False),
    ],
)
def test_goldens(before, after, verdict, failed):
    case = one(PAGE, before, after)
    assert (case.verdict, case.failed) == (verdict, failed)


def test_a_new_failure_is_a_note_for_a_golden_only():
    for case, verdict in [(PAGE, "new"), (PAGE._replace(source=None), "regressed")]:
        report = compared(suite_of(case), {}, {"q": "no"}, gate="quality")
        assert (report.cases[0].verdict, report.ok) == (verdict, verdict == "new")


@pytest.mark.parametrize(
    ("tier", "model", "verdict"),
    [("tier1-asserts", None, "regressed"), ("tier3-judge", None, "same"), ("tier1-asserts", "m", "same")],
)
def test_scores_compare_within_one_tier_and_model_and_absent_parts_not_at_all(tier, model, verdict):
    stored = {"q": Result("q", metrics={"score": 0.5}, decision=Decision("fail", 0.5, tier, model))}
    (case,) = Evaluation(suite_of(PAGE), [PAGE], stored).assess([Run("q", "no", calls=(CALL,))]).cases
    assert case.verdict == verdict


def test_a_score_that_can_no_longer_be_had_is_lost_and_fails_its_limit():
    page = PAGE._replace(asserts=(), rubric="kind")
    stored = {"q": Result("q", metrics={"score": 0.5}, decision=Decision("fail", 0.5, "tier3-judge"))}
    (case,) = Evaluation(suite_of(page), [page], stored).assess([Run("q", "x")]).cases
    assert case.verdict == "regressed"
    assert one(page._replace(limit={"min_score": 0.1}), "x", "x").broken_limits


def test_the_mean_gate():
    cases = [Case(name, relevant={"a": 1}) for name in "pqrs"]
    before = dict.fromkeys("pqrs", ranking("xa"))

    def ok(tolerance, **after):
        return compared(suite_of(*cases, gate="mean", tolerance=tolerance), before, before | after).ok

    assert ok(0, p=ranking("a"), q=ranking("xya"))
    assert not ok(0, q=ranking("xya"))
    assert ok(0.0417, q=ranking("xya"))  # mrr falls by a quarter of 1/2 − 1/3
    assert not ok(0.0416, q=ranking("xya"))


def test_new_cases_do_not_prop_up_the_mean():
    suite = suite_of(CASE, CASE._replace(id="added"), gate="mean")
    assert not compared(suite, {"q": ranking("xa")}, {"q": ranking("xya"), "added": ranking("ab")}).ok


def test_a_difference_says_what_came_with_it():
    def causes(case, digest):
        before, after = (
            Run("q", ranking("a"), cassette_digest="1"),
            Run("q", ranking("b"), cassette_digest=digest),
        )
        return compared(suite_of(case), {"q": before}, {"q": after}, earlier=suite_of(CASE)).cases[0].causes

    assert causes(CASE, "1") == ("code",)
    assert causes(CASE._replace(relevant={"b": 1}), "1") == ("code",)
    assert causes(CASE, "2") == ("cassette",)
    assert causes(CASE._replace(relevant={"b": 1}, input="other"), "1") == ("labels", "input")


def test_unlabelled_results_are_counted_and_newcomers_listed():
    report = compared(suite_of(CASE), {"q": ranking("a123456789z")}, {"q": ranking("abz1234567n")})
    assert (report.suites[0].unlabelled_share, report.cases[0].unlabelled) == (0.8, ("z",))


def test_labels_that_match_nothing_are_pointed_out():
    def warning(relevant):
        outputs = {"q": ranking(["https://a.example/1", "b"])}
        (part,) = compared(suite_of(Case("q", relevant=relevant)), outputs, outputs).suites
        return part.warnings, part.remarks

    assert warning({"b": 1, "unseen": 0}) == ((), ())
    assert "(1 of 2): 'unseen' in case q" in warning({"b": 1, "unseen": 1})[1][0]
    assert "cannot fall" in warning({"c": 1})[0][0]
    assert "did you mean 'https://a.example/1'" in warning({"b": 1, "http://a.example/1/": 1})[0][0]


@pytest.mark.parametrize(
    ("output", "settings", "message"),
    [
        ({"hits": ["a"]}, {}, "no output has a ranked list at `results`. An output has: hits"),
        (ranking("a"), {"results": "reslts"}, "no output has a ranked list at `reslts`"),
        (ranking("a"), {"ignore": ("results",)}, "see that `ignore` does not drop it"),
        ([{"link": "a"}], {}, "no result has the key `url` or `id`. A result has: link"),
        (ranking("a"), {"key": "uri"}, "no result has the key `uri`"),
        (ranking("a"), {"ignore": ("results.*.url",)}, "no result has the key"),
        (ranking("a"), {"ignore": ("results.*",)}, "`ignore`"),
        (ranking("a"), {"ignore": ("*",)}, "`ignore`"),
    ],
)
def test_settings_that_leave_nothing_to_grade_are_refused(output, settings, message):
    with pytest.raises(EvalkitError, match=message):
        one(CASE, output, output, **settings)


def test_a_list_that_the_code_lost_is_a_regression():
    assert one(CASE, ranking("a"), {"hits": ["a"]}).verdict == "regressed"


def test_a_case_that_the_runner_dropped_is_an_error():
    assert compared(suite_of(CASE), {"q": ranking("a")}, {}).cases[0].verdict == "error"


def test_a_stale_case_is_not_held_to_its_limits():
    case = CASE._replace(limit={"max_tokens": 400, "max_kept": 1})
    stale = one(case, ranking("ab"), Run("q", ranking("ab"), stale="no such call"))
    assert (stale.verdict, stale.failed, stale.reasons) == ("stale", True, ("no such call",))
