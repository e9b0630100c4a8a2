"""The report as a pull-request comment, worst cases first.

Whatever came from a case or an engine is set as code, where Markdown, HTML, links and @mentions do nothing.
"""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from evalkit.model import Comparison, Report, SuiteReport
from evalkit.report import outline
from evalkit.report.case_detail import case_lines
from evalkit.report.conclusion import conclusion
from evalkit.report.detail import Detail
from evalkit.report.metric_table import MetricTable, metric_table
from evalkit.report.next_steps import Step, next_steps
from evalkit.report.repeated_changes import same_change_as
from evalkit.report.style import Style
from evalkit.report.suite_notes import SuiteNote, suite_facts, suite_notes
from evalkit.report.tag_table import fallen_tags, tag_table, tags_left_out
from evalkit.text import as_text, clip

MAX_BYTES = 65_536  # GitHub's limit for a comment is in characters, which are never more than its bytes
_MAX_SUMMARY_BYTES = MAX_BYTES // 3
_RESERVED_BYTES = 300  # for the lines that say what was left out
_BLOCK_SEPARATOR = "\n\n"
_MAX_UNFOLDED = 3  # cases
_MAX_REPEATS = 10  # rows for cases whose change an earlier case has shown
_MAX_STEPS = 9

_NAME_WIDTH = 100
_REASONS_WIDTH = 140
_LINE_WIDTH = 200  # of a command, or of a case's input
_FAILURE_WIDTH = 300
_NOTE_WIDTH = 500


def render(report: Report) -> str:
    """Return the report as Markdown that fits in one GitHub comment."""
    mark = "✅" if report.ok else "❌"
    head = [f"## {mark} evalkit · {outline.headline(report)}"]
    head += [conclusion(report, quote=code), outline.tally(report.cases)]
    head += take_within(_MAX_SUMMARY_BYTES, map(_summary, outline.failed_suites_first(report)))
    tail = next_blocks(next_steps(report))
    body = _case_blocks(report, room=MAX_BYTES - _RESERVED_BYTES - _size(head + tail))
    return _BLOCK_SEPARATOR.join(head + body + tail) + "\n"


def next_blocks(steps: Sequence[Step]) -> list[str]:
    """Return the section with the commands to run next, if there are any."""
    commands = [f"{clip(command, _LINE_WIDTH)}  # {purpose}" for command, purpose in steps[:_MAX_STEPS]]
    return ["### Next", _fenced(commands, "sh")] if commands else []


