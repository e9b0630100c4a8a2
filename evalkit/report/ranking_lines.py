"""A ranking as lines of text: the results that entered, moved and left."""

from typing import NamedTuple

from evalkit.grade.ranking_rows import RankingRow
from evalkit.model import Diff
from evalkit.report.detail import Detail
from evalkit.report.differences import (
    has_aligned_rankings,
)
from evalkit.report.field_lines import field_lines
from evalkit.text import clip

_MIN_TITLE_WIDTH = 24
_RANKS_AND_GRADE_WIDTH = 30  # of a result's line


class _RankedResult(NamedTuple):
    """A result with its two ranks. One of them is None if the result entered or left."""

    row: RankingRow
    before: int | None
    after: int | None

    @property
    def mark(self) -> str:
        if self.before is None:
            return "+"
        if self.after is None:
            return "-"
        if self.before == self.after:
            return " "
        return "↑" if self.before > self.after else "↓"


def ranking_lines(
    detail: Detail, diff: Diff, before: list[RankingRow], after: list[RankingRow], *, whole: bool = False
) -> list[str]:
    """Return a line for each result that entered, moved or left. `whole` adds those that stayed."""
    results = _ranked_results(diff, before, after)
    if not whole:
        results = [result for result in results if result.before != result.after]

    def priority(index: int) -> tuple[bool, bool]:
        # Where there is no room for all, the labelled results are the ones that moved the metrics.
        result = results[index]
        is_on_both_sides = result.before is not None and result.after is not None
        return not result.row.grade, is_on_both_sides

    chosen = sorted(range(len(results)), key=priority)[: detail.max_lines]
    lines = [_result_line(detail, results[index]) for index in sorted(chosen)]
    return detail.with_count_of_rest(lines, len(results))


def view_lines(detail: Detail, diff: Diff, before: list[RankingRow], after: list[RankingRow]) -> list[str]:
    """Return a heading, and the view's changes as those of an output are shown."""
    fields = field_lines(detail._replace(subject="view"), diff.fields)
    return [detail.style("in the view:", "dim"), *ranking_lines(detail, diff, before, after), *fields]


def _result_line(detail: Detail, result: _RankedResult) -> str:
    if result.before == result.after:
        ranks = f"     {result.after:<3}"
    else:
        ranks = f"{result.before or '·':>2} → {result.after or '·':<3}"
    row = result.row
    key = clip(row.key, detail.width)
    line = detail.marked(result.mark, ranks) + f" {key}"
    if row.grade is not None:
        line += detail.style(f"  [grade {row.grade}]", "bold")
    if row.title:
        title_width = max(_MIN_TITLE_WIDTH, detail.width - len(key) - _RANKS_AND_GRADE_WIDTH)
        line += detail.style(f"  {clip(row.title, title_width)}", "dim")
    return line


def _ranked_results(diff: Diff, before: list[RankingRow], after: list[RankingRow]) -> list[_RankedResult]:
    """Return the new ranking's results in order, and then those that left."""
    if not has_aligned_rankings(diff):
        return [_RankedResult(row, rank, rank) for rank, row in enumerate(after, 1)]
    results = []
    for rank, (row, old_rank) in enumerate(zip(after, diff.came_from, strict=True), 1):
        results.append(_RankedResult(row, old_rank, rank))
    kept_ranks = set(diff.came_from)
    for old_rank, row in enumerate(before, 1):
        if old_rank not in kept_ranks:
            results.append(_RankedResult(row, old_rank, None))
    return results
