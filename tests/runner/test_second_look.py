"""Which runs on the real clock are believed, and which are made again."""

import pytest
from hypothesis import given, strategies

from evalkit.model import Run
from evalkit.runner.second_look import Attempt, settled_runs


def attempt(letter, case="a"):
    """`s` is the same as the baseline, `d` differs, and `x` differs after a lost race."""
    return Attempt(Run(case, letter), is_timed=True, has_strayed=letter == "x")


def differs(run):
    return run.output != "s"


def settle(letters, differs=differs):
    """Return the output that is believed, and how many runs that took."""
    made = []

    def run(case):
        made.append(case)
        return attempt(letters[len(made) - 1])

    (believed,) = settled_runs([run("a")], run, differs)
    return believed.output, len(made)


@pytest.mark.parametrize(
    ("letters", "believed"),
    [("s", "s"), ("dss", "s"), ("xxsxss", "s"), ("dd", "d"), ("dsd", "d"), ("xxxx", "x"), ("xsxsxsx", "x")],
)
def test_a_difference_is_cleared_only_by_two_runs_in_a_row(letters, believed):
    assert settle(letters) == (believed, len(letters))


@pytest.mark.parametrize("letters", ["d", "xdd"])
def test_without_a_baseline_only_a_run_that_strayed_is_made_again(letters):
    assert settle(letters, differs=None) == ("d", len(letters))


def test_a_run_on_the_replays_clock_is_believed_at_once():
    assert list(settled_runs([Attempt(Run("a", "d"))], pytest.fail, differs)) == [Run("a", "d")]


@given(strategies.lists(strategies.sampled_from("sdx"), max_size=30))
def test_a_lasting_change_is_never_hidden_and_costs_few_runs(letters):
    by_case = {str(number): letter for number, letter in enumerate(letters)}
    again = []

    def run_alone(case):
        again.append(case)
        return attempt(by_case[case], case)

    runs = list(settled_runs((attempt(letter, case) for case, letter in by_case.items()), run_alone, differs))
    assert sorted((run.case, run.output) for run in runs) == sorted(by_case.items())
    assert len(set(again)) <= 3
