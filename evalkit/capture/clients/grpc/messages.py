"""Turns a message's bytes into JSON and back, and loses nothing.

A protobuf message is an object of its fields. Unknown fields, and messages of an unknown type, are kept as
their bytes. Protobuf's own JSON mapping drops the former, and fails on an `Any` of an unknown type.
"""

import json
import math
import string
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

from evalkit.capture.clients.grpc import layout
from evalkit.model import Json

_TEXT = "@text"
_BYTES = "@bytes"
_UNKNOWN_FIELDS = "@unknown"
_LAYOUT = "@layout"
_ANY = "google.protobuf.Any"
_PARSERS = ("FromString", "deserialize")  # of protobuf and of proto-plus
_PRINTABLE = " " + string.punctuation.replace("%", "")
_FLOAT = struct.Struct("<f")
_DOUBLE = struct.Struct(">d")
_NEAR_OVERFLOW = 3.4e38  # rounding may take a larger number beyond the range of 32 bits


class Types:
    """The message classes of one method, as far as they are known."""

    def __init__(self) -> None:
        self.request: Any = None
        self._deserializer: Any = None

    def learn(self, serializer: Any, deserializer: Any) -> Callable[[Any], Any]:
        """Take a method's two functions. Return a serializer that notes the class of each request."""
        self._deserializer = deserializer

        def serialize(message: Any) -> Any:
            self.request = _class_of(message)
            return serializer(message) if serializer else message

        return serialize

    @property
    def response(self) -> Any:
        """The class of the answers, or None if the program parses them in a way of its own."""
        if getattr(self._deserializer, "__name__", "") in _PARSERS:
            with suppress(Exception):
                return _class_of(self._deserializer(b""))
        return None


def dump(data: bytes, message_class: Any) -> bytes:
    """Return a message as one line of JSON."""
    return json.dumps(_to_json(data, message_class), ensure_ascii=False).encode()


def load(line: bytes, message_class: Any) -> bytes:
    """Undo `dump`. Raise ValueError if the JSON does not fit the class."""
    try:
        return _from_json(json.loads(line), message_class)
    except (LookupError, TypeError, AttributeError, struct.error) as error:
        raise ValueError(str(error)) from None


def escape(data: bytes) -> str:
    """Return bytes as text. Unlike base64, this leaves a secret among them where redaction can find it."""
    return quote_from_bytes(data, safe=_PRINTABLE)


def _class_of(message: Any) -> Any:
    """Return the protobuf class of a protobuf or proto-plus message, or None for any other object."""
    message = getattr(message, "_pb", message)
    return type(message) if hasattr(message, "ListFields") else None


def _class_named(type_url: str) -> Any:
    from google.protobuf import symbol_database

    with suppress(KeyError):
        return symbol_database.Default().GetSymbol(type_url.rpartition("/")[2])
    return None


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _is_repeated(field: Any) -> bool:
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED)


# To JSON


def _to_json(data: bytes, message_class: Any) -> Json:
    if message_class:
        with suppress(Exception):  # the bytes are not of that class
            fields = _fields(message_class.FromString(data))
            if fields:
                fields[_LAYOUT] = layout.digest(message_class.DESCRIPTOR, fields)
            return fields
    text = _bytes_to_json(data)
    return {_TEXT: text} if isinstance(text, str) else text


def _fields(message: Any) -> dict[str, Json]:
    fields: dict[str, Json] = {}
    for field, value in message.ListFields():
        name = f"[{field.full_name}]" if field.is_extension else field.name
        if _is_map(field):
            item_field = field.message_type.fields_by_name["value"]
            fields[name] = {str(key): _value(item_field, value[key]) for key in sorted(value)}
        elif _is_repeated(field):
            fields[name] = [_value(field, item) for item in value]
        else:
            fields[name] = _value(field, value)
    if message.DESCRIPTOR.full_name == _ANY and message.value:
        fields["value"] = _to_json(message.value, _class_named(message.type_url))
    unknown = _unknown_fields(message)
    if unknown:
        fields[_UNKNOWN_FIELDS] = escape(unknown)
    return fields


