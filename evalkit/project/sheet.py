"""The records of a CSV file saved from a spreadsheet."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from evalkit import yamlread
from evalkit.files import shown
from evalkit.project.fields import limit_names
from evalkit.project.reading import MAX_FILE_MB, error_at, read_text
from evalkit.project.records import FIELDS, Records, mistaken
from evalkit.project.wording import brief

_MAX_TITLE_LINES = 50


def from_csv(path: Path, measures: Sequence[str]) -> Records:
    lines = io.StringIO(read_text(path)).readlines()
    if not any(line.strip(",;\t \n") for line in lines):
        return
    start, delimiter = _find_header(lines, path)
    rows = _rows(lines[start:], delimiter, path, start)
    header = next(rows)[1]
    columns = _columns(header, measures, path, start + 1)
    for line, cells in rows:
        if cells == header or not any(cell.strip() for cell in cells):
            continue
        if any(cell.strip() for cell in cells[len(header) :]) or any(
            cell.strip() and not name.strip() for name, cell in zip(header[1:], cells[1:], strict=False)
        ):
            problem = (
                f"a cell has no column name. Name its column, or put quotes around text with {delimiter!r}."
            )
            raise error_at(path, line, problem)
        yield line, _record(dict(zip(columns, cells, strict=False)), path, line)


def _find_header(lines: list[str], path: Path) -> tuple[int, str]:
    """The header is the first line that names an input, and its delimiter is the one that sets that apart."""
    for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for delimiter in sorted(",;\t|", key=line.count, reverse=True):
            names = [cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)]
            if any(name.partition(".")[0] == "input" for name in names) or (
                "id" in names and len(set(names) & set(FIELDS)) > 1
            ):
                return number, delimiter
    raise error_at(path, 1, "no header row. Name the column of queries `input`.")


def _rows(lines: list[str], delimiter: str, path: Path, offset: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_MB << 20))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = offset + 1
    try:
        for cells in reader:
            yield line, cells
            line = offset + reader.line_num + 1
    except csv.Error as error:
        problem = f"not valid CSV: {error}. Close each quote, and double those inside a quoted cell."
        raise error_at(path, line, problem) from None


def _columns(header: list[str], measures: Sequence[str], path: Path, line: int) -> list[str]:
    """Each column's name as we spell it; empty for the user's own columns."""
    limits = {name.lower(): name for name in limit_names(measures)}
    columns: dict[str | int, None] = {}
    for index, cell in enumerate(header):
        name = "_".join(cell.lower().replace("-", " ").split())
        if name.startswith("input."):
            name = "input." + cell.strip()[len("input.") :]
        elif name.startswith(("min_", "max_")):
            name = limits.get(name, name)
        elif name not in FIELDS:
            if not name.startswith("#") and (problem := mistaken(cell.strip())):
                raise error_at(path, line, problem)
            name = ""
        if name in columns:
            raise error_at(path, line, f"the column {brief(name)} is given twice")
        columns[name or index] = None
    return [name if isinstance(name, str) else "" for name in columns]


def _record(cells: dict[str, str], path: Path, line: int) -> dict[str, Any]:
    record: dict[str, Any] = {}
    parts: dict[str, dict[str, str]] = {"input": {}, "limit": {}}
    for name, cell in cells.items():
        if not name or not (text := cell.strip()):
            continue
        if name.startswith("input."):
            parts["input"][name.removeprefix("input.")] = yamlread.Plain(text)
        elif name.startswith(("min_", "max_")):
            parts["limit"][name] = text
        elif name in ("relevant", "limit") or (name == "asserts" and text.startswith("[")):
            record[name] = yamlread.load(text, shown(path), line, by_hand=True)
        elif name == "asserts":
            record[name] = [each.strip() for each in text.split("\n") if each.strip()]
        else:
            record[name] = text
    for name, part in parts.items():
        if part and record.setdefault(name, part) is not part:
            raise error_at(path, line, f"`{name}` is given both whole and in columns of its parts. Keep one.")
    return record
