"""A report's first sentence, and that a stale case shows no pass."""

import json

import pytest
from support.graded import compared, ranking, suite_of

from evalkit.model import Case, Report, Run
from evalkit.report import html, json_report, junit, markdown, terminal
from evalkit.report.conclusion import conclusion
from evalkit.report.style import Style

TOP, SECOND = ranking("ab"), ranking("ba")
STALE = Run("0", TOP, stale="a call was not recorded")


def report_on(before, after, **settings):
    cases = [Case(str(number), relevant={"a": 1}) for number in range(len(after))]
    sides = ({str(number): output for number, output in enumerate(side)} for side in (before, after))
    return compared(suite_of(*cases, **settings), *sides)


@pytest.mark.parametrize(
    ("before", "after", "gate", "quality", "outcome"),
    [
        ([TOP], [TOP], "exact", "did not change", "passed"),
        ([TOP] * 9, [ranking("a")] * 9, "exact", "did not change", "9 cases differ from the baseline"),
        ([TOP] * 9, [SECOND] * 9, "mean", "fell significantly (ndcg 1.0000 → 0.6309)", "a mean got worse"),
        ([SECOND] * 9, [TOP] * 9, "quality", "rose significantly (ndcg 0.6309 → 1.0000)", "passed"),
        (
            [TOP],
            [SECOND],
            "quality",
            "fell (ndcg 1.0000 → 0.6309; too few cases to rule out chance)",
            "1 case regressed",
        ),
        (
            [TOP, SECOND] * 5,
            [SECOND, TOP] * 5,
            "quality",
            "both rose and fell (the means held; not significant)",
            "5 cases regressed",
        ),
        ([TOP, TOP], [STALE], "exact", "is not known", "1 case is stale and 1 is no longer in the suite"),
        (
            [TOP],
            [TOP, TOP],
            "exact",
            "did not change in the 1 case where it could be compared",
            "1 case is not in the baseline",
        ),
    ],
)
def test_the_sentence(before, after, gate, quality, outcome):
    outcome = outcome if outcome == "passed" else f"failed because {outcome}"
    assert conclusion(report_on(before, after, gate=gate)) == f"Quality {quality}, and the gate {outcome}."


def test_a_fall_in_one_suite_comes_before_a_rise_in_another():
    rose, fell = (report_on([a] * 9, [b] * 9).suites[0] for a, b in [(SECOND, TOP), (TOP, SECOND)])
    report = Report((rose, fell._replace(suite=fell.suite._replace(name="@all"))))
    assert conclusion(report, markdown.code).startswith(
        "Quality fell significantly in `@all` (`ndcg` 1.0000 → 0.6309) and rose significantly in `s`"
    )


def test_a_lost_assert_is_a_fall_though_the_score_stays():
    suite = suite_of(Case("q", asserts=("contains:a", "contains:b")))
    assert conclusion(compared(suite, {"q": "a"}, {"q": "b"})).startswith("Quality fell in 1 case,")


@pytest.mark.parametrize("accepted", ["yes", "no"])
def test_a_stale_case_shows_no_pass_in_any_format(accepted):
    suite = suite_of(Case("q", asserts=("contains:yes",), tags=("tagged",)))
    report = compared(suite, {"q": accepted}, {"q": Run("q", "yes", stale="a call was not recorded")})
    texts = [terminal.render(report, Style(), listing=True, full=full) for full in (False, True)]
    for text in (*texts, markdown.render(report), junit.render(report)):
        assert [word for word in ("pass", "✓", "score") if word in text] == []
    for text in json_report.render(report), html.render(report).partition('json">')[2].partition("<")[0]:
        assert json.loads(text)["cases"][0]["verdict"] == "stale"
        assert '"pass"' not in text
        assert "score" not in str(json.loads(text)["cases"][0]["metrics"])
