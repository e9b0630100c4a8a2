"""Checks and parses single values in another tool's file, where any value may have any type."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from evalkit.errors import InvalidValue
from evalkit.text import short_repr

T = TypeVar("T")

NOT_A_COUNT = -1
_MAX_DIGITS = 18  # fits in 64 bits
_CLOCK_YEARS = range(1971, 2200)  # the years that the clock can be set to at replay
_TYPE_NAMES: dict[type, str] = {dict: "a mapping", list: "a list", str: "text"}


def require_type(value: object, expected: type[T], name: str) -> T:
    """Return the value if it has the expected type. `name` is what the error calls it."""
    if not isinstance(value, expected):
        raise InvalidValue(f"{name} must be {_TYPE_NAMES[expected]}, not {_describe(value)}")
    return value


def _describe(value: object) -> str:
    """Describe a value without showing any text in it, which may be a secret."""
    if isinstance(value, str):
        return "text"
    if isinstance(value, bytes):
        return "binary"
    return short_repr(value)


def required_field(mapping: dict[str, Any], key: str, expected: type[T]) -> T:
    """Return the value of a key that must be present and have the expected type."""
    if key not in mapping:
        raise InvalidValue(f"`{key}` is missing. If the file is cut off, restore it")
    return require_type(mapping[key], expected, f"`{key}`")


def optional_field(mapping: dict[str, Any], key: str, expected: type[T]) -> T:
    """Return the value of a key, or an empty value of the expected type if it is absent or empty."""
    return require_type(mapping.get(key) or expected(), expected, f"`{key}`")


def parse_count(value: object) -> int:
    """Return a count or a status that is written as 5, 5.0 or "5". Anything else is `NOT_A_COUNT`."""
    if not isinstance(value, str | int | float):
        return NOT_A_COUNT
    text = str(value).strip().removesuffix(".0")
    if text.isascii() and text.isdigit() and len(text) <= _MAX_DIGITS:
        return int(text)
    return NOT_A_COUNT


def parse_date(value: object) -> datetime | None:
    """Return an ISO 8601 or HTTP date in UTC, or None. A date that names no zone is taken as UTC."""
    if not isinstance(value, str):
        return None
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            date: datetime = parse(str(value))
        except (ValueError, OverflowError):
            continue
        if date.year not in _CLOCK_YEARS:
            continue
        if date.tzinfo:
            return date.astimezone(UTC)
        return date.replace(tzinfo=UTC)
    return None
