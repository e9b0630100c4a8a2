"""Turns a recorded function's arguments, results and exceptions into readable JSON, and back.

A value that JSON has no type for is stored as `{"$type": tag, "value": ...}`.

Reading a cassette never imports or calls what it names. A class is only looked up among the modules that are
already imported, and only rebuilt if it is a plain holder of data.
"""

import base64
import dataclasses
import datetime
import decimal
import enum
import hashlib
import json
import pathlib
import re
import sys
import types
import uuid
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from evalkit.model import Json

_Fallback: TypeAlias = Callable[[object], Json]  # gives the JSON for a value that has no stored form

_TAG = "$type"

# tag → (class, to JSON, from JSON); a subclass comes before its base
_SIMPLE_TYPES: dict[str, tuple[type, Callable[[Any], Json], Callable[[Json], Any]]] = {
    "bytes": (bytes, lambda value: base64.b64encode(value).decode(), base64.b64decode),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": (
        datetime.timedelta,
        datetime.timedelta.total_seconds,
        lambda seconds: datetime.timedelta(seconds=seconds),
    ),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "uuid": (uuid.UUID, str, uuid.UUID),
    "path": (pathlib.PurePath, str, pathlib.Path),
}
_COLLECTIONS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "pairs": dict,  # one whose keys a JSON object cannot have
}
_NUMPY_NUMBERS = "biuf"  # the dtype kinds of booleans, signed and unsigned integers, and floats
# What marks a dataclass, an attrs class, a pydantic model and a named tuple.
_DATA_CLASS_MARKS = ("__dataclass_fields__", "__attrs_attrs__", "model_construct", "_fields")


class Unstorable(Exception):
    """A value that a cassette cannot hold, or cannot give back."""


def dump(value: object) -> bytes:
    """Return a function's result or exception as JSON. Raise `Unstorable` if it could not be rebuilt."""
    return _to_bytes(_encode(value, None))


def load(body: bytes) -> Any:
    """Rebuild the value that `dump` stored."""
    return json.loads(body, object_hook=_decode)


def dump_arguments(arguments: Mapping[str, Any]) -> bytes:
    """Return a call's arguments as JSON. Of `self`, only its plain settings count.

    Arguments are matched and never rebuilt, so they may be of any type.
    """
    matched = dict(arguments)
    matched.pop("cls", None)
    if "self" in matched:
        matched["self"] = _plain_settings(matched["self"])
    if not matched:
        return b""
    return _to_bytes(_encode(matched, _summarise))


def _to_bytes(value: Json) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace")


# Arguments that have no stored form


def _summarise(value: Any) -> Json:
    """Return enough of an argument to tell it from another, and nothing that changes from run to run."""
    cls = type(value)
    if hasattr(value, "__qualname__"):  # a function or a class
        return value.__qualname__
    if hasattr(value, "to_json"):  # a table
        return hashlib.sha256(str(value.to_json()).encode()).hexdigest()
    if hasattr(value, "tolist"):  # an array
        return _encode(value.tolist(), _summarise)
    if _is_users_own(cls) and hasattr(value, "__dict__"):
        return {cls.__name__: _encode(_public_attributes(value), _encode_settings)}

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
    return _encode(_plain_settings(value), None)


# From values to JSON


def _encode(value: Any, fallback: _Fallback | None) -> Json:
    """Return a value as JSON. Without a fallback, a value that has no stored form is an error."""
    cls = type(value)
    if value is None or cls in (str, int, float, bool):
        return value
    if isinstance(value, list):
        return [_encode(item, fallback) for item in value]
    if isinstance(value, dict):
        if all(type(key) is str and key != _TAG for key in value):
            return {key: _encode(item, fallback) for key, item in value.items()}
        return _tagged("pairs", list(map(list, value.items())), fallback)
    if cls is tuple:
        return _tagged("tuple", list(value), fallback)
    if cls in (set, frozenset):
        return _tagged(cls.__name__, sorted(value, key=repr), fallback)
    if isinstance(value, enum.Enum):
        return _tagged(_class_name(cls), value.value, fallback)
    for tag, (base, to_json, _) in _SIMPLE_TYPES.items():
        if isinstance(value, base):
            return {_TAG: tag, "value": to_json(value)}
    if cls.__module__ == "numpy" and value.dtype.kind in _NUMPY_NUMBERS:
        return _tagged("numpy", [str(value.dtype), value.tolist()], fallback)
    if isinstance(value, BaseException):
        return _encode_exception(value)
    if _is_data_class(cls):
        return _tagged(_class_name(cls), _fields_of(value), fallback)
    if fallback:
        return fallback(value)
    raise Unstorable(
        f"a cassette cannot hold a {_class_name(cls)}. Record a function that returns plain data"
    )


