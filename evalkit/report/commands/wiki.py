"""What `evalkit wiki` prints: a line for each golden, or the JSON that wikieval's consumers parse."""

import json
from collections import Counter
from collections.abc import Iterator

from evalkit.compare.baseline_wikieval import PASSES
from evalkit.files import display_path
from evalkit.model import Decision, Json, Report
from evalkit.report import outline
from evalkit.report.case_detail import CaseDetail
from evalkit.report.style import Style
from evalkit.report.terminal import render_case
from evalkit.text import clip, count_of, escape_controls

_COLOURS = {"pass": "green", "fail": "red", "needs-judge": "yellow", "no-output": "dim"}


def as_json(report: Report) -> str:
    rows = []
    for name, decision in _decisions(report):
        row: dict[str, Json] = {
            "id": name,
            "status": "ok" if decision.status in PASSES else decision.status,
            "pass": PASSES.get(decision.status),
            "score": decision.score,
            "decided_by": decision.decided_by,
        }
        if decision.checks:
            row["checks"] = [
                {"assert": check.text, "op": check.op, "pass": check.passed}
                | ({"why": check.why} if check.why else {})
                for check in decision.checks
            ]
        else:
            row["detail"] = _detail(decision)
        rows.append(row)
    return json.dumps(rows, ensure_ascii=False, indent=2)


def listing(report: Report, style: Style) -> str:
    decisions = sorted(_decisions(report), key=lambda pair: pair[0])
    width = min(max((len(name) for name, _ in decisions), default=0), 40)
    lines = []
    for name, decision in decisions:
        status = style(f"{decision.status:<11}", _COLOURS[decision.status])
        tier = f"{decision.decided_by}: " if decision.status in PASSES else ""
        lines.append(f"{status}  {clip(name):<{width}}  {tier}{clip(_detail(decision), 240)}")
        lines += [
            f"    {style('✗', 'red')} {clip(check.text)}" + (f": {clip(check.why, 240)}" if check.why else "")
            for check in decision.checks
            if not check.passed
        ]
    lines += [clip(warning, 240) for part in report.suites for warning in part.warnings]
    tally = Counter[str](decision.status for _, decision in decisions)
    counts = ", ".join(f"{tally[status]:,} {status}" for status in _COLOURS if tally[status])
    return "\n".join([*lines, f"{count_of(len(decisions), 'golden')}: {counts or 'none left'}"])


def gate(report: Report, style: Style) -> str:
    """What differs from the baseline. The next steps are this command's flags, since there is no suite."""
    (part,), detail, lines = report.suites, CaseDetail(style), []
    for case in outline.worst_first(case for case in part.cases if case.verdict != "same"):
        lines += ["", *render_case(case, part, detail)]
    headline = style(outline.headline(report), "bold", "green" if report.ok else "red")
    lines += ["", f"{headline} ({outline.tally(report.cases)})"]
    if any(case.failed and case.status == "needs-judge" for case in part.cases):
        lines.append("To score the outputs that need a model, run `evalkit judge` with the same --outputs.")
    if not report.ok:
        lines.append("If the changes are meant, run this with --write-baseline in place of --check.")
    return "\n".join(lines)


def written(report: Report, *, refused: bool) -> str:
    path = escape_controls(display_path(report.suites[0].suite.baseline))
    return f"The gate failed, so {path} is as it was." if refused else f"The baseline is in {path}."


def _decisions(report: Report) -> Iterator[tuple[str, Decision]]:
    return ((case.id, case.result.decision) for case in report.cases if case.result and case.result.decision)


def _detail(decision: Decision) -> str:
    if decision.checks:
        return f"{sum(check.passed for check in decision.checks)}/{len(decision.checks)} hold"
    return "; ".join(decision.notes) or "no output was given for it"
