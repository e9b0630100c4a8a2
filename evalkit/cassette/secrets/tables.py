"""Visits the cells of tables, whose names stand apart from their values: CSV, and JSON with `columns`."""

import csv
import io
import json
from collections.abc import Callable
from contextlib import suppress

from evalkit.model import Json

IsNamed = Callable[[str], bool]
Rewrite = Callable[[str, Json], Json]  # gets a column's name and a cell

_HEADER_KEYS = ("columns", "headers", "header", "fields")
_DELIMITERS = ",;\t"


def rewrite_csv(text: str, is_named: IsNamed, rewrite: Rewrite) -> str:
    """Return CSV with the cells of its named columns rewritten. Any other text is kept."""
    first_line = text.partition("\n")[0]
    delimiter = max(_DELIMITERS, key=first_line.count)
    with suppress(csv.Error):
        header = next(csv.reader([first_line.lstrip("\ufeff")], delimiter=delimiter), [])
        if any(map(is_named, header)):
            first, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
            rewritten = [_row(header, row, is_named, rewrite) for row in rows]
            if rewritten != rows:
                written = io.StringIO()
                line_end = "\r\n" if first_line.endswith("\r") else "\n"
                csv.writer(written, delimiter=delimiter, lineterminator=line_end).writerows(
                    [first, *rewritten]
                )
                return written.getvalue()
    return text


def rewrite_json_tables(text: str, is_named: IsNamed, rewrite: Rewrite) -> str:
    """Return JSON with the cells of its tables' named columns rewritten."""
    if any(f'"{key}"' in text for key in _HEADER_KEYS):
        with suppress(ValueError, RecursionError):
            value = json.loads(text)
            rewritten = _within(value, is_named, rewrite)
            if rewritten != value:
                return json.dumps(rewritten, ensure_ascii=text.isascii())
    return text


def _within(value: Json, is_named: IsNamed, rewrite: Rewrite) -> Json:
    if isinstance(value, list):
        return [_within(item, is_named, rewrite) for item in value]
    if not isinstance(value, dict):
        return value
    columns: list[Json] = next((value[key] for key in _HEADER_KEYS if isinstance(value.get(key), list)), [])
    header = [str(column.get("name") if isinstance(column, dict) else column) for column in columns]
    fields = {}
    for key, item in value.items():
        if header and isinstance(item, list) and all(isinstance(row, list) for row in item):
            fields[key] = [_row(header, row, is_named, rewrite) for row in item]
        else:
            fields[key] = _within(item, is_named, rewrite)
    return fields


def _row(header: list[str], row: list[Json], is_named: IsNamed, rewrite: Rewrite) -> list[Json]:
    named = [rewrite(name, cell) if is_named(name) else cell for name, cell in zip(header, row, strict=False)]
    return [*named, *row[len(header) :]]
