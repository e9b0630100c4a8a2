"""What `evalkit diff` prints: the changes to cassettes and baselines."""

from collections.abc import Iterable, Sequence

from evalkit.compare.verdicts import describe_diff, describe_view_diff
from evalkit.files import display_path
from evalkit.inspection import diff_summary
from evalkit.inspection.file_diff import Change, FileChange
from evalkit.metric_kinds import describe_change
from evalkit.report.detail import Detail
from evalkit.report.differences import view_ranking
from evalkit.report.field_lines import field_line, field_lines
from evalkit.report.outline import metrics_line
from evalkit.report.ranking_lines import ranking_lines, view_lines
from evalkit.report.style import Style
from evalkit.text import clip, count_of, escape_controls, first_line

_MAX_DETAILED = 6  # files, and changes in one file, that are shown in detail
_MAX_LISTED = 20  # those after them that get one line each
_MAX_CHANGES_IN_FILE_LINE = 9
_FILE_LINE_WIDTH = 160
_SUMMARY_WIDTH = 200
_PROBLEM_WIDTH = 300

_STATE_COLOURS = {"added": "green", "removed": "red", "changed": "yellow"}
_STATE_MARKS = {"added": "+", "removed": "-", "changed": "~"}
_ENTRY_NOUNS = {"cassette": "call", "baseline": "case"}
_MINOR_IN_ENTRY = {
    "cassette": "dates, ids, timings, layout or the pieces of a stream",
    "baseline": "layout, format, noise or what results were computed from",
}
_MINOR_IN_FILE = {
    "cassette": "the seed, timings, finishing order or layout",
    "baseline": "the order of cases or layout",
}


def render(files: Sequence[FileChange], revision: str, style: Style, *, full: bool = False) -> str:
    """Return the cassettes that changed most, then the baselines and the totals. `full` shows everything."""
    if not files:
        return f"No cassette or baseline has changed since {escape_controls(revision)}."
    cassettes = diff_summary.cassettes_worst_first(files)
    limit = len(cassettes) if full else _MAX_DETAILED
    lines = []
    for file in cassettes[:limit]:
        lines += [*render_file(file, style, full=full), ""]
    others = cassettes[limit:]
    if others:
        for file in others[:_MAX_LISTED]:
            lines.append(f"{_title(file, style)}  {_summarise_file(file)}")
        lines += [*_count_unlisted(others, style), ""]
    for file in files:
        if file.kind == "baseline":
            lines += [*render_file(file, style, full=full), ""]

    totals = []
    for (kind, state), number in diff_summary.count_files(files).items():
        totals.append(f"{count_of(number, kind)} {state}")
    lines.append(style(f"Since {escape_controls(revision)}: {', '.join(totals)}", "bold"))
    for engine_total in diff_summary.totals_by_engine(cassettes):
        lines += _engine_total_lines(engine_total)
    return "\n".join(lines)


def render_file(file: FileChange, style: Style, *, full: bool = False) -> list[str]:
    """Return the lines for one cassette or baseline, with its worst changes first."""
    detail = Detail.for_terminal(style, full=full)
    lines = [field_line(detail, field) for field in file.fields]
    changes = diff_summary.changes_worst_first(file.changes)
    limit = len(changes) if full else _MAX_DETAILED
    for change in changes[:limit]:
        lines.append(_heading(change, style))
        lines += _indent(_change_lines(change, detail), "    ")
    others = changes[limit:]
    for change in others[:_MAX_LISTED]:
        lines.append(_heading(change, style))
    lines += _count_unlisted(others, style)

    if file.minor:
        entries = count_of(file.minor, _ENTRY_NOUNS[file.kind])
        lines.append(style(f"{entries} changed only in {_MINOR_IN_ENTRY[file.kind]}", "dim"))
    elif not changes and file.state == "changed":
        lines.append(style(f"otherwise only {_MINOR_IN_FILE[file.kind]} changed", "dim"))
    return [_title(file, style), *_indent(lines, "  ")]


