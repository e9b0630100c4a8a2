"""The search and its statistics, on made-up scores."""

import random

import pytest

from evalkit.tuning.effects import without_effect
from evalkit.tuning.held_out import MIN_CHANGED_CASES, cross_validate, split
from evalkit.tuning.objective import Objective
from evalkit.tuning.search import Search
from evalkit.tuning.space import Space
from evalkit.tuning.trials import Flaw, Trial

GRID = {"app.a": [0, 1, 2, 3, 4], "app.b": [0, 1, 2, 3], "app.c": [0, 1, 2]}
RANGES = {"app.a": {"min": 0.0, "max": 4.0}, "app.b": {"min": 0, "max": 3}, "app.c": ["x", "y"]}


class Study:
    """A whole search. `score(point, case)` gets an empty point for today's values."""

    def __init__(self, table, score, cases=40, *, weights=None, better="higher", budget=60, flaws=None):
        self.ids = [str(number) for number in range(cases)]
        self.score, self.flaws = score, flaws or (lambda point: ())
        self.replayed = []
        self.space = Space.of_table(table)
        self.objective = Objective("ndcg", better, dict(zip(self.ids, weights or [1] * cases, strict=True)))
        self.folds = split(self.ids, 0)
        self.today = self.trial({})
        self.search = Search(self.space, self.objective, self.folds, self.replay)
        self.search.run(budget, seed=0)
        self.held_out = cross_validate(self.objective, self.today, self.folds, self.search.candidates)
        self.best = self.objective.best(self.today, self.search.trials).point

    def trial(self, point):
        scores = {case: self.score(point, int(case)) for case in self.ids}
        flaws = {str(case): Flaw("limit", "too slow") for case in self.flaws(point)}
        return Trial(point, scores, flaws, digest=repr(scores))

    def replay(self, points):
        self.replayed += points
        return map(self.trial, points)

    def without_effect(self):
        return without_effect(self.space, self.today, self.search.trials, self.replay, self.trial)


def noise(kind, seed):
    """Return scores in which no point is better than another, and the cases' weights."""
    draw = random.Random(seed)
    slopes = [[draw.gauss(0, 0.03) for _ in range(3)] for _ in range(100)]

    def smooth(point, case):  # as with real weights, neighbours score alike
        values = [value for value in point.values() if not isinstance(value, str)]
        return 0.5 + sum(slope * (value - 1.5) for slope, value in zip(slopes[case], values, strict=False))

    scores = {
        "uniform": lambda point, case: draw.random(),
        "weighted": lambda point, case: draw.random(),
        "pass or fail": lambda point, case: float(draw.random() < 0.7),
        "steady today": lambda point, case: draw.random() if point else 0.5,
        "smooth": smooth,
    }
    return scores[kind], [1 / rank for rank in range(1, 101)] if kind == "weighted" else None


@pytest.mark.large
@pytest.mark.parametrize(
    ("kind", "cases"),
    [("uniform", 50), ("weighted", 100), ("pass or fail", 20), ("steady today", 50), ("smooth", 50)],
)
def test_noise_is_recommended_in_at_most_6_percent_of_200_runs(kind, cases):
    recommended = 0
    for seed in range(200):
        score, weights = noise(kind, seed)
        recommended += Study(GRID, score, cases, weights=weights).held_out.is_gain
    print(kind, recommended)
    assert recommended <= 12


@pytest.mark.large
def test_optuna_recommends_noise_in_at_most_6_percent_of_200_runs():
    studies = (Study(RANGES, noise("smooth", seed)[0], budget=20) for seed in range(200))
    recommended = sum(study.held_out.is_gain for study in studies)
    print("optuna", recommended)
    assert recommended <= 12


def test_the_luckiest_point_looks_good_and_is_no_gain():
    study = Study(GRID, noise("uniform", 1)[0])
    best = study.objective.best(study.today, study.search.trials)
    assert study.objective.score(best) > study.objective.score(study.today) + 0.05
    assert not study.held_out.is_gain
    low, high = study.held_out.interval
    assert low < 0 < high


