"""Every report takes a scorer's direction from the suite, so lower can be better."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from support.graded import suite_of

from evalkit.compare.significance import shifts
from evalkit.inspection.ablation import Worth, measure_outage, rank_engines
from evalkit.inspection.file_diff import diff_baselines
from evalkit.model import Case, Comparison, Report, Result, Run, Scorer, SuiteReport
from evalkit.report import markdown, outline, terminal
from evalkit.report.commands import ablate, diff
from evalkit.report.style import Style

IDS = "abcdefgh"  # enough cases for a change to be significant
SUITE = suite_of(*map(Case, IDS), scorers={"jargon": Scorer("checks:jargon", "lower")})


def result(case_id, jargon):
    return Result(case_id, has_output=True, metrics={"jargon": jargon})


@pytest.mark.parametrize(("after", "word", "colour"), [(5, "worse", "\x1b[31m"), (1, "better", "\x1b[32m")])
def test_a_change_of_the_mean_is_worded_and_coloured_by_its_direction(after, word, colour):
    jargon_shifts = shifts({"jargon": [(2, after)] * len(IDS)})
    report = Report((SuiteReport(SUITE, (), True, "exact", means={"jargon": after}, shifts=jargon_shifts),))
    style = Style()
    style.colour = True
    (row,) = [line for line in terminal.render(report, style).splitlines() if "jargon" in line]
    assert row.startswith(f"  {colour}jargon")
    assert f"2.0000  {after}.0000" in row
    assert f"significantly {word}" in row
    assert f"**significantly {word}**" in markdown.render(report)


def test_the_largest_loss_comes_first_and_then_the_largest_gain():
    def case(verdict, after):
        return Comparison(SUITE.name, f"to {after}", verdict, True, changes={"jargon": (5, after)})

    cases = [case("improved", 4), case("regressed", 6), case("improved", 1), case("regressed", 9)]
    reports = [SuiteReport(SUITE, tuple(cases), True, "exact")]
    assert [case.id for case in outline.worst_first(cases, reports)] == ["to 9", "to 6", "to 1", "to 4"]


def test_diff_lists_the_largest_loss_first():
    old = {case_id: result(case_id, 5) for case_id in "abc"}
    new = {"a": result("a", 1), "b": result("b", 9), "c": result("c", 6)}
    lines = diff.render_file(diff_baselines(Path("baseline.json"), old, new, SUITE), Style())
    assert lines[2:] == ["  ~ b  jargon 5 → 9", "  ~ c  jargon 5 → 6", "  ~ a  jargon 5 → 1"]


def test_ablate_counts_a_rise_as_a_loss_and_a_crash_as_no_gain():
    healthy = {case_id: result(case_id, 2) for case_id in IDS}
    grader = SimpleNamespace(suite=SUITE, grade=lambda case, run: result(case.id, run.output))

    def worth(engine, **outcome):
        runs = [Run(case_id, **outcome) for case_id in IDS]
        return Worth(engine, len(IDS), (measure_outage("500", runs, healthy, grader),))

    engines = [worth("needed", error="OSError"), worth("wasteful", output=1), worth("cache", output=5)]
    ablation = rank_engines(SUITE, healthy, engines, {})
    losses = [(worth.engine, worth.loss) for worth in ablation.engines]
    assert losses == [("cache", 3), ("wasteful", -1), ("needed", None)]
    text = ablate.render([ablation], Style())
    assert "Engines by the jargon added when they fail" in text
    assert "-1.0000  called in 8 cases, significantly lower without it" in text
