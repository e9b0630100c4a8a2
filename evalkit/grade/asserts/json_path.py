"""The `json-path` assert: `results[0].score >= 0.5`, or a path alone, which must exist."""

import operator
import re

from evalkit.grade.asserts import json_text
from evalkit.grade.asserts.check_process import CheckError
from evalkit.json_paths import ABSENT, read_path, select
from evalkit.model import Json
from evalkit.text import as_text, shorten

_SIGN_AND_VALUE = re.compile(r"\s*(==|!=|<=|>=|<|>|(?<=\s)contains(?=\s))\s*([^\s=<>].*)", re.DOTALL)
# Text that looks like broken JSON, or like a second comparison.
_NOT_ONE_VALUE = re.compile(r"""^["'\[{(]|\s(and|or|contains|[<>])\s|&&|\|\||[=!<>]=""", re.IGNORECASE)
_CONSTANTS = {  # as Python, YAML and SQL spell them
    "True": True,
    "TRUE": True,
    "False": False,
    "FALSE": False,
    "None": None,
    "Null": None,
    "NULL": None,
}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MAX_SHOWN_LENGTH = 80
_NOTHING_THERE = "the output has nothing at that path"


class PathCondition:
    """A parsed `json-path` argument.

    Where the path has a `*`, the condition must hold for every item if `for_every_item`, and else for any.
    """

    def __init__(self, argument: str, *, for_every_item: bool) -> None:
        self._for_every_item = for_every_item
        argument = argument.strip()
        self._path, rest = read_path(argument)
        if rest == argument:
            raise CheckError("expected a path such as results[0].score, or $ for the whole output")
        self._comparison = _parse_comparison(rest) if rest else None

    def test(self, document: Json) -> tuple[bool, str]:
        """Say whether the condition holds, and what was found."""
        values = select(document, self._path)
        present = [value for value in values if value is not ABSENT]
        some_are_absent = len(present) < len(values)
        if self._comparison is None:
            return self._test_presence(present, some_are_absent)
        # A mistyped path must not pass under `not-`, so finding nothing is an error and not just false.
        if not present or some_are_absent:
            raise CheckError(_NOTHING_THERE)
        sign, expected = self._comparison
        for value in present:
            holds = _holds(value, sign, expected)
            if holds != self._for_every_item:  # one false item settles "every", and one true item "any"
                return holds, f"found {_show(value)}"
        return self._for_every_item, f"found {_show(present[0])}"

    def _test_presence(self, present: list[Json], some_are_absent: bool) -> tuple[bool, str]:
        if not present:
            return False, _NOTHING_THERE
        if self._for_every_item and some_are_absent:
            return False, "some items lack that path"
        return True, f"found {_show(present[0])}"


def _parse_comparison(text: str) -> tuple[str, Json]:
    """Return the sign and the value in a text such as ` >= 0.5`."""
    match = _SIGN_AND_VALUE.fullmatch(text)
    if not match:
        raise CheckError("expected a path, then one of == != < <= > >= contains, then a value")
    sign = match[1]
    expected = _parse_value(match[2])
    if sign in _ORDERINGS and not (_is_number(expected) or isinstance(expected, str)):
        raise CheckError(f"{sign} compares numbers or text")
    return sign, expected


def _parse_value(text: str) -> Json:
    """Return the value to compare with.

    A typing mistake must not be read as text: nothing would equal it, and so `!=` would always hold.
    """
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    value = _parse_literal(text)
    is_unquoted_text = value == text
    has_several_quoted_texts = re.fullmatch(r"'.*'.*'", text)
    if (is_unquoted_text and _NOT_ONE_VALUE.search(text)) or has_several_quoted_texts:
        raise CheckError(
            f"{_show(text)} is not one JSON value. Write an assert for each comparison,"
            ' or put "double quotes" around text'
        )
    return value


def _parse_literal(text: str) -> Json:
    """Return the JSON value, or else the text between single quotes, or else the text itself."""
    try:
        return json_text.parse(text)
    except ValueError:
        if len(text) > 1 and text.startswith("'") and text.endswith("'"):
            return text[1:-1]
        return text


def _holds(value: Json, sign: str, expected: Json) -> bool:
    """Compare two values. Raise CheckError where the sign has no meaning for their types."""
    if sign == "==":
        return _equal(value, expected)
    if sign == "!=":
        return not _equal(value, expected)
    if sign == "contains":
        if isinstance(value, list):
            return any(_equal(item, expected) for item in value)
        if isinstance(value, str):
            return as_text(expected) in value
    else:
        both_are_text = isinstance(value, str) and isinstance(expected, str)
        if both_are_text or (_is_number(value) and _is_number(expected)):
            return bool(_ORDERINGS[sign](value, expected))
    raise CheckError(f"cannot test whether {_show(value)} {sign} {_show(expected)}: their types do not fit")


def _equal(left: Json, right: Json) -> bool:
    """Compare as JSON does: 1 equals 1.0, and neither equals true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    if isinstance(left, bool) != isinstance(right, bool):
        return False
    return bool(left == right)


def _is_number(value: Json) -> bool:
    return type(value) in (int, float)


def _show(value: Json) -> str:
    if isinstance(value, str):
        return shorten(repr(value), _MAX_SHOWN_LENGTH)
    return shorten(as_text(value), _MAX_SHOWN_LENGTH)
