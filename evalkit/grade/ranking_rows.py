"""A ranked list as rows of key, title and grade, which reports show."""

from typing import NamedTuple

from evalkit.grade.ranking import key_text, ranked_list, result_name
from evalkit.model import Case, Json, Result, Suite

_TITLES = ("title", "name", "text", "snippet", "content")


class RankingRow(NamedTuple):
    key: str
    title: str
    grade: int | None


def ranking_rows(result: Result | None, case: Case | None, suite: Suite) -> list[RankingRow] | None:
    """A result's ranking, or None where it has none."""
    items = ranked_list(result.output, suite) if result else None
    if items is None:
        return None
    labels = (case and case.relevant) or {}
    keys = (key_text(result_name(items, index, suite)) for index in range(len(items)))
    return [
        RankingRow(key, _title(item, key), labels.get(key)) for key, item in zip(keys, items, strict=True)
    ]


def _title(item: Json, key: str) -> str:
    if isinstance(item, dict):
        for name in _TITLES:
            if isinstance(title := item.get(name), str) and title and title != key:
                return " ".join(title[:200].split())
    return ""
