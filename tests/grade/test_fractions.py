"""Grades that are fractions, and runs in the shape `{doc: score}`."""

import json
import random
from collections import Counter

import ir_measures
import pytest
from support.graded import give, ranking, suite_of

import evalkit
from evalkit.grade.measures import Measures
from evalkit.grade.metrics import Metrics
from evalkit.grade.ranking import label_keys, ranked_list
from evalkit.model import Case
from evalkit.runner.worker.output_json import to_json


def test_fractions_in_case_files_and_qrels(project):
    project.write("qrels.csv", "query-id;corpus-id;score\nq;b;0,2\n")
    give(project, {"q": ranking("ba")}, [{"id": "q", "relevant": {"a": 0.73}}], 'qrels = "qrels.csv"')
    metrics = evalkit.replay(root=project.root).cases[0].metrics
    a, b, second = 2**0.73 - 1, 2**0.2 - 1, 0.6309297535714575
    assert metrics["ndcg"] == pytest.approx((b + a * second) / (a + b * second))
    assert metrics["mrr"] == 0.5
    (exported,) = evalkit.export(root=project.root, qrels=project.root / "out.txt")
    assert "fractions" in exported.notes[0]


def test_measures_are_those_of_the_same_grades_made_whole():
    """With every grade and every `rel` multiplied by 100, ir-measures can compute them itself."""
    rng = random.Random(0)
    names = {"nDCG@5": "nDCG@5", "nDCG": "nDCG", "Judged@5": "Judged@5"}
    names |= {name.format(0.5): name.format(50) for name in ("P(rel={})@5", "AP(rel={})", "RR(rel={})")}
    names |= {"R(rel=1)@5": "R(rel=100)@5"}
    for _ in range(30):
        whole = {key: rng.choice([0, 3, 49, 50, 73, 100, 250]) for key in rng.sample("abcdefghij", 6)}
        case = Case("q", relevant={key: grade / 100 for key, grade in whole.items()})
        keys = rng.sample("abcdefghij", 7)
        found = Measures(suite_of(case, measures=tuple(names))).of(keys, case.relevant)
        run = {"q": {key: -float(rank) for rank, key in enumerate(keys)}}
        for name, as_whole in names.items():
            (expected,) = ir_measures.calc_aggregate(
                [ir_measures.parse_measure(as_whole)], {"q": whole}, run
            ).values()
            assert found[name] == pytest.approx(expected), name


@pytest.mark.parametrize(
    ("name", "message"), [("P@5", r"as in P\(rel=0.5\)@5"), ("nDCG(gains={0:0,1:5})", "needs whole grades")]
)
def test_a_measure_that_would_pass_over_fractions_is_refused(name, message):
    with pytest.raises(evalkit.EvalkitError, match=message):
        Measures(suite_of(Case("q", relevant={"a": 0.73}), measures=(name,)))


def test_small_fractions_still_have_an_mrr():
    case = Case("q", relevant={"a": 0.04, "b": 0.01})
    output = ranking("ba")
    assert Metrics(suite_of(case)).of(case, output, output)["mrr"] == 0.5


def test_a_mapping_of_scores_ranks_as_in_trec_eval():
    rng = random.Random(0)
    suite = suite_of(has_labels=True)
    for _ in range(30):
        scores = {key: float(rng.randint(0, 3)) for key in rng.sample("abcdefgh", 8)}
        expected = ir_measures.calc_aggregate([ir_measures.RR], {"q": {"c": 1}}, {"q": scores})
        for output in scores, {"results": scores}:
            assert label_keys(ranked_list(output, suite), suite).index("c") + 1 == round(
                1 / expected[ir_measures.RR]
            )
    assert ranked_list({"price": 3, "count": 2}, suite_of()) is None
    assert ranked_list({"a": 1, "ok": True}, suite) is None


def test_a_mapping_of_scores_is_gated_as_a_ranking(project):
    cases = [{"id": name, "relevant": ["a"]} for name in ("fell", "reordered", "reshaped")]
    give(project, {case["id"]: {"b": 1, "a": 2.5} for case in cases}, cases)
    evalkit.accept(root=project.root)
    as_list = [{"id": "a", "score": 2.5}, {"id": "b", "score": 1}]
    give(project, {"fell": {"a": 0.5, "b": 1, "c": 0}, "reordered": {"a": 2.5, "b": 1}, "reshaped": as_list})
    fell, reordered, reshaped = evalkit.check(root=project.root).cases
    assert (fell.changes["mrr"], fell.diff.entered, len(fell.diff.moved)) == ((1, 0.5), ("c",), 2)
    assert (reordered.verdict, reshaped.verdict) == ("same", "changed")


def test_a_counter_with_ties_is_a_ranking_too():
    suite = suite_of(has_labels=True)
    assert label_keys(ranked_list(json.loads(to_json(Counter(b=1, a=1, c=2))), suite), suite) == list("cba")
