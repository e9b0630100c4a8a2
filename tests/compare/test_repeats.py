"""`repeat` and the gate `significant`, from runs to the report."""

import random
from statistics import fmean

import pytest
from support.graded import compared, ranking, suite_of

from evalkit.api.accept import save_results
from evalkit.api.evaluation import Evaluation, require_decided
from evalkit.compare import baseline
from evalkit.errors import EvalkitError
from evalkit.grade.grader import Grader
from evalkit.model import Case, Report, Result, Run, Scorer
from evalkit.report import html, json_report, junit, markdown
from evalkit.report.suite_notes import suite_notes


def asserted(count, **fields):
    return [Case(f"q{number}", "q", asserts=("contains:y",), **fields) for number in range(count)]


def runs_of(suite, answers, cassette):
    """Each case has a word in `answers`, and each of its recordings a letter, which is its output."""
    return [
        Run(case.id, letter, cassette_digest=f"{cassette}{number}", recording=number)
        for case, word in zip(suite.cases, answers, strict=True)
        for number, letter in enumerate(word, 1)
    ]


def entries_of(suite, runs):
    grader = Grader(suite)
    return {
        case.id: Result.of_recordings([grader.grade(case, run) for run in runs if run.case == case.id])
        for case in suite.cases
    }


def assess(before, after, gate, *, cases=None, cassette="new"):
    suite = suite_of(*(cases or asserted(len(after))), repeat=len(after[0]))
    entries = entries_of(suite, runs_of(suite, before, "old"))
    return Evaluation(suite, suite.cases, entries, gate=gate).assess(runs_of(suite, after, cassette))


def notes(report):
    return "\n".join(map(str, suite_notes(report)))


@pytest.mark.parametrize(
    ("before", "after", "cassette", "verdict", "reason"),
    [
        ("yny", "yny", "old", "same", None),
        ("yny", "yxy", "old", "changed", "recording 2: the output changed"),
        ("yyy", "ynn", "new", "regressed", "recordings 2, 3: pass → fail"),
        ("ynn", "nyy", "new", "improved", "score 0.3333 → 0.6667"),
        ("yny", "nyy", "new", "changed", "recording 1: pass → fail"),  # another draw
        ("yny", "nyy", "old", "regressed", "recording 1: pass → fail"),  # the code lost it
        ("yn", "ynyn", "old", "changed", "recordings 3, 4: not in the baseline"),
        ("ynn", "yn", "old", "same", None),
        ("ynn", "y", "old", "same", None),
    ],
)
def test_the_verdict_on_several_recordings(before, after, cassette, verdict, reason):
    (case,) = assess([before], [after], "exact", cassette=cassette).cases
    assert (case.verdict, case.failed) == (verdict, verdict != "same")
    assert reason in case.reasons or (reason is None and not case.reasons)
    assert case.metrics["score"] == pytest.approx(after.count("y") / len(after))


def test_any_unusable_or_absent_recording_fails_the_case_and_is_named():
    suite = suite_of(*asserted(3), repeat=2, gate="significant")
    runs = runs_of(suite, ["yy"] * 3, "old")
    entries = entries_of(suite, runs)
    runs[1] = Run("q0", has_output=False, error="boom", recording=2)
    runs[2] = Run("q1", has_output=False, stale="no cassette")
    report = Evaluation(suite, suite.cases, entries).assess(runs[:-1])
    assert [(case.verdict, case.failed, case.reasons) for case in report.cases] == [
        ("error", True, ("recording 2: boom",)),
        ("stale", True, ("recording 1: no cassette",)),
        ("error", True, ("recording 2: the case was never run",)),
    ]


def test_a_limit_on_quality_holds_for_the_mean_and_any_other_for_each_recording():
    cases = asserted(2, limit={"min_score": 0.6, "max_bytes": 3})
    answers = [["y", "n", "yyy"], "ynn"]
    first, second = assess(answers, answers, "significant", cases=cases).cases
    assert first.failed and first.broken_limits == ("recording 3: bytes 5 is above max_bytes 3",)
    assert second.failed and second.broken_limits == ("score 0.3333 is below min_score 0.6",)


