"""Turns a recorded function's results and exceptions into readable JSON, and back.

A value that JSON has no type for is stored as `{"$type": tag, "value": ...}`.

Reading a cassette never imports or calls what it names. A class is only looked up among the modules that are
already imported, and only rebuilt if it is a plain holder of data.
"""

import base64
import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import sys
import types
import uuid
from collections.abc import Callable
from typing import Any, TypeAlias

from evalkit.cassette import sqlalchemy_values
from evalkit.model import Json

_Fallback: TypeAlias = Callable[[object], Json]  # gives the JSON for a value that has no stored form

TAG = "$type"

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
_PURE_PATHS = {pathlib.PurePosixPath: "posix path", pathlib.PureWindowsPath: "windows path"}
_BUILDERS: dict[str, Callable[[Any], Any]] = {
    **sqlalchemy_values.BUILDERS,
    **{tag: cls for cls, tag in _PURE_PATHS.items()},
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "pairs": dict,  # one whose keys a JSON object cannot have
}
_NUMPY_NUMBERS = "biuf"  # the dtype kinds of booleans, signed and unsigned integers, and floats
_MAX_NUMBER_SIZE = 8  # bytes; Python has no type for a longer float
# What marks a dataclass, an attrs class, a pydantic model and a named tuple.
_DATA_CLASS_MARKS = ("__dataclass_fields__", "__attrs_attrs__", "model_construct", "_fields")


class Unstorable(Exception):
    """A value that a cassette cannot hold, or cannot give back."""


def dump(value: object) -> bytes:
    """Return a function's result or exception as JSON. Raise `Unstorable` if it could not be rebuilt."""
    try:
        return to_bytes(encode(value, None))
    except RecursionError:
        raise Unstorable(
            "a cassette cannot hold a value that holds itself. Record a function that returns plain data"
        ) from None


def load(body: bytes) -> Any:
    """Rebuild the value that `dump` stored."""
    return json.loads(body, object_hook=_decode)


def decode(encoded: Json) -> Any:
    """Rebuild a value from what `encode` made of it."""
    return load(to_bytes(encoded))


def to_bytes(value: Json) -> bytes:
    """Return encoded values as JSON."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace")


# From values to JSON


def encode(value: Any, fallback: _Fallback | None) -> Json:
    """Return a value as JSON. Without a fallback, a value that has no stored form is an error."""
    cls = type(value)
    if value is None or cls in (str, int, float, bool):
        return value
    if isinstance(value, list):
        return [encode(item, fallback) for item in value]
    if isinstance(value, dict):
        if all(type(key) is str and key != TAG for key in value):
            return {key: encode(item, fallback) for key, item in value.items()}
        return _tagged("pairs", list(map(list, value.items())), fallback)
    if cls is tuple:
        return _tagged("tuple", list(value), fallback)
    if cls in (set, frozenset):
        return _tagged(cls.__name__, sorted(value, key=repr), fallback)
    if isinstance(value, enum.Enum):
        return _tagged(class_name(cls), value.value, fallback)
    if fallback is None and (parts := _take_apart(value)):
        return _tagged(*parts, fallback)
    for tag, (base, to_json, _) in _SIMPLE_TYPES.items():
        if isinstance(value, base):
            return {TAG: tag, "value": to_json(value)}
    if _is_numeric_array(value):
        return _tagged("numpy", [str(value.dtype), value.tolist()], fallback)
    if isinstance(value, BaseException):
        return _encode_exception(value)
    if is_data_class(cls):
        return _tagged(class_name(cls), fields_of(value), fallback)
    if fallback:
        return fallback(value)
    raise Unstorable(f"a cassette cannot hold a {class_name(cls)}. Record a function that returns plain data")


def _take_apart(value: Any) -> tuple[str, Any] | None:
    """Return the tag and the content of a value that needs more to be rebuilt than to be matched."""
    if type(value) in _PURE_PATHS:
        return _PURE_PATHS[type(value)], str(value)
    if _is_numeric_array(value) and not value.size:
        return "numpy", [str(value.dtype), [], list(value.shape)]
    return sqlalchemy_values.take_apart(value)


def _is_numeric_array(value: Any) -> bool:
    if type(value).__module__ != "numpy" or not hasattr(value, "dtype"):
        return False
    return value.dtype.kind in _NUMPY_NUMBERS and value.dtype.itemsize <= _MAX_NUMBER_SIZE


def _tagged(tag: str, content: object, fallback: _Fallback | None) -> Json:
    return {TAG: tag, "value": encode(content, fallback)}


def _encode_exception(error: BaseException) -> Json:
    """Return an exception's classes, arguments and attributes. What has no stored form becomes null."""
    class_names = [class_name(base) for base in type(error).__mro__ if issubclass(base, BaseException)]
    parts = {"types": class_names, "args": list(error.args), "attributes": vars(error)}
    return _tagged("exception", parts, fallback=lambda _: None)


def is_data_class(cls: type) -> bool:
    """Say whether a class is a plain holder of data."""
    if cls is types.SimpleNamespace:
        return True
    return any(hasattr(cls, mark) for mark in _DATA_CLASS_MARKS)


def fields_of(value: Any) -> dict[str, Any]:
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


def class_name(cls: type) -> str:
    """Return a class's name as a cassette holds it."""
    return f"{cls.__module__}:{cls.__qualname__}"


# From JSON to values


def _decode(node: dict[str, Any]) -> Any:
    """Return the value that a JSON object stores. The objects inside it are decoded already."""
    if TAG not in node:
        return node
    tag = node[TAG]
    content = node["value"]
    if tag in _BUILDERS:
        return _BUILDERS[tag](content)
    if tag in _SIMPLE_TYPES:
        _, _, from_json = _SIMPLE_TYPES[tag]
        return from_json(content)
    if tag == "numpy":
        import numpy

        dtype, items, *shape = content
        array = numpy.array(items, dtype=dtype)
        return array.reshape(shape[0]) if shape else array[()]  # a scalar, if it has no dimensions
    if tag == "orm":
        return _rebuild_mapped_object(content["class"], content["loaded"])
    if tag == "exception":
        return _rebuild_exception(**content)

    cls = _imported_class(tag)
    if cls and issubclass(cls, enum.Enum):
        return cls(content)
    if cls and is_data_class(cls):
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


def _rebuild_mapped_object(name: str, loaded: dict[str, Any]) -> Any:
    cls = _imported_class(name)
    if not hasattr(cls, "__mapper__"):
        raise Unstorable(f"the recorded value is a {name}, which is not a class that the target has mapped")
    return sqlalchemy_values.mapped_object(cls, loaded)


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
