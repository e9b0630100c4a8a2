"""What ir-measures cannot compute is an error that names the measure and the case."""

import shutil

import ir_measures
import pytest
from support.graded import give, ranking, suite_of

from evalkit.errors import EvalkitError
from evalkit.grade.measures import Measures
from evalkit.model import Case


@pytest.mark.skipif(not shutil.which("perl"), reason="ir-measures computes ERR with perl")
def test_a_grade_that_err_cannot_take(project):
    give(project, {"c": ranking("a")}, [{"id": "c", "relevant": {"a": 5}}], 'measures = ["ERR@10"]')
    message = project.evalkit("replay", status=1).stderr
    assert "'ERR@10' only for grades up to 4, and the case 'c' has a grade of 5" in message
    assert "Traceback" not in message


def test_labels_that_are_all_negative(project):
    give(project, {"c": ranking("ab")}, [{"id": "c", "relevant": {"a": -2}}], 'measures = ["nDCG@10"]')
    assert project.cases("replay")["c"]["metrics"]["nDCG@10"] == 0


@pytest.mark.parametrize("outcome", [lambda: 1 / 0, lambda: float("nan")])
def test_any_other_failure(monkeypatch, outcome):
    def calculate(measures, qrels, run):
        return {each: outcome() if each == ir_measures.AP and not run else 1.0 for each in measures}

    monkeypatch.setattr(ir_measures, "calc_aggregate", calculate)
    case = Case("c", relevant={"a": 1})
    measures = Measures(suite_of(case, measures=("P@5", "AP")))
    with pytest.raises(EvalkitError, match="cannot compute 'AP' for the case 'c'"):
        measures.of([], case.relevant)
