import random

import pytest

from evalkit.compare.significance import holm, interval, shifts, sign_flip

stats = pytest.importorskip("scipy.stats")


def scipy_p(changes, resamples):
    def total(x, axis):
        return x.sum(axis=axis)

    return stats.permutation_test(
        (changes,), total, permutation_type="samples", n_resamples=resamples, rng=0
    ).pvalue


@pytest.mark.parametrize("size", [2, 5, 9, 13])
def test_the_exact_test_agrees_with_scipy(size):
    rng = random.Random(size)
    changes = [rng.choice([0, 500, -500, rng.randint(-3000, 6000)]) for _ in range(size)]
    assert sign_flip(changes) == pytest.approx(scipy_p(changes, float("inf")))


@pytest.mark.parametrize(("size", "lean"), [(17, 900), (60, 0), (225, 300)])
def test_the_sampled_test_is_close_to_scipy_and_repeats_in_any_order(size, lean):
    rng = random.Random(size)
    changes = [round(rng.gauss(lean, 2000)) for _ in range(size)]
    assert sign_flip(changes) == pytest.approx(scipy_p(changes, 20_000), abs=0.02)
    assert sign_flip(changes) == sign_flip(changes[::-1])


@pytest.mark.parametrize("size", [2, 3, 4, 5, 6, 7, 12, 225])
def test_the_interval_is_students(size):
    changes = [random.Random(size + n).random() for n in range(size)]
    assert interval(changes) == pytest.approx(
        tuple(stats.ttest_1samp(changes, 0).confidence_interval()), abs=1e-4
    )


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_findings():
    def findings(**pairs):
        return {name: shift.finding for name, shift in shifts(pairs).items()}

    rise, tie = (0.2, 0.4), (0.3, 0.30001)
    assert findings(ndcg=[tie] * 9) == {"ndcg": "unchanged"}
    assert findings(ndcg=[rise] * 5 + [tie] * 50) == {"ndcg": "too few cases"}
    assert findings(ndcg=[rise] * 6, bytes=[(1, 1)] * 6) == {"ndcg": "significant", "bytes": "unchanged"}
    assert set(findings(ndcg=[rise] * 6, mrr=[rise] * 6).values()) == {"not significant"}  # by Holm
    shift = shifts({"ndcg": [rise, rise, tie, rise[::-1]]})["ndcg"]
    assert (shift.wins, shift.ties, shift.losses, shift.change) == (2, 1, 1, 0.05)


@pytest.mark.parametrize(
    ("metric", "is_cut"), [("ndcg", True), ("nDCG@10", True), ("P(rel=2)@5", True), ("Recall", False)]
)
def test_an_interval_holds_only_changes_that_are_possible(metric, is_cut):
    shift = shifts({metric: [(1, 0.55), (1, 1)]})[metric]
    assert shift.interval == ((-1, 1) if is_cut else interval([-0.45, 0]))
