"""The report as one self-contained page: the files in `page/`, with the report as data.

The script builds the page from text nodes alone, and the page's policy lets nothing else run or load.
"""

from string import Template

from evalkit.grade.ranking import key_text
from evalkit.grade.ranking_rows import ranking_rows
from evalkit.metric_kinds import MAX_DECIMALS, in_table_order, is_tie, kind_of, rounded, worth_showing
from evalkit.model import Comparison, Decision, FieldChange, Json, Report, Run, Suite, SuiteReport
from evalkit.report import outline
from evalkit.report.differences import (
    call_notes,
    describe_keys,
    has_aligned_rankings,
    texts_to_compare,
    view_ranking,
)
from evalkit.report.frame import page, read_page_file
from evalkit.report.json_report import dumps
from evalkit.report.metric_table import metric_table
from evalkit.report.next_steps import next_steps
from evalkit.report.suite_notes import suite_facts, suite_notes
from evalkit.report.tag_table import fallen_tags, tag_table
from evalkit.report.timeline import Timelines
from evalkit.report.word_diff import Span, diff_words
from evalkit.text import as_json, as_text

_SCRIPTS = ("dom.js", "summary.js", "case.js", "timeline.js", "main.js")
_MAX_VALUE_LENGTH = 20_000  # characters; `--json` has the whole value


def render(report: Report) -> str:
    """Return the report as an HTML page that needs no other file."""
    data = dumps(_report_data(report)).replace("<", "\\u003c")  # so that nothing in it can end its element
    body = Template(read_page_file("shell.html")).substitute(data=data)
    return page("evalkit report", body, scripts=_SCRIPTS)


def _report_data(report: Report) -> dict[str, Json]:
    suites = {suite_report.suite.name: suite_report.suite for suite_report in report.suites}
    timelines = Timelines()
    return {
        "ok": report.ok,
        "headline": outline.headline(report),
        "verdicts": outline.VERDICTS,
        "decimals": MAX_DECIMALS,
        "metricKinds": {each.suite.name: _metric_kinds(each) for each in report.suites},
        "steps": next_steps(report),
        "suites": [_suite_data(suite_report) for suite_report in outline.failed_suites_first(report)],
        "cases": [
            _case_data(case, suites[case.suite], timelines)
            for case in outline.worst_first(report.cases, report.suites)
        ],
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


def _case_data(case: Comparison, suite: Suite, timelines: Timelines) -> dict[str, Json]:
    """Return a case as the page reads it. Empty values are left out, to keep the page small."""
    data: dict[str, Json] = {
        "suite": case.suite,
        "id": case.id,
        "tags": case.tags,
        "verdict": case.verdict,
        "failed": case.failed,
        "unusable": case.is_unusable,
        "reasons": case.reasons,
        "hints": case.hints,
        "cause": outline.describe_causes(case.causes),
        "status": case.status,
        "metrics": _metric_data(case),
        "cameFrom": case.diff.came_from,
        "unlabelled": case.unlabelled,
        "fields": [_field_data(change) for change in case.diff.fields],
        "tools": [(mark, _elide(text)) for mark, text in case.tool_diff],
        "view": _view_data(case, suite),
    }
    data |= _output_data(case, suite)
    if case.case and case.case.input is not None:
        data["input"] = _elide(as_text(case.case.input))
    if case.case and case.case.expected:
        data["expected"] = _elide(as_text(case.case.expected))
    if case.result and case.result.decision:
        data |= _decision_data(case.result.decision)
    if case.run and case.repeats:
        data["hints"] = (*case.hints, f"the output and calls are those of recording {case.run.recording}")
    if case.run:
        data |= _run_data(case.run) | timelines.of(case.run)
    return {name: value for name, value in data.items() if value}


def _metric_data(case: Comparison) -> list[Json]:
    """Return each metric's name, its value in the baseline or None, and its value in this run."""
    rows = []
    telling = worth_showing(case.metrics)
    for metric in in_table_order(case.metrics):
        now = rounded(metric, case.metrics[metric])
        before = None
        if metric in case.changes:
            before = rounded(metric, case.changes[metric][0])
            if is_tie(metric, before, now):
                before = now
        if before not in (None, now) or metric in telling:
            rows.append([metric, before, now])
    return rows


def _output_data(case: Comparison, suite: Suite) -> dict[str, Json]:
    result = case.result or case.before  # a missing case has only its entry in the baseline
    ranking = ranking_rows(result, case.case, suite)
    data: dict[str, Json] = {"now": ranking}
    if has_aligned_rankings(case.diff):
        data["before"] = ranking_rows(case.before, case.case, suite)
    if ranking is None and result and result.has_output:
        data["output"] = _elide(as_text(result.output))
    return data


def _view_data(case: Comparison, suite: Suite) -> dict[str, Json]:
    """Return a view that changed, in the form that the page reads an output's changes in."""
    diff = case.view_diff
    if not diff:
        return {}
    data: dict[str, Json] = {"fields": [_field_data(change) for change in diff.fields]}
    if has_aligned_rankings(diff):
        data["cameFrom"] = diff.came_from
        data["before"] = view_ranking(case.before, case.case, suite)
        data["now"] = view_ranking(case.result, case.case, suite)
    return data


def _decision_data(decision: Decision) -> dict[str, Json]:
    remarks = (decision.decided_by, decision.model, *decision.notes)
    return {
        "checks": [[check.text, check.passed, check.why] for check in decision.checks],
        "remarks": [remark for remark in remarks if remark],
    }


def _run_data(run: Run) -> dict[str, Json]:
    findings = []
    for note, text, changes in call_notes(run):
        findings.append([note, text, list(map(_field_data, changes))])
    return {
        "error": run.error,
        "recorded": run.recorded_at,
        "findings": findings,
    }


def _field_data(change: FieldChange) -> list[Json]:
    """Return the result's key, the path, and the change as marked spans."""
    key = None if change.key is None else key_text(change.key)
    spans = [(mark, _elide(text)) for mark, text in _spans(change)]
    return [key, change.path, spans]


def _spans(change: FieldChange) -> list[Span]:
    if change.kind == "keys":
        return [("=", describe_keys(change, full=True))]
    if change.kind == "added":
        return [("+", as_json(change.after))]
    if change.kind == "removed":
        return [("-", as_json(change.before))]
    texts = texts_to_compare(change)
    if texts:
        return diff_words(*texts)
    return [("-", as_json(change.before)), ("=", " → "), ("+", as_json(change.after))]


def _elide(text: str) -> str:
    """Leave out the middle of a text that is too long for the page."""
    if len(text) <= _MAX_VALUE_LENGTH:
        return text
    half = _MAX_VALUE_LENGTH // 2
    return f"{text[:half]} … {text[-half:]}"
