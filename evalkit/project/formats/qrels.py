"""Labels kept apart from the cases, in TREC or BEIR form."""

from collections.abc import Iterator
from pathlib import Path

from evalkit.errors import EvalkitError, InvalidValue
from evalkit.files import display_path, error_at, read_input
from evalkit.model import Case
from evalkit.project.case_fields import grade
from evalkit.project.formats import spreadsheet
from evalkit.text import short_repr

_COLUMNS = (
    {"query_id", "qid"},
    {"corpus_id", "doc_id", "docid", "docno"},
    {"score", "relevance", "grade", "rel"},
)


def with_labels(cases: tuple[Case, ...], path: Path) -> tuple[Case, ...]:
    """The cases with the file's labels added to their own. Labels for other queries are passed over."""
    labels = read_qrels(path)
    if cases and not any(case.id in labels for case in cases):
        found = f"Its first query id is {short_repr(next(iter(labels)))}" if labels else "It is empty"
        raise EvalkitError(
            f"{display_path(path)}: no label is for a case of this suite. {found},"
            f" and the first case's id is {short_repr(cases[0].id)}. Give the cases the queries' ids."
        )
    for case in cases:
        for key, inline in (case.relevant or {}).items():
            if case.id in labels and (filed := labels[case.id].setdefault(key, inline)) != inline:
                raise EvalkitError(
                    f"{display_path(path)}: {short_repr(key)} has grade {filed} here, but {inline} in the case"
                    f" {short_repr(case.id)}. Keep one."
                )
    return tuple(case._replace(relevant=labels[case.id]) if case.id in labels else case for case in cases)


def read_qrels(path: Path) -> dict[str, dict[str, int]]:
    labels: dict[str, dict[str, int]] = {}
    for line, (query, key, text) in _judgments(path):
        try:
            if not query or not key:
                raise InvalidValue("a label needs both a query id and a document id")
            if labels.setdefault(query, {}).setdefault(key, value := grade(text)) != value:
                raise InvalidValue(
                    f"{short_repr(key)} has two grades for the query {short_repr(query)}. Keep one."
                )
        except InvalidValue as problem:
            raise error_at(path, line, problem) from None
    return labels


def _judgments(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Query, document and grade: by name under a header, as in BEIR, else by position, as in TREC."""
    text = read_input(path)
    rows = spreadsheet.rows(text, path, lambda names: all(names & column for column in _COLUMNS))
    if header := next(rows, None):
        names = [spreadsheet.column_name(cell.replace('"', "")) for cell in header[1]]
        found = [[index for index, name in enumerate(names) if name in column] for column in _COLUMNS]
        if any(len(each) != 1 for each in found):
            raise error_at(path, header[0], "expected one column each of query-id, corpus-id and score")
        for line, cells in rows:
            yield line, [cells[index] if index < len(cells) else "" for (index,) in found]
        return
    width = 0
    for line, row in enumerate(text.split("\n"), 1):
        if not (cells := row.split()) or cells[0].startswith("#"):
            continue
        if len(cells) not in (3, 4) or len(cells) != (width := width or len(cells)):
            problem = (
                "expected `query 0 document grade` (TREC), or a header of query-id, corpus-id, score (BEIR)"
            )
            raise error_at(path, line, f"{problem}, but this line has {len(cells)} columns")
        yield line, [cells[0], *cells[-2:]]
