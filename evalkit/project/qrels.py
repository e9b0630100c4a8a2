"""Labels kept apart from the cases, in TREC or BEIR form."""

from dataclasses import replace
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.files import shown
from evalkit.model import Case
from evalkit.project.fields import grade
from evalkit.project.reading import error_at, read_text
from evalkit.project.wording import Invalid, brief

_HEADERS = ("score", "grade", "relevance", "rel", "label")


def with_labels(cases: tuple[Case, ...], path: Path) -> tuple[Case, ...]:
    """The cases with the file's labels added to their own. Labels for other queries are passed over."""
    labels = read_qrels(path)
    if cases and not any(case.id in labels for case in cases):
        found = f"Its first query id is {brief(next(iter(labels)))}" if labels else "It is empty"
        raise EvalkitError(
            f"{shown(path)}: no label is for a case of this suite. {found},"
            f" and the first case's id is {brief(cases[0].id)}. Give the cases the queries' ids."
        )
    for case in cases:
        for key, inline in (case.relevant or {}).items():
            if case.id in labels and (filed := labels[case.id].setdefault(key, inline)) != inline:
                raise EvalkitError(
                    f"{shown(path)}: {brief(key)} has grade {filed} here, but {inline} in the case"
                    f" {brief(case.id)}. Keep one."
                )
    return tuple(replace(case, relevant=labels[case.id]) if case.id in labels else case for case in cases)


def read_qrels(path: Path) -> dict[str, dict[str, int]]:
    labels: dict[str, dict[str, int]] = {}
    width = 0
    for line, text in enumerate(read_text(path).split("\n"), 1):
        cells = _cells(text.strip())
        if not cells or cells[0].startswith("#") or (not labels and cells[-1].lower() in _HEADERS):
            continue
        try:
            if len(cells) not in (3, 4):
                raise Invalid("expected `query 0 document grade` (TREC) or `query document grade` (BEIR)")
            if len(cells) != (width := width or len(cells)):
                raise Invalid(f"this line has {len(cells)} columns, but those above it have {width}")
            query, key, value = cells[0], cells[-2], grade(cells[-1])
            if labels.setdefault(query, {}).setdefault(key, value) != value:
                raise Invalid(f"{brief(key)} has two grades for the query {brief(query)}. Keep one.")
        except Invalid as problem:
            raise error_at(path, line, problem) from None
    return labels


def _cells(text: str) -> list[str]:
    """BEIR's ids may hold spaces and are quoted as in CSV; TREC's columns have any white space between."""
    if text.count("\t") != 2 or text.split(None, 2)[1] in ("0", "Q0") and " " in text:
        cells = text.split()
    else:
        cells = [cell.strip() for cell in text.split("\t")]
    if '"' not in text:
        return cells
    return [cell[1:-1].replace('""', '"') if cell[:1] == cell[-1:] == '"' else cell for cell in cells]
