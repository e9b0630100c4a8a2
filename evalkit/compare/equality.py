"""When two JSON values count as equal: 1, 1.0 and true do not; float noise and two NaNs do."""

import marshal
import math
import struct

from evalkit.model import Json


def identical(a: Json, b: Json) -> bool:
    """The same types, bits and key order. Unlike `==` it is strict, and it still runs in C."""
    try:
        return marshal.dumps(a, 2) == marshal.dumps(b, 2)  # later versions also encode object identity
    except ValueError:  # a subclass of a built-in type
        return False


def same(a: Json, b: Json) -> bool:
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
        elif type(a) is not type(b) or (a != b and not (type(a) is float and _is_noise(a, b))):
            return False
    return True


def _is_noise(a: float, b: float) -> bool:
    if not (math.isfinite(a) and math.isfinite(b)):
        return math.isnan(a) and math.isnan(b)
    gap, size = abs(a - b), max(abs(a), abs(b))
    if not (a and b):
        return 1e-18 < gap < 1e-15  # what 0.1 + 0.2 − 0.3 leaves behind
    if gap <= 5e-7 * size and size < 1000 and _is_single(a) and _is_single(b):
        return True  # a model's 32-bit scores have their last digits sooner
    # The cap keeps large values, such as time stamps, apart.
    return gap <= max(min(1e-11 * size, 1e-7), 2 * math.ulp(size))


def _is_single(number: float) -> bool:
    return bool(struct.unpack("f", struct.pack("f", number))[0] == number)
