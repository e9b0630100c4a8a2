"""Packs each long list of floats in a text into base64, so that it gives back the very same digits.

    [0.0123, -0.0456, …]  →  [0.0123, <1535 float32:mpk6vQ…>]

The first number stays, and shows what stands between two. The others take the shorter of two forms:

    float32   four bytes a number, where Python prints those as they were written
    digits    half a byte a character, whatever the spelling, which is also far quicker to read
"""

import base64
import re
import struct
from contextlib import suppress

MIN_LENGTH = 64  # a shorter list is more likely to be scores, which people read

# The groups are all up to the first comma, the space after it, and the other numbers.
_VECTOR = re.compile(rf"(\[ ?-?\d[\d.eE+-]*,)( ?)([-\d][\d.eE+, -]{{{MIN_LENGTH},}}\d)(?= ?\])", re.ASCII)
# The groups are the count, the form and the data. It starts with a plain character, to be found quickly.
_PACKED = re.compile(r"<(\d{1,9}) (float32|digits):([A-Za-z0-9+/=]+)>")

# What is not a digit becomes hexadecimal, in this order. Most numbers of an embedding begin alike.
_HEX_CODES = {"e": "f", ",-0.0": "a", ",0.0": "b", ",": "c", ".": "d", "-": "e", "E": "ff", "+": "dd"}
_PADDING = "c"
_FLOAT32_SIZE = 4


def pack(text: str) -> str:
    """Return the text with its vectors packed."""
    return _VECTOR.sub(_packed, text)


def unpack(text: str) -> str:
    """Undo `pack`. Raise ValueError if a vector is damaged."""
    return _PACKED.sub(_unpacked, text)


def _packed(vector: re.Match[str]) -> str:
    start, space, rest = vector.groups()
    numbers = rest.replace(f",{space}", ",")
    count = numbers.count(",") + 1
    is_evenly_spaced = " " not in numbers and len(rest) == len(numbers) + len(space) * (count - 1)
    if count + 1 < MIN_LENGTH or "." not in numbers or not is_evenly_spaced:
        return vector[0]

    form, data = "digits", _to_digits(numbers)
    if len(data) > count * _FLOAT32_SIZE:
        with suppress(ValueError, OverflowError):
            floats = struct.pack(f"<{count}f", *map(float, numbers.split(",")))
            if _begins_like(numbers, floats) and _from_float32(floats) == numbers:
                form, data = "float32", floats
    return f"{start}{space}<{count} {form}:{base64.b64encode(data).decode()}>"


def _unpacked(vector: re.Match[str]) -> str:
    count, form, encoded = vector.groups()
    data = base64.b64decode(encoded, validate=True)
    numbers = _from_float32(data) if form == "float32" else _from_digits(data)
    if numbers.count(",") + 1 != int(count):
        raise ValueError(f"a packed vector does not have its {count} numbers")
    is_spaced = vector.string.endswith(" ", 0, vector.start())
    return numbers.replace(",", ", ") if is_spaced else numbers


def _begins_like(numbers: str, floats: bytes) -> bool:
    """Try the first number alone, since printing floats is slow."""
    return numbers.startswith(_from_float32(floats[:_FLOAT32_SIZE]))


def _from_float32(data: bytes) -> str:
    count = len(data) // _FLOAT32_SIZE
    return ",".join(map(repr, struct.unpack_from(f"<{count}f", data)))


def _to_digits(numbers: str) -> bytes:
    text = f",{numbers}"
    for spelling, code in _HEX_CODES.items():
        text = text.replace(spelling, code)
    return bytes.fromhex(text + _PADDING * (len(text) % 2))


def _from_digits(data: bytes) -> str:
    text = data.hex().removesuffix(_PADDING)
    for spelling, code in reversed(_HEX_CODES.items()):
        text = text.replace(code, spelling)
    return text.removeprefix(",")
