"""The CSV file that takes results to a spreadsheet, and their grades back."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from evalkit.errors import EvalkitError
from evalkit.files import display_path, error_at
from evalkit.labelling.candidates import Candidate
from evalkit.labelling.cells import Ref, as_cell, encode_ref
from evalkit.project.formats import spreadsheet
from evalkit.text import as_text, shorten

_COLUMNS = ("suite", "case", "input", "key", "title", "text", "grade", "ref")
_BOM = "\ufeff"  # without it, Excel does not read a file as UTF-8
_MAX_TEXT_LENGTH = 5000  # a cell holds 32,767 characters, and one may be spelled out as six


class GradedRow(NamedTuple):
    """The cells that say what a row is about, and its grade. Those of absent columns are empty."""

    line: int
    suite: str
    case: str
    key: str
    grade: str
    ref: str


def format_sheet(candidates: Iterable[Candidate]) -> str:
    """Return the text of a file with a row for each candidate, and no grades."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for each in candidates:
        query = " ".join(as_text(each.case.input).split())
        query, title, body = (shorten(prose, _MAX_TEXT_LENGTH) for prose in (query, each.title, each.text))
        ref = Ref(each.suite.name, each.case.id, each.key)
        cells = map(as_cell, (ref.suite, ref.case, query, ref.key, title, body))
        writer.writerow([*cells, "", encode_ref(ref)])
    return _BOM + text.getvalue()


def read_graded_rows(path: Path) -> list[GradedRow]:
    """Return the rows that have a grade."""
    try:
        # Excel's plain "CSV" is not UTF-8. That spoils only text that is not read, since a ref is ASCII.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise EvalkitError(f"{display_path(path)}: cannot read it: {error.strerror}") from None
    rows = spreadsheet.read_rows(text, path, _is_header)
    header_line, titles = next(rows, (1, []))
    if not titles:
        raise error_at(path, 1, "no header names the columns case, key and grade. Save it as CSV UTF-8.")
    names = list(map(spreadsheet.column_name, titles))
    columns = GradedRow._fields[1:]
    for name in columns:
        if names.count(name) > 1:
            raise error_at(path, header_line, f"the column `{name}` is given twice. Keep one.")
    graded = []
    for line, cells in rows:
        by_name = dict(zip(names, cells, strict=False))
        if by_name.get("grade"):
            graded.append(GradedRow(line, *(by_name.get(name, "") for name in columns)))
    return graded


def _is_header(names: set[str]) -> bool:
    return names >= {"case", "key", "grade"} or names >= {"ref", "grade"}
