"""`ignore`, `results` and `key` in both spellings, and the entries that would leave nothing to grade."""

import pytest
from support.graded import give, ranking, suite_of

from evalkit.errors import EvalkitError
from evalkit.grade.audit import require_readable
from evalkit.model import Case

LABELLED = Case("q", relevant={"a": 1})
OUTPUT = {**ranking("a"), "data": {"hits": ["a"]}, "a.b": ["a"]}


def audit(case, **settings):
    require_readable(suite_of(case, **settings), [case], [OUTPUT])


@pytest.mark.parametrize("entry", ["*", "[*]", "$.*", "$[*]"])
def test_ignoring_the_whole_output_is_refused(entry):
    with pytest.raises(EvalkitError, match="leaves nothing to grade"):
        audit(Case("q"), ignore=(entry,))


@pytest.mark.parametrize(
    ("results", "entries"),
    [
        (None, ["*.*", "[*][*]", "$.*.*", "results.*", "results[*]", "$.results.*", '["results"][*]']),
        ("$.results", ["results.*", "results[*]", "$.results.*"]),
        ("data.hits", ["data.hits.*", "$.data.hits[*]"]),
        ('$.data["hits"]', ["data.hits.*", "$.data.hits[*]"]),
        ('["a.b"]', ["a.b.*", '["a.b"][*]']),
    ],
)
def test_ignoring_every_result_is_refused(results, entries):
    for entry in entries:
        with pytest.raises(EvalkitError, match="leaves nothing to grade"):
            audit(LABELLED, results=results, ignore=(entry,))


@pytest.mark.parametrize("entry", ['["*"]', 'results["*"]', '["*"].*', "results[*].t", "data[*]", "$"])
def test_ignoring_less_is_allowed(entry):
    audit(LABELLED, ignore=(entry,))


def test_a_list_may_be_ignored_where_nothing_is_ranked():
    audit(Case("q"), ignore=("results[*]", "$.*.*"))


def test_the_command_takes_paths_with_brackets(project):
    def output(milliseconds, title):
        return {"q": {"results": [{"ids": ["a"], "t": milliseconds, "title": title}]}}

    settings = 'ignore = ["results[*].t"]\nresults = "$.results"\nkey = "ids[0]"'
    give(project, output(1, "Tea"), [{"id": "q", "relevant": ["a"]}], settings)
    project.evalkit("accept")
    give(project, output(2, "Tea"))
    case = project.cases("check")["q"]
    assert (case["verdict"], case["metrics"]["ndcg"]) == ("same", 1)
    give(project, output(2, "Coffee"))
    assert project.cases("check", status=2)["q"]["verdict"] == "changed"
