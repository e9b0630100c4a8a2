"""A baseline's text: JSON with a field or a result on each line, so that git shows and merges it by those.

It is written and read a piece at a time, since the whole text would take as much memory again as its values.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from evalkit.model import Json
from evalkit.text import as_json

SCHEMA_FAMILY = "evalkit-baseline/"
SCHEMA = f"{SCHEMA_FAMILY}2"
READABLE_SCHEMAS = (f"{SCHEMA_FAMILY}1", SCHEMA)  # format 2 only gave an entry more fields
WIKIEVAL_SCHEMA = "wikieval-baseline/v1"

_INDENT = "  "
_MAX_INDENT = 24  # spaces; what lies deeper goes on one line
_MAX_NUMBER = 1e300
_BROKEN_UP_FIELDS = ("tools", "usage", "output", "view")  # of an entry; each of the others is one line
_BLOCK_SIZE = 2**20  # bytes

# The landmarks in the file of one suite.
_FILE_STARTS = {f'{{\n  "schema": "{schema}",\n  "cases": {{'.encode(): schema for schema in READABLE_SCHEMAS}
_FILE_START_SIZE = max(map(len, _FILE_STARTS))
_ENTRY_START = b'\n    "'
_ENTRY_END = b"\n    }"
_CASES_END = b"\n  }\n"
_DOCUMENT_END = b"}\n"


def is_number(value: Json) -> bool:
    """Say whether a value is an ordinary number: not a boolean, NaN or infinity."""
    return type(value) in (int, float) and abs(value) < _MAX_NUMBER


def dump_one_suite(entries: dict[str, Json]) -> Iterator[str]:
    """Yield the text of a file that holds one suite's entries."""
    return _pieces({"schema": SCHEMA, "cases": entries}, levels_to_entry=2)


def dump_suites(suites: dict[str, Json]) -> Iterator[str]:
    """Yield the text of a file that holds the entries of several suites, by name."""
    return _pieces({"schema": SCHEMA, "suites": suites}, levels_to_entry=3)


def _pieces(value: Json, levels_to_entry: int, indent: str = "") -> Iterator[str]:
    """Yield the text of the objects around the entries, and each entry as one piece."""
    if levels_to_entry == 0 or not isinstance(value, dict) or not value:
        yield _lay_out(value, indent, is_entry=True)
        return
    inner = indent + _INDENT
    separator = "{"
    for name, item in value.items():
        yield f"{separator}\n{inner}{as_json(name)}: "
        yield from _pieces(item, levels_to_entry - 1, inner)
        separator = ","
    yield f"\n{indent}}}"
    if not indent:
        yield "\n"


def _lay_out(value: Json, indent: str, is_entry: bool = False) -> str:
    """Return JSON with a line for each field and list item."""
    inner = indent + _INDENT
    separator = f",\n{inner}"
    if isinstance(value, dict) and value and len(indent) < _MAX_INDENT:
        lines = []
        for name, item in value.items():
            if is_entry and name == "repeats" and item:
                deeper = inner + _INDENT
                entries = ",".join(f"\n{deeper}{_lay_out(each, deeper, is_entry=True)}" for each in item)
                lines.append(f'"repeats": [{entries}\n{inner}]')
            elif is_entry and name not in _BROKEN_UP_FIELDS:
                lines.append(f"{as_json(name)}: {as_json(item)}")
            else:
                lines.append(f"{as_json(name)}: {_lay_out(item, inner)}")
        return f"{{\n{inner}{separator.join(lines)}\n{indent}}}"
    if isinstance(value, list) and not all(map(is_number, value)):
        return f"[\n{inner}{separator.join(map(as_json, value))}\n{indent}]"
    return as_json(value)


def read_one_suite(path: Path) -> dict[str, Json] | None:
    """Return the document in a file that `dump_one_suite` wrote.

    Return None if the file is laid out in another way, is damaged, or has a case twice.
    """
    try:
        with path.open("rb") as file:
            schema = _FILE_STARTS.get(file.read(_FILE_START_SIZE))
            cases = _read_cases(file) if schema else None
    except (OSError, RecursionError, ValueError):
        return None
    if cases is None:
        return None
    return {"schema": schema, "cases": cases}


def _read_cases(file: BinaryIO) -> dict[str, Json] | None:
    cases: dict[str, Json] = {}
    entry_count = 0
    unparsed = b""
    # The blocks grow with an entry that spans several, so that it is not copied over and over.
    while block := file.read(max(_BLOCK_SIZE, len(unparsed))):
        entries, separator, unparsed = (unparsed + block).rpartition(_ENTRY_END + b",")
        if separator:
            # One closing brace is the last entry's, which went with the separator.
            cases |= json.loads(f"{{{entries.decode()}}}}}")
            entry_count += entries.count(_ENTRY_START)
    if not unparsed.endswith(_ENTRY_END + _CASES_END + _DOCUMENT_END):
        return None
    cases |= json.loads("{" + unparsed.removesuffix(_DOCUMENT_END).decode())
    entry_count += unparsed.count(_ENTRY_START)
    if len(cases) != entry_count:
        return None
    return cases
