"""The terminal, JSON, Markdown and JUnit reports."""

import io
import json
import re
from xml.etree import ElementTree

import pytest
from support.graded import HOSTILE, compared, hostile_report, ranking, shuffled_report, suite_of

from evalkit.model import CallSummary, Case, Finding, Report, Run
from evalkit.report import json_report, junit, markdown, terminal
from evalkit.report.style import Style


def searched():
    cases = [Case(name, f"about {name}", {"a": 3, "b": 1}) for name in ("steady", "worse", "prompt")]
    calls = (CallSummary("web", "GET https://web.example/?q=1", "200", 1234),)

    def run(name, output, **more):
        return Run(name, output, calls=calls, recorded_at="2026-03-04T05:06:07Z", cassette_digest="d", **more)

    before = {case.id: run(case.id, ranking("abx", title="The old title")) for case in cases}
    asked = ({"body": {"prompt": f"Answer in {length} words"}} for length in ("few", "many"))
    finding = Finding("request_changed", "llm", "POST /chat", *asked)
    after = before | {
        "worse": run("worse", ranking("ya", title="The new title")),
        "prompt": run(
            "prompt", before["prompt"].output, findings=(finding, finding), stale="request changed: llm"
        ),
    }
    return compared(suite_of(*cases, allow=("localhost:5432",)), before, after)


def test_the_whole_terminal_report():
    assert terminal.render(searched(), Style()) + "\n" == EXPECTED


EXPECTED = """\
s  3 cases · gate: exact · recorded 2026-03-04

✗ stale     prompt  about prompt
    request changed  llm: POST /chat (2 times)
    ~ body.prompt: Answer in [-few-]{+many+} words

✗ regressed worse  about worse
    ndcg 1 → 0.5788
    mrr 1 → 0.5
    1 entered, 2 left, 1 moved, 1 field changed  (from code alone)
    +  · → 1   y  The new title
    ↓  1 → 2   a  [grade 3]  The new title
    -  2 → ·   b  [grade 1]  The old title
    -  3 → ·   x  The old title
    ~ a  title: The [-old-]{+new+} title
    new in the top 10, with no label: y

  metric  before     now   change        95% interval  up/same/down  p (Holm)
  ndcg    1.0000  0.7894  -0.2106  -1.0000 to +1.0000         0/1/1     1.000  too few cases to tell
  mrr     1.0000  0.7500  -0.2500  -1.0000 to +1.0000         0/1/1     1.000  too few cases to tell
  kept      3.00    2.50    -0.50      -6.85 to +5.85         0/1/1     1.000  too few cases to tell
  bytes      121     103      -18        -247 to +211         0/1/1     1.000  too few cases to tell
  Differences: 1 from code alone.
  Changed fields: results.*.title in 1 case.
  40% of the top 10 results have no label and count as not relevant; 1 of them newly entered it.
  1 result with no label left the top 10, so a fall may be hidden. Run `evalkit label s`.
  Live and unrecorded, by `allow`: localhost:5432.

Failed: 2 of 3 cases (1 stale, 1 regressed, 1 same)
  evalkit record s --missing      # record the calls that cassettes lack
  evalkit replay s --case prompt  # look at one case
  evalkit label s                 # grade the results that have no label
"""


def test_one_case_in_full_lists_its_ranking_and_calls():
    printed = terminal.render(searched(), Style(), listing=True, full=True).partition("same      steady")[2]
    assert re.search(r"1 +a  \[grade 3\]  The old title\n +2 +b  \[grade 1\].*\n +3 +x", printed)
    assert "web  GET https://web.example/?q=1 → 200  1,234 bytes" in printed


def test_long_values_are_clipped_in_the_terminal_and_whole_in_json():
    report = compared(suite_of(Case("q")), {"q": {"text": "a" * 5000}}, {"q": {"text": "b" * 5000}})
    assert max(map(len, terminal.render(report, Style()).splitlines())) < 250
    assert json.loads(json_report.render(report))["cases"][0]["diff"]["fields"][0]["to"] == "b" * 5000


