"""Latency and plays are held to the baseline with the same cassette, and else to the cassette's proof."""

import json
from pathlib import Path

import pytest
from support.graded import compared, suite_of
from support.server import Server

from evalkit.api.accept import save_results
from evalkit.api.evaluation import Evaluation, runnable
from evalkit.compare import baseline
from evalkit.errors import EvalkitError
from evalkit.inspection.file_diff import diff_baselines
from evalkit.model import Case, Report, Run
from evalkit.report import html, json_report, junit, markdown, terminal
from evalkit.report.style import Style

FORMAT_1 = """{
  "schema": "evalkit-baseline/1",
  "cases": {
    "other": {
      "output": 2
    },
    "q": {
      "metrics": {"bytes": 1},
      "sources": {"cassette": "old"},
      "output": 1
    }
  }
}
"""


def run(latency, cassette="old", proved=None, case="q", **more):
    return Run(case, 1, latency_ms=latency, cassette_digest=cassette, proved_latency_ms=proved, **more)


@pytest.fixture
def suite(tmp_path):
    return suite_of(Case("q"), root=tmp_path)


def assess(suite, one_run):
    return Report((Evaluation(suite, suite.cases, baseline.load(suite), ["q"]).assess([one_run]),))


def accept(suite, one_run):
    save_results(assess(suite, one_run), partial=True)
    return suite.baseline.read_text()


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (run(1000), run(1200), "same"),
        (run(1000), run(1201), "changed"),
        (run(1000), run(800), "same"),
        (run(1000), run(799), "changed"),
        (run(0), run(100), "same"),
        (run(0), run(101), "changed"),
        (run(5000, proved=100), run(5000, proved=100), "same"),
        (run(5000, proved=100), run(100, proved=100), "changed"),
        (run(100), run(5000, "new", proved=5000), "same"),
        (run(100), run(5000, "new"), "same"),
        (run(5000), run(5000, "new", proved=100), "changed"),
        (run(0), run(None), "changed"),
        (run(100), run(None, "new"), "changed"),
        (run(None), run(None, "new", proved=100), "changed"),
        (run(None, proved=100), run(None, proved=100), "same"),
        (run(None), run(100), "changed"),
        (run(None), run(100, "new", proved=100), "same"),
        (run(0, plays=""), run(0, plays="x"), "changed"),
        (run(0, plays="x"), run(0, plays="x", proved_plays=""), "same"),
        (run(0, plays="x"), run(0, "new", plays="x", proved_plays=""), "changed"),
        (run(0, plays="x"), run(0, "new", plays="", proved_plays=""), "same"),
        (run(0, plays="x"), run(0, "new", plays=""), "same"),
    ],
)
@pytest.mark.parametrize("dialect", ["evalkit", "wikieval"])
def test_what_a_run_is_held_to(suite, before, after, verdict, dialect):
    save_results(assess(suite, before), dialect=dialect)
    assert assess(suite, after).cases[0].verdict == verdict
    stored = accept(suite, after)
    assert assess(suite, after).ok
    assert accept(suite, after) == stored


@pytest.mark.parametrize(
    ("after", "reasons"),
    [
        (run(5000, plays="x"), ()),
        (run(None), ()),
        (run(5000, proved=100), ("latency_ms 100 → 5000 since the cassette was recorded",)),
        (run(0, plays="x", proved_plays=""), ("it plays other recorded calls than before",)),
    ],
)
def test_an_entry_of_format_1_is_held_to_the_proof(suite, after, reasons):
    suite.baseline.write_text(FORMAT_1)
    assert assess(suite, after).cases[0].reasons == reasons


def test_accept_upgrades_only_the_entries_that_it_is_given(suite):
    suite.baseline.write_text(FORMAT_1)
    old = baseline.load(suite)
    document = json.loads(accept(suite, run(300, plays="")))
    assert (document["schema"], document["cases"]["other"]) == ("evalkit-baseline/2", {"output": 2})
    assert document["cases"]["q"]["metrics"] == {"bytes": 1, "latency_ms": 300}
    file = diff_baselines(suite.baseline, old, baseline.load(suite), suite)
    assert (file.changes, file.fields, file.minor) == ((), (), 1)


def test_null_suites_beside_cases_is_a_baseline_of_one_suite(suite):
    suite.baseline.write_text(FORMAT_1.replace('"cases"', '"suites": null, "cases"'))
    assert json.loads(accept(suite, run(0)))["cases"].keys() == {"other", "q"}


def test_a_millisecond_rewrites_nothing(suite):
    assert accept(suite, run(300)) == accept(suite, run(301)) != accept(suite, run(350))


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [(0, 3, "Means: bytes 1\n"), (500, 501, "latency_ms 501\n"), (500, 560, "significantly worse")],
)
def test_reports_show_only_a_latency_that_says_something(before, after, shown):
    names = "abcdefgh"
    old, new = ({name: run(ms, case=name) for name in names} for ms in (before, after))
    assert shown in terminal.render(compared(suite_of(*map(Case, names)), old, new), Style())


def test_a_limit_holds_with_a_new_cassette_and_is_broken_without_a_figure():
    suite = suite_of(Case("q", limit={"max_latency_ms": 500}))
    for latency, verdict in [(500, "same"), (501, "regressed"), (None, "regressed")]:
        assert compared(suite, {"q": run(1)}, {"q": run(latency, "new")}).cases[0].verdict == verdict
    command = suite._replace(target=None, command=("true",))
    with pytest.raises(EvalkitError, match="Only a Python `target` runs on the replay's clock"):
        runnable([Evaluation(command, command.cases)])


def test_every_report_shows_the_hints_of_a_case_that_differs(suite):
    hint = "the variable REGION is not set here"
    for latency in 0, 5000:
        report = compared(suite, {"q": run(0)}, {"q": run(latency, hints=(hint,))})
        texts = [module.render(report) for module in (markdown, junit, html, json_report)]
        for text in *texts, terminal.render(report, Style()):
            assert (hint in text) == bool(latency)


def test_a_forgotten_sleep_is_red_until_it_is_accepted(project):
    project.pipeline("import time\ndef run(q):\n    return q\n")
    project.evalkit("record")
    project.evalkit("accept")
    project.edit("app.py", "return q", "time.sleep(60); return q")
    assert "latency_ms 0 → 60000" in project.evalkit("check", status=2).stdout
    project.evalkit("accept")
    project.evalkit("check")


def test_calls_turned_serial_or_swapped_are_red_though_the_output_is_the_same(project):
    def answer(request):
        request.wait(0.3)
        return "ok"

    code = (Path(__file__).parent / "programs" / "two_calls.py").read_text("utf-8")
    with Server({"*": answer}) as server:
        project.pipeline(code, settings=f'env = {{URL = "{server.url}"}}')
        project.evalkit("record")
    project.evalkit("accept")

    project.write("app.py", code.replace("Executor(2)", "Executor(1)"))
    case = project.cases("check", status=2)["one"]
    assert (case["verdict"], case["reasons"][0].split()[0]) == ("changed", "latency_ms")
    project.write("app.py", code.replace('["a", "b"]', '["a", "a"]'))
    assert "it plays other recorded calls than before" in project.evalkit("check", status=2).stdout
