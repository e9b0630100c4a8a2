"""Reads the JSON in an output's text, strictly: NaN and Infinity are not JSON."""

import json
import re
from typing import NoReturn

from evalkit.grade.asserts.check_process import CheckError
from evalkit.model import Json

# Only what can open an object or an array, so that prose full of brackets costs little.
_OPENING = re.compile(r'\{\s*["}]|\[\s*[\]\[{"\dtfn-]')
_TOO_DEEP = "the JSON is nested too deeply to read"


def _refuse_constant(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def parse(text: str) -> Json:
    """Return the value in a text. Raise ValueError for anything but one JSON value."""
    try:
        return _DECODER.decode(text.strip())
    except RecursionError:
        raise CheckError(_TOO_DEEP) from None


def contains_json(text: str) -> bool:
    """Say whether there is a JSON object or array anywhere in the text."""
    opening = _OPENING.search(text)
    while opening:
        try:
            _DECODER.raw_decode(text, opening.start())
        except ValueError:
            opening = _OPENING.search(text, opening.start() + 1)
        except RecursionError:
            raise CheckError(_TOO_DEEP) from None
        else:
            return True
    return False


def equal(left: Json, right: Json) -> bool:
    """Compare as JSON does: 1 equals 1.0, and neither equals true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, bool) != isinstance(right, bool):
        return False
    return bool(left == right)
