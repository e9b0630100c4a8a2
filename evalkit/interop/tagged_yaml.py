"""Reads YAML as Python programs dump it, with `!!binary` and `!!python/…` tags.

A tag is only ever compared with the few names below. Nothing that it names is imported or called.
"""

import base64
import math
import re
from dataclasses import dataclass
from typing import Any

from evalkit import yaml_reader
from evalkit.errors import InvalidValue
from evalkit.text import short_repr

_KEYWORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    ".inf": math.inf,
    "-.inf": -math.inf,
    ".nan": math.nan,
}
# Only what PyYAML and cassetter write as a number. Each leaves some text unquoted: 12e45, 2024-01-01, 12:30.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})(?P<fraction>\.[0-9]+(?:[eE][-+][0-9]+)?)?")

_STANDARD_PREFIX = "tag:yaml.org,2002:"  # what `!!` is short for
_BINARY_TAGS = ("binary", "python/bytes")
_SCALAR_TAGS = ("int", "float", "bool", "null", "python/long")
_BYTES_IO_TAG = "python/object/new:_io.BytesIO"
# Tags that add nothing to the text, list or mapping under them.
_IGNORED_TAG = re.compile(
    r"!|str|seq|map|python/(str|unicode|tuple|list|dict|object:vcr\.request\.Request)", re.ASCII
)
# Tags of objects whose data is their first argument.
_WRAPPER_TAG = re.compile(
    r"python/object/(new|apply):((__builtin__|builtins)\.(frozenset|iter)|multidict\._multidict\.istr)"
)


@dataclass(frozen=True, slots=True)
class Tagged:
    """Replaces a value whose tag is unknown. It is no tuple, since JSON would write that as data."""

    tag: str

    def __str__(self) -> str:
        return f"a value tagged {short_repr(self.tag)}"


def load(text: str, source: str) -> Any:
    """Return the document in `text`, with its numbers, booleans and bytes. `source` names it in errors."""
    dialect = yaml_reader.Dialect(
        read_unquoted=_read_unquoted,
        read_tagged=_read_tagged,
        key_as_text=_key_as_text,
        advice="Fix the file, or restore it from git.",
    )
    return yaml_reader.load(text, source, dialect=dialect)


def _read_unquoted(text: str) -> Any:
    number = _NUMBER.fullmatch(text)
    if not number:
        return _KEYWORDS.get(text, text)
    return float(text) if number["fraction"] else int(text)


def _key_as_text(key: Any) -> str:
    if isinstance(key, list | dict | Tagged):
        raise InvalidValue(f"a key must be text, but this one is {short_repr(key)}")
    if isinstance(key, bytes):
        return key.decode("latin-1")
    if key is None:
        return "null"
    return str(key).lower()


def _read_tagged(tag: str, value: Any) -> Any:
    """Return the data that a tagged value holds, or `Tagged` where the tag is unknown."""
    tag = tag.removeprefix(_STANDARD_PREFIX)
    if _IGNORED_TAG.fullmatch(tag):
        return value
    if tag in _BINARY_TAGS and isinstance(value, str):
        return _decode_base64(value)
    if tag in _SCALAR_TAGS and isinstance(value, str):
        return _read_unquoted(value)
    if tag == _BYTES_IO_TAG and isinstance(value, dict):
        return _first_argument(tag, value.get("state"))
    if _WRAPPER_TAG.fullmatch(tag):
        arguments = value.get("args") if isinstance(value, dict) else value
        return _first_argument(tag, arguments)
    return Tagged(tag)


def _decode_base64(text: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise InvalidValue("this !!binary value is not complete, valid base64") from None


def _first_argument(tag: str, arguments: Any) -> Any:
    if isinstance(arguments, list) and arguments:
        return arguments[0]
    return Tagged(tag)
