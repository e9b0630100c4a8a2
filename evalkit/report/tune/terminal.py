"""What `tune` found, for a terminal."""

from evalkit.report.style import Style
from evalkit.report.terminal import step_lines, table_lines
from evalkit.report.tune import content
from evalkit.text import escape_controls
from evalkit.tuning.result import TuneReport, Tuning

_POINTS_SHOWN = 5


def render(report: TuneReport, style: Style, *, full: bool = False) -> str:
    """Return the report. `full` lists every point."""
    return "\n\n".join("\n".join(_suite_lines(each, style, full=full)) for each in report.suites.values())


def _suite_lines(tuning: Tuning, style: Style, *, full: bool) -> list[str]:
    lines = [f"{style(escape_controls(tuning.suite.name), 'bold')}  {style(content.subtitle(tuning), 'dim')}"]
    points = content.point_table(tuning, None if full else _POINTS_SHOWN)
    if points.rows:
        lines += ["", *table_lines(points, style)]
    lines += ["", *table_lines(content.score_table(tuning), style)]
    notes = [style(escape_controls(text), "dim") for text in content.remarks(tuning)]
    notes += [f"{style('!', 'yellow')} {escape_controls(text)}" for text in content.warnings(tuning)]
    lines += [f"  {note}" for note in (content.other_means(tuning), *notes) if note]
    lines += ["", style(content.headline(tuning), "bold")]
    lines.append(style(content.advice(tuning), "bold", "green" if tuning.recommended else "yellow"))
    if tuning.best:
        lines += ["", content.variant_table(tuning), "", *step_lines(content.next_steps(tuning), style)]
    return lines
