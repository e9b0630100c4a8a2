"""Ranked results with all their fields, as the HTML page reads them."""

from collections.abc import Iterator, Sequence

from evalkit.grade.ranking import ranked_list
from evalkit.grade.ranking_rows import ranking_rows
from evalkit.model import Case, Json, Result, Suite
from evalkit.text import as_text, shorten

_BUDGET = 10_000_000  # characters of different texts in one report, after which fields are cut short
_FIELD_LENGTH = 2_000
_SHORT_FIELD_LENGTH = 100
_MAX_DEPTH = 3  # a value that is nested deeper is shown as JSON


class Texts:
    """The texts of a report's results. Many cases share a document, so each text is kept once."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._size = 0

    def number(self, text: str) -> int:
        """Return the text's place in the list, and add it if it is new."""
        if text not in self._numbers:
            self._numbers[text] = len(self._numbers)
            self._size += len(text)
        return self._numbers[text]

    def number_of_field(self, text: str) -> int:
        """Return the place of as much of a field's text as there is room for."""
        text = shorten(text, _FIELD_LENGTH)
        if self._size > _BUDGET and text not in self._numbers:
            text = shorten(text, _SHORT_FIELD_LENGTH)
        return self.number(text)

    def as_list(self) -> list[str]:
        """Return the texts in the order of their numbers."""
        return list(self._numbers)


def result_rows(
    result: Result | None, case: Case | None, suite: Suite, texts: Texts, kept: Sequence[int | None] = ()
) -> list[Json]:
    """Return each ranked result's grade, and the numbers of its key, title, and fields with their names.

    The results at the `kept` ranks get no fields, since today's ranking shows those.
    """
    if result is None:
        return []
    items = ranked_list(result.output, suite) or []
    kept_ranks = set(kept)
    rows = []
    for rank, (row, item) in enumerate(zip(ranking_rows(result, case, suite) or [], items, strict=True), 1):
        numbers = [texts.number(row.key), texts.number(row.title)]
        for name, text in () if rank in kept_ranks else named_values(item):
            if text not in (row.key, row.title):
                numbers += texts.number(name), texts.number_of_field(text)
        rows.append([row.grade, *numbers])
    return rows


def named_values(value: Json, without: Json = None, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Yield the path and the text of each field, but for the list `without`. A plain value has no path."""
    if isinstance(value, dict) and value and len(path) < _MAX_DEPTH:
        for name, field in value.items():
            yield from named_values(field, without, (*path, str(name)))
    elif not (without and value is without):
        yield ".".join(path), as_text(value)
