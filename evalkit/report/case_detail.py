"""One case in detail, as lines of text: for the terminal, and uncoloured for Markdown, JUnit and pytest."""

from evalkit.grade.ranking import key_text
from evalkit.grade.ranking_rows import ranking_rows
from evalkit.model import Comparison, Decision, Run, Suite
from evalkit.report import outline
from evalkit.report.detail import Detail
from evalkit.report.differences import has_aligned_rankings, note_words, view_ranking
from evalkit.report.field_lines import field_lines
from evalkit.report.ranking_lines import ranking_lines, view_lines
from evalkit.report.repeated_changes import fault_of
from evalkit.report.run_lines import call_lines, run_lines, tool_lines
from evalkit.text import as_json, clip, escape_controls


def case_lines(detail: Detail, case: Comparison, suite: Suite, *, whole: bool = False) -> list[str]:
    """Return why the case has its verdict. `whole` adds what did not change: ranking, output, calls."""
    detail = detail._replace(case_id=case.id)
    if detail.told is not None and (fault := fault_of(case)):
        detail.told.setdefault(fault, case.id)
    lines = _reason_lines(detail, case)
    lines += [f"{detail.style('hint:', 'yellow')} {clip(hint, 3 * detail.width)}" for hint in case.hints]
    if whole and (metrics := outline.shown_metrics(case)):
        lines.append(detail.style(escape_controls(outline.metrics_line(metrics)), "dim"))
    if not case.repeats:
        return lines + _run_details(detail, case, suite, whole)
    for recording in _recordings_to_show(detail, case, whole):
        details = _run_details(detail, recording, suite, whole)
        if details:
            lines += [detail.style(f"recording {recording.runs[0].recording}:", "dim"), *details]
    return lines


def _reason_lines(detail: Detail, case: Comparison) -> list[str]:
    reasons = [_beyond_notes(reason, case.run) for reason in case.reasons]
    lines = [clip(reason, 3 * detail.width) for reason in reasons if reason]
    if lines and case.causes:
        lines[-1] += detail.style(f"  ({outline.describe_causes(case.causes)})", "dim")
    return lines


def _beyond_notes(reason: str, run: Run | None) -> str:
    """Return a reason without the parts that only sum up the notes on calls, since those follow it."""
    if run is None or reason != run.stale:
        return reason
    noted = tuple(f"{note_words(finding.note)}: " for finding in run.findings)
    return "; ".join(part for part in reason.split("; ") if not part.startswith(noted))


def _recordings_to_show(detail: Detail, case: Comparison, whole: bool) -> list[Comparison]:
    """Return the worst recording or, where no line is left out, all that have something to show."""
    if detail.max_lines:
        return [each for each in case.repeats if each.run is case.run]
    return [each for each in case.repeats if whole or each.verdict != "same" or each.status == "fail"]


def _run_details(detail: Detail, case: Comparison, suite: Suite, whole: bool) -> list[str]:
    lines = []
    if case.run:
        lines += run_lines(detail, case.run)
    if decision := outline.shown_decision(case):
        lines += _decision_lines(detail, decision, whole)

    ranking = ranking_rows(case.result, case.case, suite)
    if ranking is not None and (whole or has_aligned_rankings(case.diff)):
        old_ranking = ranking_rows(case.before, case.case, suite) or []
        lines += ranking_lines(detail, case.diff, old_ranking, ranking, whole=whole)
    lines += field_lines(detail, case.diff.fields)
    if case.unlabelled:
        keys = clip(", ".join(map(key_text, case.unlabelled)), 2 * detail.width)
        lines.append(detail.style(f"new in the top 10, with no label: {keys}", "dim"))
    if ranking is None:
        lines += _output_lines(detail, case, whole)
    if case.view_diff:
        before = view_ranking(case.before, case.case, suite)
        after = view_ranking(case.result, case.case, suite)
        lines += view_lines(detail, case.view_diff, before, after)
    lines += tool_lines(detail, case.tool_diff)
    if whole and case.result and case.result.has_view:
        lines.append(f"view: {clip(as_json(case.result.view), 20 * detail.width)}")
    if whole and case.run:
        lines += call_lines(detail, case.run)
    return lines


def _decision_lines(detail: Detail, decision: Decision, whole: bool) -> list[str]:
    lines = []
    for check in decision.checks:
        if not check.passed:
            mark = detail.style("?", "yellow") if check.passed is None else detail.style("✗", "red")
            line = f"{mark} {clip(check.text, detail.width)}"
            if check.why:
                line += f"  ({clip(check.why, 2 * detail.width)})"
            lines.append(line)
        elif whole:
            lines.append(f"{detail.style('✓', 'green')} {clip(check.text, detail.width)}")
    for note in decision.notes:
        lines.append(detail.style(clip(note, 3 * detail.width), "dim"))
    return lines


def _output_lines(detail: Detail, case: Comparison, whole: bool) -> list[str]:
    if not (case.result and case.result.has_output):
        return []
    if whole:
        width = 20 * detail.width
    elif case.status == "fail" and not case.diff:  # no other line shows what failed
        width = 3 * detail.width
    else:
        return []
    return [f"output: {clip(as_json(case.output), width)}"]
