"""Outputs made elsewhere: a JSON object of id → output, or records with an `id` and an `output`."""

from pathlib import Path

from evalkit.files import error_at, read_input
from evalkit.model import Json
from evalkit.project.formats.strict_json import json_lines, parse_json
from evalkit.text import short_repr

_RECORD = '{"id": ..., "output": ...}'


def load_outputs(path: Path) -> dict[str, Json]:
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        records = list(json_lines(path))
    else:
        document = parse_json(read_input(path), path)
        if isinstance(document, dict):
            return document
        if not document or not isinstance(document, list):
            raise error_at(path, 1, 'expected an object of outputs by case id, such as {"my-case": "..."}')
        records = [(1, record) for record in document]
    outputs: dict[str, Json] = {}
    for line, record in records:
        if not isinstance(record, dict) or type(record.get("id")) not in (str, int) or "output" not in record:
            raise error_at(
                path, line, f"each record must be {_RECORD}, with text or a whole number as its id"
            )
        if (name := str(record["id"])) in outputs:
            raise error_at(path, line, f"the id {short_repr(name)} has two outputs. Keep one.")
        outputs[name] = record["output"]
    return outputs
