"""Verdicts, gates and shifts follow a metric's row in `METRICS`."""

import pytest
from support.graded import compared, suite_of

from evalkit.grade.grader import Grader
from evalkit.metric_kinds import METRICS, MetricKind
from evalkit.model import Case


@pytest.fixture(autouse=True)
def lower_is_better(monkeypatch):
    """Add two metrics, and take their values from the output's fields of the same names."""
    monkeypatch.setitem(METRICS, "mistakes", MetricKind(better="lower", decimals=2, is_quality=True))
    monkeypatch.setitem(METRICS, "price", MetricKind(better="lower", decimals=4))
    real_grade = Grader.grade

    def grade(self, case, run):
        return real_grade(self, case, run)._replace(metrics=run.output)

    monkeypatch.setattr(Grader, "grade", grade)


def report_on(metric, before, after, gate, **settings):
    suite = suite_of(Case("q"), **settings)
    return compared(suite, {"q": {metric: before}}, {"q": {metric: after}}, gate=gate)


@pytest.mark.parametrize("gate", ["quality", "mean"])
def test_a_rise_is_a_regression(gate):
    report = report_on("mistakes", 1, 5, gate)
    (case,) = report.cases
    assert (case.verdict, case.reasons[0], report.ok) == ("regressed", "mistakes 1 → 5", False)


@pytest.mark.parametrize("gate", ["quality", "mean"])
def test_a_fall_is_an_improvement(gate):
    report = report_on("mistakes", 5, 1, gate)
    assert (report.cases[0].verdict, report.ok) == ("improved", True)


def test_the_mean_may_rise_by_the_tolerance():
    assert report_on("mistakes", 1, 5, "mean", tolerance=4).ok
    (suite_report,) = report_on("mistakes", 1, 5, "mean", tolerance=3).suites
    assert suite_report.failures == ("mean mistakes 1 → 5, past the tolerance of 3",)


@pytest.mark.parametrize("gate", ["quality", "mean"])
@pytest.mark.parametrize(("before", "after"), [(1, 5), (5, 1)])
def test_a_metric_that_is_not_of_quality_neither_improves_nor_regresses(gate, before, after):
    report = report_on("price", before, after, gate)
    assert (report.cases[0].verdict, report.ok) == ("changed", True)


def test_a_shift_counts_rises_as_wins_whichever_way_is_better():
    shift = report_on("mistakes", 1, 5, "mean").suites[0].shifts["mistakes"]
    assert (shift.wins, shift.losses, shift.change) == (1, 0, 4)
