"""What `evalkit wiki` prints: a line for each golden, or the JSON that wikieval's consumers parse."""

import json
from collections import Counter
from operator import itemgetter

from evalkit.compare.baseline_wikieval import PASSES
from evalkit.files import display_path
from evalkit.model import Check, Decision, Json, Report
from evalkit.report import outline
from evalkit.report.detail import Detail
from evalkit.report.style import Style
from evalkit.report.terminal import render_case
from evalkit.text import clip, count_of, escape_controls

_STATUS_COLOURS = {"pass": "green", "fail": "red", "needs-judge": "yellow", "no-output": "dim"}
_ID_COLUMN_WIDTH = 40
_DETAIL_WIDTH = 240


def render_json(report: Report) -> str:
    """Return the goldens' results in wikieval's JSON format."""
    rows = [_golden_as_json(golden_id, decision) for golden_id, decision in _decisions(report)]
    return json.dumps(rows, ensure_ascii=False, indent=2)


def render_listing(report: Report, style: Style) -> str:
    """Return a line for each golden and each failed assert, then the warnings and the totals."""
    decisions = sorted(_decisions(report), key=itemgetter(0))
    longest_id = max((len(golden_id) for golden_id, _ in decisions), default=0)
    id_width = min(longest_id, _ID_COLUMN_WIDTH)
    lines = []
    for golden_id, decision in decisions:
        lines += _golden_lines(clip(golden_id).ljust(id_width), decision, style)
    for suite_report in report.suites:
        for warning in suite_report.warnings:
            lines.append(clip(warning, _DETAIL_WIDTH))

    counts = Counter[str](decision.status for _, decision in decisions)
    totals = ", ".join(f"{counts[status]:,} {status}" for status in _STATUS_COLOURS if counts[status])
    lines.append(f"{count_of(len(decisions), 'golden')}: {totals or 'none left'}")
    return "\n".join(lines)


def render_gate(report: Report, style: Style) -> str:
    """Return what differs from the baseline. The next steps name flags, since there is no suite to name."""
    (suite_report,) = report.suites
    lines = []
    for case in outline.worst_first(suite_report.cases, [suite_report]):
        if case.verdict != "same":
            lines += ["", *render_case(case, suite_report, Detail(style))]
    headline = style(outline.headline(report), "bold", "green" if report.ok else "red")
    lines += ["", f"{headline} ({outline.tally(report.cases)})"]
    if any(case.failed and case.status == "needs-judge" for case in suite_report.cases):
        lines.append("To score the outputs that need a model, run `evalkit judge` with the same --outputs.")
    if not report.ok:
        lines.append("If the changes are intended, run this with --write-baseline in place of --check.")
    return "\n".join(lines)


def render_written(report: Report, *, refused: bool) -> str:
    """Say where the baseline was written or, if `refused`, that it was not."""
    path = escape_controls(display_path(report.suites[0].suite.baseline))
    if refused:
        return f"The gate failed, so {path} was not changed."
    return f"The baseline is in {path}."


def _decisions(report: Report) -> list[tuple[str, Decision]]:
    """Return the id and the decision of each golden that was graded."""
    decisions = []
    for case in report.cases:
        if case.result and case.result.decision:
            decisions.append((case.id, case.result.decision))
    return decisions


def _golden_as_json(golden_id: str, decision: Decision) -> dict[str, Json]:
    row: dict[str, Json] = {
        "id": golden_id,
        "status": "ok" if decision.status in PASSES else decision.status,
        "pass": PASSES.get(decision.status),
        "score": decision.score,
        "decided_by": decision.decided_by,
    }
    if decision.checks:
        row["checks"] = [_check_as_json(check) for check in decision.checks]
    else:
        row["detail"] = _describe(decision)
    return row


def _check_as_json(check: Check) -> dict[str, Json]:
    row: dict[str, Json] = {"assert": check.text, "op": check.op, "pass": check.passed}
    if check.why:
        row["why"] = check.why
    return row


def _golden_lines(name: str, decision: Decision, style: Style) -> list[str]:
    status = style(f"{decision.status:<11}", _STATUS_COLOURS[decision.status])
    detail = clip(_describe(decision), _DETAIL_WIDTH)
    if decision.status in PASSES:
        detail = f"{decision.decided_by}: {detail}"
    lines = [f"{status}  {name}  {detail}"]
    for check in decision.checks:
        if not check.passed:
            mark = style("?", "yellow") if check.passed is None else style("✗", "red")
            line = f"    {mark} {clip(check.text)}"
            if check.why:
                line += f": {clip(check.why, _DETAIL_WIDTH)}"
            lines.append(line)
    return lines


def _describe(decision: Decision) -> str:
    if decision.checks:
        passed = sum(bool(check.passed) for check in decision.checks)
        return f"{passed}/{len(decision.checks)} asserts pass"
    return "; ".join(decision.notes) or "no output was given for it"
