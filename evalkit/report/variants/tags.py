"""A suite's variants by tag, as the table and the lines that every format shows."""

from evalkit.compare.side_by_side import SideBySide
from evalkit.report.metric_table import MetricTable
from evalkit.report.tag_table import tag_metrics, tag_row, worst_tags_first
from evalkit.text import count_of

_MAX_ROWS = 16


def variant_tag_table(suite: SideBySide, *, full: bool = False) -> tuple[MetricTable, str]:
    """Return a row for each variant in the most telling tags, and words for the tags that are left out."""
    metrics = tag_metrics(suite.reports)
    tags = worst_tags_first(suite.reports) if metrics else []
    shown = tags if full else tags[: max(1, _MAX_ROWS // len(suite.reports))]
    rows = [tag_row(tag, report.suite.variant, metrics, report) for tag in shown for report in suite.reports]
    rest = len(tags) - len(shown)
    left_out = f"… and {count_of(rest, 'more tag')}" if rest else ""
    return MetricTable(("tag", "variant", *metrics, ""), rows, has_changes=True), left_out
