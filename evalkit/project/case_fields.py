"""Turns one record of a case file, in whatever format, into a Case."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalkit.errors import InvalidValue
from evalkit.metric_kinds import METRICS, is_count
from evalkit.model import Case, Json
from evalkit.project.assert_names import BARE_OPERATORS, OPERATORS_WITH_ARGUMENT, TAKES_LIST, TAKES_TEXT
from evalkit.project.tags import read_tags
from evalkit.text import did_you_mean, short_repr
from evalkit.yaml_reader import CutAtHash, Multiline, Plain

MAX_GRADE = 100  # nDCG's gain is 2^grade
_MAX_WEIGHT = 1e18  # so that no sum overflows
LIMIT_PREFIXES = ("min_", "max_")

_NULL_WORDS = ("", "~", "null", "Null", "NULL")
# The words on which every version of YAML agrees. Words such as `no` and `on` stay text.
_KEYWORDS = {
    **dict.fromkeys(_NULL_WORDS, None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})(?P<fraction>\.[0-9]+)?(?P<exponent>[eE][-+]?[0-9]+)?")
_CONTROL_OR_SURROGATE = r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]"
# Text such as "a, b" or "a=3" could be one key or several, with or without grades.
_UNCLEAR_LABEL = r"[\s,;|]|[=:][0-9]$|^$"
_MAYBE_THOUSANDS = r"[1-9][0-9]{0,2}(?P<separator>[.,])[0-9]{3}"

_OPERATOR_START = rf"(?:{'|'.join(OPERATORS_WITH_ARGUMENT)}):|(?:{'|'.join(BARE_OPERATORS)})\b"
_MODEL_ASSERT = r"""(?:similar|judge):(?=\S)|grounded["']?$"""  # sentences have these words too
_NEXT_ASSERT = re.compile(rf"""\s["']?(?P<operator>(?:not-)?(?:{_OPERATOR_START}|{_MODEL_ASSERT}))""")


def to_case(record: Mapping[str, Any], source: Path, measures: Sequence[str], default_id: str = "") -> Case:
    """Return the case that a record describes. Its id is empty if neither the record nor the caller has one.

    Limits may name the suite's `measures`. A bad field raises `InvalidValue`.
    """
    return Case(
        id=_read_id(record.get("id")) or default_id,
        input=_read_input(record.get("input")),
        relevant=_read_labels(record.get("relevant")) or None,
        limit=_read_limits(record.get("limit"), measures),
        asserts=_read_asserts(record.get("asserts")),
        expected=_read_optional_text(record.get("expected")),
        rubric=_read_optional_text(record.get("rubric")),
        source=source,
        tags=read_tags(record.get("tags")),
        weight=_read_weight(record.get("weight")),
    )


def yaml_as_json(node: Any) -> Json:
    """Return YAML as JSON values, in which unquoted numbers, true, false and null have their usual types."""
    if isinstance(node, dict):
        return {str(key): yaml_as_json(value) for key, value in node.items()}
    if isinstance(node, list):
        return [yaml_as_json(item) for item in node]
    if not isinstance(node, Plain):
        return node
    is_only_comment = not node and type(node) is not Plain  # `key: #word` is refused below, and is not null
    if node in _KEYWORDS and not is_only_comment:
        return _KEYWORDS[node]
    number = _JSON_NUMBER.fullmatch(node)
    if number:
        if not number["fraction"] and not number["exponent"]:
            return int(node)
        if math.isfinite(float(node)):
            return float(node)
    return _read_text(node)


def read_grade(value: object) -> float:
    """Return a label's grade, which may be written as text. A whole one is an int."""
    number = _number_or_nan(value)
    if not abs(number) <= MAX_GRADE:
        raise InvalidValue(f"a grade must be a number up to {MAX_GRADE}, not {short_repr(value)}")
    return int(number) if number.is_integer() else number


def is_weight(value: object) -> bool:
    """Say whether a value, which may be written as text, could be a case's weight."""
    return 0 <= _number_or_nan(value) <= _MAX_WEIGHT


def limit_names(measures: Sequence[str]) -> list[str]:
    """Return the name of every limit that a case may have, in a suite with these `measures`."""
    names = []
    for metric in (*METRICS, *measures):
        for prefix in LIMIT_PREFIXES:
            names.append(prefix + metric)
    return names


def _is_blank(value: object) -> bool:
    """Say whether nothing was written. For an id or an input, the word `null` is text."""
    return value is None or (type(value) is Plain and not value)


def _is_null(value: object) -> bool:
    return value is None or (isinstance(value, Plain) and value in _NULL_WORDS)


def _is_text_or_integer(value: object) -> bool:
    return isinstance(value, str) or type(value) is int  # a bool is an int too


def _number_or_nan(value: object) -> float:
    """Read a number. A comma is a decimal one, as spreadsheets save it in much of the world."""
    if not isinstance(value, str | int | float):
        return math.nan
    try:
        return float(str(value).replace(",", "."))
    except ValueError:
        return math.nan


def _read_text(value: object) -> str:
    """Return text as it was typed, and any other value as JSON."""
    if type(value) is CutAtHash:
        raise InvalidValue(
            f"YAML ends {short_repr(value)} at the # after it. Put quotes around the whole text,"
            " or, if that is a comment, a space after the #."
        )
    if isinstance(value, str):
        return str(value)
    return json.dumps(yaml_as_json(value), ensure_ascii=False)


def _read_optional_text(value: object) -> str | None:
    return None if _is_null(value) else _read_text(value)


def _read_id(value: object) -> str:
    if _is_blank(value):
        return ""
    if not _is_text_or_integer(value):
        raise InvalidValue(f"an id must be text, not {short_repr(value)}. Put quotes around it.")
    case_id = str(value)
    if not case_id.strip() or re.search(_CONTROL_OR_SURROGATE, case_id):
        raise InvalidValue(f"an id must be one line of visible text, not {short_repr(value)}")
    return case_id


def _read_input(value: object) -> Json:
    if _is_blank(value):
        return None
    if isinstance(value, str):
        return _read_text(value)
    return yaml_as_json(value)


def _read_weight(value: object) -> float:
    if _is_null(value) or value == "":
        return 1.0
    if not is_weight(value):
        raise InvalidValue(
            f"`weight` must be a plain number from 0 up, not {short_repr(value)}."
            " If the field is your own, rename it."
        )
    if isinstance(value, str) and "," in value and re.fullmatch(_MAYBE_THOUSANDS, value):
        raise InvalidValue(f"the weight {value} may be thousands or decimals. Write it with no comma.")
    return _number_or_nan(value)


def _read_labels(value: Any) -> dict[str, float]:
    if _is_null(value):
        return {}
    if isinstance(value, dict):
        return {str(key): read_grade(grade) for key, grade in value.items()}
    keys = value if isinstance(value, list) else [value]
    is_unclear = isinstance(value, str) and re.search(_UNCLEAR_LABEL, value)
    if is_unclear or not all(map(_is_text_or_integer, keys)):
        raise InvalidValue("write `relevant` as {key: grade, key: grade}, or as [key, key] for grade 1")
    return dict.fromkeys(map(str, keys), 1)


def _read_limits(value: object, measures: Sequence[str]) -> dict[str, float]:
    if _is_null(value):
        return {}
    if not isinstance(value, dict):
        raise InvalidValue(f"`limit` must be a mapping such as {{min_kept: 5}}, not {short_repr(value)}")
    known = limit_names(measures)
    for name in value:
        if name not in known:
            raise InvalidValue(
                f"unknown limit {short_repr(name)}. {did_you_mean(name, known)}"
                " A limit on any other metric needs it in the suite's `measures`."
            )
    return {str(name): _read_bound(name, bound) for name, bound in value.items()}


def _read_bound(limit_name: str, value: object) -> float:
    metric = limit_name.partition("_")[2]
    if isinstance(value, str):
        grouped = re.fullmatch(_MAYBE_THOUSANDS, value)
        # 1.000 is clear for a metric that has decimals. 1,000 never is.
        if grouped and (is_count(metric) or grouped["separator"] == ","):
            raise InvalidValue(
                f"{limit_name} is {value}, which may be thousands or decimals. Write it with no separator."
            )
    number = _number_or_nan(value)
    if not math.isfinite(number):
        raise InvalidValue(f"{limit_name} must be a plain number, not {short_repr(value)}")
    if is_count(metric) and number.is_integer():
        return int(number)
    return number


def _read_asserts(value: Any) -> tuple[str, ...]:
    """Return each assert as the text `operator:argument`."""
    if _is_null(value):
        return ()
    if isinstance(value, dict):
        items = [{operator: argument} for operator, argument in value.items()]
    elif isinstance(value, list):
        items = value
    else:
        items = [value]
    if isinstance(value, str):
        _refuse_joined_asserts(value)
    for item in items:
        texts = item.values() if isinstance(item, dict) else [item]
        for text in texts:
            if type(text) is Multiline:
                _refuse_joined_asserts(text)
    return tuple(map(_read_assert, items))


def _refuse_joined_asserts(text: str) -> None:
    """Refuse text that looks like several asserts which YAML has joined into one."""
    second = _NEXT_ASSERT.search(text.strip())
    if second:
        raise InvalidValue(
            f"{short_repr(second['operator'])} is read as part of the assert before it."
            " Start each with a dash, at the same indentation."
            " If it is one assert, write it as a list item in quotes."
        )


def _read_assert(item: object) -> str:
    """Return one assert as text. `- contains: foo`, which YAML takes for a mapping, is `contains:foo`."""
    if isinstance(item, str):
        return _read_text(item)
    if not isinstance(item, dict) or len(item) != 1:
        raise InvalidValue("write each assert as one operator and its argument, such as 'contains:foo'")
    operator = next(iter(item))
    argument = item[operator]
    if ":" in operator:
        return _rejoin_at_colon(operator, argument)
    base_operator = operator.removeprefix("not-")
    if isinstance(argument, dict | list) and base_operator in (*TAKES_TEXT, "similar", "judge"):
        raise InvalidValue(
            f"{operator} takes text, but was given {short_repr(argument)}. Put quotes around the argument."
        )
    if isinstance(argument, list) and base_operator in TAKES_LIST:
        # Its items stay as they were typed: 1.10 is not 1.1.
        argument = [_read_text(part) if isinstance(part, str) else part for part in argument]
    return f"{operator}:{_read_text(argument)}"


def _rejoin_at_colon(start: str, rest: object) -> str:
    """Return an assert that YAML has split at a colon inside its argument, as in `contains:a: b`."""
    if not isinstance(rest, str):
        raise InvalidValue(f"put quotes around the assert that starts with {short_repr(start)}")
    text = _read_text(rest)
    return f"{start}: {text}" if text else f"{start}:"
