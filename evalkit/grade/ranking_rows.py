"""A ranked list as rows of key, title and grade, which reports show."""

from collections.abc import Mapping
from typing import NamedTuple

from evalkit.grade.ranking import key_text, ranked_list, result_name
from evalkit.model import Case, Json, Result, Suite

_TITLE_FIELDS = ("title", "name", "text", "snippet", "content")  # the best first
_MAX_TITLE_LENGTH = 200


class RankingRow(NamedTuple):
    """One result of a ranked list."""

    key: str
    title: str
    grade: float | None  # None where the result has no label


def ranking_rows(result: Result | None, case: Case | None, suite: Suite) -> list[RankingRow] | None:
    """Return the rows of a result's ranked list, or None where it has none."""
    if result is None:
        return None
    items = ranked_list(result.output, suite)
    if items is None:
        return None
    labels: Mapping[str, float] = {}
    if case and case.relevant:
        labels = case.relevant
    rows = []
    for index, item in enumerate(items):
        key = key_text(result_name(items, index, suite))
        rows.append(RankingRow(key, _title(item, key), labels.get(key)))
    return rows


def _title(item: Json, key: str) -> str:
    """Return one line that describes a result, and does not just repeat its key."""
    if not isinstance(item, dict):
        return ""
    for field in _TITLE_FIELDS:
        title = item.get(field)
        if isinstance(title, str) and title and title != key:
            return " ".join(title[:_MAX_TITLE_LENGTH].split())
    return ""
