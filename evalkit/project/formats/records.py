"""The records of a cases.* file, each with its line."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalkit import schemas, yaml_reader
from evalkit.files import display_path, error_at, read_input
from evalkit.project.formats.strict_json import json_lines, parse_json
from evalkit.text import closest_name, did_you_mean, short_repr

Records = Iterator[tuple[int, dict[str, Any]]]

FIELDS = ("id", "input", "relevant", "limit", "asserts", "expected", "rubric")
_OTHER_NAMES = {
    **dict.fromkeys(("_id", "qid", "query_id", "case_id"), "id"),
    **dict.fromkeys(("query", "question", "prompt"), "input"),
    **dict.fromkeys(("labels", "qrels", "relevance", "judgments"), "relevant"),
    **dict.fromkeys(("answer", "expected_answer", "expected_output", "ground_truth", "ideal"), "expected"),
    **dict.fromkeys(("assertions", "checks"), "asserts"),
}


@lru_cache(maxsize=256)
def mistaken(name: str) -> str | None:
    """Data files may have fields of their own, but one that was meant for us must not be passed over."""
    if name in FIELDS:
        return None
    if name.startswith(("min_", "max_")):
        return f"{short_repr(name)} belongs inside `limit`"
    if "." in name and (whole := name.partition(".")[0].lower()) in FIELDS:
        return f"{short_repr(name)} would not be read. Give `{whole}` whole, or start this name with #."
    meant = _OTHER_NAMES.get(name.lower().replace(" ", "_")) or closest_name(name.strip(), FIELDS, 0.8)
    if not meant:
        return None
    return (
        f"unknown field {short_repr(name)}. Did you mean {meant!r}? If it is your own, start its name with #."
    )


def from_yaml(path: Path, text: str | None = None) -> Records:
    known = schemas.load("cases")["items"]["properties"]
    document = yaml_reader.load(read_input(path) if text is None else text, display_path(path), by_hand=True)
    line = 1
    for item in _listed(document or [], path):
        line = getattr(item, "line", line)
        record = _record(item, path, line)
        for name in record:
            if name not in known:
                advice = did_you_mean(_OTHER_NAMES.get(name, name), known)
                raise error_at(path, line, f"unknown field {short_repr(name)}. {advice}")
        yield line, record


def from_json(path: Path) -> Records:
    if path.suffix.lower() == ".jsonl":
        items = json_lines(path)
    else:
        items = ((1, item) for item in _listed(parse_json(read_input(path), path), path))
    for line, item in items:
        record = _record(item, path, line)
        if "input" not in record and "id" not in record and record.keys() >= {"_id", "text"}:  # BEIR
            record["id"], record["input"] = record.pop("_id"), record.pop("text")
        for name in record:
            if not name.startswith("#") and (problem := mistaken(name)):
                raise error_at(path, line, problem)
        yield line, record


def _listed(document: object, path: Path) -> list[Any]:
    if not isinstance(document, list):
        raise error_at(
            path, 1, f"expected a list of cases, each like `- input: ...`, not {short_repr(document)}"
        )
    return document


def _record(item: object, path: Path, line: int) -> dict[str, Any]:
    if isinstance(item, str):
        return {"input": item}
    if not isinstance(item, dict):
        raise error_at(path, line, f"a case must be a mapping with an `input`, not {short_repr(item)}")
    return item