def test_many_changes_of_one_field_do_not_hide_another():
    before, after = (ranking("abcdefghijklmnop", score=score, title="t") for score in (1, 2))
    after["results"][-1]["title"] = ""
    assert '~ p  title: "t" → ""' in terminal.render(
        compared(suite_of(Case("q")), {"q": before}, {"q": after}), Style()
    )


def test_every_regressed_case_is_named():
    report = shuffled_report(80)
    printed = terminal.render(report, Style())
    regressed = [case.id for case in report.cases if case.verdict == "regressed"]
    assert len(regressed) > 2 * terminal.MAX_DETAILED
    assert sorted(re.findall(r"regressed (q\d+)", printed)) == sorted(regressed)


@pytest.mark.parametrize(
    ("is_terminal", "environment", "coloured"),
    [
        (True, {}, True),
        (False, {}, False),
        (True, {"NO_COLOR": "1"}, False),
        (True, {"TERM": "dumb"}, False),
        (False, {"FORCE_COLOR": "1"}, True),
    ],
)
def test_colour(monkeypatch, is_terminal, environment, coloured):
    for name in ("NO_COLOR", "FORCE_COLOR", "TERM"):
        monkeypatch.setenv(name, environment.get(name, ""))
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    assert ("\x1b[" in terminal.render(searched(), Style(stream))) == coloured


@pytest.mark.parametrize("full", [False, True])
def test_text_from_engines_cannot_drive_the_terminal(full):
    printed = terminal.render(hostile_report(), Style(), listing=True, full=full)
    assert r"\x1b[2J" in printed
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\ud800]", printed)


def test_json_is_strict_and_exact():
    def refuse(word):
        raise AssertionError(word)

    text = json_report.render(hostile_report())
    output = json.loads(text.encode(), parse_constant=refuse)["cases"][0]["output"]
    assert (output["results"][0]["title"], output["ratio"]) == (HOSTILE, "NaN")
    assert "\x9b" not in text


def test_text_from_engines_stays_text_in_markdown():
    markdown_it = pytest.importorskip("markdown_it")
    page = markdown_it.MarkdownIt("commonmark").enable("table").render(markdown.render(hostile_report(300)))
    ours = "h2 h3 p b code pre ul li table thead tbody tr th td details summary strong"
    assert set(re.findall(r"<(\w+)", page)) <= set(ours.split())
    assert page.count("<table>") == 1  # of cases, since stale ones have no means
    outside_code = re.sub(r"<code.*?</code>", "", page, flags=re.DOTALL)
    assert "@everyone" in page
    assert "@everyone" not in outside_code


def test_markdown_sets_all_of_a_remark_as_code():
    (suite_report,) = searched().suites
    report = Report((suite_report._replace(remarks=("@everyone has no colon", "@all: has one")),))
    assert "- `@everyone has no colon`\n- `@all: has one`\n" in markdown.render(report)


def test_markdown_fits_a_comment_with_the_worst_cases_first():
    report = shuffled_report(1000)
    text = markdown.render(report)
    assert 60_000 < len(text.encode()) <= 65_536
    falls = [case.metrics["ndcg"] - case.before.metrics["ndcg"] for case in report.cases]
    first = re.search(r"<code>q(\d+)</code>", text)[1]
    assert falls[int(first)] == min(falls)
    assert text.count("<details") == text.count("</details>")
    for part in ("95% interval", "Not shown: ", "evalkit accept s"):
        assert part in text


def test_junit_counts_and_explains():
    root = ElementTree.fromstring(junit.render(searched()).encode())
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["3", "2", "0"]
    assert "[-few-]{+many+}" in root.find(".//testcase[@name='prompt']/failure").text
    assert ElementTree.fromstring(junit.render(hostile_report()).encode()).get("errors") == "1"


def test_a_fallen_mean_fails_in_every_format():
    suite = suite_of(Case("q", relevant={"a": 1}), gate="mean")
    report = compared(suite, {"q": ranking("a")}, {"q": ranking("xa")})
    assert ElementTree.fromstring(junit.render(report).encode()).get("failures") == "1"
    for text in (terminal.render(report, Style()), markdown.render(report), json_report.render(report)):
        assert "mean mrr 1 → 0.5, past the tolerance of 0" in text
