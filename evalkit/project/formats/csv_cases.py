"""Reads the records of a cases.csv or cases.tsv file, as a spreadsheet saves it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from evalkit import yaml_reader
from evalkit.errors import InvalidValue
from evalkit.files import display_path, error_at, read_input
from evalkit.project.case_fields import LIMIT_PREFIXES, limit_names
from evalkit.project.formats import field_names, judgements, spreadsheet, topics
from evalkit.project.formats.case_records import (
    FIELDS,
    SLICING_FIELDS,
    Records,
    field_name_problem,
)
from evalkit.project.formats.field_names import Columns
from evalkit.project.formats.reading import Reading
from evalkit.project.formats.spreadsheet import Row
from evalkit.text import short_repr

_ARGUMENT_PREFIX = "input."  # the column `input.depth` holds the keyword argument `depth`
_LIMIT_GROUP = r"^limits?[._:/]+(?=min_|max_)"  # `limit.min_kept` is the same column as `min_kept`


def read_records(path: Path, reading: Reading) -> Records:
    """Yield each record of the file, with its line."""
    return parse_records(read_input(path), path, reading)


def parse_records(text: str, path: Path, reading: Reading) -> Records:
    """Yield each row as a record, with its line. A table of judgements has a record for each query."""
    if not text.strip(",;\t \n"):
        return
    topic_rows = topics.id_rows(text)
    if topic_rows:
        yield from ((line, {"id": topic_id, "input": query}) for line, topic_id, query in topic_rows)
        return
    header, rows = _find_table(text, path, reading.columns)
    if header is None:
        raise error_at(
            path,
            1,
            "no header row. Name the column of queries `input`, or give its name in `columns`."
            " Only topics need none, if each line has an id, a tab and the text.",
        )
    if judgements.is_header(header[1], reading.columns):
        yield from judgements.read_records(header, rows, path, reading)
    else:
        yield from _read_cases(header, rows, path, reading)


def _find_table(text: str, path: Path, columns: Columns) -> tuple[Row | None, Iterator[Row]]:
    """Return a table's header and its rows. A header with one known name may be a title, so it comes last."""
    for is_header in (
        lambda titles: (
            _is_header(set(map(spreadsheet.column_name, titles)))
            or field_names.known_count(titles, columns) > 1
            or judgements.is_header(titles, columns)
        ),
        lambda titles: field_names.known_count(titles, columns) > 0 and len(titles - {""}) > 1,
        lambda titles: field_names.known_count(titles, columns) > 0,
    ):
        rows = spreadsheet.read_rows(text, path, is_header, spell=str.strip)
        header = next(rows, None)
        if header:
            break
    return header, rows


def _read_cases(header: Row, rows: Iterator[Row], path: Path, reading: Reading) -> Records:
    header_line, titles = header
    try:
        plan = reading.plan(titles)
        _refuse_repeats(title for title in titles if title in plan.fields)
        columns = _column_names([plan.fields.get(title, title) for title in titles], reading.measures)
    except InvalidValue as problem:
        raise error_at(path, header_line, problem) from None
    has_input_column = bool(plan.arguments) or any(map(_is_input_column, columns))
    own_titles = [
        title for title, name in zip(titles, columns, strict=True) if not name and title not in plan.fields
    ]
    for line, cells in rows:
        record = _row_as_record(columns, cells, path, line)
        values = dict(zip(titles, cells, strict=False))
        try:
            reading.complete(record, values, plan)
            if has_input_column and "input" not in record:
                raise InvalidValue(
                    "this row has no input. Fill it in, or remove the row if it is not a case."
                )
            reading.pass_over({title: values.get(title) for title in own_titles}, record)
        except InvalidValue as problem:
            reading.refuse(path, line, problem)
        else:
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
    names = [_column_name(title, limits) for title in titles]
    _refuse_repeats(filter(None, names))
    return names


def _refuse_repeats(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InvalidValue(f"the column {short_repr(name)} is given twice")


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
    if name and not name.startswith("#"):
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
