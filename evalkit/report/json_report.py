"""The report as one JSON object, with every value whole."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import get_args

from evalkit.model import Comparison, FieldChange, Finding, Json, Note, Report, SuiteReport

SCHEMA = "evalkit-report/1"
_strict = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode
_NOTES = get_args(Note)
_RAW_CONTROLS = re.compile("[\x7f-\x9f\ud800-\udfff]")  # `json` escapes only the controls below these


def render(report: Report) -> str:
    return "".join(pieces(report))


def pieces(report: Report) -> Iterator[str]:
    """The text, a case at a time: all of it at once would take several times the report's memory."""
    head = {
        "schema": SCHEMA,
        "ok": report.ok,
        **({"shard": report.shard} if report.shard else {}),
        "suites": {part.suite.name: _suite(part) for part in report.suites},
    }
    yield dumps(head)[:-1] + ', "cases": ['
    for number, case in enumerate(report.cases):
        yield (", " if number else "") + dumps(_case(case))
    yield "]}"


def dumps(value: Json) -> str:
    """Strict JSON, which has no NaN or Infinity: they become those words, as strings."""
    try:
        text = _strict(value)
    except ValueError:
        text = json.dumps(_finite(value), ensure_ascii=False)
    if text.isascii() and "\x7f" not in text:
        return text
    return _RAW_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _suite(part: SuiteReport) -> dict[str, Json]:
    return {
        "ok": part.ok,
        "gate": part.gate,
        "compared": part.compared,
        "means": part.means,
        "changes": {name: shift._asdict() for name, shift in part.shifts.items()},
        "failures": part.failures,
        "changed_fields": part.changed_fields,
        "unlabelled_share": part.unlabelled_share,
        "recorded": part.recorded,
        "live": part.suite.allow,
        "warnings": part.warnings,
        "remarks": part.remarks,
    }


def _case(case: Comparison) -> dict[str, Json]:
    run, diff = case.run, case.diff
    findings = run.findings if run else ()
    decision = case.result.decision if case.result else None
    return {
        "suite": case.suite,
        "id": case.id,
        "verdict": case.verdict,
        "failed": case.failed,
        "reasons": case.reasons,
        "causes": case.causes,
        "output": case.output,
        "metrics": case.metrics,
        "baseline_metrics": case.before.metrics if case.before else None,
        "status": case.status,
        "decision": decision
        and {
            "decided_by": decision.decided_by,
            "model": decision.model,
            "checks": [
                {"assert": c.text, "op": c.op, "pass": c.passed, "why": c.why} for c in decision.checks
            ],
            "notes": decision.notes,
        },
        "error": run.error if run else None,
        "recorded_at": run.recorded_at if run else None,
        "calls": {note: sorted({f.engine for f in findings if f.note == note}) for note in _NOTES},
        "findings": [_finding(finding) for finding in findings],
        "diff": {
            "entered": diff.entered,
            "left": diff.left,
            "moved": [{"key": move.key, "from": move.before, "to": move.after} for move in diff.moved],
            "fields": _fields(diff.fields),
        },
        "unlabelled": case.unlabelled,
    }


def _finding(finding: Finding) -> dict[str, Json]:
    changes = finding.changes
    return {
        "note": finding.note,
        "engine": finding.engine,
        "message": finding.message,
        "fields": _fields(changes),
    }


def _fields(changes: Iterable[FieldChange]) -> list[dict[str, Json]]:
    return [
        {"key": change.key, "path": change.path, "from": change.before, "to": change.after}
        | ({} if change.kind == "changed" else {"kind": change.kind})
        for change in changes
    ]


def _finite(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value
