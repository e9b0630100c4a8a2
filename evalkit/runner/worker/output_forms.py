"""The forms that an object takes on its way to JSON, and the error for one that has none."""

import dataclasses
import datetime
import decimal
import enum
import uuid
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

from evalkit.text import shorten

_MAX_PATH_LENGTH = 80
_DATA_TYPES = (
    *(str, bytes, int, float, list, tuple, set, frozenset, Mapping),
    *(enum.Enum, datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, uuid.UUID, PurePath),
)
_DATA_METHODS = ("model_dump", "to_dict", "tolist", "__attrs_attrs__")


class Unstorable(Exception):
    """A part of a value would be lost in JSON. The message says what, and what to do."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.location: list[str | int] = []

    def describe(self, subject: str) -> str:
        """Return the whole message, where `subject` is what to call the value."""
        if not self.location:
            return f"{subject} cannot be stored: {self}"
        path = shorten(".".join(map(str, self.location)), _MAX_PATH_LENGTH)
        return f"{subject} cannot be stored, at `{path}`: {self}"


class Fields(NamedTuple):
    """A mapping whose order counts. A key that comes twice is refused."""

    pairs: Iterable[tuple[Any, Any]]
    by_count: bool = False  # the values give the order, and the pairs only settle ties


class Named(NamedTuple):
    """The form of an object whose type would otherwise be forgotten."""

    form: Any
    type_name: str


class Partial(NamedTuple):
    """The form that an object gives itself, and the attributes that must turn out to be in it."""

    form: Any
    attributes: dict[str, Any]
    type_name: str
    advice: str = "Return plain data, such as a dict of all that matters"


def type_name(value: object) -> str:
    """Return what messages call a value."""
    return type(value).__name__


def is_data(value: object) -> bool:
    """Say whether an attribute is content, and not machinery such as a client, a lock or a callback."""
    if isinstance(value, _DATA_TYPES):
        return True
    if isinstance(value, type):
        return False
    return dataclasses.is_dataclass(value) or any(hasattr(type(value), name) for name in _DATA_METHODS)
