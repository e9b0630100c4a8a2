"""The report as one self-contained page: `page/`, with the report as data.

The script builds the page from text nodes alone, and the page's policy lets nothing else run or load.
"""

import base64
import hashlib
from importlib.resources import files
from string import Template

from evalkit.grade.ranking import key_text
from evalkit.grade.ranking_rows import ranking_rows
from evalkit.metric_kinds import COMPARED_DECIMALS, is_quality
from evalkit.model import Comparison, FieldChange, Json, Report, SuiteReport
from evalkit.report import outline
from evalkit.report.case_detail import worded
from evalkit.report.json_report import dumps
from evalkit.report.word_diff import diff_words
from evalkit.text import as_json, as_text

_LONGEST = 20_000  # characters of one value; `--json` has it whole


def render(report: Report) -> str:
    page = files("evalkit.report") / "page"
    shell, style, *scripts = (
        (page / name).read_text(encoding="utf-8")
        for name in ("shell.html", "style.css", "dom.js", "summary.js", "case.js", "main.js")
    )
    script = "\n".join(scripts)
    parts = {part.suite.name: part for part in report.suites}
    data = {
        "ok": report.ok,
        "headline": outline.headline(report),
        "verdicts": outline.VERDICTS,
        "steps": outline.next_steps(report),
        "suites": [_suite(part) for part in sorted(report.suites, key=lambda part: part.ok)],
        "cases": [_case(case, parts[case.suite]) for case in outline.worst_first(report.cases)],
    }
    return Template(shell).substitute(
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        data=dumps(data).replace("<", "\\u003c"),  # nothing in it can end its element
    )


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _suite(part: SuiteReport) -> dict[str, Json]:
    return {
        "name": part.suite.name,
        "ok": part.ok,
        "tally": outline.tally(part.cases),
        "facts": outline.facts(part),
        "table": outline.metric_table(part),
        "shifts": {
            name: {"change": shift.change, "interval": shift.interval, "quality": is_quality(name)}
            for name, shift in part.shifts.items()
            if shift.finding != "unchanged"
        },
        "notes": outline.notes(part),
        "warnings": part.warnings,
        "failures": part.failures,
    }


def _case(case: Comparison, part: SuiteReport) -> dict[str, Json]:
    run, diff, result = case.run, case.diff, case.result or case.before
    decision = case.result.decision if case.result else None
    ranking = ranking_rows(result, case.case, part.suite)
    is_aligned = bool(diff.came_from or diff.left)
    data = {
        "suite": case.suite,
        "id": case.id,
        "verdict": case.verdict,
        "failed": case.failed,
        "input": case.case and case.case.input is not None and _text(case.case.input),
        "reasons": case.reasons,
        "cause": outline.cause(case.causes),
        "status": case.status,
        "metrics": [
            [
                name,
                round(case.changes[name][0], COMPARED_DECIMALS) if name in case.changes else None,
                round(now, COMPARED_DECIMALS),
            ]
            for name, now in sorted(case.metrics.items(), key=lambda metric: not is_quality(metric[0]))
        ],
        "now": ranking,
        "before": is_aligned and ranking_rows(case.before, case.case, part.suite),
        "cameFrom": diff.came_from,
        "unlabelled": case.unlabelled,
        "fields": [_field(change) for change in diff.fields],
        "output": ranking is None and result and result.has_output and _text(result.output),
        "expected": case.case and case.case.expected and _text(case.case.expected),
        "checks": decision and [[check.text, check.passed, check.why] for check in decision.checks],
        "remarks": decision
        and [text for text in (decision.decided_by, decision.model, *decision.notes) if text],
    }
    if run:
        data |= {
            "error": run.error,
            "recorded": run.recorded_at,
            "calls": [[call.engine, call.request, call.outcome, call.size] for call in run.calls],
            "findings": [
                [note, text, list(map(_field, fields))] for note, text, fields in outline.findings(run)
            ],
        }
    return {name: value for name, value in data.items() if value}


def _field(change: FieldChange) -> list[Json]:
    """The result's key, the path, and the change as marked spans."""
    if texts := worded(change):
        spans = [(mark, _cut(text)) for mark, text in diff_words(*texts)]
    else:
        spans = []
        if change.kind != "added":
            spans.append(("-", _cut(as_json(change.before))))
        spans.append(("=", " → " if change.kind == "changed" else ""))
        if change.kind != "removed":
            spans.append(("+", _cut(as_json(change.after))))
    return [None if change.key is None else key_text(change.key), change.path, spans]


def _text(value: Json) -> str:
    return _cut(as_text(value))


def _cut(text: str) -> str:
    half = _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[:half]} … {text[-half:]}"
