"""Tells from a log's first lines where its queries and their counts are."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from evalkit.errors import InvalidValue
from evalkit.project.formats.spreadsheet import MAX_TITLE_LINES, column_name
from evalkit.text import short_repr

NO_COUNTS = "none"  # in place of a column's name: each row is one search

# What analytics tools call these columns, the best first.
QUERY_NAMES = (
    *("query", "search_query", "query_text", "search_term", "searchterm", "top_queries", "queries"),
    *("search_terms", "search_keyword", "keyword", "keywords", "term", "q", "input", "question", "prompt"),
    *("search", "text"),
)
COUNT_NAMES = (
    *("count", "count(*)", "query_count", "search_count", "event_count", "weight", "searches"),
    *("total_searches", "total_unique_searches", "frequency", "freq", "occurrences", "cnt", "n"),
    *("search_volume", "volume", "traffic", "impressions"),
)
_DELIMITERS = "\t,;|"
_NUMBER = re.compile(r"[0-9][0-9.,'’ \xa0\u202f]*")
_COUNTED_LINE = re.compile(r" *[0-9]+(\s|$)")
_REQUEST_LINE = re.compile(r'"(GET|POST) \S+ HTTP/')
_NAME_THE_COLUMNS = (
    "Give it a header such as `query,count`, or name its columns with --query-column."
    " For a test set, name them as in --column input=NAME --column expected=NAME"
)


class Columns(NamedTuple):
    """The names of a table's columns, where the user has given them."""

    query: str | None = None
    count_name: str | None = None


class Layout(NamedTuple):
    """Where a log has its queries. Without a delimiter, each line is one."""

    delimiter: str | None = None
    query_at: int = 0
    count_at: int | None = None  # without a delimiter, 0 is a count before each query, as `uniq -c` writes
    header: tuple[str, ...] = ()
    skipped: int = 0  # lines before the first query
    unknown_number: str | None = None  # a column that may hold counts, where none is known to


def find_layout(lines: Sequence[str], is_table: bool, columns: Columns) -> Layout:
    """Return the layout of a log that starts with these lines. `is_table` is what its name says."""
    filled = [line for line in lines if line.strip(" \r\n" + _DELIMITERS)]
    if not filled:
        raise InvalidValue("it has no query")
    if _REQUEST_LINE.search(filled[0]):
        raise InvalidValue("it is a web server's log. Cut the queries out of it, one a line")
    layout = _by_header(lines, is_table, columns)
    if layout:
        return layout
    if columns.query:
        raise InvalidValue(f"it has no column {short_repr(columns.query)}")
    if all(map(_COUNTED_LINE.match, filled)) and any(line.startswith("  ") for line in filled):
        return Layout(count_at=0)
    for delimiter in _DELIMITERS:
        layout = _by_numbers([_cells(line, delimiter) for line in filled], delimiter)
        if layout:
            return layout
    for delimiter in _DELIMITERS if is_table else "\t":
        if 2 * sum(len(_cells(line, delimiter)) > 1 for line in filled) > len(filled):
            raise InvalidValue(f"it is not clear which column has the queries. {_NAME_THE_COLUMNS}")
    return Layout("," if is_table else None)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except (csv.Error, StopIteration):
        return []


def _by_header(lines: Sequence[str], is_table: bool, columns: Columns) -> Layout | None:
    """Look for a header, which may be below a title. One with several columns wins over a lone word."""
    query_names = [column_name(columns.query)] if columns.query else QUERY_NAMES
    lone = None
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        delimiter = max(_DELIMITERS, key=lambda each: (len(_cells(line, each)), each == ","))
        titles = _cells(line, delimiter)
        query_at = _position(query_names, titles)
        if query_at is None or any(map(_NUMBER.fullmatch, titles)):  # `search,12` is a row
            continue
        layout = Layout(delimiter, query_at, None, tuple(titles), index + 1)
        below = [_cells(row, delimiter) for row in lines[index + 1 :] if row.strip(" \r\n" + delimiter)]
        if len(titles) == 1:
            is_header = index == 0 or columns.query or (is_table and _follows_title(lines, index))
            if is_header and not lone:
                lone = layout
        elif is_table or 2 * sum(len(row) == len(titles) for row in below) > len(below):
            return _with_counts(layout, below, columns.count_name)
    if lone and not is_table:
        return Layout(skipped=lone.skipped)
    return lone and _with_counts(lone, [], columns.count_name)


def _follows_title(lines: Sequence[str], index: int) -> bool:
    """Say whether a line comes after a blank line or a comment, and so is no query among others."""
    above = lines[index - 1].strip()
    return not above.strip(_DELIMITERS) or above.startswith("#")


def _position(names: Sequence[str], titles: Sequence[str]) -> int | None:
    spelled = [column_name(title) for title in titles]
    return next((spelled.index(name) for name in names if name in spelled), None)


def _with_counts(layout: Layout, rows: Sequence[list[str]], count_name: str | None) -> Layout:
    if count_name == NO_COUNTS:
        return layout
    count_at = _position([column_name(count_name)] if count_name else COUNT_NAMES, layout.header)
    if count_at is not None:
        return layout._replace(count_at=count_at)
    if count_name:
        raise InvalidValue(f"it has no column {short_repr(count_name)}")
    for position, title in enumerate(layout.header):
        cells = [row[position] for row in rows if position < len(row)]
        if title and position != layout.query_at and cells and all(map(_NUMBER.fullmatch, cells)):
            return layout._replace(unknown_number=title)
    return layout


def _by_numbers(rows: Sequence[list[str]], delimiter: str) -> Layout | None:
    """Find a query and a count in each row, in either order, where there is no header."""
    if any(len(row) != 2 for row in rows):
        return None
    for count_at in (1, 0):
        if all(_NUMBER.fullmatch(row[count_at]) for row in rows):
            return Layout(delimiter, 1 - count_at, count_at)
    return None