@pytest.mark.parametrize(("better", "best"), [("higher", 4), ("lower", 0)])
def test_a_real_gain_is_found_in_the_metrics_own_direction(better, best):
    draw = random.Random(0)
    study = Study(GRID, lambda point, case: point.get("app.a", 2) / 10 + draw.gauss(0, 0.1), better=better)
    assert study.best["app.a"] == best
    assert study.held_out.is_gain
    low, high = study.held_out.interval
    assert low < (best - 2) / 10 < high


@pytest.mark.parametrize("cases", [1, 2, MIN_CHANGED_CASES - 1, MIN_CHANGED_CASES])
def test_a_gain_needs_enough_cases(cases):
    study = Study({"app.a": [1]}, lambda point, case: len(point), cases)
    assert study.held_out.is_gain == (cases == MIN_CHANGED_CASES)


def test_a_tie_goes_to_todays_values():
    study = Study(GRID, lambda point, case: case / 100)
    assert (study.best, study.held_out.change, study.held_out.p) == ({}, 0, 1)
    assert study.without_effect() == list(GRID)


def test_weights_decide_which_point_is_best():
    def score(point, case):
        return float(point.get("app.a") == ("few" if case < 12 else "many"))

    table = {"app.a": ["few", "many"]}
    assert Study(table, score).best == {"app.a": "many"}
    weighted = Study(table, score, weights=[10] * 12 + [1] * 28)
    assert weighted.best == {"app.a": "few"}
    assert weighted.held_out.score == pytest.approx(120 / 148)


def test_a_point_that_is_ruled_out_lends_its_gain_to_no_other():
    def score(point, case):
        return {"great": 1, "lucky": 0.5 + (case == 3) / 10}.get(point.get("app.a"), 0.5)

    study = Study(
        {"app.a": ["great", "lucky"]}, score, 200, flaws=lambda point: [7] * ("great" in point.values())
    )
    assert study.best == {"app.a": "lucky"}
    assert [choice.point for choice in study.held_out.choices].count({"app.a": "great"}) == 1
    assert not study.held_out.is_gain


def test_no_case_steers_the_search_that_it_scores():
    def hill(point, case):
        return 1 - (point.get("app.a", 0) - 3) ** 2 / 20

    plain = Study(RANGES, hill, budget=30)
    fold = plain.folds[0]
    misled = Study(
        RANGES, lambda point, case: hill(point, case) * (-9 if str(case) in fold else 1), budget=30
    )

    def points(study, number):
        return [trial.point for trial in study.search.candidates[number]]

    assert points(misled, 0) == points(plain, 0)
    assert misled.held_out.choices[0].point == plain.held_out.choices[0].point
    assert points(misled, 1) != points(plain, 1)
    assert plain.best["app.a"] == pytest.approx(3, abs=0.2)
    assert 15 < len(plain.replayed) == len(plain.search.trials) <= 30
    assert plain.without_effect() == ["app.b", "app.c"]


def test_a_parameter_that_matters_only_beside_another_has_an_effect():
    study = Study(GRID, lambda point, case: float(point.get("app.a") == 4 and point.get("app.b") == 3))
    assert study.without_effect() == ["app.c"]
    assert len(study.replayed) == 60


def test_a_parameter_whose_values_are_all_unlike_todays_has_an_effect():
    study = Study(GRID, lambda point, case: float("app.b" in point))
    assert study.without_effect() == ["app.a", "app.c"]


def test_ranges_give_values_that_are_fit_to_paste():
    table = {"app.a": {"min": 0, "max": 0.35, "step": 0.1}, "app.b": {"min": 1, "max": 2}}
    grid = Space.of_table(table).grid()
    assert repr([point["app.a"] for point in grid[::2]]) == "[0.0, 0.1, 0.2, 0.3]"
    assert repr([point["app.b"] for point in grid[:2]]) == "[1, 2]"

    table = {
        "app.rate": {"min": 1e-5, "max": 1.0, "log": True},
        "app.size": {"min": 1, "max": 10**6, "log": True},
        "app.step": {"min": 0.5, "max": 1e6, "step": 0.25},
    }
    points = Study(table, lambda point, case: 0.0, 5, budget=20).replayed
    assert len(points) > 10
    assert min(point["app.rate"] for point in points) < 1e-3
    for rate, size, step in map(dict.values, points):
        assert 1e-5 <= rate == float(f"{rate:.4g}") <= 1
        assert type(size) is int
        assert step % 0.25 == 0
