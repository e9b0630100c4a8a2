"""The `json-path` assert: `results[0].score >= 0.5`."""

import operator
import re
from collections.abc import Callable
from typing import Any

from evalkit.grade.asserts.check_process import CheckError
from evalkit.grade.asserts.json_text import parse
from evalkit.json_paths import ABSENT, JsonPath, read_path, select
from evalkit.model import Json
from evalkit.text import as_text

_COMPARISON = re.compile(r"\s*(==|!=|<=|>=|<|>|(?<=\s)contains(?=\s))\s*([^\s=<>].*)", re.DOTALL)
_NOT_ONE_VALUE = re.compile(r"""^["'\[{(]|\s(and|or|contains|[<>])\s|&&|\|\||[=!<>]=""", re.IGNORECASE)
_WORDS = {  # as Python, YAML and SQL spell them
    **dict.fromkeys(("True", "TRUE"), True),
    **dict.fromkeys(("False", "FALSE"), False),
    **dict.fromkeys(("None", "Null", "NULL")),
}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def comparison(argument: str, every: bool) -> Callable[[Json], tuple[bool, str]]:
    """Whether it holds for `every` item that a `*` stands for, or else for any: `not-` then means none."""
    steps, rest = _path(argument.strip())
    if not rest:
        return lambda document: _exists(document, steps, every)
    if not (match := _COMPARISON.fullmatch(rest)):
        raise CheckError("expected a path, then one of == != < <= > >= contains, then a value")
    sign, wanted = match[1], _value(match[2])
    if sign in _ORDERS and not (_is_number(wanted) or isinstance(wanted, str)):
        raise CheckError(f"{sign} compares numbers or text")

    def compare(document: Json) -> tuple[bool, str]:
        # A mistyped path must not pass under `not-`, so finding nothing is not merely false.
        if not (values := select(document, steps)) or any(value is ABSENT for value in values):
            raise CheckError("the output has nothing at that path")
        for value in values:
            if _holds(value, sign, wanted) != every:
                return not every, f"found {_shown(value)}"
        return every, f"found {_shown(values[0])}"

    return compare


def _path(text: str) -> tuple[JsonPath, str]:
    """Return the steps, and the text after them."""
    steps, rest = read_path(text)
    if rest == text:
        raise CheckError("expected a path such as results[0].score, or $ for the whole output")
    return steps, rest


def _value(text: str) -> Json:
    """What to compare with. A slip must not become text: nothing equals it, so `!=` would always hold."""
    if text in _WORDS:
        return _WORDS[text]
    value = _literal(text)
    if (value == text and _NOT_ONE_VALUE.search(text)) or re.fullmatch(r"'.*'.*'", text):
        raise CheckError(
            f"{_shown(text)} is not one JSON value. Write an assert for each comparison,"
            ' or put "double quotes" around text'
        )
    return value


def _literal(text: str) -> Json:
    try:
        return parse(text)
    except ValueError:
        return text[1:-1] if len(text) > 1 and text[0] == text[-1] == "'" else text


def _exists(document: Json, steps: JsonPath, every: bool) -> tuple[bool, str]:
    values = select(document, steps)
    if present := [value for value in values if value is not ABSENT]:
        whole = not every or len(present) == len(values)
        return whole, f"found {_shown(present[0])}" if whole else "some items lack that path"
    return False, "the output has nothing at that path"


def _holds(value: Json, sign: str, wanted: Json) -> bool:
    if sign in ("==", "!="):
        return _equal(value, wanted) == (sign == "==")
    both_text = isinstance(value, str) and isinstance(wanted, str)
    if sign == "contains":
        if isinstance(value, list):
            return any(_equal(item, wanted) for item in value)
        if isinstance(value, str):
            return as_text(wanted) in value
    elif both_text or (_is_number(value) and _is_number(wanted)):
        return bool(_ORDERS[sign](value, wanted))
    raise CheckError(f"cannot ask whether {_shown(value)} {sign} {_shown(wanted)}")


def _equal(left: Json, right: Json) -> bool:
    """As JSON means it: 1 equals 1.0, and neither equals true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _shown(value: Json) -> str:
    text = repr(value) if isinstance(value, str) else as_text(value)
    return text if len(text) <= 80 else text[:79] + "…"
