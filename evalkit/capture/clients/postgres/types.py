"""PostgreSQL's built-in types: their names, and how to read and write those that are not text in binary."""

import math
import struct
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from evalkit.capture.clients.postgres import wire

# A type's name → its OID, and that of its array.
_OIDS = {
    "bool": (16, 1000),
    "bytea": (17, 1001),
    "char": (18, 1002),
    "name": (19, 1003),
    "int8": (20, 1016),
    "int2": (21, 1005),
    "int4": (23, 1007),
    "text": (25, 1009),
    "oid": (26, 1028),
    "json": (114, 199),
    "float4": (700, 1021),
    "float8": (701, 1022),
    "bpchar": (1042, 1014),
    "varchar": (1043, 1015),
    "date": (1082, 1182),
    "time": (1083, 1183),
    "timestamp": (1114, 1115),
    "timestamptz": (1184, 1185),
    "interval": (1186, 1187),
    "numeric": (1700, 1231),
    "record": (2249, 2287),
    "uuid": (2950, 2951),
    "jsonb": (3802, 3807),
}
ELEMENTS = {array: oid for oid, array in _OIDS.values()}
NAMES = {0: "unknown"} | {oid: name for name, (oid, _) in _OIDS.items()}
NAMES |= {array: f"{NAMES[oid]}[]" for array, oid in ELEMENTS.items()}
_BY_NAME = {name: oid for oid, name in NAMES.items()}

_EPOCH = datetime(2000, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_NEGATIVE = 0x4000
_GROUP = 4  # decimal digits in each part of a numeric
_JSONB_VERSION = b"\x01"


class Codec(NamedTuple):
    """Reads a binary value as JSON, and writes it back."""

    read: Callable[[bytes], Any]
    write: Callable[[Any], bytes]


def name_of(oid: int) -> str | int:
    """Return the name of a built-in type, or else its OID."""
    return NAMES.get(oid, oid)


def oid_of(name: str | int) -> int:
    """Undo `name_of`."""
    return name if isinstance(name, int) else _BY_NAME[name]


def finite(number: float) -> float:
    """Return a number that JSON can hold, or raise ValueError."""
    if not math.isfinite(number):
        raise ValueError("it is not finite")
    return number


def shortest(number: float, layout: str) -> float:
    """Return a float of two or four bytes with no more digits than it needs."""
    packed = struct.pack(layout, finite(number))
    for digits in (4, 5) if layout == "e" else (7, 8, 9):
        short = float(f"{number:.{digits}g}")
        if struct.pack(layout, short) == packed:
            return short
    return number


def _number(layout: str, tidy: Callable[[Any], Any] = lambda number: number) -> Codec:
    packer = struct.Struct(f"!{layout}")
    return Codec(lambda data: tidy(packer.unpack(data)[0]), packer.pack)


def _read_moment(data: bytes) -> datetime:
    return _EPOCH + _MICROSECOND * int.from_bytes(data, signed=True)


def _write_moment(moment: datetime) -> bytes:
    return ((moment - _EPOCH) // _MICROSECOND).to_bytes(8, signed=True)


def _read_uuid(data: bytes) -> str:
    return "-".join(part.hex() for part in struct.unpack("4s2s2s2s6s", data))


def _read_interval(data: bytes) -> str:
    microseconds, days, months = struct.unpack("!qii", data)
    return f"{months} months {days} days {microseconds} microseconds"


def _write_interval(text: str) -> bytes:
    months, days, microseconds = map(int, text.split()[::2])
    return struct.pack("!qii", microseconds, days, months)


def _read_numeric(data: bytes) -> str:
    count, weight, sign, scale = struct.unpack_from("!HhHH", data)
    digits = "".join(f"{group:04}" for group in struct.unpack_from(f"!{count}H", data, 8))
    point = _GROUP * (weight + 1)
    whole = digits[: max(point, 0)].ljust(point, "0").lstrip("0") or "0"
    fraction = ("0" * -point + digits[max(point, 0) :]).ljust(scale, "0")[:scale]
    return f"{'-' if sign == _NEGATIVE else ''}{whole}.{fraction}".removesuffix(".")


def _write_numeric(text: str) -> bytes:
    whole, _, fraction = text.removeprefix("-").partition(".")
    whole = "0" * (-len(whole) % _GROUP) + whole
    digits = whole + fraction + "0" * (-len(fraction) % _GROUP)
    groups = [int(digits[start : start + _GROUP]) for start in range(0, len(digits), _GROUP)]
    used = [position for position, group in enumerate(groups) if group]
    groups = groups[used[0] : used[-1] + 1] if used else []
    weight = len(whole) // _GROUP - 1 - used[0] if used else 0
    sign = _NEGATIVE if text.startswith("-") else 0
    return struct.pack(f"!HhHH{len(groups)}H", len(groups), weight, sign, len(fraction), *groups)


_CODECS_BY_NAME = {
    "bool": _number("?"),
    "int2": _number("h"),
    "int4": _number("i"),
    "int8": _number("q"),
    "oid": _number("I"),
    "float4": _number("f", lambda number: shortest(number, "f")),
    "float8": _number("d", finite),
    "numeric": Codec(_read_numeric, _write_numeric),
    "date": Codec(
        lambda data: str(_EPOCH.date() + timedelta(days=int.from_bytes(data, signed=True))),
        lambda text: wire.int32((date.fromisoformat(text) - _EPOCH.date()).days),
    ),
    "time": Codec(
        lambda data: str(_read_moment(data).time()),
        lambda text: _write_moment(datetime.combine(_EPOCH, time.fromisoformat(text))),
    ),
    "timestamp": Codec(
        lambda data: str(_read_moment(data)), lambda text: _write_moment(datetime.fromisoformat(text))
    ),
    "timestamptz": Codec(
        lambda data: f"{_read_moment(data)}+00",
        lambda text: _write_moment(datetime.fromisoformat(text.removesuffix("+00"))),
    ),
    "interval": Codec(_read_interval, _write_interval),
    "uuid": Codec(_read_uuid, lambda text: bytes.fromhex(text.replace("-", ""))),
    "jsonb": Codec(lambda data: wire.to_text(data[1:]), lambda text: _JSONB_VERSION + wire.to_bytes(text)),
}
CODECS = {_BY_NAME[name]: codec for name, codec in _CODECS_BY_NAME.items()}