def _case_blocks(report: Report, room: int) -> list[str]:
    """Show the worst cases in detail and the next ones as a table, and count those that do not fit."""
    cases = outline.worst_first((case for case in report.cases if case.verdict != "same"), report.suites)
    if not cases:
        return []
    suites = {suite_report.suite.name: suite_report for suite_report in report.suites}
    names_suite = len(suites) > 1

    # The details get half the room, or all of it if every case then fits.
    shown: list[Comparison] = []
    repeats: list[Comparison] = []

    def all_details() -> Iterator[str]:
        details = {name: Detail(Style(), told={}) for name in suites}
        for case in cases:
            told = same_change_as(case, details[case.suite].told)
            if told:
                repeats.append(case._replace(reasons=(told,)))
                continue
            is_open = len(shown) < _MAX_UNFOLDED
            shown.append(case)
            yield _details(
                case, suites[case.suite], details[case.suite], names_suite=names_suite, is_open=is_open
            )

    details = take_within(room, all_details())
    if len(details) < len(shown):
        details = take_within(room // 2, details)
        repeats.clear()  # the case that one points to may not be shown
    blocks = ["### Cases, worst first", *details]

    placed = {(case.suite, case.id) for case in shown[: len(details)] + repeats}
    remaining = [case for case in cases if (case.suite, case.id) not in placed] + repeats[:_MAX_REPEATS]
    rows = take_within(room - _size(details), (_case_row(case, names_suite) for case in remaining))
    if rows:
        blocks.append("\n".join(["| verdict | case | why |", "| --- | --- | --- |", *rows]))
    left_out = remaining[len(rows) :] + repeats[_MAX_REPEATS:]
    if left_out:
        blocks.append(f"Not shown: {outline.tally(left_out)}. The `--html` report has every case.")
    return blocks


def _size(blocks: Iterable[str]) -> int:
    return sum(len(block.encode()) + len(_BLOCK_SEPARATOR) for block in blocks)


def take_within(room: int, blocks: Iterable[str]) -> list[str]:
    """Return the first blocks, as many as fit in `room` bytes."""
    taken = []
    for block in blocks:
        room -= _size([block])
        if room < 0:
            break
        taken.append(block)
    return taken


def _summary(suite_report: SuiteReport) -> str:
    blocks = [f"### {code(suite_report.suite.name)}", " · ".join(suite_facts(suite_report))]
    table = metric_table(suite_report)
    if table.rows:
        blocks.append(table_block(table))
    tags = tag_table(suite_report)
    if tags.rows:
        blocks += filter(None, [table_block(tags), tags_left_out(suite_report)])

    items = []
    for failure in suite_report.failures:
        items.append(f"- ❌ {code(failure, _FAILURE_WIDTH)}")
    for warning in (*fallen_tags(suite_report), *suite_report.warnings):
        items.append(f"- ⚠️ {code(warning, _NOTE_WIDTH)}")
    for note in suite_notes(suite_report):
        items.append(f"- {_note(note)}")
    if items:
        blocks.append("\n".join(items))
    return _BLOCK_SEPARATOR.join(blocks)


def table_block(table: MetricTable) -> str:
    """Return a table of metrics."""
    alignments = ["---"] + ["---:"] * (len(table.headings) - 1)
    lines = [_table_row(map(html.escape, table.headings)), _table_row(alignments)]
    for row in table.rows:
        cells = [html.escape(cell) for cell in row.cells]
        if row.significant_change:
            cells[-1] = f"**{cells[-1]}**"
        lines.append(_table_row([_code_cell(row.metric), *cells]))
    return "\n".join(lines)


def _table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _note(note: SuiteNote) -> str:
    if note.details:
        note = note._replace(details=code(note.details, _NOTE_WIDTH))
    return str(note)


def _details(
    case: Comparison, suite_report: SuiteReport, detail: Detail, *, names_suite: bool, is_open: bool
) -> str:
    lines = case_lines(detail, case, suite_report.suite)
    if case.case and case.case.input is not None:
        lines.insert(0, f"# {clip(as_text(case.case.input), _LINE_WIDTH)}")
    name = html.escape(clip(_case_name(case, names_suite)))
    reason = html.escape(clip(case.reasons[0]))
    summary = f"{_failure_mark(case)}<b>{case.verdict}</b> <code>{name}</code> <code>{reason}</code>"
    opening = "<details open>" if is_open else "<details>"
    return f"{opening}<summary>{summary}</summary>\n\n{_fenced(lines, 'diff')}\n\n</details>"


def _case_row(case: Comparison, names_suite: bool) -> str:
    name = _code_cell(_case_name(case, names_suite))
    reasons = _code_cell(outline.reasons_line(case), _REASONS_WIDTH)
    return _table_row([_failure_mark(case) + case.verdict, name, reasons])


def _failure_mark(case: Comparison) -> str:
    return "❌ " if case.failed else ""


def _case_name(case: Comparison, names_suite: bool) -> str:
    if names_suite:
        return f"{case.suite}/{case.id}"
    return case.id


def _backticks_around(text: str, at_least: int) -> str:
    """Return a run of backticks that is longer than any in the text, so that the text cannot close it."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest_run + 1)


def _fenced(lines: Sequence[str], language: str) -> str:
    text = "\n".join(lines)
    fence = _backticks_around(text, at_least=3)
    return f"{fence}{language}\n{text}\n{fence}"


def code(text: str, width: int = _NAME_WIDTH) -> str:
    """Return text as a code span, in which nothing has any effect."""
    text = clip(text, width)
    if "`" not in text:
        return f"`{text}`"
    backticks = _backticks_around(text, at_least=1)
    return f"{backticks} {text} {backticks}"


def _code_cell(text: str, width: int = _NAME_WIDTH) -> str:
    # Parsers disagree on a backslash before a pipe, so a space is put between them.
    return code(text, width).replace("\\|", "\\ |").replace("|", "\\|")
