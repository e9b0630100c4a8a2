"""A suite's own metrics."""

import shutil
import subprocess

import pytest
from support.graded import suite_of
from support.server import Server

from evalkit.compare.verdicts import compare_case
from evalkit.grade.grader import Grader
from evalkit.model import CallSummary, Case, Run, Scorer

CASE = Case("c", "q")
CHECKS = """
import math, os, subprocess, sys, time, urllib.request
WEIGHT = 1
def weigh(number): return WEIGHT * number
def length(output): return len(output)
def asked(output, case, calls): return weigh(len(calls))
async def is_long(output, case):
    print("looking at", case.id)
    return len(output) > 1
def sometimes(output): return 1 if output else None
def raises(output): return 1 / 0
def nan(output): return math.nan
def text(output): return "0.5"
def crashes(output): os._exit(1)
def hangs(output): time.sleep(60)
def connects(output):
    try:
        return urllib.request.urlopen(output).status
    except OSError:
        return 1
def has_child_connect(output):
    return subprocess.call([sys.executable, "-c", f"import urllib.request as r; r.urlopen({output!r})"])
def has_child_count(output): return subprocess.call([sys.executable, "-S", "-c", "raise SystemExit(3)"])
"""


@pytest.fixture
def grader(project):
    project.write("checks.py", CHECKS)

    def grader(*names, better="higher", **settings):
        scorers = {name: Scorer(f"checks:{name}", better) for name in names}
        return Grader(suite_of(CASE)._replace(root=project.root, outputs=None, scorers=scorers, **settings))

    return grader


def run_of(output, calls=1):
    return Run("c", output, calls=(CallSummary("e", "GET /", "200"),) * calls, cassette_digest=f"of {calls}")


def judged(grader, run, stored=None, case=CASE):
    comparison = compare_case(grader, case, run, stored, "quality")
    return comparison.verdict, comparison.reasons[:1]


def test_each_suite_gates_a_name_in_its_own_direction(grader):
    higher, lower = grader("length"), grader("length", better="lower")
    stored = higher.grade(CASE, run_of("ab"))
    assert judged(lower, run_of("abc"), stored) == ("regressed", ("length 2 → 3",))
    assert judged(higher, run_of("abc"), stored) == ("improved", ("length 2 → 3",))
    limited = CASE._replace(limit={"max_length": 1})
    assert judged(higher, run_of("ab"), stored, limited) == ("regressed", ("length 2 is above max_length 1",))


def test_what_a_scorer_may_return_and_print(grader, capsys):
    scoring = grader("is_long", "sometimes")
    stored = scoring.grade(CASE, run_of("ab"))
    assert (stored.metrics["is_long"], stored.metrics["sometimes"]) == (1, 1)
    assert capsys.readouterr() == ("", "looking at c\n")
    assert judged(scoring, run_of(""), stored) == ("regressed", ("sometimes vanished: it was 1",))
    assert judged(scoring, run_of(""), scoring.grade(CASE, run_of(""))) == ("same", ())


def test_a_scorer_that_gives_no_number_makes_its_case_an_error(grader):
    expected = {
        "raises": "raised ZeroDivisionError",
        "nan": "returned nan",
        "text": "returned str, not a number",
        "absent": "cannot import checks:absent",
        "crashes": "its process crashed",
        "connects": "tried to connect, and a scorer has no network",
    }
    with Server({"/": lambda _: "ok"}) as server:
        comparison = compare_case(grader(*expected), CASE, run_of(server.url + "/"), None, "limits")
    assert server.requests == []
    assert (comparison.verdict, comparison.failed) == ("error", True)
    for (name, why), reason in zip(expected.items(), comparison.reasons, strict=True):
        assert reason.startswith(f"the scorer {name} failed: {why}")


def test_a_scorer_may_start_a_program_only_where_that_is_cut_off_from_the_network(grader):
    with Server({"/": lambda _: "ok"}) as server:
        result = grader("has_child_count", "has_child_connect").grade(CASE, run_of(server.url + "/"))
    assert "has_child_connect" not in result.metrics
    if shutil.which("unshare") and subprocess.call(["unshare", "-rn", "true"]) == 0:
        assert (result.metrics["has_child_count"], server.requests) == (3, [])
        assert "tried to connect" in result.scorer_errors[0]
    else:
        assert "started a program" in result.scorer_errors[0]


@pytest.mark.large
def test_only_one_case_waits_for_a_scorer_that_hangs(grader):
    hanging = grader("hangs", timeout=3)
    assert judged(hanging, run_of("a")) == ("error", ("the scorer hangs failed: ran for more than 3 s",))
    assert "was not run" in judged(hanging, run_of("b"))[1][0]


def test_a_new_or_edited_scorer_scores_the_baseline_again(grader, project):
    unscored = grader().grade(CASE, run_of("abc"))
    first = grader("length", "asked")
    assert judged(first, run_of("abc"), unscored) == ("same", ())
    assert judged(first, run_of("ab"), unscored) == ("regressed", ("length 3 → 2",))
    assert "asked may be worse" in judged(first, run_of("abc", calls=2), unscored)[1][0]

    stored = first.grade(CASE, run_of("abc", calls=2))
    project.edit("checks.py", "return len(output)\n", "return 10 * len(output)\n")
    edited = grader("length", "asked")
    assert judged(edited, run_of("abc", calls=2), stored) == ("same", ())
    assert judged(edited, run_of("ab", calls=2), stored) == ("regressed", ("length 30 → 20",))
    assert judged(edited, run_of("abc", calls=1), stored) == ("regressed", ("asked 2 → 1",))

    project.edit("checks.py", "WEIGHT = 1", "WEIGHT = 50")  # one call would now outscore the stored two
    project.edit("checks.py", "10 * len(output)", "output['words']")
    edited = grader("asked")
    without_length = stored._replace(metrics={k: v for k, v in stored.metrics.items() if k != "length"})
    assert judged(edited, run_of("abc", calls=2), without_length) == ("same", ())
    assert "asked may be worse" in judged(edited, run_of("abc", calls=1), without_length)[1][0]
    verdict, (reason,) = judged(
        grader("length"), run_of({"words": 99}, calls=2), stored._replace(metrics={"length": 3, "bytes": 5})
    )
    assert verdict == "regressed"
    assert reason.startswith("length may be worse, and the baseline cannot be scored again: raised TypeError")
