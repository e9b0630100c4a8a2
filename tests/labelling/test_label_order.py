"""Which results are offered, in what order, and what their labels do to a comparison."""

import json
import random

import pytest
from support.graded import give, ranking

import evalkit
from evalkit.labelling.wording import title_and_text
from evalkit.report import html, json_report, junit, markdown, terminal
from evalkit.report.style import Style


def keys_waiting(project, **options):
    return "".join(each.key for each in evalkit.label(root=project.root, **options).waiting)


def test_what_could_change_the_comparison_comes_first(project):
    give(project, {"q": ranking("abcxyz")}, [{"id": "q", "relevant": {"z": 3, "y": 0}}])
    evalkit.accept(root=project.root)
    give(project, {"q": ranking("anxcyz")})
    first_four = keys_waiting(project)[:4]
    assert (set(first_four[:2]), set(first_four[2:])) == ({"b", "n"}, {"c", "x"})
    assert keys_waiting(project)[4:] == "a"
    assert keys_waiting(project, depth=1) == "a"


def test_weights_count_and_the_order_does_not_tell_the_side(project):
    cases = [{"id": f"q{n}", "weight": 9 if n == 7 else 1, "tags": [f"t{n}"]} for n in range(20)]
    give(project, {case["id"]: ranking("o") for case in cases}, cases)
    evalkit.accept(root=project.root)
    give(project, {case["id"]: ranking("n") for case in cases})
    waiting = evalkit.label(root=project.root).waiting
    assert [each.case.id for each in waiting[:2]] == ["q7", "q7"]
    assert 5 < keys_waiting(project)[:20].count("n") < 15
    assert {each.case.id for each in evalkit.label(root=project.root, tags=["t3"]).waiting} == {"q3"}


@pytest.mark.large
def test_variants_are_sides_and_labels_reach_shards_and_revisions(project, git):
    code = "KEYS = 'ab'\ndef run(query):\n    return [{'url': key, 'title': key} for key in KEYS]\n"
    settings = '[suites.s.variants]\nv = {"app.KEYS" = "av"}\nunrecorded = {"$X" = "1"}\n'
    project.pipeline(code, settings=settings)
    project.evalkit("record", "s", "s@v")
    project.evalkit("accept")
    git.commit()
    project.edit("app.py", "'ab'", "'ac'")
    assert sorted(keys_waiting(project)) == list("abcv")
    assert sorted(keys_waiting(project, variants=["v"])) == list("av")
    evalkit.label(root=project.root, ask=lambda each: {"b": 3, "v": 2}.get(each.key, 0))
    assert project.cases("compare", "HEAD", status=2)["one"]["verdict"] == "regressed"
    project.evalkit("check", "--shard", "1/1", "--shard-file", "1.json", status=2)
    assert project.cases("merge", "1.json", status=2)["one"]["verdict"] == "regressed"
    assert project.cases("replay", "--variant", "v")["one"]["metrics"]["mrr"] == 0.5
    stored = project.read("goldens/s/labels/people.jsonl")
    project.evalkit("prune", "--force")
    assert project.read("goldens/s/labels/people.jsonl") == stored


def test_labels_neither_fake_nor_hide_a_fall(project):
    """After any labelling, the comparison is that of a baseline accepted with those labels."""
    rng = random.Random(0)
    cases = [{"id": f"q{n}", "relevant": {"a": 3} if n % 2 else None} for n in range(30)]
    before = {case["id"]: ranking(rng.sample("abcdefgh", 4)) for case in cases}
    after = {name: rng.choice([old, ranking(rng.sample("abcdefgh", 4))]) for name, old in before.items()}
    give(project, before, cases)
    evalkit.accept(root=project.root)
    give(project, after)
    evalkit.label(root=project.root, ask=lambda each: rng.choice([None, 0, 1, 2.5, 3]))
    found = {case.id: (case.verdict, case.changes) for case in evalkit.check(root=project.root).cases}
    assert {found[name][0] for name in before if before[name] == after[name]} == {"same"}
    (project.root / "goldens/s/baseline.json").unlink()
    give(project, before)
    evalkit.accept(root=project.root)
    give(project, after)
    for case in evalkit.check(root=project.root).cases:
        assert case.verdict == found[case.id][0]
        assert case.changes["ndcg"] == pytest.approx(found[case.id][1]["ndcg"], abs=1e-4)


def test_every_report_names_the_command_and_the_models_share(project):
    give(project, {"q": ranking("abx")}, [{"id": "q", "relevant": {"a": 3}}])
    evalkit.accept(root=project.root)
    give(project, {"q": ranking("ab")})
    label = {"case": "q", "key": "b", "grade": 2, "model": "m"}
    project.write("goldens/s/labels/model.jsonl", '{"schema": "evalkit-labels/1"}\n' + json.dumps(label))
    report = evalkit.check(root=project.root)
    for text in terminal.render(report, Style()), *(kind.render(report) for kind in (markdown, html, junit)):
        assert "50% of the labels are model-labelled" in text
        assert "1 result with no label left the top 10" in text
        assert "evalkit label s" in text
    assert json_report.suite_data(report.suites[0])["model_labelled_share"] == 0.5
    (exported,) = evalkit.export(root=project.root, qrels=project.root / "qrels.txt")
    assert exported.text == "q 0 a 3\nq 0 b 2\n"
    assert exported.notes == ("50% of the labels are model-labelled.",)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (
            {"id": "k", "engine": "bm25", "title": "A\nb", "snippet": "short", "text": "whole"},
            ("A b", "whole"),
        ),
        ({"_id": "k", "_source": {"Title": "T", "body": "B"}}, ("T", "B")),
        ({"id": "k", "engine": "bm25", "inhalt": "drei kleine Worte"}, ("", "drei kleine Worte")),
        ({"id": "k", "score": 2.5, "engine": "bm25"}, ("", "")),
    ],
)
def test_only_the_title_and_the_text_are_shown(result, expected):
    assert title_and_text(result, "k") == expected


def test_a_suite_that_ranks_nothing(project):
    give(project, {"q": "an answer"}, [{"id": "q"}])
    with pytest.raises(evalkit.EvalkitError, match="Set `results`"):
        evalkit.label(root=project.root)


@pytest.mark.large
def test_cases_share_a_process_only_until_one_changes_it(project):
    code = """
        import os
        seen = []
        def run(query):
            print("pid", os.getpid())
            if query == "c":
                seen.append(query)
            return [{"url": query + "+" * len(seen), "title": "Tea"}]
    """
    project.pipeline(code, [{"id": name, "input": name} for name in "abcde"])
    project.evalkit("record")
    done = project.evalkit("label", "s", "--jobs=1", "--export", "sheet.csv")
    assert len({line for line in done.stderr.splitlines() if "pid" in line}) == 2
    keys = [line.split(",")[3] for line in project.read("sheet.csv").splitlines()[1:]]
    assert sorted(keys) == ["a", "b", "c+", "d", "e"]
