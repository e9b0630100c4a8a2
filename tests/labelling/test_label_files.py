"""The files beside the cases."""

import json

import pytest
from support.graded import give, ranking

import evalkit
from evalkit.project import load

PEOPLE = "goldens/s/labels/people.jsonl"
HEADER = '{"schema": "evalkit-labels/1"}\n'


@pytest.fixture
def ranked(project):
    give(project, {"q": ranking("dcba")}, [{"id": "q", "relevant": {"z": 3}}])
    return project


def grade(project, **grades):
    evalkit.label(root=project.root, ask=lambda each: grades.get(each.key))


def labels(project):
    return load(project.root)[0].cases[0].relevant


def line(key, grade, case="q"):
    return json.dumps({"case": case, "key": key, "grade": grade}) + "\n"


def test_the_file_is_sorted_and_the_cases_are_not_rewritten(ranked):
    cases = ranked.read("goldens/s/cases.yaml")
    grade(ranked, d=0, a=0.73, b=2.0)
    assert ranked.read(PEOPLE) == HEADER + line("a", 0.73) + line("b", 2) + line("d", 0)
    assert ranked.read("goldens/s/cases.yaml") == cases
    with pytest.raises(evalkit.EvalkitError, match="is a file of labels"):
        evalkit.label(root=ranked.root, export=ranked.root / PEOPLE)


def test_git_merges_two_peoples_labels_and_a_disagreement_is_an_error(ranked, git):
    git.commit()
    for branch, grades in {"one": {"a": 1, "c": 2}, "two": {"b": 3, "c": 2}, "three": {"a": 0}}.items():
        git("switch", "--create", branch, "main")
        grade(ranked, **grades)
        git.commit()
    git("switch", "one")
    git("merge", "two")
    assert labels(ranked) == {"z": 3, "a": 1, "b": 3, "c": 2}
    git("merge", "three")
    with pytest.raises(evalkit.EvalkitError, match=r"people.jsonl:\d: 'a' has grade . here, and . in line"):
        labels(ranked)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (line("a", 1), ":1: a file of labels starts with"),
        ('{"schema": "evalkit-labels/2"}', "Upgrade evalkit"),
        (HEADER + "<<<<<<< HEAD\n", ":2: git has left a conflict"),
        (HEADER + '{"case": "q", "ke', ":2: this line is not one JSON object"),
        (HEADER + line(7, 1), "with the quotes"),
        (HEADER + line("a", None), "a grade must be a number"),
    ],
)
def test_a_damaged_file_is_an_error(ranked, text, message):
    ranked.write(PEOPLE, text)
    with pytest.raises(evalkit.EvalkitError, match=message):
        labels(ranked)


def test_lint_names_labels_that_do_not_count(ranked):
    ranked.write(PEOPLE, HEADER + line("a", 1, case="old") + line("a", 1) + line("z", 0))
    assert labels(ranked) == {"z": 3, "a": 1}
    gone, overruled = evalkit.lint(root=ranked.root)
    assert (gone.line, overruled.line) == (2, 4)
    assert "'old' has 1 label here" in gone.message


def test_no_secret_is_stored_or_exported(project, monkeypatch):
    secret = "k9Zq81LmXw7Tr3Vb52NcPd"
    monkeypatch.setenv("SEARCH_API_KEY", secret)
    output = ranking([f"https://a.example/?key={secret}"], text=f"sent {secret}")
    give(project, {"q": output}, [{"id": "q", "input": f"find {secret}"}])
    evalkit.label(root=project.root, export=project.root / "sheet.csv")
    evalkit.label(root=project.root, ask=lambda each: 3)
    assert secret not in project.read("sheet.csv") + project.read(PEOPLE)
    assert evalkit.replay(root=project.root).cases[0].metrics["ndcg"] == 1
    project.write(PEOPLE, HEADER + line(secret, 1))
    assert "a secret (SEARCH_API_KEY)" in evalkit.lint(root=project.root)[0].message
