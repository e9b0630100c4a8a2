"""The report as a pull-request comment, worst cases first.

Whatever came from a case or an engine stands in code, where Markdown, HTML, links and @mentions are inert.
"""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from evalkit.model import Comparison, Report, SuiteReport
from evalkit.report import outline
from evalkit.report.case_detail import CaseDetail
from evalkit.report.style import Style
from evalkit.text import as_text, clip

LIMIT = 65_536  # of a GitHub comment. Bytes are counted here, which is never fewer than its characters.
_RESERVE = 300  # for the lines that say what was left out
_OPEN = 3  # cases unfolded


def render(report: Report) -> str:
    head = [
        f"## {'✅' if report.ok else '❌'} evalkit · {outline.headline(report)}",
        outline.tally(report.cases),
    ]
    summaries = (_summary(part) for part in sorted(report.suites, key=lambda part: part.ok))
    head += _within(LIMIT // 3, summaries)
    steps = [f"{clip(command, 200)}  # {why}" for command, why in outline.next_steps(report)[:9]]
    tail = ["### Next", _fenced(steps, "sh")] if steps else []

    parts = {part.suite.name: part for part in report.suites}
    cases = outline.worst_first(case for case in report.cases if case.verdict != "same")
    name_suite = len(parts) > 1
    room = LIMIT - _RESERVE - _size(head + tail)
    # The worst cases are told in full in half the room, or in all of it if that takes in every case.
    told = _within(room, (_case(c, parts[c.suite], name_suite, i < _OPEN) for i, c in enumerate(cases)))
    if len(told) < len(cases):
        told = _within(room // 2, told)
    rows = _within(room - _size(told), (_row(case, name_suite) for case in cases[len(told) :]))
    body = ["### Cases, worst first", *told] if cases else []
    if rows:
        body.append("\n".join(["| verdict | case | why |", "| --- | --- | --- |", *rows]))
    if rest := cases[len(told) + len(rows) :]:
        body.append(f"Not shown: {outline.tally(rest)}. The `--html` report has every case.")
    return "\n\n".join(head + body + tail) + "\n"


def _size(blocks: Iterable[str]) -> int:
    return sum(len(block.encode()) + 2 for block in blocks)


def _within(room: int, blocks: Iterable[str]) -> list[str]:
    taken = []
    for block in blocks:
        if (room := room - _size([block])) < 0:
            break
        taken.append(block)
    return taken


def _summary(part: SuiteReport) -> str:
    blocks = [f"### {_code(part.suite.name)}", " · ".join(outline.facts(part))]
    headings, *rows = outline.metric_table(part)
    if rows:
        table = [headings, ["---", *["---:"] * (len(headings) - 1)]]
        for name, *cells in rows:
            cells = [
                f"**{cell}**" if cell.startswith("significantly") else html.escape(cell) for cell in cells
            ]
            table.append([_cell(name), *cells])
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in table))
    if items := list(_remarks(part)):
        blocks.append("\n".join(f"- {item}" for item in items))
    return "\n\n".join(blocks)


def _remarks(part: SuiteReport) -> Iterator[str]:
    yield from (f"❌ {_code(failure, 300)}" for failure in part.failures)
    yield from (f"⚠️ {_code(warning, 500)}" for warning in part.warnings)
    for note in outline.notes(part):
        # A note that quotes names has our words before its first colon.
        ours, _, quoting = note.partition(": ")
        yield f"{ours}: {_code(quoting, 500)}" if quoting else ours


def _case(case: Comparison, part: SuiteReport, name_suite: bool, is_open: bool) -> str:
    lines = CaseDetail(Style()).lines(case, part.suite)
    if case.case and case.case.input is not None:
        lines.insert(0, f"# {clip(as_text(case.case.input), 200)}")
    name, why = (html.escape(clip(text)) for text in (_name(case, name_suite), case.reasons[0]))
    return (
        f"<details{' open' if is_open else ''}><summary>{'❌ ' if case.failed else ''}<b>{case.verdict}</b> "
        f"<code>{name}</code> <code>{why}</code></summary>\n\n{_fenced(lines, 'diff')}\n\n</details>"
    )


def _row(case: Comparison, name_suite: bool) -> str:
    why = _cell(outline.gist(case), 140)
    return f"| {'❌ ' if case.failed else ''}{case.verdict} | {_cell(_name(case, name_suite))} | {why} |"


def _name(case: Comparison, name_suite: bool) -> str:
    return f"{case.suite}/{case.id}" if name_suite else case.id


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _fenced(lines: Sequence[str], language: str) -> str:
    text = "\n".join(lines)
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _code(text: str, width: int = 100) -> str:
    text = clip(text, width)
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _cell(text: str, width: int = 100) -> str:
    # Parsers disagree on a backslash before a pipe, so a space is put between them.
    return _code(text, width).replace("\\|", "\\ |").replace("|", "\\|")
