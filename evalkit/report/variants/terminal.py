"""Variants side by side, for a terminal."""

from evalkit.compare.side_by_side import SideBySide, VariantReport
from evalkit.report.detail import Detail
from evalkit.report.metric_table import MetricTable
from evalkit.report.style import Style
from evalkit.report.terminal import render_case, step_lines, table_lines
from evalkit.report.variants import content
from evalkit.report.variants.tags import variant_tag_table
from evalkit.text import clip, escape_controls

_LINE_WIDTH = 500


def render(report: VariantReport, style: Style, *, full: bool = False) -> str:
    """Return the report. `full` adds how each case differs from the base."""
    lines = []
    for suite in report.suites:
        lines += [*_suite_lines(suite, style, full=full), ""]
    lines.append(style(content.headline(report), "bold", *(() if report.ok else ("red",))))
    return "\n".join([*lines, *step_lines(content.next_steps(report), style)])


def _suite_lines(suite: SideBySide, style: Style, *, full: bool) -> list[str]:
    lines = [style(escape_controls(suite.name), "bold")]
    width = max(map(len, suite.variants))
    for name, text in content.variant_lines(suite):
        lines.append(f"  {name:<{width}}  {style(clip(text, _LINE_WIDTH), 'dim')}")
    if full:
        lines += _case_lines(suite, style)
    table = content.variant_table(suite)
    if table.rows:
        lines += ["", *table_lines(_naming_each_metric_once(table, len(suite.reports)), style)]
    tags, left_out = variant_tag_table(suite, full=full)
    if tags.rows:
        lines += ["", *table_lines(_naming_each_metric_once(tags, len(suite.reports)), style)]
    if left_out:
        lines.append(style(f"  {left_out} (--verbose shows all)", "dim"))
    lines += [f"  {style('!', 'yellow')} {clip(text, _LINE_WIDTH)}" for text in content.warnings(suite)]
    return lines + [f"{style('✗', 'red')} {clip(text, _LINE_WIDTH)}" for text in content.failures(suite)]


def _naming_each_metric_once(table: MetricTable, group_size: int) -> MetricTable:
    rows = [row._replace(metric="") if index % group_size else row for index, row in enumerate(table.rows)]
    return table._replace(rows=rows)


def _case_lines(suite: SideBySide, style: Style) -> list[str]:
    detail = Detail.for_terminal(style, full=True)
    lines = []
    for row in suite.rows():
        for case, report in zip(row, suite.reports, strict=True):
            if case.verdict not in ("same", "new"):
                named = case._replace(id=f"{case.id} in {report.suite.variant}")
                lines += ["", *render_case(named, report, detail)]
    return lines
