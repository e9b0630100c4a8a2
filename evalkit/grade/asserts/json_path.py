"""The `json-path` assert: `results[0].score >= 0.5`, or a path alone, which must exist."""

import operator
import re

from evalkit.grade.asserts import json_text
from evalkit.grade.asserts.check_process import CheckError
from evalkit.json_paths import ABSENT, JsonPath, is_quoted, is_wildcard, read_path, select, unquote
from evalkit.model import Json
from evalkit.text import as_json, as_text, shorten

_SIGN_AND_VALUE = re.compile(r"\s*(==|!=|<=|>=|<|>|(?<=\s)contains(?=\s))\s*([^\s=<>].*)", re.DOTALL)
# Text that looks like broken JSON, like a second comparison, or like another path.
_NOT_ONE_VALUE = r"""(?i)^["'\[{(]|\s(and|or|contains|[<>])\s|&&|\|\||[=!<>]=|^[$@](\[|\.[^\W\d])"""
# In a step: operators and functions, a slice, a JSON Pointer, and the signs of other dialects of JSONPath.
_OTHER_SYNTAX = r"[*?(){},;|&\\`“”‘’]|^[-\d]*:[-\d:]*$|^#?/|^[$@#]$|[~^]$"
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
_EQUALITIES = ("==", "!=")
_MAX_SHOWN_LENGTH = 80
_NOTHING_THERE = "the output has nothing at that path"
_SOME_LACK_IT = "some items lack that path"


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
        if rest.startswith((".", "[")):
            raise CheckError(
                f"cannot read the path from {_show(rest)} on. A step is .key, [0], [*] or a key in quotes"
                ' with JSON\'s escapes, as in ["a key"]. For `..`, filters, slices and unions,'
                " use json-schema or python"
            )
        self._comparison = _parse_comparison(rest) if rest else None
        if self._comparison is None and not for_every_item:  # here, a path that matches nothing passes
            _refuse_other_syntax(self._path)
        self._start, *self._item_paths = _split_at_wildcards(self._path)

    def test(self, document: Json) -> tuple[bool, str]:
        """Say whether the condition holds, and what was found."""
        values = self._select(document)
        present = [value for value in values if value is not ABSENT]
        some_are_absent = len(present) < len(values)
        if self._comparison is None:
            if not present:
                _refuse_missing_wildcard(document, self._path)
            return self._test_presence(present, some_are_absent)
        if not values and not self._for_every_item:
            return False, "there are no items"
        # A mistyped path must not pass under `not-`, so finding nothing is an error and not just false.
        if not present:
            raise CheckError(_NOTHING_THERE)
        if some_are_absent and self._for_every_item:
            return False, _SOME_LACK_IT
        return self._compare(present, *self._comparison)

    def _select(self, document: Json) -> list[Json]:
        """Return the values at the path, with `ABSENT` for each item of the last `*` that lacks it.

        A list that is null, or that only some items have, counts as empty. No value at all means that the
        path led to lists, and that they were empty.
        """
        values = select(document, self._start)
        for item_path in self._item_paths:
            lists = [value for value in values if value is not ABSENT]
            if not lists:
                return [ABSENT]
            values = []
            for items in lists:
                if items is not None:
                    values += select(items, item_path)
            if not values:
                # If even the outermost list is empty, nothing shows that the steps after it are right.
                is_outermost = item_path is self._item_paths[0]
                return [ABSENT] if is_outermost and not is_wildcard(self._path[-1]) else []
        return values

    def _compare(self, values: list[Json], sign: str, expected: Json) -> tuple[bool, str]:
        if not self._for_every_item and sign not in _EQUALITIES:
            # A null among the items, such as the text of a message that calls a tool, matches nothing.
            values = [value for value in values if value is not None] or values
        for value in values:
            holds = _holds(value, sign, expected)
            if holds != self._for_every_item:  # one false item settles "every", and one true item "any"
                return holds, f"found {_show(value)}"
        return self._for_every_item, f"found {_show(values[0])}"

    def _test_presence(self, present: list[Json], some_are_absent: bool) -> tuple[bool, str]:
        if not present:
            return False, _NOTHING_THERE
        if self._for_every_item and some_are_absent:
            return False, _SOME_LACK_IT
        return True, f"found {_show(present[0])}"


def _split_at_wildcards(path: JsonPath) -> list[JsonPath]:
    """Return the steps before the first `*`, and then each `*` with the steps up to the next."""
    parts: list[list[str]] = [[]]
    for step in path:
        if is_wildcard(step):
            parts.append([])
        parts[-1].append(step)
    return [tuple(part) for part in parts]


def _refuse_other_syntax(path: JsonPath) -> None:
    """Refuse a step that would be read as a key, but looks like a function, a pattern or a slice."""
    for step in path:
        if not is_quoted(step) and not is_wildcard(step) and re.search(_OTHER_SYNTAX, step):
            raise CheckError(
                f"{_show(step)} is not a step of a path. If it is a key, write it as [{as_json(step)}]"
            )


def _refuse_missing_wildcard(document: Json, path: JsonPath) -> None:
    """Refuse a path such as `tools.name`, which matches nothing only because it lacks a `[*]`."""
    for length, step in enumerate(path):
        for value in select(document, path[:length]):
            if isinstance(value, list) and any(isinstance(item, dict) and step in item for item in value):
                raise CheckError(f"{_show(step)} is a key of a list's items. Write [*] before it")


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
    if (is_unquoted_text and re.search(_NOT_ONE_VALUE, text)) or has_several_quoted_texts:
        raise CheckError(
            f"{_show(text)} is not one JSON value. Write an assert for each comparison,"
            ' or put "double quotes" around text'
        )
    if text.startswith("'") and unquote(text) not in (value, None):
        raise CheckError(f'the backslash in {text} may or may not be an escape. Use JSON\'s "double quotes"')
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
        return json_text.equal(value, expected)
    if sign == "!=":
        return not json_text.equal(value, expected)
    if sign == "contains":
        if isinstance(value, list):
            return any(json_text.equal(item, expected) for item in value)
        if isinstance(value, str):
            return as_text(expected) in value
    else:
        both_are_text = isinstance(value, str) and isinstance(expected, str)
        if both_are_text or (_is_number(value) and _is_number(expected)):
            return bool(_ORDERINGS[sign](value, expected))
    raise CheckError(f"cannot test whether {_show(value)} {sign} {_show(expected)}: their types do not fit")


def _is_number(value: Json) -> bool:
    return type(value) in (int, float)


def _show(value: Json) -> str:
    if isinstance(value, str):
        return shorten(repr(value), _MAX_SHOWN_LENGTH)
    return shorten(as_text(value), _MAX_SHOWN_LENGTH)
