"""Turns the values of parameters and rows into readable JSON, and back into the same bytes.

Text must be readable wherever it is, even inside a binary array, or a secret in it would not be found. A
readable form is kept only if it gives back exactly the bytes that it was made of.
"""

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from evalkit.capture.clients.postgres import types, wire
from evalkit.model import Json

_NOT_THAT_FORM = (ValueError, ArithmeticError, LookupError, TypeError, AttributeError, struct.error)
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_MAX_DIMENSIONS = 6


def to_json(data: bytes | None, oid: int, is_binary: bool) -> Json:
    """Return a value of the type with this OID, as a cassette holds it."""
    if data is None:
        return None
    for read in _binary_readers(data, oid) if is_binary else _text_readers(oid):
        with suppress(*_NOT_THAT_FORM):
            value = read(data)
            if to_bytes(value, oid, is_binary) == data:
                return value
    return {"bytes": data.decode("latin-1")} if is_binary else wire.to_text(data)


def to_bytes(value: Json, oid: int, is_binary: bool) -> bytes | None:
    """Undo `to_json`."""
    if value is None:
        return None
    if not is_binary:
        return _write_text(value)
    if isinstance(value, dict):
        return _write_tagged(value)
    if oid in types.ELEMENTS:
        return _write_array(value, types.ELEMENTS[oid])
    codec = types.CODECS.get(oid)
    return codec.write(value) if codec else wire.to_bytes(value)


def _text_readers(oid: int) -> Iterator[Callable[[bytes], Json]]:
    name = types.NAMES.get(oid)
    if name in ("int2", "int4", "int8", "oid"):
        yield int
    elif name in ("float4", "float8"):
        yield int
        yield lambda data: types.finite(float(data))
    elif name == "bool":
        yield lambda data: data == b"t"
    elif name == "bytea":
        yield lambda data: {"bytes": _plain_text(bytes.fromhex(data[2:].decode()))}


def _write_text(value: Json) -> bytes:
    if isinstance(value, bool):
        return b"t" if value else b"f"
    if isinstance(value, dict):
        return b"\\x" + wire.to_bytes(value["bytes"]).hex().encode()
    return wire.to_bytes(str(value))


def _binary_readers(data: bytes, oid: int) -> Iterator[Callable[[bytes], Json]]:
    if oid in types.CODECS:
        yield types.CODECS[oid].read
    elif oid in types.ELEMENTS:
        yield lambda data: _read_array(data)["array"]
    else:  # text, or a type whose OID differs by database, so that only its bytes can tell what it is
        yield _plain_text
        yield _read_array
        yield _read_record
        yield lambda data: {"vector": _read_vector(data, "f")}
        yield lambda data: {"halfvec": _read_vector(data, "e")}


def _plain_text(data: bytes) -> str:
    if _CONTROL_CHARACTER.search(data):
        raise ValueError("it is not text")
    return data.decode()


def _write_tagged(value: dict[str, Any]) -> bytes:
    if "array" in value:
        return _write_array(value["array"], types.oid_of(value["of"]))
    if "record" in value:
        oids = map(types.oid_of, value["of"])
        fields = zip(value["record"], oids, strict=True)
        written = [oid.to_bytes(4) + wire.value(to_bytes(item, oid, True)) for item, oid in fields]
        return wire.int32(len(written)) + b"".join(written)
    if "vector" in value:
        return _write_vector(value["vector"], "f")
    if "halfvec" in value:
        return _write_vector(value["halfvec"], "e")
    return str(value["bytes"]).encode("latin-1")


def _read_array(data: bytes) -> dict[str, Json]:
    reader = wire.Reader(data)
    dimensions, _, oid = reader.numbers("IiI")
    if dimensions > _MAX_DIMENSIONS:
        raise ValueError("it is no array")
    sizes = reader.numbers(f"{2 * dimensions}I")[::2]
    if 0 in sizes:
        raise ValueError("an empty array has no dimensions")

    def read(depth: int) -> Json:
        if depth == dimensions:
            return to_json(reader.value(), oid, True)
        return [read(depth + 1) for _ in range(sizes[depth])]

    return {"array": read(0) if dimensions else [], "of": types.name_of(oid)}


def _write_array(items: list[Json], oid: int) -> bytes:
    sizes = [len(items)] if items else []
    while items and isinstance(items[0], list):
        sizes.append(len(items[0]))
        items = [item for row in items for item in row]
    head = struct.pack("!iiI", len(sizes), None in items, oid)
    bounds = b"".join(struct.pack("!ii", size, 1) for size in sizes)
    return head + bounds + b"".join(wire.value(to_bytes(item, oid, True)) for item in items)


def _read_record(data: bytes) -> Json:
    reader = wire.Reader(data)
    fields = [(reader.number("I"), reader.value()) for _ in range(reader.number("I"))]
    return {
        "record": [to_json(item, oid, True) for oid, item in fields],
        "of": [types.name_of(oid) for oid, _ in fields],
    }


def _read_vector(data: bytes, layout: str) -> list[float]:
    _, _, *numbers = struct.unpack(f"!HH{int.from_bytes(data[:2])}{layout}", data)
    return [types.shortest(number, layout) for number in numbers]


def _write_vector(numbers: list[float], layout: str) -> bytes:
    return struct.pack(f"!HH{len(numbers)}{layout}", len(numbers), 0, *numbers)
