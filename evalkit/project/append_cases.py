"""Adding cases to a cases.yaml, with every byte that was there left as it was."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from evalkit import files
from evalkit.errors import EvalkitError
from evalkit.project.formats.records import from_yaml

_BOM = "\ufeff"
_KEYWORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


def append_cases(path: Path, inputs: Mapping[str, str]) -> None:
    """`inputs` is by id. The caller holds the lock, and has read the file as valid."""
    raw = path.read_bytes().decode() if path.exists() else ""
    text = raw.removeprefix(_BOM)
    at, addition = _addition(text, inputs)
    draft = text[:at] + addition.replace("\n", "\r\n" if "\r\n" in text else "\n") + text[at:]

    before, after = ([record for _, record in from_yaml(path, each)] for each in (text, draft))
    if after != [*before, *({"id": name, "input": query} for name, query in inputs.items())]:
        raise EvalkitError(
            f"{files.display_path(path)}: adding to it would change its last case. End the file with a line break."
        )
    files.write_text(path.resolve(), _BOM * raw.startswith(_BOM) + draft)


def _addition(text: str, inputs: Mapping[str, str]) -> tuple[int, str]:
    """Where to insert, and what, in the style of the list that is there."""
    events: list[Any] = list(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    at, indent = len(text), ""
    if any(isinstance(event, yaml.SequenceStartEvent) for event in events[:3]):
        start, last, end = events[2], events[-4], events[-3]
        if start.flow_style:
            items = [f'\n  {{"id": {_quoted(name)}, "input": {_quoted(inputs[name])}}}' for name in inputs]
            return last.end_mark.index, "," * (last is not start) + ",".join(items)
        at, indent = end.start_mark.index, " " * start.start_mark.column
    items = [f"{indent}- id: {_scalar(name)}\n{indent}  input: {_scalar(inputs[name])}\n" for name in inputs]
    return at, "\n" * (text[at - 1 : at] not in "\r\n") + "".join(items)


def _scalar(text: str) -> str:
    """Unquoted only where any YAML reader would give the same text back."""
    simple = re.fullmatch(r"\w(?:[\w ?'.,()+-]*[\w?.)+])?", text) and not re.match(
        r"[\d._eE+-]+$|0[xob]", text
    )
    return text if simple and text.lower() not in _KEYWORDS else _quoted(text)


def _quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    return re.sub(
        r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda char: f"\\u{ord(char[0]):04x}", escaped
    )
