"""A suite's means and changes by tag, as the table and the lines that every format shows."""

import math
from collections.abc import Sequence

from evalkit.metric_kinds import improvement, is_quality, worth_showing
from evalkit.model import Slice, SuiteReport
from evalkit.report.metric_table import MetricRow, MetricTable, format_mean, format_p
from evalkit.text import clip, count_of, shorten

MAX_TAGS = 10  # rows, unless all are asked for
_MAX_METRICS = 4
_MAX_FALLEN = 5
_TAG_WIDTH = 40


def tag_table(report: SuiteReport, limit: int | None = MAX_TAGS) -> MetricTable:
    """Return a row for each of the most telling tags. It has no rows where no case has a tag."""
    metrics = tag_metrics([report])
    tags = worst_tags_first([report])[:limit] if metrics else []
    rows = [tag_row(tag, str(report.tags[tag].cases), metrics, report) for tag in tags]
    return MetricTable(("tag", "cases", *metrics, ""), rows, has_changes=True)


def tags_left_out(report: SuiteReport, limit: int | None = MAX_TAGS) -> str:
    """Count the tags that the table has no room for, or return "" where it has all."""
    rest = len(report.tags) - (limit or len(report.tags))
    return f"… and {count_of(rest, 'more tag')}" if rest > 0 and report.means else ""


def tag_metrics(reports: Sequence[SuiteReport]) -> list[str]:
    """Choose the columns: the quality metrics and those that moved, or else the first that say something."""
    moved = [name for each in reports for name, shift in each.shifts.items() if shift.finding != "unchanged"]
    fallen = [name for each in reports for part in each.tags.values() for name in part.fell]
    quality = list(filter(is_quality, reports[0].means))
    chosen = list(dict.fromkeys([*fallen, *quality, *moved] or worth_showing(reports[0].means)))
    order = {name: position for position, name in enumerate(reports[0].means)}
    return sorted(chosen[:_MAX_METRICS], key=lambda name: order.get(name, len(order)))


def worst_tags_first(reports: Sequence[SuiteReport]) -> list[str]:
    """Sort the tags: those that fell, those that rose, and then the others by their number of cases."""
    ranked = [(_rank(part, report), tag) for report in reports for tag, part in report.tags.items()]
    return list(dict.fromkeys(tag for _, tag in sorted(ranked)))


def tag_row(tag: str, second_cell: str, metrics: Sequence[str], report: SuiteReport) -> MetricRow:
    """Return a tag's row: each mean with its change, and what the test found."""
    part = report.tags.get(tag, Slice(0))
    cells = [second_cell, *(_cell(metric, part) for metric in metrics)]
    gains = _significant_gains(part, report)
    name = shorten(tag, _TAG_WIDTH)
    if not gains:
        return MetricRow(name, [*cells, ""])
    if min(gains) < 0:
        return MetricRow(name, [*cells, "significantly worse"], "worse")
    return MetricRow(name, [*cells, "significantly better"], "better")


def fallen_tags(report: SuiteReport) -> list[str]:
    """Return a line for each of the first tags that fell while the whole held."""
    tags = [tag for tag in worst_tags_first([report]) if report.tags[tag].fell]
    lines = []
    for tag in tags[:_MAX_FALLEN]:
        part = report.tags[tag]
        metric = part.fell[0]
        shift = part.shifts[metric]
        before, after = (
            format_mean(metric, mean, change=shift.change) for mean in (shift.before, shift.after)
        )
        lines.append(
            f"The tag {clip(tag, _TAG_WIDTH)} fell, though the whole did not significantly: "
            f"{metric} {before} → {after} in {count_of(part.cases, 'case')} (p {format_p(shift.p_holm)})."
        )
    if len(tags) > _MAX_FALLEN:
        lines.append(f"So did {count_of(len(tags) - _MAX_FALLEN, 'more tag')}.")
    return lines


def _cell(metric: str, part: Slice) -> str:
    shift = part.shifts.get(metric)
    if shift and shift.finding != "unchanged":
        change = format_mean(metric, shift.change, signed=True, change=shift.change)
        return f"{format_mean(metric, shift.after)} ({change})"
    return format_mean(metric, part.means[metric]) if metric in part.means else ""


def _significant_gains(part: Slice, report: SuiteReport) -> list[float]:
    gains = []
    for metric, shift in part.shifts.items():
        if is_quality(metric) and shift.finding == "significant":
            gains.append(improvement(metric, shift.change, report.suite))
    return gains


def _rank(part: Slice, report: SuiteReport) -> tuple[bool, bool, bool, float, int]:
    # A mean of few cases moves far by chance, so a change counts by the root of their number.
    gains = [
        improvement(metric, shift.change, report.suite) * math.sqrt(part.cases)
        for metric, shift in part.shifts.items()
        if is_quality(metric) and shift.change
    ]
    worst = min(gains, default=0)
    is_significant = bool(_significant_gains(part, report))
    return not part.fell, not is_significant, worst >= 0, -abs(worst), -part.cases
