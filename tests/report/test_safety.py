"""A report gives no secret away, replaces no file of the project, and claims no more than was checked."""

import io
from argparse import Namespace

import pytest
from support.graded import compared, give, suite_of

import evalkit
from evalkit.cli.options import write_report_files
from evalkit.errors import EvalkitError
from evalkit.model import Case
from evalkit.report import html, json_report, junit, markdown, terminal
from evalkit.report.metric_table import metric_table
from evalkit.report.style import Style

PLAIN = Style(io.StringIO())
IN_ENV, IN_CASE = "Zq8vN3kLp0Xw7RtY5uBc2Hd9", "Hh4mT9sVb2Qe6LxA1oPn7Wc3"
CHECKS = """
import os
def says(output, case):
    print("using", os.environ["MY_API_KEY"], case.input["api_key"], end="")
    return False, f"{len(case.input['api_key'])} letters: {case.input['api_key']}"
def raises(output): raise RuntimeError("401 for " + os.environ["MY_API_KEY"])
"""


def test_no_secret_of_a_case_or_an_assert_is_shown(project, monkeypatch, capfd):
    monkeypatch.setenv("MY_API_KEY", IN_ENV)
    project.write("checks.py", CHECKS)
    asserts = ["python:checks:says", "python:checks:raises", f"contains-all:{IN_ENV}"]
    give(project, {}, [{"input": {"q": "tea", "api_key": IN_CASE}, "expected": IN_ENV, "asserts": asserts}])
    name = evalkit.replay(root=project.root).cases[0].id
    give(project, {name: "an answer"})
    report = evalkit.replay(root=project.root)
    texts = [form.render(report) for form in (html, json_report, junit, markdown)]
    shown = "".join([*texts, terminal.render(report, PLAIN, full=True), capfd.readouterr().err])
    for text in "using __SECRET_MY_API_KEY__", "24 letters: __SECRET", "401 for __SECRET_MY_API_KEY__":
        assert text in shown
    assert IN_ENV.lower() not in shown.lower()
    assert IN_CASE.lower() not in shown.lower()


def test_a_report_replaces_only_what_is_not_the_projects(project):
    give(project, {"a": "x"}, [{"id": "a"}])
    report = evalkit.accept(root=project.root)
    project.write("cassettes/t/a.yaml", "format: evalkit-cassette/1\n")
    project.write("goldens/t/page.md", "---\ninput: x\n---\n")
    earlier = project.write("report.md", "An earlier report")
    for path in sorted(set(project.root.rglob("*.*")) - {earlier}):
        with pytest.raises(EvalkitError, match="will not overwrite"):
            write_report_files(Namespace(markdown=earlier, junit=None, html=path), report)
    assert earlier.read_text() == "An earlier report"
    write_report_files(Namespace(markdown=earlier, junit=None, html=None), report)
    assert earlier.read_text() == markdown.render(report)


def test_a_small_change_is_not_shown_as_none():
    cases = [Case(str(number)) for number in range(40)]
    before = {case.id: "ab" for case in cases}
    (suite_report,) = compared(suite_of(*cases), before, before | dict.fromkeys("01234567", "a")).suites
    row = metric_table(suite_report).rows[0]
    assert (row.metric, row.cells[:4]) == ("bytes", ["4.0", "3.8", "-0.2", "-0.3 to -0.1"])


def test_a_gate_on_limits_says_what_it_leaves_out():
    suite = suite_of(Case("a", asserts=("contains:z",)))
    for gate in "limits", "exact":
        text = terminal.render(compared(suite, {"a": "z"}, {"a": "y"}, gate=gate), PLAIN)
        assert ("Asserts and scores are not gated" in text) == (gate == "limits")


def test_accept_counts_what_it_removed_apart():
    text = terminal.render_accepted(compared(suite_of(Case("a")), {"a": 1, "b": 2}, {"a": 1}), PLAIN)
    assert text.startswith("Accepted 1 case into")
    assert "(1 same), and removed 1" in text
