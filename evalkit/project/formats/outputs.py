"""Reads outputs made elsewhere: a JSON object of id → output, or records with an `id` and an `output`."""

from pathlib import Path

from evalkit.files import error_at, read_input
from evalkit.model import Json
from evalkit.project.formats.strict_json import parse_json, read_json_lines
from evalkit.text import short_repr

_BAD_RECORD = 'each record must be {"id": ..., "output": ...}, with text or a whole number as its id'


def load_outputs(path: Path) -> dict[str, Json]:
    """Return the outputs in a JSON or JSON Lines file, by case id."""
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return _outputs_by_id(list(read_json_lines(path)), path)
    document = parse_json(read_input(path), path)
    if isinstance(document, dict):
        return document
    if not document or not isinstance(document, list):
        raise error_at(path, 1, 'expected an object of outputs by case id, such as {"my-case": "..."}')
    return _outputs_by_id([(1, record) for record in document], path)


def _outputs_by_id(records: list[tuple[int, Json]], path: Path) -> dict[str, Json]:
    outputs: dict[str, Json] = {}
    for line, record in records:
        if not isinstance(record, dict) or "output" not in record:
            raise error_at(path, line, _BAD_RECORD)
        if type(record.get("id")) not in (str, int):
            raise error_at(path, line, _BAD_RECORD)
        case_id = str(record["id"])
        if case_id in outputs:
            raise error_at(path, line, f"the id {short_repr(case_id)} has two outputs. Keep one.")
        outputs[case_id] = record["output"]
    return outputs
