"""A recorded function's arguments, results and exceptions as readable JSON, and back.

A class named in a cassette is only looked up among modules that are already imported, and only rebuilt if
it is a plain holder of data. Reading a cassette never imports or calls what it names.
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
from typing import Any

from evalkit.model import Json

_TAG = "$type"

# tag → (class, to JSON, from JSON); subclasses stand before their bases
_SIMPLE: dict[str, tuple[type, Callable[[Any], Json], Callable[[Json], Any]]] = {
    "bytes": (bytes, lambda value: base64.b64encode(value).decode(), base64.b64decode),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": (
        datetime.timedelta,
        datetime.timedelta.total_seconds,
        lambda s: datetime.timedelta(seconds=s),
    ),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "uuid": (uuid.UUID, str, uuid.UUID),
    "path": (pathlib.PurePath, str, pathlib.Path),
}
_COLLECTIONS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "pairs": dict,
}


class Unstorable(Exception):
    """A value that a cassette cannot hold, or cannot give back."""


def dump_arguments(arguments: Mapping[str, Any]) -> bytes:
    """Arguments are only matched, so they may be anything. Of `self`, only its plain settings count."""
    given = {name: value for name, value in arguments.items() if name != "cls"}
    if "self" in given:
        given["self"] = _settings(given["self"])
    return dump(given, _outline) if given else b""


def _settings(value: object) -> dict[str, Any]:
    public = {name: item for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    return {
        name: item for name, item in public.items() if isinstance(item, str | int | float | enum.Enum | None)
    }


def _outline(value: Any) -> Json:
    """An object of the user's own by its attributes, a table by its contents, and a library's by its repr."""
    kind = type(value)
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    if hasattr(value, "to_json"):
        return hashlib.sha256(str(value.to_json()).encode()).hexdigest()
    if hasattr(value, "tolist"):
        return _encode(value.tolist(), _outline)
    is_own = "-packages" not in (getattr(sys.modules.get(kind.__module__), "__file__", None) or "-packages")
    if (
        is_own
        and kind.__module__.partition(".")[0] not in sys.stdlib_module_names
        and hasattr(value, "__dict__")
    ):
        public = {name: item for name, item in vars(value).items() if not name.startswith("_")}
        return {kind.__name__: _encode(public, lambda inner: _encode(_settings(inner), None))}
    return kind.__name__ if re.search(r"0x[0-9a-f]{6}", repr(value), re.IGNORECASE) else repr(value)


def dump(value: object, opaque: Callable[[object], Json] | None = None) -> bytes:
    """`opaque` stands in for what has no stored form; without it, that is an error."""
    return json.dumps(_encode(value, opaque), ensure_ascii=False).encode("utf-8", "backslashreplace")


def load(body: bytes) -> Any:
    return json.loads(body, object_hook=_decode)


def _encode(value: Any, opaque: Callable[[object], Json] | None) -> Json:
    def tagged(tag: str, inside: object) -> Json:
        return {_TAG: tag, "value": _encode(inside, opaque)}

    kind = type(value)
    if value is None or kind in (str, int, float, bool):
        return value
    if isinstance(value, list):
        return [_encode(item, opaque) for item in value]
    if isinstance(value, dict):
        if all(type(key) is str and key != _TAG for key in value):
            return {key: _encode(item, opaque) for key, item in value.items()}
        return tagged("pairs", [list(pair) for pair in value.items()])
    if kind in (tuple, set, frozenset):
        return tagged(kind.__name__, list(value) if kind is tuple else sorted(value, key=repr))
    if isinstance(value, enum.Enum):
        return tagged(_name(kind), value.value)
    for tag, (base, to_json, _) in _SIMPLE.items():
        if isinstance(value, base):
            return {_TAG: tag, "value": to_json(value)}
    if kind.__module__ == "numpy" and value.dtype.kind in "biuf":
        return tagged("numpy", [str(value.dtype), value.tolist()])
    if isinstance(value, BaseException):
        lineage = [_name(base) for base in kind.__mro__ if issubclass(base, BaseException)]
        parts = {"types": lineage, "args": list(value.args), "attributes": vars(value)}
        return {_TAG: "exception", "value": _encode(parts, lambda _: None)}
    if _holds_data(kind):
        return tagged(_name(kind), _fields(value))
    if opaque:
        return opaque(value)
    raise Unstorable(f"a cassette cannot hold a {_name(kind)}. Record a function that returns plain data")


def _decode(node: dict[str, Any]) -> Any:
    if _TAG not in node:
        return node
    tag, value = node[_TAG], node["value"]
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](value)
    if tag in _SIMPLE:
        return _SIMPLE[tag][2](value)
    if tag == "numpy":
        import numpy

        return numpy.array(value[1], dtype=value[0])[()]
    if tag == "exception":
        return _exception(**value)
    kind = _loaded(tag)
    if kind and issubclass(kind, enum.Enum):
        return kind(value)
    if not (kind and _holds_data(kind)):
        raise Unstorable(
            f"the recorded value is a {tag}, which is not a data class that the target has imported"
        )
    if issubclass(kind, tuple):
        return tuple.__new__(kind, value.values())
    if hasattr(kind, "model_construct"):
        return kind.model_construct(**value)
    instance = kind.__new__(kind)
    for name, item in value.items():
        object.__setattr__(instance, name, item)
    return instance


def _exception(types: list[str], args: list[Any], attributes: dict[str, Any]) -> BaseException:
    """The recorded class, or the nearest of its bases that is loaded."""
    kinds = (kind for kind in map(_loaded, types) if kind and issubclass(kind, Exception))
    kind = next(kinds, Exception)
    error = kind.__new__(kind, *args)
    next(base for base in kind.__mro__ if base.__module__ == "builtins").__init__(error, *args)  # type: ignore[misc]
    vars(error).update(attributes)
    return error


def _holds_data(kind: type) -> bool:
    marks = ("__dataclass_fields__", "__attrs_attrs__", "model_construct", "_fields")
    return kind is types.SimpleNamespace or any(hasattr(kind, mark) for mark in marks)


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, tuple):
        return dict(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
    if hasattr(value, "model_construct"):
        return dict(value)
    if hasattr(value, "__dict__"):
        return dict(vars(value))
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else value.__attrs_attrs__
    return {field.name: getattr(value, field.name) for field in fields}


def _name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _loaded(name: str) -> Any:
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found if isinstance(found, type) else None
