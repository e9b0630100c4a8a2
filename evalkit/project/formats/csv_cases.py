"""The records of a CSV file saved from a spreadsheet."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalkit import yaml_reader
from evalkit.files import display_path, error_at, read_input
from evalkit.project.case_fields import limit_names
from evalkit.project.formats import spreadsheet
from evalkit.project.formats.records import FIELDS, Records, mistaken
from evalkit.text import short_repr


def from_csv(path: Path, measures: Sequence[str]) -> Records:
    text = read_input(path)
    if not text.strip(",;\t \n"):
        return
    rows = spreadsheet.rows(text, path, _is_header)
    if not (first := next(rows, None)):
        raise error_at(path, 1, "no header row. Name the column of queries `input`.")
    columns = _columns(first[1], measures, path, first[0])
    has_inputs = any(map(_is_input, columns))
    for line, cells in rows:
        record = _record(dict(zip(columns, cells, strict=False)), path, line)
        if has_inputs and "input" not in record:
            raise error_at(
                path, line, "this row has no input. Fill it in, or remove the row if it is no case."
            )
        yield line, record


def _is_input(name: str) -> bool:
    return name.partition(".")[0] == "input"


def _is_header(names: set[str]) -> bool:
    return any(map(_is_input, names)) or ("id" in names and len(names.intersection(FIELDS)) > 1)


def _columns(header: list[str], measures: Sequence[str], path: Path, line: int) -> list[str]:
    """Each column's name as we spell it; empty for the user's own columns."""
    limits = {spreadsheet.column_name(name): name for name in limit_names(tuple(measures))}
    columns: dict[str | int, None] = {}
    for index, cell in enumerate(header):
        name = re.sub(r"^limits?[._:/]+(?=min_|max_)", "", spreadsheet.column_name(cell))
        if name.startswith("input."):
            name = "input." + cell[len("input.") :]
        elif name.startswith(("min_", "max_")):
            name = limits.get(name, name)
        elif name not in FIELDS:
            if not name.startswith("#") and (problem := mistaken(cell)):
                raise error_at(path, line, problem)
            name = ""
        if name in columns:
            raise error_at(path, line, f"the column {short_repr(name)} is given twice")
        columns[name or index] = None
    return [name if isinstance(name, str) else "" for name in columns]


def _record(cells: dict[str, str], path: Path, line: int) -> dict[str, Any]:
    record: dict[str, Any] = {}
    parts: dict[str, dict[str, str]] = {"input": {}, "limit": {}}
    for name, text in cells.items():
        if not name or not text:
            continue
        if name.startswith("input."):
            parts["input"][name.removeprefix("input.")] = yaml_reader.Plain(text)
        elif name.startswith(("min_", "max_")):
            parts["limit"][name] = text
        elif name in ("relevant", "limit") or (name == "asserts" and text.startswith("[")):
            record[name] = yaml_reader.load(text, display_path(path), line, by_hand=True)
        elif name == "asserts":
            record[name] = [each.strip() for each in text.split("\n") if each.strip()]
        else:
            record[name] = text
    for name, part in parts.items():
        if part and record.setdefault(name, part) is not part:
            raise error_at(path, line, f"`{name}` is given both whole and in columns of its parts. Keep one.")
    return record
