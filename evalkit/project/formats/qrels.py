"""Reads labels that are kept apart from the cases, in the form of TREC, BEIR or Quepid."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from evalkit.errors import EvalkitError, InvalidValue
from evalkit.files import display_path, error_at, read_input
from evalkit.model import Case
from evalkit.project.case_fields import read_grade
from evalkit.project.formats import judgements, spreadsheet
from evalkit.project.formats.reading import Reading
from evalkit.project.formats.spreadsheet import Row
from evalkit.text import short_repr

# The names that a header may have for the query, the document and the grade.
_COLUMN_NAMES = (
    {"query_id", "qid"},
    {"corpus_id", "doc_id", "docid", "docno"},
    {"score", "relevance", "grade", "rel"},
)
_TREC_WIDTHS = (3, 4)  # the second of four columns is unused, and some files leave it out
_ACCENT_OR_INVISIBLE = r"[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]"
_SEPARATORS = r"[\s_\u2010-\u2015-]+"
_NEEDLESS_ZEROS = r"(?<![\d.,])0+(?=\d)|(?<=\d)[.,]0+$"


def with_labels(cases: tuple[Case, ...], path: Path) -> tuple[Case, ...]:
    """Return the cases with the file's labels added to their own. Labels for other queries are skipped."""
    labels = _labels_by_text(cases, path) or read_qrels(path)
    if cases and not any(case.id in labels for case in cases):
        contents = "It is empty"
        if labels:
            contents = f"Its first query id is {short_repr(next(iter(labels)))}"
        raise EvalkitError(
            f"{display_path(path)}: no label is for a case of this suite. {contents},"
            f" and the first case's id is {short_repr(cases[0].id)}. Give the cases the queries' ids."
        )
    _refuse_near_misses(labels.keys(), cases, path)
    labelled_cases = []
    for case in cases:
        if case.id in labels:
            _add_own_labels(labels[case.id], case, path)
            case = case._replace(relevant=labels[case.id])
        labelled_cases.append(case)
    return tuple(labelled_cases)


def read_qrels(path: Path) -> dict[str, dict[str, float]]:
    """Return the file's grades, by query id and then by document id."""
    labels: dict[str, dict[str, float]] = {}
    for line, (query, document, grade_text) in _read_judgments(path):
        if not query or not document:
            raise error_at(path, line, "a label needs both a query id and a document id")
        try:
            grade = read_grade(grade_text)
        except InvalidValue as problem:
            raise error_at(path, line, problem) from None
        grades = labels.setdefault(query, {})
        first_grade = grades.setdefault(document, grade)
        if first_grade != grade:
            message = f"{short_repr(document)} has two grades for the query {short_repr(query)}. Keep one."
            raise error_at(path, line, message)
    return labels


def _labels_by_text(cases: tuple[Case, ...], path: Path) -> dict[str, dict[str, float]]:
    """Return by case id the labels of a table that names queries by their text. Other files give none."""
    rows = spreadsheet.read_rows(read_input(path), path, lambda names: judgements.is_header(names, {}))
    header = next(rows, None)
    if header is None or is_header(set(map(spreadsheet.column_name, header[1]))):
        return {}
    ids_by_text = defaultdict(list)
    for case in cases:
        if isinstance(case.input, str):
            ids_by_text[case.input.strip()].append(case.id)
    labels = {}
    for _, record in judgements.read_records(header, rows, path, Reading()):
        # A query that no case has keeps its name, so that a near miss is noticed.
        for case_id in ids_by_text.get(record["input"], [record["id"] or record["input"]]):
            if case_id in labels:
                raise EvalkitError(
                    f"{display_path(path)}: two queries are for the case {short_repr(case_id)}"
                )
            labels[case_id] = dict(record["relevant"])
    return labels


def _refuse_near_misses(queries: Collection[str], cases: tuple[Case, ...], path: Path) -> None:
    """Refuse labels that would be skipped, though their query id is nearly that of a case."""
    case_ids = {case.id for case in cases}
    skipped = [query for query in queries if query not in case_ids]
    if not skipped:
        return
    id_by_loose_form = {}
    for case in cases:
        if isinstance(case.input, str) and case.id not in queries:  # the file may name it by its text
            id_by_loose_form[_loose_form(case.input)] = case.id
    id_by_loose_form.update({_loose_form(case.id): case.id for case in cases})
    for query in skipped:
        case_id = id_by_loose_form.get(_loose_form(query))
        if case_id is None:
            continue
        spell = ascii if _look_alike(query, case_id) else short_repr
        raise EvalkitError(
            f"{display_path(path)}: the labels for the query {spell(query)} would not be used, since the"
            f" case's id is {spell(case_id)}. Spell both alike, or, if it is another query, remove its rows."
        )


def _loose_form(query_id: str) -> str:
    """Return an id without what typing or a spreadsheet may change: `Q_01` is `q-1`, and `1.0` is `1`."""
    text = query_id
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(char for char in letters if not re.match(_ACCENT_OR_INVISIBLE, char))
    text = re.sub(_SEPARATORS, " ", text.casefold()).strip(" \"'")
    return re.sub(_NEEDLESS_ZEROS, "", text)


def _look_alike(first: str, second: str) -> bool:
    return unicodedata.normalize("NFKC", first) == unicodedata.normalize("NFKC", second)


def _add_own_labels(grades: dict[str, float], case: Case, path: Path) -> None:
    """Add a case's own labels to its grades from the file, and refuse any on which the two disagree."""
    for document, own_grade in (case.relevant or {}).items():
        file_grade = grades.setdefault(document, own_grade)
        if file_grade != own_grade:
            raise EvalkitError(
                f"{display_path(path)}: {short_repr(document)} has grade {file_grade} here,"
                f" but {own_grade} in the case {short_repr(case.id)}. Keep one."
            )


def _read_judgments(path: Path) -> Iterator[Row]:
    """Yield rows of query, document and grade: by name under a header (BEIR), else by position (TREC)."""
    text = read_input(path)
    rows = spreadsheet.read_rows(text, path, is_header)
    header = next(rows, None)
    if header is None:
        return _trec_judgments(text, path)
    return _beir_judgments(header, rows, path)


def is_header(names: set[str]) -> bool:
    """Say whether these are the column names of labels by query id."""
    return all(names & spellings for spellings in _COLUMN_NAMES)


def _beir_judgments(header: Row, rows: Iterator[Row], path: Path) -> Iterator[Row]:
    header_line, titles = header
    names = [spreadsheet.column_name(title.replace('"', "")) for title in titles]
    positions = []
    for spellings in _COLUMN_NAMES:
        matches = [position for position, name in enumerate(names) if name in spellings]
        if len(matches) != 1:
            raise error_at(path, header_line, "expected one column each of query-id, corpus-id and score")
        positions.append(matches[0])
    query, document, grade = positions
    for line, cells in rows:
        while len(cells) < len(titles):
            cells.append("")
        yield line, [cells[query], cells[document], cells[grade]]


def _trec_judgments(text: str, path: Path) -> Iterator[Row]:
    first_width = None
    for line, row in enumerate(text.split("\n"), 1):
        cells = row.split()
        if not cells or cells[0].startswith("#"):
            continue
        if first_width is None:
            first_width = len(cells)
        if len(cells) not in _TREC_WIDTHS or len(cells) != first_width:
            problem = (
                "expected `query 0 document grade` (TREC), or a header of query-id, corpus-id, score (BEIR),"
                f" but this line has {len(cells)} columns"
            )
            raise error_at(path, line, problem)
        yield line, [cells[0], cells[-2], cells[-1]]
