"""Adds cases to a cases.yaml, and leaves every byte that was there as it was."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from evalkit import files
from evalkit.errors import EvalkitError
from evalkit.model import Json
from evalkit.project.formats import yaml_cases

_Cases: TypeAlias = Mapping[str, Mapping[str, Json]]  # id → the other fields

_BOM = "\ufeff"
_YAML_KEYWORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
_SIMPLE_TEXT = r"\w(?:[\w ?'.,()+-]*[\w?.)+])?"
_NUMBER_OR_DATE = r"[\d._eE+-]+$|0[xob]"
# JSON allows these unescaped, but YAML refuses them or takes them for line breaks.
_UNSAFE_IN_YAML = r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
# A file's events begin with the starts of the stream and the document, and finish with their ends.
_OUTER_EVENTS = 2


def append_cases(path: Path, cases: _Cases) -> None:
    """Add a case for each id. The caller holds the lock, and has found the file valid."""
    old_text = path.read_bytes().decode() if path.exists() else ""
    bom = _BOM if old_text.startswith(_BOM) else ""
    old_text = old_text.removeprefix(_BOM)

    position, addition = _plan_insertion(old_text, cases)
    if "\r\n" in old_text:
        addition = addition.replace("\n", "\r\n")
    new_text = old_text[:position] + addition + old_text[position:]

    expected = records_in(old_text, path) + records_in(f"[{_flow_items(cases)}]", path)
    if records_in(new_text, path) != expected:
        raise EvalkitError(
            f"{files.display_path(path)}: adding to it would change its last case."
            " End the file with a line break."
        )
    files.write_text(path.resolve(), bom + new_text)


def records_in(text: str, path: Path) -> list[dict[str, Any]]:
    """Return the records in a file's text, in which every scalar is text."""
    return [record for _, record in yaml_cases.parse_records(text, path)]


def _plan_insertion(text: str, cases: _Cases) -> tuple[int, str]:
    """Return where to insert the cases, and their text in the style of the list that is there."""
    all_events: list[Any] = list(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    events = all_events[_OUTER_EVENTS:-_OUTER_EVENTS]
    position = len(text)
    indent = ""
    if events and isinstance(events[0], yaml.SequenceStartEvent):
        list_start: Any = events[0]
        before_end, list_end = events[-2:]
        if list_start.flow_style:
            separator = "" if before_end is list_start else ","
            return before_end.end_mark.index, separator + _flow_items(cases)
        position = list_end.start_mark.index
        indent = " " * list_start.start_mark.column
    addition = _block_items(cases, indent)
    if position > 0 and text[position - 1 : position] not in "\r\n":
        addition = "\n" + addition
    return position, addition


def _flow_items(cases: _Cases) -> str:
    """Write the cases for a list in [brackets]."""
    items = []
    for case_id, fields in cases.items():
        items.append(f"\n  {_quote({'id': case_id, **fields})}")
    return ",".join(items)


def _block_items(cases: _Cases, indent: str) -> str:
    """Write the cases for a list of lines that start with a dash."""
    lines = []
    for case_id, fields in cases.items():
        lines.append(f"{indent}- id: {_quote_if_needed(case_id)}\n")
        for name, value in fields.items():
            text = _quote_if_needed(value) if isinstance(value, str) else as_yaml(value)
            lines.append(f"{indent}  {name}: {text}\n")
    return "".join(lines)


def as_yaml(value: Json) -> str:
    """Write a value on one line, so that it may stand inside brackets too."""
    if isinstance(value, list):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, str) and value.isidentifier():
        return _quote_if_needed(value)
    return _quote(value)


def _quote_if_needed(text: str) -> str:
    """Leave text unquoted only where any YAML reader would give the same text back."""
    if not re.fullmatch(_SIMPLE_TEXT, text):
        return _quote(text)
    if re.match(_NUMBER_OR_DATE, text) or text.lower() in _YAML_KEYWORDS:
        return _quote(text)
    return text


def _quote(value: Json) -> str:
    quoted = json.dumps(value, ensure_ascii=False)
    return re.sub(_UNSAFE_IN_YAML, lambda match: f"\\u{ord(match[0]):04x}", quoted)
