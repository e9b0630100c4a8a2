"""Reads a table with a row for each query, document and grade, as Quepid exports its judgements."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from evalkit.errors import InvalidValue
from evalkit.files import error_at
from evalkit.project.case_fields import read_grade
from evalkit.project.formats import spreadsheet
from evalkit.project.formats.case_records import Records, snake_case
from evalkit.project.formats.field_names import Columns
from evalkit.project.formats.reading import Reading
from evalkit.text import short_repr

_NAMES = {
    "input": ("query", "query_text"),
    "document": ("docid", "doc_id", "document_id"),
    "grade": ("rating", "grade", "judgement", "judgment", "relevance"),
    "id": ("query_id", "qid"),
}
_REQUIRED = ("input", "document", "grade")


def is_header(titles: Iterable[str], columns: Columns) -> bool:
    """Say whether these are the titles of a table of judgements."""
    return all(_matches(list(titles), field, columns) for field in _REQUIRED)


def read_records(
    header: spreadsheet.Row, rows: Iterable[spreadsheet.Row], path: Path, reading: Reading
) -> Records:
    """Yield a record for each query, with its labels. A row with no grade is not judged yet."""
    header_line, titles = header
    reading.note_names(titles)
    positions: dict[str, int] = {}
    for field in _NAMES:
        for position in _matches(titles, field, reading.columns):
            if positions.setdefault(field, position) != position:
                problem = f"two columns could be the `{field}`. Name one in `columns`."
                raise error_at(path, header_line, problem)
    skipped = {snake_case(name) for name in reading.columns.get("skip", ())}
    others = [
        (position, title)
        for position, title in enumerate(titles)
        if position not in positions.values() and snake_case(title) not in skipped
    ]

    records: dict[str, tuple[int, dict[str, Any]]] = {}
    for line, cells in rows:
        cells += [""] * (len(titles) - len(cells))
        row = {field: cells[position] for field, position in positions.items()}
        first: dict[str, Any] = {"id": row.get("id") or None, "input": row["input"], "relevant": {}}
        _, record = records.setdefault(row.get("id") or row["input"], (line, first))
        try:
            _add_label(record, row)
            if others:
                reading.pass_over({title: cells[position] for position, title in others}, record)
        except InvalidValue as problem:
            raise error_at(path, line, problem) from None
    yield from records.values()


def _matches(titles: Sequence[str], field: str, columns: Columns) -> list[int]:
    names = {snake_case(name) for name in columns.get(field, _NAMES[field])}
    return [position for position, title in enumerate(titles) if snake_case(title) in names]


def _add_label(record: dict[str, Any], row: dict[str, str]) -> None:
    query, document = row["input"], row["document"]
    if not query:
        raise InvalidValue("this row has no query. Fill it in, or remove the row.")
    if query != record["input"]:
        raise InvalidValue(f"the id {short_repr(record['id'])} is also that of another query. Change one.")
    if not row["grade"]:
        return
    if not document:
        raise InvalidValue("this row has a grade, but no document")
    grade = read_grade(row["grade"])
    if record["relevant"].setdefault(document, grade) != grade:
        message = f"{short_repr(document)} has two grades for the query {short_repr(query)}. Keep one."
        raise InvalidValue(message)
