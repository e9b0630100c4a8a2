"""A table as a spreadsheet saves it: any delimiter, a title above the header, empty rows."""

import csv
import io
from collections.abc import Callable, Iterator
from pathlib import Path

from evalkit.files import MAX_FILE_MB, error_at

MAX_TITLE_LINES = 50


def column_name(cell: str) -> str:
    return "_".join(cell.lower().replace("-", " ").split())


def rows(text: str, path: Path, is_header: Callable[[set[str]], bool]) -> Iterator[tuple[int, list[str]]]:
    """The header and then each row, with their lines and trimmed cells. Nothing where there is no header."""
    lines = io.StringIO(text).readlines()
    # The delimiter is the one that sets the header's known names apart, so none is guessed from the data.
    for start, line in enumerate(lines[:MAX_TITLE_LINES]):
        for delimiter in sorted(",;\t|", key=line.count, reverse=True):
            if is_header({column_name(cell.replace('"', "")) for cell in line.split(delimiter)}):
                return _rows(lines[start:], delimiter, path, start)
    return iter(())


def _rows(lines: list[str], delimiter: str, path: Path, offset: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_MB << 20))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = offset + 1
    try:
        header = [cell.strip() for cell in next(reader)]
        yield line, header
        line = offset + reader.line_num + 1
        for row in reader:
            cells = [cell.strip() for cell in row]
            # The first column may be an index with no name. Any other such cell is text cut at a delimiter.
            if any(
                cell and not (index < len(header) and header[index])
                for index, cell in enumerate(cells[1:], 1)
            ):
                problem = f"a cell has no column name. Add one, or put quotes around text with {delimiter!r}."
                raise error_at(path, line, problem)
            if any(cells) and (cells != header or len(header) == 1):  # pasted sheets repeat the header
                yield line, cells
            line = offset + reader.line_num + 1
    except csv.Error as error:
        problem = f"not valid CSV: {error}. Close each quote, and double those inside a quoted cell."
        raise error_at(path, line, problem) from None
