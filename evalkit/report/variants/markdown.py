"""Variants side by side, as a pull-request comment."""

from evalkit.compare.side_by_side import SideBySide, VariantReport
from evalkit.report.markdown import MAX_BYTES, code, next_blocks, table_block, take_within
from evalkit.report.variants import content
from evalkit.report.variants.tags import variant_tag_table

_LINE_WIDTH = 500


def render(report: VariantReport) -> str:
    """Return the report as Markdown that fits in one GitHub comment."""
    blocks = [f"## {'✅' if report.ok else '❌'} evalkit · {content.headline(report)}"]
    blocks += take_within(MAX_BYTES * 9 // 10, map(_suite_block, report.suites))
    return "\n\n".join([*blocks, *next_blocks(content.next_steps(report))]) + "\n"


def _suite_block(suite: SideBySide) -> str:
    variants = [f"- {code(name)}: {code(text, _LINE_WIDTH)}" for name, text in content.variant_lines(suite)]
    table = content.variant_table(suite)
    notes = [f"- ❌ {code(text, _LINE_WIDTH)}" for text in content.failures(suite)]
    notes += [f"- ⚠️ {code(text, _LINE_WIDTH)}" for text in content.warnings(suite)]
    blocks = [f"### {code(suite.name)}", "\n".join(variants), table_block(table) if table.rows else ""]
    tags, left_out = variant_tag_table(suite)
    blocks += [table_block(tags) if tags.rows else "", left_out]
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes)]))
