"""Reads a person's own pass or fail for some outputs, from a spreadsheet's CSV or from JSON Lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evalkit.files import error_at, read_input
from evalkit.model import Json
from evalkit.project.formats import spreadsheet
from evalkit.project.formats.strict_json import parse_json, read_json_lines
from evalkit.text import short_repr

_NAMES = {
    "case": ("case", "id", "case_id"),
    "label": ("label", "pass", "passed", "verdict", "human"),
    "suite": ("suite",),
    "assert": ("assert",),
    "output": ("output",),
}
_FIELD_OF_NAME = {name: field for field, names in _NAMES.items() for name in names}
_PASSES = {
    **dict.fromkeys(("pass", "passed", "true", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("fail", "failed", "false", "no", "n", "0", "0.0"), False),
}
_HOW = "Give each row a `case`, and a `label` of pass or fail."


class Label(NamedTuple):
    """One row of the file."""

    line: int
    case: str
    passed: bool | None  # None where it has not been filled in
    suite: str | None = None
    check: str | None = None  # one of the case's asserts; by default, all that the judge decides
    output: Json = None  # by default, today's


def read_labels(path: Path) -> list[Label]:
    """Return the labels in a file. Columns of other names are the user's own."""
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    rows = _json_rows(path) if is_json else _table_rows(path)
    labels = [_as_label(_known_fields(row, path, line), path, line) for line, row in rows]
    if all(label.passed is None for label in labels):
        raise error_at(path, 1, f"it has no label. {_HOW}")
    return labels


def _json_rows(path: Path) -> Iterator[tuple[int, list[tuple[str, Json]]]]:
    if path.suffix.lower() == ".json":
        document = parse_json(read_input(path), path)
        items = [(1, item) for item in (document if isinstance(document, list) else [document])]
    else:
        items = list(read_json_lines(path))
    for line, item in items:
        if not isinstance(item, dict):
            raise error_at(path, line, f"expected an object. {_HOW}")
        yield line, list(item.items())


def _table_rows(path: Path) -> Iterator[tuple[int, list[tuple[str, Json]]]]:
    rows = spreadsheet.read_rows(read_input(path), path, _is_header)
    header = next(rows, None)
    if header is None:
        raise error_at(path, 1, "no header row names the columns `case` and `label`. Add one.")
    for line, cells in rows:
        yield line, list(zip(header[1], cells, strict=False))


def _is_header(names: set[str]) -> bool:
    return {"case", "label"} <= {_FIELD_OF_NAME.get(name) for name in names}


def _known_fields(row: list[tuple[str, Json]], path: Path, line: int) -> dict[str, Json]:
    fields: dict[str, Json] = {}
    titles: dict[str, str] = {}
    for title, value in row:
        field = _FIELD_OF_NAME.get(spreadsheet.column_name(title))
        if field is None:
            continue
        if field in titles:
            raise error_at(
                path, line, f"{titles[field]!r} and {title!r} could both be the {field}. Rename one."
            )
        titles[field] = title
        if value not in (None, ""):
            fields[field] = value
    return fields


def _as_label(fields: dict[str, Json], path: Path, line: int) -> Label:
    if type(fields.get("case")) not in (str, int):
        raise error_at(path, line, f"this row names no case. {_HOW}")
    passed = None
    if "label" in fields:
        passed = _PASSES.get(str(fields["label"]).strip().lower())
        if passed is None:
            raise error_at(path, line, f"the label {short_repr(fields['label'])} is neither pass nor fail.")
    suite, check = (str(fields[name]) if name in fields else None for name in ("suite", "assert"))
    return Label(line, str(fields["case"]), passed, suite, check, fields.get("output"))
