"""When two JSON values count as equal: 1, 1.0 and true do not; float noise and two NaNs do."""

import marshal
import math
import struct

from evalkit.model import Json

_MARSHAL_VERSION = 2  # later versions also encode which objects are shared

# What 0.1 + 0.2 − 0.3 leaves behind lies between these, and counts as zero.
_MIN_RESIDUE = 1e-18
_MAX_RESIDUE = 1e-15

_RELATIVE_NOISE = 1e-11
_MAX_ABSOLUTE_NOISE = 1e-7  # keeps large values, such as time stamps, apart
_LAST_BIT_STEPS = 2  # floats this many steps apart are equal at any size

# A model's 32-bit scores have fewer exact digits.
_FLOAT32_RELATIVE_NOISE = 5e-7
_MAX_FLOAT32_SCORE = 1000


def identical(a: Json, b: Json) -> bool:
    """Say whether two values have the same types, bits and key order.

    Unlike `==` this is strict, and it still runs in C.
    """
    try:
        return marshal.dumps(a, _MARSHAL_VERSION) == marshal.dumps(b, _MARSHAL_VERSION)
    except ValueError:  # a subclass of a built-in type
        return False


def same(a: Json, b: Json, float_tolerance: float = 0.0) -> bool:
    """Say whether two values are equal apart from key order and float noise, however deep they are.

    `float_tolerance` widens that noise. It is relative.
    """
    pairs = [(a, b)]
    while pairs:
        a, b = pairs.pop()
        if isinstance(a, str):
            if a != b:
                return False
        elif isinstance(a, dict):
            if not isinstance(b, dict) or a.keys() != b.keys():
                return False
            if not identical(a, b):
                pairs.extend((value, b[name]) for name, value in a.items())
        elif isinstance(a, list):
            if not isinstance(b, list) or len(a) != len(b):
                return False
            if not identical(a, b):
                pairs.extend(zip(a, b, strict=True))
        elif type(a) is not type(b):
            return False
        elif a != b:
            is_noise = type(a) is float and _is_noise(a, b, float_tolerance)
            if not is_noise:
                return False
    return True


def _is_noise(a: float, b: float, tolerance: float) -> bool:
    """Say whether two floats that are not `==` differ only by rounding, or are both NaN."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return math.isnan(a) and math.isnan(b)
    gap = abs(a - b)
    if a == 0 or b == 0:
        return _MIN_RESIDUE < gap < _MAX_RESIDUE
    size = max(abs(a), abs(b))
    are_whole = a.is_integer() and b.is_integer()  # such as ids or counts that went through a data frame
    if gap <= tolerance * size and not are_whole:
        return True
    is_close_for_float32 = gap <= _FLOAT32_RELATIVE_NOISE * size and size < _MAX_FLOAT32_SCORE
    if is_close_for_float32 and _is_float32(a) and _is_float32(b):
        return True
    noise = min(_RELATIVE_NOISE * size, _MAX_ABSOLUTE_NOISE)
    return gap <= max(noise, _LAST_BIT_STEPS * math.ulp(size))


def _is_float32(number: float) -> bool:
    (rounded,) = struct.unpack("f", struct.pack("f", number))
    return bool(rounded == number)
