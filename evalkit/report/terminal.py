"""The report for a terminal: what failed, why, the suite's means, and the next command."""

from collections.abc import Iterator, Sequence

from evalkit.files import display_path
from evalkit.model import Comparison, Report, SuiteReport
from evalkit.report import outline
from evalkit.report.case_detail import CaseDetail
from evalkit.report.style import Style
from evalkit.text import as_text, clip, count_of, escape_controls

DETAILED = 10  # cases told in full; the rest get a line
LISTED = {"error": 50, "stale": 50, "missing": 50, "regressed": 500}  # lines for each verdict, if not 10
_LOOKS = {"new": "cyan", "improved": "green", "changed": "yellow", "same": "dim"}


def render(
    report: Report, style: Style, *, listing: bool = False, full: bool = False, gated: bool = True
) -> str:
    """`listing` also shows the cases that did not change, and `full` leaves nothing out.

    Unless `gated`, the exit status does not depend on the report, so it is not said to have failed.
    """
    lines = []
    for part in sorted(report.suites, key=lambda part: part.ok):
        lines.append(
            f"{style(escape_controls(part.suite.name), 'bold')}  {style(' · '.join(outline.facts(part)), 'dim')}"
        )
        lines += _cases(part, style, listing, full)
        summary = list(_summary(part, style))
        lines += ["", *summary, ""] if summary else [""]
    if not gated:
        lines.append(style(f"Replayed {count_of(len(report.cases), 'case')}", "bold") + _tally(report))
    else:
        lines.append(
            style(outline.headline(report), "bold", "green" if report.ok else "red") + _tally(report)
        )
    steps = outline.next_steps(report)
    width = max((len(command) for command, _ in steps), default=0)
    lines += [f"  {command:<{width}}  {style(f'# {why}', 'dim')}" for command, why in steps]
    return "\n".join(lines)


def render_case(case: Comparison, part: SuiteReport, detail: CaseDetail, *, whole: bool = False) -> list[str]:
    question = as_text(case.case.input) if case.case and case.case.input is not None else ""
    title = f"{_title(case, detail.style)}  {detail.style(clip(question, 80), 'dim')}".rstrip()
    return [title, *(f"    {line}" for line in detail.lines(case, part.suite, whole=whole))]


def render_accepted(report: Report, style: Style) -> str:
    lines = []
    for part in report.suites:
        kept = [case for case in part.cases if case.verdict != "missing"]
        gone = len(part.cases) - len(kept)
        lines.append(
            f"Accepted {count_of(len(kept), 'case')} into {escape_controls(display_path(part.suite.baseline))}"
            + (f" ({outline.tally(kept)})" if kept else "")
            + (f", and removed {gone:,} that the suite no longer has" if gone else "")
        )
        warnings = [
            f"{clip(case.id)}: {escape_controls(limit)}, so `check` still fails. Mend it, or change the limit."
            for case in part.cases
            for limit in case.broken_limits
        ]
        failing = [case.id for case in part.cases if case.status == "fail"]
        if failing:
            warnings.append(
                f"Accepted as failing, so `check` lets them fail: {clip(', '.join(failing), 300)}"
            )
        lines += [
            f"  {style('!', 'yellow')} {text}"
            for text in (*warnings[:20], *map(escape_controls, part.warnings))
        ]
    return "\n".join(lines)


def _tally(report: Report) -> str:
    return f" ({tally})" if (tally := outline.tally(report.cases)) else ""


def _title(case: Comparison, style: Style) -> str:
    look = _LOOKS.get(case.verdict, "red")
    mark = style("✗", "red") if case.failed else style("·", "dim")
    return f"{mark} {style(f'{case.verdict:<9}', look)} {style(clip(case.id), 'bold')}"


def _cases(part: SuiteReport, style: Style, listing: bool, full: bool) -> Iterator[str]:
    # Without a baseline every case is new, which is no news.
    quiet = ("same",) if part.compared else ("same", "new")
    notable = outline.worst_first(case for case in part.cases if case.verdict not in quiet)
    others = [case for case in part.cases if case.verdict in quiet]
    if full:
        told, notable, others = notable + (others if listing else []), [], []
    else:
        told = [case for case in notable[:DETAILED] if case.failed or case.verdict != "new"]
        notable = [case for case in notable if not any(case is other for other in told)]
    detail = CaseDetail(style, most=None, width=200) if full else CaseDetail(style)
    for case in told:
        yield ""
        yield from render_case(case, part, detail, whole=full and listing)
    if not listing:  # a golden that fails as it did before is let through, but not in silence
        others = [case for case in others if case.status not in (None, "pass")]
    if notable or others:
        yield ""
    for verdict in outline.VERDICTS:
        group = [case for case in notable if case.verdict == verdict]
        yield from _briefly(group, LISTED.get(verdict, 10), style)
    yield from _briefly(others, 500 if listing else 20, style)


def _briefly(cases: Sequence[Comparison], most: int, style: Style) -> Iterator[str]:
    width = min(30, max((len(case.id) for case in cases[:most]), default=0))
    for case in cases[:most]:
        if case.verdict in ("same", "new"):
            why = f"{case.status or ''}  {outline.figures(case)}".strip()
        else:
            why = outline.gist(case)
        yield f"{_title(case, style)}{' ' * (width - len(case.id))}  {clip(why, 140)}".rstrip()
    if len(cases) > most:
        yield style(f"  … and {outline.tally(cases[most:])} (--verbose shows all)", "dim")


def _summary(part: SuiteReport, style: Style) -> Iterator[str]:
    table = [[escape_controls(cell) for cell in row] for row in outline.metric_table(part)]
    if len(table[0]) > 2:
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for number, (name, *cells, finding) in enumerate(table):
            row = "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), finding]).rstrip()
            looks = {"worse": ["red"], "better": ["green"]}.get(finding.rpartition(" ")[2], [])
            yield "  " + style(row, *(looks if number else ["dim"]))
    elif table[1:]:
        yield "  Means: " + "  ".join(f"{name} {mean}" for name, mean in table[1:])
    for note in outline.notes(part):
        yield f"  {style(clip(note, 500), 'dim')}"
    for warning in part.warnings:
        yield f"  {style('!', 'yellow')} {clip(warning, 500)}"
    for failure in part.failures:
        yield f"{style('✗', 'red')} {escape_controls(failure)}"
