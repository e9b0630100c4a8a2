"""Variants side by side, in every format."""

import json
import shutil

import pytest
from support.graded import suite_of

from evalkit.api import compare_variants
from evalkit.api.evaluation import Evaluation
from evalkit.compare.side_by_side import VariantReport
from evalkit.model import Case, Execution, Run
from evalkit.project.variants import derive
from evalkit.report.style import Style
from evalkit.report.variants import html, json_report, markdown, terminal

HOSTILE = "<img src=x onerror=alert(1)></td>|`\x1b[2J"
CASES = tuple(Case(f"q{number}", HOSTILE, relevant={"a": 1}) for number in range(8))
OUTPUTS = {
    "default": {"results": ["b", "a"], "answer": "It is large."},
    "small": {"results": ["a", "b"], "answer": f"It is small. {HOSTILE}"},
    "same": {"results": ["b", "a"], "answer": "It is large."},
}


@pytest.fixture
def report(monkeypatch):
    """Three variants, of which `same` has no cassette for the last case."""

    def run_cases(suite, cases, *_, **__):
        for case in cases:
            if (suite.variant, case.id) == ("same", "q7"):
                yield Run(case.id, has_output=False, stale="no cassette")
            else:
                yield Run(case.id, OUTPUTS[suite.variant], latency_ms=500)

    monkeypatch.setattr("evalkit.api.evaluation.run_cases", run_cases)
    monkeypatch.setattr("evalkit.api.idle_overrides.with_idle_overrides", lambda report, *_, **__: report)
    suite = suite_of()._replace(name="s", cases=CASES)
    suites = [suite, derive(suite, "small", {"llm.MODEL": HOSTILE}), derive(suite, "same", {"$K": 1})]
    evaluations = [Evaluation(each, CASES, gate="limits") for each in suites]
    return VariantReport((compare_variants._side_by_side(evaluations, Execution()),))


def test_one_table_over_the_cases_that_every_variant_ran(report):
    text = terminal.render(report, Style(), full=True)
    rows = [" ".join(line.split()) for line in text.splitlines()]
    start = rows.index("ndcg default 0.6309")
    assert rows[start + 1 : start + 3] == [
        "small 1.0000 +0.3691 +0.3691 to +0.3691 7/0/0 0.062 not significant",  # 2 metrics, 2 variants
        "same 0.6309 0/7/0 unchanged",
    ]
    assert "✗ same: 1 stale (q7): no cassette" in rows
    assert "Compared 3 variants on 7 cases, and could not compare 1" in rows
    assert rows[-1].startswith("evalkit record s@same --missing")
    assert "\x1b" not in text + markdown.render(report)
    assert "| `ndcg` | small | 1.0000 | +0.3691 |" in markdown.render(report)

    data = json.loads(json_report.render(report))
    suite = data["suites"]["s"]
    assert (data["ok"], suite["base"], suite["left_out"]) == (False, "default", ["q7"])
    assert suite["variants"]["small"]["changes"]["mrr"]["wins"] == 7
    assert {case["variant"]: case["output"] for case in data["cases"] if case["id"] == "q0"} == OUTPUTS


@pytest.mark.large
@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_the_page_has_the_outputs_side_by_side_as_text(report, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    (path := tmp_path / "report.html").write_text(html.render(report), encoding="utf-8")
    trouble = []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.goto(path.as_uri())
        cells = page.locator("details").nth(1).locator("tr", has_text="It is").locator("td")
        shown = HOSTILE.replace("\x1b", "\\x1b")
        assert cells.all_inner_texts() == ["It is large.", f"It is small. {shown}", "It is large."]
        assert len({cell.bounding_box()["y"] for cell in cells.all()}) == 1
        assert (page.locator("img").count(), trouble) == (0, [])