def _unknown_fields(message: Any) -> bytes:
    from google.protobuf.unknown_fields import UnknownFieldSet

    if not len(UnknownFieldSet(message)):
        return b""
    rest = type(message)()
    rest.CopyFrom(message)
    for field, _ in rest.ListFields():
        if field.is_extension:
            rest.ClearExtension(field)
        else:
            rest.ClearField(field.name)
    return bytes(rest.SerializePartialToString())


def _value(field: Any, value: Any) -> Json:
    if isinstance(value, float):
        return _float_to_json(value, is_single=field.type == field.TYPE_FLOAT)
    if isinstance(value, bytes):
        return _bytes_to_json(value)
    if field.message_type:
        return _fields(value)
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    return value


def _float_to_json(value: float, *, is_single: bool) -> float | str:
    if math.isnan(value):
        return f"nan:{_DOUBLE.pack(value).hex()}"
    if math.isinf(value):
        return str(value)
    if is_single and abs(value) < _NEAR_OVERFLOW:
        for digits in (".7g", ".8g", ".9g"):
            shorter = float(format(value, digits))
            if _FLOAT.pack(shorter) == _FLOAT.pack(value):
                return shorter
    return value


def _bytes_to_json(data: bytes) -> Json:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {_BYTES: escape(data)}


# From JSON


def _from_json(value: Json, message_class: Any) -> bytes:
    if _TEXT in value or _BYTES in value:
        return _bytes_from_json(value.get(_TEXT, value))
    if message_class is None:
        raise ValueError("the program no longer parses this message as protobuf")
    message = message_class()
    recorded_layout = value.pop(_LAYOUT, None)
    _fill(message, value)
    if recorded_layout not in (None, layout.digest(message.DESCRIPTOR, value)):
        raise ValueError(f"a field of {message.DESCRIPTOR.full_name} has another number or type than it had")
    return bytes(message.SerializePartialToString(deterministic=True))


def _fill(message: Any, fields: dict[str, Json]) -> None:
    descriptor = message.DESCRIPTOR
    message.SetInParent()
    for name, value in fields.items():
        if name == _UNKNOWN_FIELDS:
            message.MergeFromString(unquote_to_bytes(value))
        elif name == "value" and descriptor.full_name == _ANY:
            message.value = _from_json(value, _class_named(message.type_url))
        elif name.startswith("["):
            _set(message, descriptor.file.pool.FindExtensionByName(name[1:-1]), value)
        elif name in descriptor.fields_by_name:
            _set(message, descriptor.fields_by_name[name], value)
        else:
            raise ValueError(f"{descriptor.full_name} no longer has the field {name!r}")


def _set(message: Any, field: Any, value: Json) -> None:
    current = message.Extensions[field] if field.is_extension else getattr(message, field.name)
    if _is_map(field):
        _fill_map(current, field.message_type.fields_by_name, value)
    elif _is_repeated(field) and field.message_type:
        for item in value:
            _fill(current.add(), item)
    elif _is_repeated(field):
        current.extend([_scalar(field, item) for item in value])
    elif field.message_type:
        _fill(current, value)
    elif field.is_extension:
        message.Extensions[field] = _scalar(field, value)
    else:
        setattr(message, field.name, _scalar(field, value))


def _fill_map(mapping: Any, entry: Any, items: dict[str, Json]) -> None:
    key_field, item_field = entry["key"], entry["value"]
    for text, item in items.items():
        key = text if key_field.type == key_field.TYPE_STRING else json.loads(text.lower())
        if item_field.message_type:
            _fill(mapping[key], item)
        else:
            mapping[key] = _scalar(item_field, item)


def _scalar(field: Any, value: Json) -> Any:
    if field.type == field.TYPE_BYTES:
        return _bytes_from_json(value)
    if not isinstance(value, str) or field.type == field.TYPE_STRING:
        return value
    if field.enum_type:
        return field.enum_type.values_by_name[value].number
    if value.startswith("nan:"):
        return _DOUBLE.unpack(bytes.fromhex(value.removeprefix("nan:")))[0]
    return float(value)


def _bytes_from_json(value: Json) -> bytes:
    return value.encode() if isinstance(value, str) else unquote_to_bytes(value[_BYTES])