def test_a_stored_baseline_is_the_same_and_a_damaged_repeat_is_refused(tmp_path):
    rng = random.Random(0)
    cases = [Case(f"q{number}", "q", {"a": 3, "b": 2, "c": 1}) for number in range(40)]
    suite = suite_of(*cases, root=tmp_path, repeat=3)
    runs = [Run(case.id, ranking(rng.sample("abcdef", 6)), recording=n) for case in cases for n in (1, 2, 3)]
    save_results(Report((Evaluation(suite, cases).assess(runs),)))
    report = Evaluation(suite, cases, baseline.load(suite)).assess(runs)
    assert {case.verdict for case in report.cases} == {"same"}

    suite.baseline.write_text(suite.baseline.read_text().replace('"repeats": [', '"repeats": [{"a": 1},'))
    with pytest.raises(EvalkitError, match="has a bad 'repeats'"):
        baseline.load(suite)


def test_the_gate_lets_noise_and_gains_through_and_fails_a_significant_fall():
    noisy = ["yy"] * 8, ["yn"] + ["yy"] * 7
    report = assess(*noisy, "significant")
    assert report.ok and report.cases[0].verdict == "regressed"
    assert "Passing only sometimes, 1 case: q0 (1 of 2)." in notes(report)
    assert "could have been significant: score 0.375." in notes(report)  # six cases lose one pass each
    assert assess(["yn"] * 8, ["yy"] * 8, "significant").ok

    report = assess(["yy"] * 8, ["yn"] * 6 + ["yy"] * 2, "significant")
    assert report.failures == ("mean score 1 → 0.625, which is significantly worse",)
    for module in html, json_report, junit, markdown:
        assert "significantly worse" in module.render(Report((report,)))
    assert 'set `gate = "significant"`' in notes(assess(*noisy, "quality"))
    assert "`repeat = 5`" in notes(assess("yy", "yn", "exact"))
    assert "significant" not in notes(assess(*noisy, "quality", cassette="old"))


@pytest.mark.parametrize(
    ("answers", "cases", "problem"),
    [
        (["yy"] * 5, None, "5 cases whose score can fall: that takes 6"),
        (["yy"] * 3 + ["nn"] * 9, None, "3 cases whose score can fall"),
        (["yy"] * 9, [Case(f"q{number}") for number in range(9)], "no quality metric"),
    ],
)
def test_a_suite_in_which_no_fall_can_be_significant_is_an_error(answers, cases, problem):
    report = Report((assess(answers, answers, "significant", cases=cases),))
    assert not report.ok
    with pytest.raises(EvalkitError, match=problem):
        require_decided(report)


def test_several_metrics_need_more_cases_and_one_with_too_few_may_not_fall():
    cases = [Case(f"q{number}", "q", {"a": 1}) for number in range(7)]
    outputs = {case.id: ranking("ab") for case in cases}
    six = {case.id: ranking("ab") for case in cases[:6]}
    assert compared(suite_of(*cases[:6]), six, six, gate="significant").suites[0].is_undecidable

    suite = suite_of(*cases, Case("x", "q", asserts=("contains:y",)))
    assert compared(suite, {**outputs, "x": "y"}, {**outputs, "x": "y"}, gate="significant").ok
    (report,) = compared(suite, {**outputs, "x": "y"}, {**outputs, "x": "n"}, gate="significant").suites
    assert list(report.smallest_falls) == ["ndcg", "mrr"]
    assert report.failures[0].startswith("mean score 1 → 0, and it takes 7 cases")


@pytest.mark.parametrize("word", ["y", "yy"])
def test_a_score_that_is_not_known_fails_even_if_it_was_accepted_so(word):
    cases = [*asserted(6), Case("judged", "q", rubric="It is polite.")]
    report = assess([word] * 7, [word] * 7, "significant", cases=cases, cassette="old")
    assert [case.id for case in report.cases if case.failed] == ["judged"]
    assert "not known until it is judged" in report.cases[-1].reasons[0]


