"""Takes an object that is not plain data one step closer to it."""

import dataclasses
import datetime
import decimal
import enum
import io
import uuid
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from types import FunctionType, MemberDescriptorType
from typing import Any

from evalkit.runner.worker import output_models, output_tables
from evalkit.runner.worker.output_forms import Fields, Partial, Unstorable, is_data, type_name
from evalkit.text import short_repr

_ALL_VALUES_METHODS = ("getall", "getlist", "get_list")  # of mappings that can have a key twice
# Their types' attributes only say where the content is kept, such as a text's neighbours in a web page.
_BOOKKEEPING_MODULES = ("collections", "bs4.element")


def simplify(value: Any) -> Any:
    """Return a simpler form of an object, which may hold other objects. Raise Unstorable if it has none."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, str | int | float | dict | list | tuple):
        return _with_attributes(_as_base_type(value), value)
    if hasattr(value, "get_secret_value"):
        raise Unstorable(
            f"this {type_name(value)} is never stored, so a change in it would go unseen. Leave it out"
        )
    if output_models.is_model(value):
        return output_models.dump(value)
    if hasattr(value, "model_dump"):
        return _with_attributes(value.model_dump(), value)
    if dataclasses.is_dataclass(value):
        return _declared_and_added(value, dataclasses.fields(value))
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, decimal.Decimal | uuid.UUID | PurePath) or _is_url(value):
        return str(value)
    if isinstance(value, bytes | bytearray):
        return _with_attributes(_decode(value), value)
    if isinstance(value, set | frozenset):
        return _with_attributes(set(value), value)
    if output_tables.is_from_table_library(value):
        return output_tables.simplify(value)
    return _by_its_methods(value)


def _by_its_methods(value: Any) -> Any:
    """Simplify an object of a type that is not known here, by what it offers."""
    if hasattr(value, "to_dict"):
        return _with_attributes(value.to_dict(), value)
    if hasattr(value, "tolist"):  # NumPy
        return _with_attributes(_array_items(value), value)
    if isinstance(value, Mapping):
        return _with_attributes(_mapping_items(value), value)
    if hasattr(value, "__attrs_attrs__"):
        return _declared_and_added(value, value.__attrs_attrs__)
    if isinstance(value, Sequence) and hasattr(value, "_fields"):  # a row of SQLAlchemy's
        return Fields(zip(value._fields, value, strict=True))
    if callable(getattr(value, "keys", None)) and hasattr(value, "__getitem__"):  # a row of sqlite3's
        return _with_attributes(Fields([(key, value[key]) for key in value.keys()]), value)  # noqa: SIM118
    if isinstance(value, Iterable):
        return _iterated(value)
    if type_name(value) == "SimpleNamespace":
        return vars(value)
    raise _no_json_form(value)


def _no_json_form(value: object) -> Unstorable:
    # Its repr or its attributes will not do: either could hide a change, or show one in every run.
    return Unstorable(f"this {type_name(value)} has no JSON form. Return plain data")


def _as_base_type(value: Any) -> Any:
    """Return an instance of a subclass of one of JSON's types as that type, whatever it overrides."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int.__int__(value)
    if isinstance(value, float):
        return float.__float__(value)
    if isinstance(value, dict):
        return _mapping_items(value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return Fields(zip(value._fields, value, strict=True))
    return list(value)


def _mapping_items(mapping: Mapping[Any, Any]) -> Any:
    _refuse_hidden_values(mapping)
    if isinstance(mapping, OrderedDict):
        return Fields(mapping.items())
    if isinstance(mapping, Counter):
        return Fields(mapping.items(), by_count=all(isinstance(n, int | float) for n in mapping.values()))
    return dict(mapping.items())


def _refuse_hidden_values(mapping: Mapping[Any, Any]) -> None:
    """Refuse a mapping, such as a parsed query, that shows only one of a key's several values."""
    for method in _ALL_VALUES_METHODS:
        if not hasattr(type(mapping), method):
            continue
        for key, shown in mapping.items():
            values = getattr(mapping, method)(key)
            if len(values) > 1 and shown in values:
                raise Unstorable(
                    f"this {type_name(mapping)} has several values for {short_repr(key)},"
                    " and all but one would be lost. Return a list of pairs"
                )


def _is_url(value: object) -> bool:
    return type_name(value).endswith("Url") and type(value).__str__ is not object.__str__


def _decode(data: bytes | bytearray) -> Any:
    with suppress(UnicodeDecodeError):
        return data.decode()
    # Not base64, in which redaction could not find a secret.
    return {"$bytes": data.replace(b"\\", rb"\x5c").decode("utf-8", "backslashreplace")}


def _array_items(array: Any) -> Any:
    names = getattr(getattr(array, "dtype", None), "names", None)
    if names and array.ndim:
        return list(array)
    if names:
        return Fields([(name, array[name]) for name in names])
    items = array.tolist()
    if type(items) is type(array):  # a number that Python has no type for
        raise _no_json_form(array)
    return items


def _iterated(value: Any) -> Partial:
    """Return an object's items, if there is reason to think that they are all that it holds."""
    if isinstance(value, io.IOBase) and value.seekable() and value.tell():
        raise Unstorable(f"the start of this {type_name(value)} would be lost. Return its text")
    if isinstance(value, Iterator | Sequence | Set | ValuesView):
        return _with_attributes(list(value), value)
    if not isinstance(type(value).__iter__, FunctionType):  # native code, whose attributes cannot be seen
        raise _no_json_form(value)
    attributes = _attributes(value)  # the private ones too: this may be a response that has a body
    return Partial(list(value), attributes, type_name(value))


def _declared_and_added(value: object, fields: Collection[Any]) -> dict[str, Any]:
    """Return an object's declared fields, and then the attributes that it was given besides."""
    declared = {field.name: getattr(value, field.name) for field in fields}
    return declared | _public_attributes(value)


def _with_attributes(form: Any, value: object) -> Partial:
    return Partial(form, _public_attributes(value), type_name(value))


def _public_attributes(value: object) -> dict[str, Any]:
    return {name: item for name, item in _attributes(value).items() if not name.startswith("_")}


def _attributes(value: object) -> dict[str, Any]:
    """Return the data that an object keeps in its attributes. None of its properties is run."""
    kind = type(value)
    if kind.__module__ in _BOOKKEEPING_MODULES:
        return {}
    stored = dict(getattr(value, "__dict__", {}))
    for base in kind.__mro__:
        if not vars(base).get("__slots__"):
            continue
        for name, member in vars(base).items():
            if isinstance(member, MemberDescriptorType):
                stored[name] = getattr(value, name, None)
    return {
        name: item
        for name, item in stored.items()
        if isinstance(name, str) and is_data(item)
        if not isinstance(getattr(kind, name, None), cached_property)
    }
