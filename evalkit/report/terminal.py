"""The report for a terminal: what failed, why, the suite's means, and the next command."""

from collections.abc import Sequence

from evalkit.files import display_path
from evalkit.model import Comparison, Report, SuiteReport
from evalkit.report import outline
from evalkit.report.detail import Detail
from evalkit.report.metric_table import MetricTable, metric_table
from evalkit.report.next_steps import Step, next_steps, waits_for_score
from evalkit.report.style import Style
from evalkit.report.suite_notes import suite_facts, suite_notes
from evalkit.report.tag_table import MAX_TAGS, fallen_tags, tag_table, tags_left_out
from evalkit.text import as_text, clip, count_of, escape_controls, suite_command

MAX_DETAILED = 10  # cases that are shown in detail; each of the others gets one line

# How many of those single lines there may be.
_MAX_LINES_BY_VERDICT = {"error": 50, "stale": 50, "missing": 50, "regressed": 500}
_MAX_LINES_OF_OTHER_VERDICTS = 10
_MAX_ROUTINE_LINES = 20
_MAX_ROUTINE_LINES_IN_LISTING = 500
_MAX_ACCEPT_WARNINGS = 20

_ID_COLUMN_WIDTH = 30
_INPUT_WIDTH = 80
_REASONS_WIDTH = 140
_ID_LIST_WIDTH = 300
_NOTE_WIDTH = 500
_VERDICT_COLOURS = {"new": "cyan", "improved": "green", "changed": "yellow", "same": "dim"}  # others are red


def render(
    report: Report, style: Style, *, listing: bool = False, full: bool = False, gated: bool = True
) -> str:
    """Return the whole report. `listing` adds the cases that did not change, and `full` leaves nothing out.

    Unless `gated`, the exit status does not depend on the report, so it is not said to have failed.
    """
    lines = []
    for suite_report in outline.failed_suites_first(report):
        name = style(escape_controls(suite_report.suite.name), "bold")
        facts = style(" · ".join(suite_facts(suite_report)), "dim")
        lines.append(f"{name}  {facts}")
        lines += _listed_cases(suite_report, style, listing=listing, full=full)
        summary = _summary_lines(suite_report, style, full=full)
        if summary:
            lines += ["", *summary]
        if lines[-1]:
            lines.append("")
    lines.append(_result_line(report, style, gated=gated))
    steps = next_steps(report, shows_whole_cases=full and listing)
    return "\n".join([*lines, *step_lines(steps, style)])


def step_lines(steps: Sequence[Step], style: Style) -> list[str]:
    """Return a line for each command to run next."""
    width = max((len(command) for command, _ in steps), default=0)
    return [f"  {command:<{width}}  " + style(f"# {purpose}", "dim") for command, purpose in steps]


def render_case(
    case: Comparison, suite_report: SuiteReport, detail: Detail, *, whole: bool = False
) -> list[str]:
    """Return a line with the case's verdict, id and input, and then its details, indented."""
    from evalkit.report.case_detail import case_lines  # a run that passes does not need it

    title = _title(case, detail.style)
    if case.case and case.case.input is not None:
        title += "  " + detail.style(clip(as_text(case.case.input), _INPUT_WIDTH), "dim")
    details = [f"    {line}" for line in case_lines(detail, case, suite_report.suite, whole=whole)]
    return [title.rstrip(), *details]


def render_accepted(report: Report, style: Style) -> str:
    """Return what `accept` prints: what went into each baseline, and what still needs attention."""
    lines = []
    for suite_report in report.suites:
        lines.append(_accepted_line(suite_report))
        for warning in _accept_warnings(suite_report):
            lines.append(f"  {style('!', 'yellow')} {warning}")
    return "\n".join(lines)


def _accepted_line(suite_report: SuiteReport) -> str:
    accepted = [case for case in suite_report.cases if case.verdict != "missing"]
    path = escape_controls(display_path(suite_report.suite.baseline))
    line = f"Accepted {count_of(len(accepted), 'case')} into {path}"
    if accepted:
        line += f" ({outline.tally(accepted)})"
    removed = len(suite_report.cases) - len(accepted)
    if removed:
        line += f", and removed {removed:,} that the suite no longer has"
    return line


def _accept_warnings(suite_report: SuiteReport) -> list[str]:
    warnings = []
    for case in suite_report.cases:
        for limit in case.broken_limits:
            problem = f"{clip(case.id)}: {escape_controls(limit)}"
            warnings.append(f"{problem}, so `check` still fails. Fix it, or change the limit.")
    waiting = [case.id for case in suite_report.cases if waits_for_score(case)]
    if waiting:
        ids = clip(", ".join(waiting), _ID_LIST_WIDTH)
        judge = suite_command("judge", suite_report.suite)
        warnings.append(f"Not judged, so `check` still fails: {ids}. Run `{judge}`, and accept again.")
    failing = [case.id for case in suite_report.cases if case.status == "fail"]
    if failing:
        ids = clip(", ".join(failing), _ID_LIST_WIDTH)
        warnings.append(f"Accepted as failing, so `check` lets them fail: {ids}")
    return [*warnings[:_MAX_ACCEPT_WARNINGS], *map(escape_controls, suite_report.warnings)]


def _result_line(report: Report, style: Style, *, gated: bool) -> str:
    if gated:
        line = style(outline.headline(report), "bold", "green" if report.ok else "red")
    else:
        line = style(f"Replayed {count_of(len(report.cases), 'case')}", "bold")
    tally = outline.tally(report.cases)
    if tally:
        line += f" ({tally})"
    return line


