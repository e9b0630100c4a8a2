"""Reads a query log a line at a time, so that its size costs no memory."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

from evalkit.errors import EvalkitError, InvalidValue
from evalkit.files import display_path, error_at
from evalkit.interop.query_log.layout import NO_COUNTS, Columns, Layout, find_layout
from evalkit.project.formats.spreadsheet import unquoted
from evalkit.text import short_repr

_TABLE_SUFFIXES = (".csv", ".tsv")
_SUFFIXES = (*_TABLE_SUFFIXES, ".txt", ".log")
_RECORDING_START = re.compile(r'\s*(\{\s*"|interactions:|version: \d)')  # other tools' files, under any name
_FIRST_LINES = 200
_MOST_ROWS = 0.9
_MAX_DIGITS = 12
_MAX_COUNT = 10**_MAX_DIGITS
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,'’ \xa0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,]0+)?")
_NOT_UTF8 = re.compile("[\x00\ud800-\udfff]")
_TOTAL_NAMES = ("total", "totals", "grand total", "sum")
_NO_QUERY = ("", "(not set)", "(other)")  # the last two are Google Analytics' words


def is_query_log(path: Path) -> bool:
    """Say whether a file is to be imported as queries, and not as a recording."""
    if _suffix(path) not in _SUFFIXES or path.is_dir():
        return False
    try:
        with _open(path) as file:
            return not _RECORDING_START.match(file.read(200))
    except (OSError, EOFError, zlib.error):
        return True  # reading it will say why


class QueryLog:
    """One file of queries."""

    def __init__(self, path: Path, columns: Columns) -> None:
        self.path = path
        self.layout = Layout()
        self._columns = columns

    def searches(self) -> Iterator[tuple[str, int]]:
        """Yield each row's query, with how often it was searched for."""
        try:
            with _open(self.path) as file:
                lines = self._checked(file)
                first = list(islice(lines, _FIRST_LINES))
                self.layout = find_layout(first, _suffix(self.path) in _TABLE_SUFFIXES, self._columns)
                rest = chain(first[self.layout.skipped :], lines)
                yield from self._of_table(rest) if self.layout.delimiter else self._of_lines(rest)
        except InvalidValue as problem:
            raise EvalkitError(f"{display_path(self.path)}: {problem}.") from None
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise EvalkitError(f"{display_path(self.path)}: cannot read it: {reason}") from None

    def _checked(self, file: IO[str]) -> Iterator[str]:
        for number, line in enumerate(file, 1):
            if (not line.isascii() or "\x00" in line) and _NOT_UTF8.search(line):
                raise error_at(self.path, number, "this is not UTF-8 text. Save the file as UTF-8.")
            yield line

    def _of_lines(self, lines: Iterator[str]) -> Iterator[tuple[str, int]]:
        if self.layout.count_at is None:
            yield from ((line, 1) for line in lines)
            return
        for number, line in enumerate(lines, 1):
            words = line.split(maxsplit=1)
            if len(words) == 2:
                yield words[1], self._count(words[0], number)

    def _of_table(self, lines: Iterator[str]) -> Iterator[tuple[str, int]]:
        rows = self._queries_and_counts(lines)
        if self.layout.unknown_number:
            first = list(islice(rows, _FIRST_LINES))
            if len(set(first)) > _MOST_ROWS * len(first):  # a log of single searches would repeat itself
                raise InvalidValue(
                    f"its column {short_repr(self.layout.unknown_number)} may hold counts. "
                    "Name the column of counts with --count-column, "
                    f"or give --count-column {NO_COUNTS} if each row is one search"
                )
            rows = chain(first, rows)
        return rows if self.layout.count_at is None else _without_total(rows)

    def _queries_and_counts(self, lines: Iterator[str]) -> Iterator[tuple[str, int]]:
        delimiter, query_at, count_at, header, skipped, _ = self.layout
        width = len(header) or (1 if count_at is None else 2)
        for line, cells in self._rows(lines):
            query = cells[query_at].strip() if query_at < len(cells) else ""
            if query in _NO_QUERY:
                continue
            if width > 1 and header and query == header[query_at] and tuple(map(str.strip, cells)) == header:
                continue  # files that were joined repeat their header
            if len(cells) > width and any(cell.strip() for cell in cells[width:]):
                problem = f"this row has too many cells. Put quotes around text with {delimiter!r}."
                raise error_at(self.path, skipped + line, problem)
            if count_at is None:
                yield query, 1
            else:
                yield query, self._count(cells[count_at] if count_at < len(cells) else "", skipped + line)

    def _rows(self, lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's cells, with the line on which it ends."""
        delimiter = self.layout.delimiter or ","
        if delimiter == "\t":  # programs write these with no quoting, and spreadsheets with it
            for number, line in enumerate(lines, 1):
                yield number, list(map(unquoted, line.rstrip("\n").split("\t")))
            return
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield reader.line_num, cells
        except csv.Error as error:
            problem = f"not valid CSV: {error}. Close each quote, and double those inside a quoted cell."
            raise error_at(self.path, self.layout.skipped + reader.line_num, problem) from None

    def _count(self, text: str, line: int) -> int:
        """Read a count. It is whole, so 1,234 and 1.234 can only be thousands."""
        text = text.strip()
        if text.isdecimal() and len(text) < _MAX_DIGITS:
            return int(text)
        grouped = _THOUSANDS.fullmatch(text)
        try:
            count = float((text.replace(grouped[1], "") if grouped else text).replace(",", "."))
        except ValueError:
            count = -1.0
        if not (0 <= count <= _MAX_COUNT and count.is_integer()):
            raise error_at(
                self.path, line, f"a count must be a whole number from 0 up, not {short_repr(text)}"
            )
        return int(count)


def _without_total(rows: Iterator[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """Leave out a row that is named like a total and is the sum of the others, wherever it is."""
    total = 0
    suspects: Counter[str] = Counter()
    for query, count in rows:
        if query.lower().rstrip(":") in _TOTAL_NAMES:
            suspects[query] += count
        else:
            total += count
            yield query, count
    with_suspects = total + suspects.total()
    yield from ((query, count) for query, count in suspects.items() if count != with_suspects - count)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _open(path: Path) -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", errors="surrogateescape")
    return path.open(encoding="utf-8-sig", errors="surrogateescape")
