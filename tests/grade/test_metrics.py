import random
from collections import defaultdict

import pytest
from support.graded import ranking, suite_of
from support.project import DATA, needs_data

from evalkit.errors import EvalkitError
from evalkit.grade.grader import Grader
from evalkit.grade.limits import broken_limits, require_measurable
from evalkit.metric_kinds import CALL_METRICS, METRICS, MetricKind
from evalkit.model import Case, Run


def metrics(output, relevant=None, view=None, others=(), /, **settings):
    case = Case("q", relevant=relevant)
    return Grader(suite_of(case, *others, **settings)).grade(case, Run("q", output, view=view)).metrics


def test_ndcg_and_mrr_agree_with_ir_measures():
    ir_measures = pytest.importorskip("ir_measures")
    rng = random.Random(1)
    docs = [f"d{number}" for number in range(30)]
    labels = {
        f"q{n}": {d: rng.randint(0, 3) for d in rng.sample(docs, rng.randint(1, 20))} for n in range(200)
    }
    rankings = {name: rng.sample(docs, rng.randint(1, 25)) for name in labels}
    cases = {name: Case(name, relevant=relevant) for name, relevant in labels.items()}
    grader = Grader(suite_of(*cases.values()))
    names = {ir_measures.parse_measure("nDCG(gains={0:0,1:1,2:3,3:7})@10"): "ndcg"}
    names[ir_measures.parse_measure("RR(rel=2)@10")] = "mrr"
    run = {name: {doc: float(-rank) for rank, doc in enumerate(keys)} for name, keys in rankings.items()}
    expected = list(ir_measures.iter_calc(names, labels, run))
    assert len(expected) == 400
    for name, measure, value in expected:
        ours = grader.grade(cases[name], Run(name, rankings[name])).metrics
        assert ours[names[measure]] == pytest.approx(value, abs=1e-9)


@needs_data
@pytest.mark.parametrize(
    ("qrels", "printed", "names"),
    [
        (
            "qrels.test",
            "out.test.aq",
            {"ndcg": "ndcg_cut_10", "AP": "map", "P@5": "P_5", "R@100": "recall_100", "Bpref": "bpref"},
        ),
        ("qrels.rel_level", "out.test.aql", {"AP(rel=2)": "map", "P(rel=2)@10": "P_10", "nDCG": "ndcg"}),
    ],
)
def test_metrics_agree_with_trec_eval(qrels, printed, names):
    def lines(name):
        return [line.split() for line in (DATA / "trec_eval" / name).read_text().splitlines()]

    labels, scored = defaultdict(dict), defaultdict(list)
    for query, _, doc, grade in lines(qrels):
        labels[query][doc] = int(grade)
    for query, _, doc, _, score, *_ in lines("results.test"):
        scored[query].append((float(score), doc))
    theirs = {(name, query): value for name, query, value in lines(printed)}
    cases = [Case(query, relevant=relevant) for query, relevant in labels.items()]
    grader = Grader(suite_of(*cases, measures=tuple(names.keys() - {"ndcg"})))
    assert len(cases) == 3
    for case in cases:
        docs = [doc for _, doc in sorted(scored[case.id], reverse=True)]
        ours = grader.grade(case, Run(case.id, docs)).metrics
        assert {name: f"{ours[name]:.4f}" for name in names} == {
            name: theirs[known_as, case.id] for name, known_as in names.items()
        }
        reciprocal = float(theirs["recip_rank", case.id])
        assert round(ours["mrr"], 4) == (reciprocal if reciprocal >= 0.1 else 0)


def test_every_metric_is_in_the_table_or_in_the_suite_s_measures():
    # A metric with no row would be taken for one of ir-measures, where higher is better.
    case = Case("q", relevant={"a": 1}, asserts=("is-json",))
    grader = Grader(suite_of(case, measures=("P@5",)))
    result = grader.grade(case, Run("q", ranking("ab"), latency_ms=0))
    assert result.metrics.keys() == {*METRICS, "P@5"} - {*CALL_METRICS}
    assert grader.regrade(case, result).metrics.keys() == result.metrics.keys()


@pytest.mark.parametrize(
    ("needs", "fields", "advice"),
    [
        ("labels", {"relevant": {"a": 1}}, "Add `relevant` labels"),
        ("checks", {"rubric": "r"}, "Add `asserts`"),
    ],
)
def test_a_limit_takes_what_its_metric_needs_from_the_table(monkeypatch, needs, fields, advice):
    monkeypatch.setitem(METRICS, "new_metric", MetricKind(better="lower", decimals=2, needs=needs))
    case = Case("q", limit={"max_new_metric": 1})
    with pytest.raises(EvalkitError, match=f"new_metric cannot be computed for this case. {advice}"):
        require_measurable(case, suite_of(case))
    require_measurable(case._replace(**fields), suite_of(case))


def test_a_broken_limit_says_what_the_metric_was():
    case = Case("q", limit={"min_kept": 2, "max_bytes": 10, "min_score": 0.5, "min_ndcg": 0.5})
    assert broken_limits(case, {"kept": 1, "bytes": 11, "ndcg": 0.49999}) == (
        "kept 1 is below min_kept 2",
        "bytes 11 is above max_bytes 10",
        "min_score 0.5 is not met, because this run has no score",
    )


def test_without_labels_quality_is_absent_and_bytes_are_compact_utf8():
    assert metrics({"results": ["中"], "n": 1}) == {
        "kept": 1,
        "bytes": len('{"results":["中"],"n":1}'.encode()),
    }
    assert metrics("text") == {"bytes": 6}


def test_bytes_are_of_the_view_and_without_ignored_paths():
    assert metrics(ranking("abc"), None, "ab", view="app:view")["bytes"] == 4
    assert metrics({"a": 1, "ms": 12345}, ignore=("ms",))["bytes"] == 7


def test_a_repeat_or_a_negative_grade_gains_nothing():
    labels, measures = {"a": 3, "b": 3, "bad": -2}, ("P@2",)
    once = metrics(ranking("az"), labels, measures=measures)
    assert once["P@2"] == 0.5
    for keys in (["a", "a"], ["a", "bad"]):
        again = metrics(ranking(keys), labels, measures=measures)
        assert (again["ndcg"], again["P@2"]) == (once["ndcg"], 0.5)


def test_mrr_wants_grade_two_unless_the_whole_suite_is_binary():
    assert metrics(ranking("xa"), {"a": 1})["mrr"] == 0.5
    assert metrics(ranking("xa"), {"a": 1}, None, [Case("other", relevant={"b": 2})])["mrr"] == 0
    assert metrics(ranking("0123456789a"), {"a": 1})["mrr"] == 0


@pytest.mark.parametrize("output", [[12], ["12"], [{"id": 12}], [{"id": "12", "url": None}]])
def test_a_label_is_text(output):
    assert metrics(output, {"12": 1})["ndcg"] == 1


@pytest.mark.parametrize("output", [ranking([]), {"results": None}, {"error": "down"}, None])
def test_a_labelled_case_that_ranks_nothing_scores_zero(output):
    values = metrics(output, {"a": 5000}, measures=("AP",))
    assert (values["kept"], values["ndcg"], values["mrr"], values["AP"]) == (0, 0, 0, 0)


@pytest.mark.parametrize("name", ["Precision at 5", "Nope@5", "P", "P(nope=1)@5"])
def test_an_unknown_measure_is_named(name):
    with pytest.raises(EvalkitError, match="cannot compute"):
        Grader(suite_of(measures=(name,)))