def render_unreadable(problem: str, diff_lines: Iterable[str], style: Style) -> list[str]:
    """Return why a file cannot be read as a cassette or baseline, and then its plain diff."""
    return [style(clip(first_line(problem), _PROBLEM_WIDTH), "yellow"), *map(escape_controls, diff_lines)]


def _indent(lines: list[str], prefix: str) -> list[str]:
    return [prefix + line for line in lines]


def _title(file: FileChange, style: Style) -> str:
    state = style(f"{file.state:<7}", _STATE_COLOURS[file.state])
    path = style(escape_controls(display_path(file.path)), "bold")
    return f"{state} {path}"


def _count_unlisted(items: Sequence[object], style: Style) -> list[str]:
    unlisted = items[_MAX_LISTED:]
    if not unlisted:
        return []
    return [style(f"… and {len(unlisted):,} more (--verbose shows all)", "dim")]


def _summarise_file(file: FileChange) -> str:
    if file.state != "changed":
        return count_of(len(file.changes), "call")
    if not file.changes:
        return "same answers"
    summaries = []
    for change in file.changes[:_MAX_CHANGES_IN_FILE_LINE]:
        summaries.append(f"{change.name}: {_summarise(change)}")
    return clip(" · ".join(summaries), _FILE_LINE_WIDTH)


def _heading(change: Change, style: Style) -> str:
    parts = [style(f"{_STATE_MARKS[change.state]} {clip(change.name)}", _STATE_COLOURS[change.state])]
    if change.call:
        parts.append(style(clip(str(change.call.request)), "dim"))
    parts.append(clip(_summarise(change), _SUMMARY_WIDTH))
    return "  ".join(parts).rstrip()


def _summarise(change: Change) -> str:
    """Describe a change in a few words."""
    if change.state != "changed":
        return _summarise_added_or_removed(change)
    parts = []
    for metric, before, after in change.quality_changes:
        parts.append(describe_change(metric, before, after))
    if change.is_request_changed:
        parts.append("request changed")
    elif change.outcome_change:
        parts.append(f"{change.outcome_change.before} → {change.outcome_change.after}")
    if change.diff:
        parts.append(describe_diff(change.diff, subject="the answer" if change.call else "the output"))
    if change.view_diff:
        parts.append(describe_view_diff(change.view_diff))
    return "; ".join(parts) or f"{count_of(len(change.fields), 'field')} changed"


def _summarise_added_or_removed(change: Change) -> str:
    result = change.after or change.before
    assert result
    if change.call:
        ranking = change.ranking(result)
        if ranking:
            return f"{change.call.outcome}, {count_of(len(ranking), 'result')}"
        return change.call.outcome
    return f"{result.status or ''}  {metrics_line(result.metrics)}".strip()


def _change_lines(change: Change, detail: Detail) -> list[str]:
    """Return the details of a change that its heading does not already give."""
    metrics_in_heading = {metric for metric, _, _ in change.quality_changes}
    lines = field_lines(detail, [field for field in change.fields if field.path not in metrics_in_heading])
    if change.is_ranking_changed:
        lines += _ranking_lines(change, detail)
    lines += field_lines(detail, change.diff.fields)
    if change.view_diff and change.suite:
        before = view_ranking(change.before, change.case, change.suite)
        after = view_ranking(change.after, change.case, change.suite)
        lines += view_lines(detail, change.view_diff, before, after)
    return lines


def _ranking_lines(change: Change, detail: Detail) -> list[str]:
    diff = change.diff
    if detail.max_lines and change.call and change.is_order_kept:
        # The moves only make room for other results, and the heading counts them.
        detail = detail._replace(max_lines=min(detail.max_lines, len(diff.entered) + len(diff.left)))
    return ranking_lines(detail, diff, change.ranking(change.before), change.ranking(change.after))


def _engine_total_lines(total: diff_summary.EngineTotal) -> list[str]:
    lines = [f"  {clip(total.engine)}: {describe_diff(total.diff)} in {count_of(total.answers, 'answer')}"]
    for key, times in total.often_entered:
        lines.append(f"    {clip(key)} entered {times:,} of them")
    for key, times in total.often_left:
        lines.append(f"    {clip(key)} left {times:,} of them")
    return lines
