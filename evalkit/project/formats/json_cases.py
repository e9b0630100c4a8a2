"""Reads the records of a cases.json or cases.jsonl file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evalkit.errors import InvalidValue
from evalkit.files import read_input
from evalkit.model import Json
from evalkit.project.formats.case_records import (
    FIELDS,
    SLICING_FIELDS,
    Records,
    as_list,
    as_record,
    field_name_problem,
    with_slicing_fields,
)
from evalkit.project.formats.reading import Reading
from evalkit.project.formats.strict_json import parse_json, read_json_lines


def read_records(path: Path, reading: Reading) -> Records:
    """Yield each record of the file, with its line."""
    if path.suffix.lower() == ".jsonl":
        return to_records(read_json_lines(path), path, reading)
    return parse_document(read_input(path), path, reading)


def parse_document(text: str, path: Path, reading: Reading) -> Records:
    """Yield each record of a JSON list. The parser gives no positions, so each is on line 1."""
    return to_records(((1, item) for item in items_of(parse_json(text, path), path)), path, reading)


def items_of(document: Json, path: Path) -> list[Any]:
    """Return a document's list of cases. Quepid keeps its own under `queries`."""
    if not (isinstance(document, dict) and isinstance(document.get("queries"), list)):
        return as_list(document, path)
    records = [as_record(item, path, 1) for item in document["queries"]]
    return [{"relevant" if name == "ratings" else name: each[name] for name in each} for each in records]


def to_records(items: Iterable[tuple[int, Json]], path: Path, reading: Reading) -> Records:
    """Yield the record that each item stands for, with its line."""
    for line, item in items:
        try:
            record = _to_record(as_record(item, path, line), reading)
        except InvalidValue as problem:
            reading.refuse(path, line, problem)
        else:
            yield line, record


def _to_record(values: dict[str, Any], reading: Reading) -> dict[str, Any]:
    if (
        isinstance(values.get("vars"), dict)
        and "input" not in values
        and ("assert" in values or "id" not in values)
    ):
        return reading.promptfoo_test(values)
    if _is_beir_query(values) and "input" not in reading.columns:
        values["input"] = values.pop("text")
    plan = reading.plan(values)
    record = {}
    for name, value in values.items():
        field = plan.fields.get(name, name)
        if not field or field.startswith("#"):
            continue
        problem = field_name_problem(field)
        if problem:
            raise InvalidValue(problem)
        record[field] = value
    reading.complete(record, values, plan)
    own = {
        name: value
        for name, value in record.items()
        if name not in FIELDS and name.lower() not in SLICING_FIELDS
    }
    reading.pass_over(own, record)
    return with_slicing_fields(record)


def _is_beir_query(record: dict[str, Any]) -> bool:
    if "input" in record or "id" in record:
        return False
    return "_id" in record and "text" in record
