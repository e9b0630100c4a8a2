"""Turns what a server answered into the JSON that a cassette holds, and back.

Each statement's result is an object with its `columns`, `rows` and `tag`. An answer is its last result, with
any `earlier` ones inside it, since most have only one.
"""

import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from evalkit.capture.clients.postgres import types, values, wire
from evalkit.capture.clients.postgres.calls import FAILED, IDLE, IN_TRANSACTION
from evalkit.capture.clients.postgres.wire import Message
from evalkit.model import Json

_STATES = {IDLE: "none", IN_TRANSACTION: "open", FAILED: "failed"}
_FIELD_NAMES = {
    "S": "severity",
    "V": "level",
    "C": "sqlstate",
    "M": "message",
    "D": "detail",
    "H": "hint",
    "P": "position",
    "W": "context",
    "s": "schema",
    "t": "table",
    "c": "column",
    "n": "constraint",
    "F": "file",
    "L": "line",
    "R": "routine",
}
_FIELD_LETTERS = {name: letter for letter, name in _FIELD_NAMES.items()}
_COLUMN_LAYOUT = "IhIhih"
_BINARY_COPY_START = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_BINARY_COPY_END = b"\xff\xff"


class _Column(NamedTuple):
    key: str  # its name, numbered if an earlier column has the same
    oid: int
    is_binary: bool


def dump(messages: Iterable[Message]) -> bytes:
    """Return the body of a response that holds these messages."""
    results: list[dict[str, Any]] = [{}]
    columns: list[_Column] = []
    whole: dict[str, Any] = {}
    for kind, content in messages:
        result = results[-1]
        if kind == wire.ROW:
            result.setdefault("rows", []).append(_read_row(content, columns))
        elif kind == wire.COLUMNS:
            result["columns"] = _read_columns(content)
            columns = _keyed(result["columns"])
        elif kind == wire.PARAMETER_TYPES:
            result["parameters"] = list(map(types.name_of, wire.Reader(content).counted("I")))
        elif kind in (wire.COPY_IN, wire.COPY_OUT):
            is_binary, count = wire.Reader(content).numbers("?H")
            result["copy"] = {"from_client": kind == wire.COPY_IN, "binary": is_binary, "columns": count}
        elif kind == wire.COPY_DATA:
            result.setdefault("data", []).append(content)
        elif kind == wire.NOTICE:
            result.setdefault("notices", []).append(named_fields(content))
        elif kind == wire.ERROR:
            result["error"] = named_fields(content)
        elif kind == wire.SUSPENDED:
            result["more"] = True
        elif kind in (wire.COMPLETE, wire.EMPTY_QUERY):
            result["tag"] = wire.to_text(content[:-1])
            results.append({})
        elif kind == wire.SETTING:
            reader = wire.Reader(content)
            whole.setdefault("settings", {}).update({reader.string(): reader.string()})
        elif kind == wire.READY:
            whole["transaction"] = _STATES[content]
    for result in results:
        if "data" in result:
            result["data"] = read_copy_data(result["data"])
    *earlier, last = list(filter(None, results)) or [{}]
    return json.dumps(({"earlier": earlier} if earlier else {}) | last | whole).encode()


def load(body: bytes) -> list[Message]:
    """Undo `dump`. Raise ValueError if that cannot be done."""
    try:
        answer = json.loads(body)
        results = [*answer.get("earlier", ()), answer]
        messages = [message for result in results for message in _result_messages(result)]
        messages += [
            Message(wire.SETTING, wire.strings(*each)) for each in answer.get("settings", {}).items()
        ]
        for letter, state in _STATES.items():
            if answer.get("transaction") == state:
                messages.append(Message(wire.READY, letter))
    except (LookupError, TypeError, AttributeError, ArithmeticError, struct.error) as error:
        raise ValueError(repr(error)) from error
    return messages


def named_fields(content: bytes) -> dict[str, str]:
    """Return the fields of an error or a notice by name."""
    return {_FIELD_NAMES.get(letter, letter): text for letter, text in wire.report_fields(content).items()}


def report(kind: str, fields: dict[str, str]) -> Message:
    """Undo `named_fields`."""
    return wire.report(kind, {_FIELD_LETTERS.get(name, name): text for name, text in fields.items()})