def _tagged(tag: str, content: object, fallback: _Fallback | None) -> Json:
    return {_TAG: tag, "value": _encode(content, fallback)}


def _encode_exception(error: BaseException) -> Json:
    """Return an exception's classes, arguments and attributes. What has no stored form becomes null."""
    class_names = [_class_name(base) for base in type(error).__mro__ if issubclass(base, BaseException)]
    parts = {"types": class_names, "args": list(error.args), "attributes": vars(error)}
    return _tagged("exception", parts, fallback=lambda _: None)


def _is_data_class(cls: type) -> bool:
    if cls is types.SimpleNamespace:
        return True
    return any(hasattr(cls, mark) for mark in _DATA_CLASS_MARKS)


def _fields_of(value: Any) -> dict[str, Any]:
    """Return the fields of an instance of a data class."""
    if isinstance(value, tuple):
        return dict(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
    if hasattr(value, "model_construct"):
        return dict(value)
    if hasattr(value, "__dict__"):
        return dict(vars(value))
    # The class has slots.
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else value.__attrs_attrs__
    return {field.name: getattr(value, field.name) for field in fields}


def _class_name(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


# From JSON to values


def _decode(node: dict[str, Any]) -> Any:
    """Return the value that a JSON object stores. The objects inside it are decoded already."""
    if _TAG not in node:
        return node
    tag = node[_TAG]
    content = node["value"]
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](content)
    if tag in _SIMPLE_TYPES:
        _, _, from_json = _SIMPLE_TYPES[tag]
        return from_json(content)
    if tag == "numpy":
        import numpy

        array = numpy.array(content[1], dtype=content[0])
        return array[()]  # a scalar, if it has no dimensions
    if tag == "exception":
        return _rebuild_exception(**content)

    cls = _imported_class(tag)
    if cls and issubclass(cls, enum.Enum):
        return cls(content)
    if cls and _is_data_class(cls):
        return _rebuild_instance(cls, content)
    raise Unstorable(f"the recorded value is a {tag}, which is not a data class that the target has imported")


def _rebuild_instance(cls: Any, fields: dict[str, Any]) -> Any:
    """Make an instance of a data class without running its `__init__` or its validators."""
    if issubclass(cls, tuple):
        return tuple.__new__(cls, fields.values())
    if hasattr(cls, "model_construct"):
        return cls.model_construct(**fields)
    instance = cls.__new__(cls)
    for name, value in fields.items():
        object.__setattr__(instance, name, value)  # works for a frozen class too
    return instance


def _rebuild_exception(types: list[str], args: list[Any], attributes: dict[str, Any]) -> BaseException:
    """Make the recorded exception, and run only a built-in `__init__`. The parameters are the stored keys."""
    cls = _nearest_exception_class(types)
    builtin_base = next(base for base in cls.__mro__ if base.__module__ == "builtins")
    error = cls.__new__(cls, *args)
    builtin_base.__init__(error, *args)  # type: ignore[misc]
    vars(error).update(attributes)
    return error


def _nearest_exception_class(class_names: list[str]) -> type[Exception]:
    """Return the first of an exception's class and its bases that is imported."""
    for name in class_names:
        cls: type | None = _imported_class(name)
        if cls and issubclass(cls, Exception):
            return cls
    return Exception


def _imported_class(name: str) -> Any:
    """Return the class that `module:name` names, or None. This imports nothing and runs no `__getattr__`."""
    module, _, qualified_name = name.partition(":")
    target: Any = sys.modules.get(module)
    for part in qualified_name.split("."):
        target = getattr(target, "__dict__", {}).get(part)
    return target if isinstance(target, type) else None