def _title(case: Comparison, style: Style) -> str:
    mark = style("✗", "red") if case.failed else style("·", "dim")
    verdict = style(f"{case.verdict:<9}", _VERDICT_COLOURS.get(case.verdict, "red"))
    return f"{mark} {verdict} {style(clip(case.id), 'bold')}"


def _listed_cases(suite_report: SuiteReport, style: Style, *, listing: bool, full: bool) -> list[str]:
    notable, routine = _sort_cases(suite_report, listing=listing, full=full)
    lines = []
    brief = []
    if notable:
        from evalkit.report.repeated_changes import same_change_as  # a run that passes does not need it

        detail = Detail.for_terminal(style, full=full)
        room = MAX_DETAILED
        for case in notable:
            told = same_change_as(case, detail.told)
            if told:
                brief.append(case._replace(reasons=(told,)))
            elif full or (room and (case.failed or case.verdict != "new")):
                lines += ["", *render_case(case, suite_report, detail, whole=full and listing)]
                room -= 1
            else:
                brief.append(case)

    if brief or routine:
        lines.append("")
    for verdict in outline.VERDICTS:
        group = [case for case in brief if case.verdict == verdict]
        lines += _one_line_each(
            group, _MAX_LINES_BY_VERDICT.get(verdict, _MAX_LINES_OF_OTHER_VERDICTS), style
        )
    limit = _MAX_ROUTINE_LINES_IN_LISTING if listing else _MAX_ROUTINE_LINES
    return lines + _one_line_each(routine, limit, style)


def _sort_cases(
    suite_report: SuiteReport, *, listing: bool, full: bool
) -> tuple[list[Comparison], list[Comparison]]:
    """Return the cases that may be shown in detail, worst first, and the routine ones that get a line."""
    notable = []
    routine = []
    for case in suite_report.cases:
        # Without a baseline every case is new, so that is not worth saying.
        if case.verdict == "same" or (case.verdict == "new" and not suite_report.compared):
            routine.append(case)
        else:
            notable.append(case)
    notable = outline.worst_first(notable, [suite_report])
    if full:
        return notable + routine if listing else notable, []
    if not listing:  # a golden that fails as it did before passes the gate, but is still listed
        routine = [case for case in routine if case.status not in (None, "pass")]
    return notable, routine


def _one_line_each(cases: Sequence[Comparison], limit: int, style: Style) -> list[str]:
    shown, rest = cases[:limit], cases[limit:]
    longest_id = max((len(case.id) for case in shown), default=0)
    id_width = min(longest_id, _ID_COLUMN_WIDTH)
    lines = []
    for case in shown:
        if case.verdict in ("same", "new"):
            text = f"{case.status or ''}  {outline.metrics_line(case.metrics)}".strip()
        else:
            text = outline.reasons_line(case)
        padding = " " * (id_width - len(case.id))
        lines.append(f"{_title(case, style)}{padding}  {clip(text, _REASONS_WIDTH)}".rstrip())
    if rest:
        lines.append(style(f"  … and {outline.tally(rest)} (--verbose shows all)", "dim"))
    return lines


def _summary_lines(suite_report: SuiteReport, style: Style, *, full: bool) -> list[str]:
    lines = []
    table = metric_table(suite_report)
    if table.has_changes:
        lines += table_lines(table, style)
    elif table.rows:
        means = [f"{escape_controls(row.metric)} {row.cells[0]}" for row in table.rows]
        lines.append("  Means: " + "  ".join(means))
    lines += _tag_lines(suite_report, style, None if full else MAX_TAGS)
    for note in suite_notes(suite_report):
        lines.append(f"  {style(clip(str(note), _NOTE_WIDTH), 'dim')}")
    for warning in (*fallen_tags(suite_report), *suite_report.warnings):
        lines.append(f"  {style('!', 'yellow')} {clip(warning, _NOTE_WIDTH)}")
    for failure in suite_report.failures:
        lines.append(f"{style('✗', 'red')} {escape_controls(failure)}")
    return lines


def _tag_lines(suite_report: SuiteReport, style: Style, limit: int | None) -> list[str]:
    table = tag_table(suite_report, limit)
    if not table.rows:
        return []
    lines = ["", *table_lines(table, style)]
    left_out = tags_left_out(suite_report, limit)
    if left_out:
        lines.append(style(f"  {left_out} (--verbose shows all)", "dim"))
    return [*lines, ""]


def table_lines(table: MetricTable, style: Style) -> list[str]:
    """Return a table of metrics in aligned columns."""
    texts = [[escape_controls(row.metric), *row.cells] for row in table.rows]
    widths = [max(map(len, column)) for column in zip(table.headings, *texts, strict=True)]
    lines = ["  " + style(_align(table.headings, widths), "dim")]
    for row, cells in zip(table.rows, texts, strict=True):
        line = _align(cells, widths)
        if row.significant_change == "better":
            line = style(line, "green")
        elif row.significant_change == "worse":
            line = style(line, "red")
        lines.append(f"  {line}")
    return lines


def _align(cells: Sequence[str], widths: list[int]) -> str:
    """Join a row, with its first and last cells to the left, and the numbers between them to the right."""
    name, *numbers, finding = cells
    return "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:]), finding]).rstrip()
