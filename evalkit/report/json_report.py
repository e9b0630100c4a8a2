"""The report as one JSON object, with every value whole."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import get_args

from evalkit.compare.engine_remarks import count_live_calls
from evalkit.compare.label_coverage import model_share
from evalkit.model import (
    Comparison,
    Decision,
    Diff,
    FieldChange,
    Finding,
    Json,
    Note,
    Report,
    Shift,
    Slice,
    SuiteReport,
)
from evalkit.report.outline import shown_decision, shown_metrics

SCHEMA = "evalkit-report/1"
_NOTES = get_args(Note)
_UNESCAPED_CONTROLS = re.compile("[\x7f-\x9f\ud800-\udfff]")  # `json` escapes only the controls below these

_encode_strictly = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


def render(report: Report) -> str:
    """Return the report as JSON text."""
    return "".join(render_in_pieces(report))


def render_in_pieces(report: Report) -> Iterator[str]:
    """Yield the JSON text a case at a time. All of it at once takes several times the report's memory."""
    head: dict[str, Json] = {"schema": SCHEMA, "ok": report.ok}
    if report.shard:
        head["shard"] = report.shard
    head["suites"] = {suite_report.suite.name: suite_data(suite_report) for suite_report in report.suites}
    yield dumps(head).removesuffix("}") + ', "cases": ['
    separator = ""
    for case in report.cases:
        yield separator + dumps(case_data(case))
        separator = ", "
    yield "]}"


def dumps(value: Json) -> str:
    """Return strict JSON. It has no NaN or Infinity, so they become those words, as strings."""
    try:
        text = _encode_strictly(value)
    except ValueError:
        text = json.dumps(_spell_non_finite(value), ensure_ascii=False)
    if text.isascii() and "\x7f" not in text:
        return text
    return _UNESCAPED_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def suite_data(suite_report: SuiteReport) -> dict[str, Json]:
    """Return a suite's part of the report, without its cases."""
    return {
        "ok": suite_report.ok,
        "gate": suite_report.gate,
        "compared": suite_report.compared,
        "means": suite_report.means,
        "covered": suite_report.covered,
        "changes": _changes(suite_report.shifts),
        "tags": {tag: _slice(part) for tag, part in suite_report.tags.items()},
        "failures": suite_report.failures,
        **({"smallest_falls": suite_report.smallest_falls} if suite_report.smallest_falls else {}),
        "changed_fields": suite_report.changed_fields,
        "unlabelled_share": suite_report.unlabelled_share,
        "model_labelled_share": model_share(case.case for case in suite_report.cases),
        "recorded": suite_report.recorded,
        "live": suite_report.suite.allow,
        "live_calls": count_live_calls(
            suite_report.suite, (run for case in suite_report.cases for run in case.runs)
        ),
        "warnings": suite_report.warnings,
        "remarks": suite_report.remarks,
    }


def _changes(shifts: Mapping[str, Shift]) -> dict[str, Json]:
    return {name: shift._asdict() for name, shift in shifts.items()}


def _slice(part: Slice) -> dict[str, Json]:
    return {"cases": part.cases, "means": part.means, "changes": _changes(part.shifts), "fell": part.fell}


def case_data(case: Comparison) -> dict[str, Json]:
    """Return a case's part of the report."""
    error = None
    recorded_at = None
    findings: tuple[Finding, ...] = ()
    if case.run:
        error = case.run.error
        recorded_at = case.run.recorded_at
        findings = case.run.findings
    decision = shown_decision(case)
    return {
        "suite": case.suite,
        "id": case.id,
        "tags": case.tags,
        "weight": case.weight,
        "verdict": case.verdict,
        "failed": case.failed,
        "reasons": case.reasons,
        "causes": case.causes,
        "hints": case.hints,
        "output": case.output,
        "view": case.result.view if case.result else None,
        "metrics": shown_metrics(case),
        "unknown_metrics": case.result.why_unknown if case.result else {},
        "baseline_metrics": case.before.metrics if case.before else None,
        "status": case.status,
        "decision": _decision(decision) if decision else None,
        "error": error,
        "recorded_at": recorded_at,
        "calls": _engines_by_note(findings),
        "findings": [_finding(finding) for finding in findings],
        "diff": _diff(case.diff),
        "view_diff": _diff(case.view_diff),
        "tool_diff": case.tool_diff,
        "unlabelled": case.unlabelled,
        **({"recordings": list(map(_recording, case.repeats))} if case.repeats else {}),
    }


def _recording(recording: Comparison) -> dict[str, Json]:
    """Return one of a case's recordings, without the fields that only the case as a whole has."""
    return {
        name: value
        for name, value in case_data(recording).items()
        if name not in ("suite", "id", "tags", "weight", "failed")
    }


def _decision(decision: Decision) -> dict[str, Json]:
    checks = []
    for check in decision.checks:
        checks.append({"assert": check.text, "op": check.op, "pass": check.passed, "why": check.why})
    return {
        "decided_by": decision.decided_by,
        "model": decision.model,
        "checks": checks,
        "notes": decision.notes,
    }


def _engines_by_note(findings: tuple[Finding, ...]) -> dict[str, list[str]]:
    engines = {}
    for note in _NOTES:
        engines[note] = sorted({finding.engine for finding in findings if finding.note == note})
    return engines


def _finding(finding: Finding) -> dict[str, Json]:
    return {
        "note": finding.note,
        "engine": finding.engine,
        "message": finding.message,
        "fields": _fields(finding.changes),
    }


def _diff(diff: Diff) -> dict[str, Json]:
    return {
        "entered": diff.entered,
        "left": diff.left,
        "moved": [{"key": move.key, "from": move.before, "to": move.after} for move in diff.moved],
        "fields": _fields(diff.fields),
    }


def _fields(changes: Iterable[FieldChange]) -> list[dict[str, Json]]:
    fields = []
    for change in changes:
        field = {"key": change.key, "path": change.path, "from": change.before, "to": change.after}
        if change.kind != "changed":
            field["kind"] = change.kind
        fields.append(field)
    return fields


def _spell_non_finite(value: Json) -> Json:
    """Return a copy of the value with each NaN and infinity as a string."""
    if isinstance(value, dict):
        return {name: _spell_non_finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_spell_non_finite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value
