"""Reads the records of a cases.json or cases.jsonl file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalkit.files import error_at, read_input
from evalkit.model import Json
from evalkit.project.formats.case_records import (
    Records,
    as_list,
    as_record,
    field_name_problem,
    unread_answer_problem,
    with_slicing_fields,
)
from evalkit.project.formats.strict_json import parse_json, read_json_lines


def read_records(path: Path) -> Records:
    """Yield each record of the file, with its line."""
    for line, item in _read_items(path):
        record = as_record(item, path, line)
        if _is_beir_query(record):
            record["id"] = record.pop("_id")
            record["input"] = record.pop("text")
        for name in record:
            if name.startswith("#"):
                continue
            problem = field_name_problem(name)
            if problem:
                raise error_at(path, line, problem)
        problem = unread_answer_problem(record, record)
        if problem:
            raise error_at(path, line, problem)
        yield line, with_slicing_fields(record)


def _read_items(path: Path) -> Iterator[tuple[int, Json]]:
    if path.suffix.lower() == ".jsonl":
        yield from read_json_lines(path)
        return
    for item in as_list(parse_json(read_input(path), path), path):
        yield 1, item  # the JSON parser gives no positions


def _is_beir_query(record: dict[str, Any]) -> bool:
    if "input" in record or "id" in record:
        return False
    return "_id" in record and "text" in record
