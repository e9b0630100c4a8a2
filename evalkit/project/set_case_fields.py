"""Sets fields of the cases in a cases.yaml, and leaves every other byte as it was."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from evalkit import files
from evalkit.errors import EvalkitError
from evalkit.model import Case, Json
from evalkit.project.append_cases import as_yaml, records_in

_BOM = "\ufeff"


def editable_cases(path: Path, cases: Sequence[Case]) -> dict[str, int]:
    """Return the position of each of a file's cases whose fields can be set, by id."""
    if not cases:
        return {}
    text = files.read_text(path)
    positions = {}
    for position, (case, node) in enumerate(zip(cases, _case_nodes(text), strict=True)):
        if _is_editable(node, text):
            positions[case.id] = position
    return positions


def set_fields(path: Path, fields_at: Mapping[int, Mapping[str, Json]]) -> None:
    """Set these fields of the cases at these positions. The caller holds the lock."""
    whole = path.read_bytes().decode()
    text = whole.removeprefix(_BOM)
    nodes = _case_nodes(text)
    expected = records_in(text, path)
    edits = []
    for position, fields in fields_at.items():
        edits += _edits(nodes[position], fields, text)
        expected[position].update(records_in(as_yaml([fields]), path)[0])

    pieces = []
    position = 0
    for start, end, replacement in sorted(edits):
        pieces += [text[position:start], replacement]
        position = end
    new_text = "".join(pieces) + text[position:]
    if records_in(new_text, path) != expected:
        raise EvalkitError(
            f"{files.display_path(path)}: setting weights would change its cases otherwise too."
        )
    files.write_text(path.resolve(), whole[: len(whole) - len(text)] + new_text)


def _case_nodes(text: str) -> list[Any]:
    document: Any = yaml.compose(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    return list(document.value)


def _is_editable(node: Any, text: str) -> bool:
    """Say whether new tags and a weight would neither spread through an anchor, nor replace a comment."""
    if text.startswith("&", node.start_mark.index):
        return False
    if not isinstance(node, yaml.MappingNode):
        return node.style not in ("|", ">")
    for key, value in node.value:
        if key.value in ("tags", "weight"):
            entry = text[key.start_mark.index : _end_of(value)]
            if text.startswith("&", value.start_mark.index) or re.search(r"\s[#|>]", entry):
                return False
    return True


def _edits(node: Any, fields: Mapping[str, Json], text: str) -> list[tuple[int, int, str]]:
    """Return the start, the end and the new text of each piece to replace."""
    entries = {name: f"{name}: {as_yaml(value)}" for name, value in fields.items()}
    start, end = node.start_mark.index, node.end_mark.index
    if not isinstance(node, yaml.MappingNode):  # text alone is the input
        return [(start, end, "{" + ", ".join([f"input: {as_yaml(node.value)}", *entries.values()]) + "}")]

    edits = []
    for key, value in node.value:
        if key.value in entries:
            edits.append((key.start_mark.index, _end_of(value), entries.pop(key.value)))
    # Before the last key, since only the start of an entry is sure to be outside every value and comment.
    last_key = node.value[-1][0].start_mark
    line_break = "\r\n" if "\r\n" in text else "\n"
    separator = ", " if node.flow_style else line_break + " " * last_key.column
    return [
        *edits,
        (last_key.index, last_key.index, "".join(entry + separator for entry in entries.values())),
    ]


def _end_of(value: Any) -> int:
    """Return where a value's text ends. A block's own end mark is at whatever comes next."""
    while not isinstance(value, yaml.ScalarNode) and not value.flow_style:
        value = value.value[-1][1] if isinstance(value, yaml.MappingNode) else value.value[-1]
    return int(value.end_mark.index)
