"""Turns what a target returns into JSON."""

import dataclasses
import datetime
import decimal
import enum
import json
import uuid
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from evalkit.model import Json


def to_json(value: object) -> str:
    """Return a value as JSON text. Raise TypeError if some part of it has no JSON form."""
    return json.dumps(value, ensure_ascii=False, default=_simplify)


def _simplify(value: Any) -> Json:
    """Take a value that `json` does not know one step closer to plain data."""
    if hasattr(value, "model_dump"):  # pydantic
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return _attributes(value, dataclasses.fields(value))
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, decimal.Decimal | uuid.UUID | PurePath) or type(value).__name__.endswith("Url"):
        return str(value)
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, set | frozenset):
        return sorted(value, key=to_json)
    if hasattr(value, "to_dict") and hasattr(value, "columns"):  # a data frame
        return value.to_dict("records")
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if hasattr(value, "tolist"):  # NumPy
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "__attrs_attrs__"):
        return _attributes(value, value.__attrs_attrs__)
    if isinstance(value, Iterable):
        return list(value)
    if type(value).__name__ == "SimpleNamespace":
        return vars(value)
    # Its repr or its attributes will not do: either could hide a change, or show one in every run.
    raise TypeError(f"the output holds a {type(value).__name__}, which has no JSON form. Return plain data")


def _attributes(value: object, fields: Iterable[Any]) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields}
