"""A recorded function's arguments as cassettes of format 1 spell them, so that those still match."""

import enum
import hashlib
import re
import sys
from collections.abc import Mapping
from typing import Any

from evalkit.cassette.function_values import encode, to_bytes
from evalkit.model import Json


def dump(arguments: Mapping[str, Any]) -> bytes:
    """Return a call's arguments as JSON. Of `self`, only its plain settings count."""
    matched = dict(arguments)
    matched.pop("cls", None)
    if "self" in matched:
        matched["self"] = _plain_settings(matched["self"])
    if not matched:
        return b""
    return to_bytes(encode(matched, _summarise))


def _summarise(value: Any) -> Json:
    """Return enough of an argument to tell it from another, and nothing that changes from run to run."""
    cls = type(value)
    if hasattr(value, "__qualname__"):  # a function or a class
        return value.__qualname__
    if hasattr(value, "to_json"):  # a table
        return hashlib.sha256(str(value.to_json()).encode()).hexdigest()
    if hasattr(value, "tolist"):  # an array
        return encode(value.tolist(), _summarise)
    if _is_users_own(cls) and hasattr(value, "__dict__"):
        return {cls.__name__: encode(_public_attributes(value), _encode_settings)}

    text = repr(value)
    has_memory_address = re.search(r"0x[0-9a-f]{6}", text, re.IGNORECASE)
    return cls.__name__ if has_memory_address else text


def _is_users_own(cls: type) -> bool:
    """Return whether a class comes from neither an installed package nor the standard library."""
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    if not file or "-packages" in file:
        return False
    package = cls.__module__.partition(".")[0]
    return package not in sys.stdlib_module_names


def _public_attributes(value: object) -> dict[str, Any]:
    attributes = getattr(value, "__dict__", {})
    return {name: item for name, item in attributes.items() if not name.startswith("_")}


def _plain_settings(value: object) -> dict[str, Any]:
    """Return the public attributes of an object that are text, numbers, enum members or None."""
    settings = {}
    for name, item in _public_attributes(value).items():
        if isinstance(item, str | int | float | enum.Enum | None):
            settings[name] = item
    return settings


def _encode_settings(value: object) -> Json:
    return encode(_plain_settings(value), None)
