"""Weights in means, in their tests, and under the gates on means."""

import random

import pytest
from support.graded import compared, ranking, suite_of

from evalkit.compare.significance import interval, shifts, sign_flip
from evalkit.compare.tail_test import counted_sign_flip
from evalkit.model import Case

GOOD, BAD = ranking("ab"), ranking("ba")
WEIGHTS = {
    "zipf": [1 / rank for rank in range(1, 41)],
    "one holds nearly all": [1000] + [1] * 39,
    "three hold most": [100] * 3 + [1] * 37,
    "half weigh nothing": [0, 1, 0, 5] * 10,
}
NOISES = {
    "alike": lambda chance, is_heavy: chance.gauss(0, 1),
    "more in the head": lambda chance, is_heavy: chance.gauss(0, 5 if is_heavy else 1),
    "mostly ties": lambda chance, is_heavy: chance.gauss(0, 1) * (chance.random() < 0.3),
}


def report_on(weights, fallen, gate):
    cases = [Case(f"c{n}", relevant={"a": 1}, weight=weight) for n, weight in enumerate(weights)]
    after = {case.id: BAD if n in fallen else GOOD for n, case in enumerate(cases)}
    return compared(suite_of(*cases), dict.fromkeys(after, GOOD), after, gate=gate).suites[0]


@pytest.mark.parametrize("runs", [100, pytest.param(2000, marks=pytest.mark.large)])
@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
def test_intervals_and_p_hold_their_level(weights, runs):
    allowed = 0.05 * runs + 2.5 * (0.05 * 0.95 * runs) ** 0.5
    for noise in NOISES.values():
        chance = random.Random(1)
        missed = alarms = 0
        for _ in range(runs):
            changes = [round(1000 * noise(chance, n < 3)) for n in range(len(weights))]
            low, high = interval([change + 500 for change in changes], weights)
            missed += not low <= 500 <= high
            alarms += sign_flip(changes[:10], weights[:10]) <= 0.05
        assert missed <= allowed
        assert alarms <= allowed


def test_the_counted_test_agrees_with_the_drawn_one():
    chance = random.Random(2)
    for size in (1, 6, 14, 40, 150):
        changes = [round(chance.gauss(200, 1000)) for _ in range(size)]
        weights = [chance.choice([1, 2, 3.5]) for _ in changes]
        assert counted_sign_flip(changes, weights) == pytest.approx(sign_flip(changes, weights), abs=0.025)
    assert counted_sign_flip([5, 5], [0, 0]) == 1
    assert counted_sign_flip([-7] * 30, [1] * 30) == 2 / 2**30


def test_equal_weights_change_nothing_and_a_weight_is_no_repeat():
    pairs = {"ndcg": [(0.5, 0.5 + n / 100) for n in range(-3, 7)]}
    assert shifts(pairs, {"ndcg": [250] * 10})["ndcg"].p == shifts(pairs)["ndcg"].p
    shift = shifts({"ndcg": [(1, 0), (1, 1), (1, 0)]}, {"ndcg": [3000, 1000, 0]})["ndcg"]
    assert (shift.after, shift.change, shift.losses, shift.p) == (0.25, -0.75, 1, 1)


def test_the_gate_mean_goes_by_weight():
    assert report_on([3, 1], {0}, "mean").means["mrr"] == 0.625
    assert report_on([0, 1], {0}, "mean").ok
    assert not report_on([0, 0], {0}, "mean").ok
    assert "mean mrr 1 → 1 (by 5e-08)" in report_on([10**7, 1], {1}, "mean").failures[-1]


def test_the_gate_significant_refuses_what_it_cannot_see():
    for fallen in ({0}, set()):
        report = report_on([900] + [1] * 100, fallen, "significant")
        assert report.is_undecidable
        assert "one case holds 90% of the weight" in report.failures[0]
    assert report_on([1] * 3 + [0] * 30, set(range(33)), "significant").is_undecidable
    assert report_on([0] * 12, set(range(12)), "significant").shifts["mrr"].finding == "significant"

    weights = [5] * 10 + [1] * 20
    assert "significantly worse" in report_on(weights, set(range(10)), "significant").failures[0]
    assert report_on(weights, {0}, "significant").ok