def read_copy_data(lines: Sequence[bytes]) -> list[Json]:
    """Return the lines that COPY sends as text or, where they are binary, as rows of values."""
    data = b"".join(lines)
    if data.startswith(_BINARY_COPY_START) and data.endswith(_BINARY_COPY_END):
        reader = wire.Reader(data[len(_BINARY_COPY_START) : -len(_BINARY_COPY_END)])
        rows: list[Json] = []
        with suppress(ValueError, struct.error):
            while not reader.is_at_end():
                rows.append([values.to_json(item, 0, True) for item in reader.values()])
            return rows
    return list(map(wire.to_text, lines))


def _result_messages(result: dict[str, Any]) -> Iterator[Message]:
    if "parameters" in result:
        yield Message(wire.PARAMETER_TYPES, wire.counted("I", list(map(types.oid_of, result["parameters"]))))
    for fields in result.get("notices", ()):
        yield report(wire.NOTICE, fields)
    if "columns" in result:
        yield Message(wire.COLUMNS, _write_columns(result["columns"]))
        columns = _keyed(result["columns"])
        for row in result.get("rows", ()):
            cells = [values.to_bytes(row[key], oid, is_binary) for key, oid, is_binary in columns]
            yield Message(wire.ROW, wire.values(cells))
    if "copy" in result:
        yield from _copy_messages(result)
    if "error" in result:
        yield report(wire.ERROR, result["error"])
    elif "more" in result:
        yield Message(wire.SUSPENDED)
    elif result.get("tag"):
        yield Message(wire.COMPLETE, wire.strings(result["tag"]))
    elif "tag" in result:
        yield Message(wire.EMPTY_QUERY)


def _copy_messages(result: dict[str, Any]) -> Iterator[Message]:
    copy = result["copy"]
    formats = bytes([copy["binary"]]) + wire.counted("H", [copy["binary"]] * copy["columns"])
    yield Message(wire.COPY_IN if copy["from_client"] else wire.COPY_OUT, formats)
    if copy["from_client"]:
        return
    rows = result.get("data", [])
    if copy["binary"] and "tag" in result:
        pieces = [wire.values([values.to_bytes(item, 0, True) for item in row]) for row in rows]
        pieces.append(_BINARY_COPY_END)
        pieces[0] = _BINARY_COPY_START + pieces[0]
    else:
        pieces = list(map(wire.to_bytes, rows))
    yield from (Message(wire.COPY_DATA, piece) for piece in pieces)
    if "tag" in result:
        yield Message(wire.COPY_DONE)


def _read_columns(content: bytes) -> list[dict[str, Json]]:
    reader = wire.Reader(content)
    columns = []
    for _ in range(reader.number("H")):
        name = reader.string()
        table, number, oid, size, modifier, is_binary = reader.numbers(_COLUMN_LAYOUT)
        column: dict[str, Json] = {"column": name, "type": types.name_of(oid)}
        if size != -1:
            column["size"] = size
        if modifier != -1:
            column["modifier"] = modifier
        if table:
            column["origin"] = [table, number]
        if is_binary:
            column["binary"] = True
        columns.append(column)
    return columns


def _write_columns(columns: Sequence[dict[str, Any]]) -> bytes:
    content = len(columns).to_bytes(2)
    for column in columns:
        oid = types.oid_of(column["type"])
        details = (column.get("size", -1), column.get("modifier", -1), column.get("binary", False))
        content += wire.strings(column["column"])
        content += struct.pack(f"!{_COLUMN_LAYOUT}", *column.get("origin", (0, 0)), oid, *details)
    return content


def _keyed(columns: Sequence[dict[str, Any]]) -> list[_Column]:
    keyed: dict[str, _Column] = {}
    for number, column in enumerate(columns, 1):
        key = column["column"]
        while key in keyed:
            key = f"{number}.{key}"
        keyed[key] = _Column(key, types.oid_of(column["type"]), column.get("binary", False))
    return list(keyed.values())


def _read_row(content: bytes, columns: Sequence[_Column]) -> dict[str, Json]:
    cells = zip(columns, wire.Reader(content).values(), strict=True)
    return {key: values.to_json(cell, oid, is_binary) for (key, oid, is_binary), cell in cells}
