"""Reads the records of a cases.csv or cases.tsv file, as a spreadsheet saves it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalkit import yaml_reader
from evalkit.errors import InvalidValue
from evalkit.files import display_path, error_at, read_input
from evalkit.project.case_fields import LIMIT_PREFIXES, limit_names
from evalkit.project.formats import spreadsheet
from evalkit.project.formats.case_records import (
    FIELDS,
    SLICING_FIELDS,
    Records,
    field_name_problem,
    unread_answer_problem,
)
from evalkit.text import short_repr

_ARGUMENT_PREFIX = "input."  # the column `input.depth` holds the keyword argument `depth`
_LIMIT_GROUP = r"^limits?[._:/]+(?=min_|max_)"  # `limit.min_kept` is the same column as `min_kept`


def read_records(path: Path, measures: Sequence[str]) -> Records:
    """Yield each row as a record, with its line. Limits may name `measures`."""
    text = read_input(path)
    if not text.strip(",;\t \n"):
        return
    rows = spreadsheet.read_rows(text, path, _is_header)
    header = next(rows, None)
    if header is None:
        raise error_at(path, 1, "no header row. Name the column of queries `input`.")
    header_line, titles = header
    try:
        columns = _column_names(titles, measures)
    except InvalidValue as problem:
        raise error_at(path, header_line, problem) from None
    has_input_column = any(map(_is_input_column, columns))
    for line, cells in rows:
        record = _row_as_record(columns, cells, path, line)
        if has_input_column and "input" not in record:
            raise error_at(
                path, line, "this row has no input. Fill it in, or remove the row if it is not a case."
            )
        unread = {title: text for title, name, text in zip(titles, columns, cells, strict=False) if not name}
        unread_problem = unread_answer_problem(unread, record)
        if unread_problem:
            raise error_at(path, line, unread_problem)
        yield line, record


def _is_input_column(name: str) -> bool:
    return name == "input" or name.startswith(_ARGUMENT_PREFIX)


def _is_header(names: set[str]) -> bool:
    if any(map(_is_input_column, names)):
        return True
    return "id" in names and len(names.intersection((*FIELDS, *SLICING_FIELDS))) > 1


def _column_names(titles: list[str], measures: Sequence[str]) -> list[str]:
    """Return each column's name as evalkit spells it. The user's own columns get an empty name."""
    limits = {spreadsheet.column_name(name): name for name in limit_names(measures)}
    names = []
    seen = set()
    for title in titles:
        name = _column_name(title, limits)
        if name and name in seen:
            raise InvalidValue(f"the column {short_repr(name)} is given twice")
        seen.add(name)
        names.append(name)
    return names


def _column_name(title: str, limits: dict[str, str]) -> str:
    name = re.sub(_LIMIT_GROUP, "", spreadsheet.column_name(title))
    if name.startswith(_ARGUMENT_PREFIX):
        return _ARGUMENT_PREFIX + title[len(_ARGUMENT_PREFIX) :]  # an argument keeps its spelling
    if name.startswith(LIMIT_PREFIXES):
        return limits.get(name, name)
    if name in FIELDS:
        return name
    if name in SLICING_FIELDS:
        return SLICING_FIELDS[name]
    if not name.startswith("#"):
        problem = field_name_problem(title)
        if problem:
            raise InvalidValue(problem)
    return ""


def _row_as_record(columns: list[str], cells: list[str], path: Path, line: int) -> dict[str, Any]:
    record: dict[str, Any] = {}
    arguments: dict[str, str] = {}
    limits: dict[str, str] = {}
    for name, text in zip(columns, cells, strict=False):
        if not name or not text:
            continue
        if name.startswith(_ARGUMENT_PREFIX):
            arguments[name.removeprefix(_ARGUMENT_PREFIX)] = yaml_reader.Plain(text)  # so 3 is a number
        elif name.startswith(LIMIT_PREFIXES):
            limits[name] = text
        elif name in ("relevant", "limit") or (name == "asserts" and text.startswith("[")):
            record[name] = yaml_reader.load(text, display_path(path), line, by_hand=True)
        elif name == "asserts":
            record[name] = [part.strip() for part in text.split("\n") if part.strip()]
        else:
            record[name] = text
    for name, parts in (("input", arguments), ("limit", limits)):
        if not parts:
            continue
        if name in record:
            raise error_at(path, line, f"`{name}` is given both whole and in columns of its parts. Keep one.")
        record[name] = parts
    return record
