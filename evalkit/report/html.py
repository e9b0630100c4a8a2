"""The report as one self-contained page: the files in `page/`, with the report as data.

The script builds the page from text nodes alone, and the page's policy lets nothing else run or load.
"""

from string import Template

from evalkit.metric_kinds import MAX_DECIMALS, kind_of
from evalkit.model import Json, Report, SuiteReport
from evalkit.report import outline
from evalkit.report.conclusion import conclusion
from evalkit.report.frame import page, read_page_file
from evalkit.report.html_cases import CasePages
from evalkit.report.json_report import dumps
from evalkit.report.metric_table import metric_table
from evalkit.report.next_steps import next_steps
from evalkit.report.suite_notes import suite_facts, suite_notes
from evalkit.report.tag_table import fallen_tags, tag_table

_SCRIPTS = (
    *("dom.js", "theme.js", "summary.js", "search.js", "rankings.js", "case.js", "timeline.js"),
    *("list.js", "main.js"),
)


def render(report: Report) -> str:
    """Return the report as an HTML page that needs no other file."""
    data = dumps(_report_data(report)).replace("<", "\\u003c")  # so that nothing in it can end its element
    body = Template(read_page_file("shell.html")).substitute(data=data)
    return page("evalkit report", body, scripts=_SCRIPTS)


def _report_data(report: Report) -> dict[str, Json]:
    suites = {suite_report.suite.name: suite_report.suite for suite_report in report.suites}
    pages = CasePages()
    cases = [pages.of(case, suites[case.suite]) for case in outline.worst_first(report.cases, report.suites)]
    return {
        "ok": report.ok,
        "headline": outline.headline(report),
        "conclusion": conclusion(report),
        "verdicts": outline.VERDICTS,
        "decimals": MAX_DECIMALS,
        "metricKinds": {each.suite.name: _metric_kinds(each) for each in report.suites},
        "steps": next_steps(report),
        "suites": [_suite_data(suite_report) for suite_report in outline.failed_suites_first(report)],
        "cases": cases,
        "texts": pages.texts.as_list(),
    }


def _metric_kinds(suite_report: SuiteReport) -> dict[str, Json]:
    """Return what the page needs to colour each metric's changes."""
    kinds = {}
    for metric in suite_report.means:
        kind = kind_of(metric, suite_report.suite)
        kinds[metric] = {"better": kind.better, "isQuality": kind.is_quality}
    return kinds


def _suite_data(suite_report: SuiteReport) -> dict[str, Json]:
    table = metric_table(suite_report)
    shifts = {}
    for metric, shift in suite_report.shifts.items():
        if shift.finding != "unchanged":
            shifts[metric] = {
                "change": shift.change,
                "interval": shift.interval,
                "isSignificant": shift.finding == "significant",
            }
    return {
        "name": suite_report.suite.name,
        "ok": suite_report.ok,
        "tally": outline.tally(suite_report.cases),
        "facts": suite_facts(suite_report),
        "table": [table.headings] + [(row.metric, *row.cells) for row in table.rows],
        "shifts": shifts,
        "notes": [str(note) for note in suite_notes(suite_report)],
        "tags": _tag_data(suite_report),
        "warnings": [*fallen_tags(suite_report), *suite_report.warnings],
        "failures": suite_report.failures,
    }


def _tag_data(suite_report: SuiteReport) -> dict[str, Json] | None:
    table = tag_table(suite_report, limit=None)
    return {"headings": table.headings, "rows": table.rows} if table.rows else None
