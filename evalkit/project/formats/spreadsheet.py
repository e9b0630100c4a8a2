"""Reads a table as a spreadsheet saves it: with any delimiter, a title above the header, and empty rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

from evalkit.files import MAX_FILE_MB, error_at

Row: TypeAlias = tuple[int, list[str]]  # its line, and its cells

MAX_TITLE_LINES = 50
_DELIMITERS = ",;\t|"
_MAX_CELL_LENGTH = MAX_FILE_MB * 2**20


def column_name(title: str) -> str:
    """Return a column's title in one spelling, so that `Query ID` and `query-id` are both `query_id`."""
    return "_".join(title.lower().replace("-", " ").split())


def unquoted(cell: str) -> str:
    """Return a cell between tabs without the quotes that a spreadsheet adds. Programs write none."""
    if cell.startswith('"') and re.fullmatch(r'"(?:[^"]|"")*"', cell):
        return cell[1:-1].replace('""', '"')
    return cell


def read_rows(
    text: str, path: Path, is_header: Callable[[set[str]], bool], spell: Callable[[str], str] = column_name
) -> Iterator[Row]:
    """Yield the header and then each row, with trimmed cells. Yield nothing where there is no header.

    `is_header` is asked about the column names of each of the first lines, as `spell` gives them.
    """
    if re.match(r"```\w*\n", text):  # as pasted from a chat. The closing line would pass for a row
        raise error_at(path, 1, "this is the start of a Markdown code block. Remove its two ``` lines.")
    lines = io.StringIO(text).readlines()
    # The delimiter is the one that sets the header's known names apart, so none is guessed from the data.
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            names = {spell(title.replace('"', "")) for title in line.split(delimiter)}
            if is_header(names):
                return _parse_rows(lines[index:], delimiter, path, header_line=index + 1)
    return iter(())


def _parse_rows(lines: list[str], delimiter: str, path: Path, header_line: int) -> Iterator[Row]:
    # The csv module has one limit for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_LENGTH))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line  # where the next row starts; a row may take several lines
    try:
        header = [title.strip() for title in next(reader)]
        yield line, header
        line = header_line + reader.line_num
        for row in reader:
            cells = [cell.strip() for cell in row]
            if _has_cell_without_title(cells, header):
                problem = f"a cell has no column name. Add one, or put quotes around text with {delimiter!r}."
                raise error_at(path, line, problem)
            # Pasted sheets repeat the header. With one column, that could also be a value.
            is_repeated_header = cells == header and len(header) != 1
            if any(cells) and not is_repeated_header:
                yield line, cells
            line = header_line + reader.line_num
    except csv.Error as error:
        problem = f"not valid CSV: {error}. Close each quote, and double those inside a quoted cell."
        raise error_at(path, line, problem) from None


def _has_cell_without_title(cells: list[str], header: list[str]) -> bool:
    """Look for text that was cut at a delimiter. The first column may be an index that has no title."""
    for position in range(1, len(cells)):
        has_title = position < len(header) and header[position] != ""
        if cells[position] and not has_title:
            return True
    return False