@pytest.mark.parametrize("repeat", [1, 2])
@pytest.mark.parametrize("accepted_with", [(), ("contains:y", "judge:It is polite.")])
def test_a_failure_cannot_hide_behind_an_entry_that_has_no_score(repeat, accepted_with):
    late = [Case(name, "q", asserts=accepted_with) for name in ("passes", "fails")]
    earlier = suite_of(*asserted(6), *late, repeat=repeat)
    entries = entries_of(earlier, runs_of(earlier, ["y" * repeat] * 8, "old"))
    cases = [case._replace(asserts=("contains:y",)) for case in earlier.cases]
    suite = suite_of(*cases, repeat=repeat, gate="significant")
    runs = runs_of(suite, ["y" * repeat] * 7 + ["yn"[-repeat:]], "new")
    (failed,) = [case for case in Evaluation(suite, cases, entries).assess(runs).cases if case.failed]
    assert failed.id == "fails"
    assert failed.reasons[0] == "it fails, and the baseline has no score to tell that from noise"


def test_a_scorer_that_is_lower_partial_or_cannot_score_the_baseline_hides_no_fall(tmp_path):
    (tmp_path / "checks.py").write_text(
        "def flaws(output):\n    return None if output == '-' else int(output)\n"
    )
    cases = [Case(f"q{number}", "q") for number in range(9)]
    suite = suite_of(*cases, root=tmp_path, repeat=2, scorers={"flaws": Scorer("checks:flaws", "lower")})
    entries = entries_of(suite, runs_of(suite, ["00"] * 7 + ["0-", "0x"], "old"))
    runs = runs_of(suite, ["02"] * 7 + ["5-", "00"], "new")

    report = Evaluation(suite, cases, entries, gate="significant").assess(runs)
    assert report.failures == ("mean flaws 0 → 1, which is significantly worse",)
    partial, unscored = [case for case in report.cases if case.failed]
    assert partial.reasons[0].startswith("only some of its recordings have flaws")
    assert unscored.reasons[0].startswith("recording 2: flaws may be worse")
    partial = Evaluation(suite, cases, entries, gate="quality").assess(runs).cases[7]
    assert partial.failed and partial.reasons[0] == "recording 1: flaws 0 → 5"


@pytest.mark.parametrize(
    ("best", "worst", "better"), [(True, False, "higher"), (False, True, "lower"), (1, 5, "lower")]
)
def test_a_scorer_that_holds_in_too_few_cases_cannot_lose_them_all_and_pass(tmp_path, best, worst, better):
    (tmp_path / "checks.py").write_text(f"def cites(output): return {best} if output == 'y' else {worst}")
    scorers = {"cites": Scorer("checks:cites", better)}
    cases = [Case(f"q{number}", "q") for number in range(10)]
    suite = suite_of(*cases, root=tmp_path, gate="significant", scorers=scorers)
    entries = entries_of(suite, runs_of(suite, "yyyyynnnnn", "old"))
    report = Evaluation(suite, cases, entries).assess(runs_of(suite, "n" * 10, "new"))
    assert report.is_undecidable and "5 cases whose score can fall" in report.failures[0]


def simulate(wrong, times):
    """Yield reports on 40 cases × 5 recordings of a model that was 15% wrong, and is now `wrong`."""
    for seed in range(times):
        rng = random.Random(f"{seed} {wrong}")
        before, after = (
            [["n" if rng.random() < rate else "y" for _ in range(5)] for _ in range(40)]
            for rate in (0.15, wrong)
        )
        report = assess(before, after, "significant")
        assert not report.is_undecidable
        yield report


@pytest.mark.large
def test_the_gate_tells_a_worse_model_from_noise_in_1000_simulations():
    assert fmean(not report.ok for report in simulate(0.15, 1000)) <= 0.06
    assert fmean(not report.ok for report in simulate(0.4, 1000)) >= 0.9


@pytest.mark.large
def test_a_fall_of_the_smallest_size_is_caught_about_half_the_time():
    trials = [
        (not report.ok, -report.shifts["score"].change, report.smallest_falls["score"])
        for report in simulate(0.15 + 0.08, 150)
    ]
    caught = fmean(failed for failed, _, _ in trials)
    reported = fmean(smallest for _, _, smallest in trials)
    agreed = fmean(failed == (fall >= smallest) for failed, fall, smallest in trials)
    print(f"a fall of 0.08 is caught in {caught:.0%}; {reported:.3f} is reported, and holds in {agreed:.0%}")
    assert reported == pytest.approx(0.08, abs=0.01)
    assert 0.35 < caught < 0.65
    assert agreed >= 0.95
