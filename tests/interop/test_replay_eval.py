"""A replay_eval golden becomes cases and recorded function calls."""

import json
import re

import pytest
from interop.sample_files import PROGRAMS, calls_of, import_text

from evalkit.project import load

SEARCH = (PROGRAMS / "search.py").read_text("utf-8")


def golden(*cases):
    return json.dumps({"_meta": {"recorded_at": "2026-03-04T05:06:07"}, "cases": cases}, ensure_ascii=False)


def case(**fields):
    engines = {"web": [[], [{"url": "a"}, {"url": "b"}]], "wiki": [[{"url": "c"}]]}
    usual = {
        "id": "绿茶-007",
        "query": "绿茶 007",
        "mode": "auto",
        "depth": "fast",
        "max_results": 5,
        "timeout": 10,
    }
    return usual | {"decision": {"engines": ["web", "wiki"]}, "engines": engines, "_recorded": {}} | fields


def test_a_golden_replays_with_the_settings_that_import_prints(project):
    project.write("search.py", SEARCH)
    project.write("route.py", "def route_query(query):\n    return {'engines': ['today'], 'added': 1}\n")
    project.write("evalkit.toml", '[suites.s]\ntarget = "search:run"\n')
    labelled = case(relevant={"b": 3}, limit={"min_kept": 3, "max_bytes": 13, "min_ndcg": 0.6})
    unlabelled = case(id="plain", limit={"min_ndcg": 0.9}, engines={"web": [[], []], "wiki": [[], []]})
    project.write("pipeline_golden.json", golden(labelled, unlabelled))

    printed = project.evalkit("import", "pipeline_golden.json").stdout

    assert "min_ndcg 0.9 is left out" in printed
    lines = re.search(r"  \[suites.s\]\n(.*?)\n\n", printed, re.DOTALL)[1]
    project.write("evalkit.toml", project.read("evalkit.toml") + lines)
    cases = project.cases("replay", "--check")
    assert cases["绿茶-007"]["metrics"] == {
        "kept": 3,
        "bytes": 13,
        "ndcg": pytest.approx(0.6309, abs=1e-4),
        "mrr": 0.5,
        "latency_ms": 0,
        "calls": 4,
    }
    assert cases["plain"]["output"] == {"results": [], "decision": {"engines": ["web", "wiki"], "added": 1}}
    assert not any(notes for each in cases.values() for notes in each["calls"].values())

    before = project.read("goldens/s/cases.jsonl")
    again = project.evalkit("import", "pipeline_golden.json").stdout
    assert (again.count("unchanged"), "settings" in again) == (2, False)
    assert project.read("goldens/s/cases.jsonl") == before


def test_the_suites_own_functions_name_the_calls(project):
    functions = '"my.fetch" = {engine_arg = "name"}\n"my:decide" = {pin = true}\n'
    project.write("evalkit.toml", f'[suites.s]\ntarget = "my:run"\n[suites.s.functions]\n{functions}')
    calls = calls_of(import_text(project, golden(case())))
    assert {(call.engine, call.request.url) for call in calls} == {
        ("decide", "my.decide"),
        ("web", "my.fetch"),
        ("wiki", "my.fetch"),
    }


def test_cases_that_are_there_stay_as_they_are(project):
    project.write("goldens/s/cases.jsonl", '{"id": "mine", "input": "q"}')
    import_text(project, golden(case(limit={"min_kept": 1}), case(id="other")), case="绿茶-007")
    done = import_text(project, golden(case(limit={"min_kept": 2}), case(id="mine")))
    assert "keeps them" in done.cases[0].notes[0]
    assert "'mine' has another input" in done.refused[0]
    kept = {each.id: each.limit for each in load(project.root)[0].cases}
    assert kept == {"mine": {}, "绿茶-007": {"min_kept": 1}}


def test_secrets_leave_results_and_labels_alike(project):
    url = "https://a.test/?access_token=9f8e7d6c5b4a3210"
    done = import_text(project, golden(case(engines={"web": [[{"url": url}]]}, relevant={url: 2})))
    [label] = load(project.root)[0].cases[0].relevant
    assert "9f8e" not in label
    assert json.loads(calls_of(done)[1].response.body) == [{"url": label}]


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([], "it has no case"),
        ([case(), case()], "case 2: an earlier case also has the id"),
        ([case(engines={"web": [{"url": "a"}]})], "each call to 'web' must be a list, not a mapping"),
        ([case(engines={"web": [None]})], "each call to 'web' must be a list, not null"),
        ([case(limit={"min_kep": 1})], "Did you mean 'min_kept'"),
        ([case(relevant={"a": "high"})], "number"),
        ([case(timeout="soon")], "`timeout` must be a whole number"),
        ([{"query": "q"}], "`engines` is missing"),
    ],
)
def test_a_bad_golden_imports_nothing(project, cases, message):
    assert message in import_text(project, golden(*cases)).refused[0]
    assert not (project.root / "cassettes").exists()


def test_counts_are_numbers_however_they_are_typed(project):
    import_text(project, golden(case(max_results="5", timeout=10.0)))
    assert '"max_results": 5, "timeout": 10}' in project.read("goldens/s/cases.jsonl")


def test_an_unclear_date_is_refused(project):
    text = golden(case()).replace("2026-03-04T05:06:07", "03/04/2026")
    assert "`recorded_at` must be a date" in import_text(project, text).refused[0]
