"""Outputs as text, and the JSON inside text."""

import json
import re
from collections.abc import Iterator
from typing import NoReturn

from evalkit.grade.asserts.check_process import CheckError
from evalkit.model import Json

# Only what can open an object or an array, so that prose full of brackets costs little.
_OPENING = re.compile(r'\{\s*["}]|\[\s*[\]\[{"\dtfn-]')


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


_DECODER = json.JSONDecoder(parse_constant=_refuse)


def parse(text: str) -> Json:
    """Raises ValueError for anything but one JSON value."""
    try:
        return _DECODER.decode(text.strip())
    except RecursionError:
        raise CheckError("the JSON is nested too deeply to read") from None


def embedded(text: str) -> Iterator[Json]:
    """Each outermost object or array in the text."""
    position = 0
    while opening := _OPENING.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
        except ValueError:
            position = opening.start() + 1
        except RecursionError:
            raise CheckError("the JSON is nested too deeply to read") from None
        else:
            yield value


def has_embedded(text: str) -> bool:
    return any(True for _ in embedded(text))
