"""One record of a case file, in whatever format, into a Case."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from evalkit.errors import InvalidValue
from evalkit.metric_kinds import METRICS
from evalkit.model import Case, Json
from evalkit.project.assert_names import BARE_OPERATORS, OPERATORS_WITH_ARGUMENT, TAKES_TEXT
from evalkit.text import did_you_mean, short_repr
from evalkit.yaml_reader import Cut, Folded, Plain

MAX_GRADE = 100  # nDCG's gain is 2^grade

_NULL = ("", "~", "null", "Null", "NULL")
# The words on which every version of YAML agrees. `no`, `on` and their kin stay text.
_WORDS = {
    **dict.fromkeys(_NULL),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})(\.[0-9]+)?([eE][-+]?[0-9]+)?")

_NEXT_ASSERT = re.compile(
    rf"""\s["']?((?:not-)?(?:(?:{"|".join(OPERATORS_WITH_ARGUMENT)}):|(?:{"|".join(BARE_OPERATORS)})\b))"""
)


def to_case(record: Mapping[str, Any], source: Path, measures: Sequence[str], default_id: str = "") -> Case:
    """The id is empty where neither the record nor the caller has one."""
    get = record.get
    given = get("input")
    return Case(
        id=_id(get("id")) or default_id,
        input=None if _blank(given) else _text(given) if isinstance(given, str) else plain_data(given),
        relevant=None if _null(value := get("relevant")) else _labels(value) or None,
        limit={} if _null(value := get("limit")) else _limits(value, measures),
        asserts=() if _null(value := get("asserts")) else _asserts(value),
        expected=None if _null(value := get("expected")) else _text(value),
        rubric=None if _null(value := get("rubric")) else _text(value),
        source=source,
    )


def plain_data(node: Any) -> Json:
    """Plain data, in which unquoted numbers, true, false and null are what JSON would make of them."""
    if isinstance(node, dict):
        return {str(key): plain_data(value) for key, value in node.items()}
    if isinstance(node, list):
        return [plain_data(item) for item in node]
    if not isinstance(node, Plain):
        return node
    if node in _WORDS and (node or type(node) is Plain):
        return _WORDS[node]
    if number := _JSON_NUMBER.fullmatch(node):
        if not number.lastindex:
            return int(node)
        if math.isfinite(float(node)):
            return float(node)
    return _text(node)


def grade(value: object) -> int:
    number = _number(value)
    if not number.is_integer() or abs(number) > MAX_GRADE:
        raise InvalidValue(f"a grade must be a whole number up to {MAX_GRADE}, not {short_repr(value)}")
    return int(number)


def _number(value: object) -> float:
    """NaN for anything else. A comma is a decimal one, as spreadsheets save in much of the world."""
    try:
        return float(str(value).replace(",", ".")) if isinstance(value, str | int | float) else math.nan
    except ValueError:
        return math.nan


def _blank(value: object) -> bool:
    return value is None or (type(value) is Plain and not value)


def _null(value: object) -> bool:
    return value is None or (isinstance(value, Plain) and value in _NULL)


def _text(value: object) -> str:
    if type(value) is Cut:
        raise InvalidValue(
            f"YAML ends {short_repr(value)} at the # after it. Put quotes around the whole text,"
            " or, if that is a comment, a space after the #."
        )
    return str(value) if isinstance(value, str) else json.dumps(plain_data(value), ensure_ascii=False)


def _id(value: object) -> str:
    if _blank(value):
        return ""
    if not isinstance(value, str) and type(value) is not int:
        raise InvalidValue(f"an id must be text, not {short_repr(value)}. Put quotes around it.")
    if not str(value).strip() or re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", str(value)):
        raise InvalidValue(f"an id must be one line of visible text, not {short_repr(value)}")
    return str(value)


def _labels(value: Any) -> dict[str, int]:
    if isinstance(value, dict):
        return {str(key): grade(each) for key, each in value.items()}
    keys = value if isinstance(value, list) else [value]
    # Text such as "a, b" or "a=3" could be one key or several, with or without grades.
    unclear = isinstance(value, str) and re.search(r"[\s,;|]|[=:][0-9]$|^$", value)
    if unclear or not all(isinstance(key, str) or type(key) is int for key in keys):
        raise InvalidValue("write `relevant` as {key: grade, key: grade}, or as [key, key] for grade 1")
    return dict.fromkeys(map(str, keys), 1)


def _limits(value: object, measures: Sequence[str]) -> dict[str, float]:
    if not isinstance(value, dict):
        raise InvalidValue(f"`limit` must be a mapping such as {{min_kept: 5}}, not {short_repr(value)}")
    known = limit_names(tuple(measures))
    for name in value:
        if name not in known:
            raise InvalidValue(
                f"unknown limit {short_repr(name)}. {did_you_mean(name, known)}"
                " A limit on any other metric needs it in the suite's `measures`."
            )
    return {str(name): _bound(name, bound) for name, bound in value.items()}


@cache
def limit_names(measures: tuple[str, ...]) -> list[str]:
    return [f"{side}_{metric}" for metric in (*METRICS, *measures) for side in ("min", "max")]


def _bound(name: str, value: object) -> float:
    counts = name[4:] in ("kept", "bytes")
    grouped = isinstance(value, str) and re.fullmatch(r"[1-9][0-9]{0,2}([.,])[0-9]{3}", value)
    if grouped and (counts or grouped[1] == ","):
        raise InvalidValue(
            f"{name} is {value}, which may be thousands or decimals. Write it with no separator."
        )
    if not math.isfinite(number := _number(value)):
        raise InvalidValue(f"{name} must be a plain number, not {short_repr(value)}")
    return int(number) if counts and number.is_integer() else number


def _asserts(value: Any) -> tuple[str, ...]:
    if isinstance(value, dict):
        value = [{op: argument} for op, argument in value.items()]
    items = value if isinstance(value, list) else [value]
    for item in items:
        for text in item.values() if isinstance(item, dict) else [item]:
            may_be_several = type(text) is Folded or (text is value and isinstance(text, str))
            if may_be_several and (second := _NEXT_ASSERT.search(text.strip())):
                raise InvalidValue(
                    f"{short_repr(second[1])} is read as part of the assert before it. Start each with a dash,"
                    " at the same indentation. If it is one assert, write it as a list item in quotes."
                )
    return tuple([_text(item) if isinstance(item, str) else _assert(item) for item in items])


def _assert(item: object) -> str:
    """`- contains: foo`, which YAML takes for a mapping, as the text `contains:foo`."""
    if not isinstance(item, dict) or len(item) != 1:
        raise InvalidValue("write each assert as one operator and its argument, such as 'contains:foo'")
    ((op, argument),) = item.items()
    if ":" in op:  # the colon that YAML split at was inside the argument
        if not isinstance(argument, str):
            raise InvalidValue(f"put quotes around the assert that starts with {short_repr(op)}")
        return f"{op}: {text}" if (text := _text(argument)) else f"{op}:"
    base = op.removeprefix("not-")
    if isinstance(argument, dict | list) and base in TAKES_TEXT:
        raise InvalidValue(
            f"{op} takes text, but was given {short_repr(argument)}. Put quotes around the argument."
        )
    if isinstance(argument, list) and base in ("contains-any", "contains-all"):
        argument = [_text(each) if isinstance(each, str) else each for each in argument]  # 1.10 is not 1.1
    return f"{op}:{_text(argument)}"
