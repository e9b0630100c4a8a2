"""`judge --agreement`: the judge against the user's own labels."""

import json
import random

import pytest
from support.graded import give
from support.model_replies import completion
from support.server import Server

from evalkit.api.agreement import judge_agreement
from evalkit.errors import EvalkitError
from evalkit.grade.cascade.kappa import (
    Sample,
    Table,
    best_threshold,
    kappa,
    kappa_interval,
    standard_error,
    table_at,
)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (Table(20, 5, 10, 15), (0.4, 0.126996, 0.126906, 0.613835)),
        (Table(45, 2, 1, 2), (0.539877, 0.234434, 0.112472, 0.876292)),
        (Table(2, 0, 0, 2), (1, 0, -0.100114, 1)),
    ],
)
def test_kappa_is_that_of_statsmodels(table, expected):
    """The numbers are from its `cohens_kappa`, and the interval is that of the table plus one."""
    assert (kappa(table), standard_error(table), *kappa_interval(table)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("shares", [(0.45, 0.05, 0.05, 0.45), (0.78, 0.02, 0.08, 0.12)])
def test_the_interval_holds_the_true_kappa_even_for_few_labels(shares):
    rng = random.Random(0)
    draws = [rng.choices(range(4), shares, k=20) for _ in range(500)]
    tables = [Table(*map(draw.count, range(4))) for draw in draws]
    intervals = [kappa_interval(table) for table in tables if table.rarer_label]
    assert sum(low <= kappa(Table(*shares)) <= high for low, high in intervals) > 0.93 * len(intervals)


def test_no_threshold_beats_the_best_and_held_out_labels_show_up_its_luck():
    rng = random.Random(0)
    chosen, held_out = [], []
    for _ in range(40):
        samples = [Sample(n % 2 == 0, rng.randint(1, 20) / 20, rng.randint(-9, 9) / 20) for n in range(24)]
        best = best_threshold(samples, 0.7)
        assert best.table.agreed == sum(each.passes(best.threshold) == each.label for each in samples)
        assert all(kappa(table_at(samples, n / 40)) <= kappa(best.table) + 1e-9 for n in range(41))
        chosen.append(kappa(best.table))
        held_out.append(kappa(best.held_out))
    assert sum(chosen) / 40 > 0.12
    assert abs(sum(held_out) / 40) < 0.08  # these scores are noise


@pytest.fixture
def server():
    def score_from_output(request):
        score = request.json()["messages"][0]["content"].split()[0]
        return completion(f'{{"score": {score}, "reason": "as asked"}}')

    with Server({"/chat/completions": score_from_output}) as server:
        yield server


@pytest.fixture
def judged(project, server):
    """Each output begins with its own score."""
    outputs = {f"c{n}": f"{0.9 if n < 15 else 0.5 if n < 18 else 0.1} c{n}" for n in range(32)}
    cases = [{"id": name, "rubric": "r"} for name in outputs]
    cases += [{"id": "two", "asserts": ["contains:x", "judge:a", "not-judge:b"]}]
    cases += [{"id": "plain", "asserts": "is-json"}]
    prompt = 'rubric_prompt = "{output} {rubric}"'
    judge = f'judge = {{enabled = true, model = "m", base_url = "{server.url}", {prompt}}}'
    give(project, outputs | {"two": "0.8", "plain": "1"}, cases, judge)
    return project


def measure(project, *rows):
    path = project.write("labels.jsonl", "\n".join(map(json.dumps, rows)))
    (agreement,) = judge_agreement(path, root=project.root)
    return agreement


def test_the_report_on_a_spreadsheet(judged, server):
    rows = "".join(f"c{n};{'Pass' if n < 18 else 'FAIL'};\r\n" for n in range(32))
    judged.write(
        "labels.csv", f"\ufeffMy labels\r\nCase;Label;Note\r\n{rows};;\r\nplain;yes;\r\ntwo;;later\r\n"
    )
    disagreement = "  ✗ c{} (line {}): you pass it, the judge fails it\n      0.5  as asked\n"
    assert judged.evalkit("judge", "--agreement", "labels.csv").stdout == (
        "s: the judge agrees with 29 of 32 labels (91%), at the threshold 0.7\n"
        "              judge: pass   judge: fail\n"
        "  you: pass            15             3\n"
        "  you: fail             0            14\n"
        "  Cohen's kappa 0.81 (95% interval 0.50 to 0.95)\n"
        "  The best threshold is 0.3, with kappa 1.00\n"
        "  It was chosen on these same labels, which flatters it. "
        "On labels held out of the choice, kappa is 1.00\n"
        "  1 row left out as not the judge's to decide: line 36\n"
        "  1 row left out as not filled in: line 37\n"
        + "".join(disagreement.format(n, n + 3) for n in (15, 16, 17))
        + "Kappa may be above or below 0.6. Label more outputs before you set verified.\n"
    )
    judged.edit("evalkit.toml", "enabled = true", "enabled = true, pass_threshold = 0.3")
    (agreement,) = judge_agreement(judged.root / "labels.csv", root=judged.root)
    assert (agreement.share, agreement.conclusion, len(server.requests)) == (1, "agrees", 32)


def test_few_or_one_sided_labels_are_no_evidence(judged):
    passes = [{"id": f"c{n}", "pass": True} for n in range(15)]
    one_sided = measure(judged, *passes, *passes)
    assert (one_sided.share, one_sided.kappa, one_sided.best) == (1, None, None)
    assert (one_sided.conclusion, sum(one_sided.table)) == ("one-sided", 15)
    few = measure(judged, *passes, {"id": "c20", "pass": False})
    assert (few.kappa, few.conclusion) == (1, "too few labels")
    assert measure(judged, *({"id": f"c{n}", "pass": n > 17} for n in range(32))).conclusion == "disagrees"


def test_a_label_may_name_its_assert_and_its_output(judged):
    agreement = measure(
        judged,
        {"case": "two", "label": "pass"},
        {"case": "two", "label": "pass", "assert": "judge:a"},
        {"case": "two", "label": "pass", "assert": "not-judge:b", "output": "0.2"},
        {"case": "c0", "label": 0, "output": "0.3"},
        {"case": "c1", "label": 1, "output": "no score"},
    )
    assert agreement.table == Table(2, 1, 0, 1)
    assert [score.asked_by for score in agreement.disagreements[0].scores] == ["not-judge:b"]
    assert list(agreement.judged.errors) == ["c1"]


def test_bad_labels_name_their_line(judged, server):
    for row, words in [
        ({"case": "c0", "label": "maybe"}, ":2: the label 'maybe' is neither"),
        ({"case": "c0", "label": "fail"}, ":2: line 1 gives the same output the opposite label"),
        ({"case": "c99", "label": "fail"}, ":2: there is no case 'c99'"),
        ({"case": "c1", "label": "fail", "suite": "t"}, ":2: 't' is not among the suites"),
        ({"case": "two", "label": "fail", "assert": "judge:c"}, ":2: the case 'two' has no such assert"),
        ({"case": "c1", "label": "fail", "verdict": "pass"}, ":2: 'label' and 'verdict' could both be"),
        ({"label": "fail"}, ":2: this row names no case"),
    ]:
        with pytest.raises(EvalkitError, match=words):
            measure(judged, {"case": "c0", "label": "pass"}, row)
    with pytest.raises(EvalkitError, match="the judge decides none"):
        measure(judged, {"case": "plain", "label": "pass"})
    assert server.requests == []
