"""YAML as Python programs dump it, with `!!binary` and `!!python/…` tags.

A tag is only ever compared with the few names below. Nothing that it names is imported or called.
"""

import base64
import math
import re
from dataclasses import dataclass
from typing import Any

import yaml

from evalkit.errors import EvalkitError, InvalidValue
from evalkit.project.formats.strict_json import TOO_DEEP
from evalkit.text import short_repr
from evalkit.yaml_reader import MAX_ALIASED_NODES, MAX_DEPTH, Mapping

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    ".inf": math.inf,
    "-.inf": -math.inf,
    ".nan": math.nan,
}
# Only what PyYAML and cassetter write as a number. Each leaves some text unquoted: 12e45, 2024-01-01, 12:30.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})(\.[0-9]+(?:[eE][-+][0-9]+)?)?")
_SAYS_NOTHING = re.compile(
    r"!|str|seq|map|python/(str|unicode|tuple|list|dict|object:vcr\.request\.Request)", re.ASCII
)
_WRAPS_ITS_ARGUMENT = re.compile(
    r"python/object/(new|apply):((__builtin__|builtins)\.(frozenset|iter)|multidict\._multidict\.istr)"
)


@dataclass(frozen=True, slots=True)
class Tagged:
    """Stands for a value whose tag is unknown. Not a tuple, which JSON would write as if it were data."""

    tag: str

    def __str__(self) -> str:
        return f"a value tagged {short_repr(self.tag)}"


def load(text: str, source: str) -> Any:
    builder = _Builder(text)
    try:
        return builder.document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line, problem = (mark.line + 1 if mark else 1), f"not valid YAML: {error.problem}"
    except yaml.reader.ReaderError as error:
        line, problem = text.encode().count(b"\n", 0, error.position) + 1, f"not valid YAML: {error.reason}"
    except UnicodeDecodeError:
        line, problem = builder.line, "not valid YAML: a tag's %-escapes are not UTF-8"
    except InvalidValue as error:
        line, problem = builder.line, str(error)
    raise EvalkitError(f"{source}:{line}: {problem}. Mend the file, or restore it from git.")


class _Builder:
    def __init__(self, text: str) -> None:
        self.next_event: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text).get_event
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its height
        self.line, self.size, self.aliased, self.deepest = 1, 0, 0, 0

    def document(self) -> Any:
        self.next_event()
        if isinstance(self.next_event(), yaml.StreamEndEvent):
            return None
        value = self.value(self.next_event(), 0)
        self.next_event()
        if not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            self.line = event.start_mark.line + 1
            raise InvalidValue("a second YAML document starts here")
        return value

    def value(self, event: Any, depth: int) -> Any:
        self.line = event.start_mark.line + 1
        if type(event) is yaml.AliasEvent:
            return self.alias(str(event.anchor), depth)
        before, outer, self.deepest = self.size, self.deepest, depth
        self.size += 1
        if type(event) is yaml.ScalarEvent:
            self.size += len(event.value) >> 7  # long text counts as many values
            value = event.value if event.style or event.tag else _typed(event.value)
        elif depth == MAX_DEPTH:
            raise InvalidValue(TOO_DEEP)
        else:
            line, value = self.line, []
            while not isinstance(inner := self.next_event(), yaml.CollectionEndEvent):
                value.append(self.value(inner, depth + 1))
            if type(event) is yaml.MappingStartEvent:
                self.line = line
                value = _mapping(value, line)
        if event.tag:
            value = _untagged(event.tag.removeprefix("tag:yaml.org,2002:"), value)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before, self.deepest - depth
        self.deepest = max(self.deepest, outer)
        return value

    def alias(self, name: str, depth: int) -> Any:
        if name not in self.anchors:
            raise InvalidValue("this alias names no anchor")
        value, size, height = self.anchors[name]
        self.size, self.aliased = self.size + size, self.aliased + size
        self.deepest = max(self.deepest, depth + height)
        if self.deepest > MAX_DEPTH:
            raise InvalidValue(TOO_DEEP)
        if self.aliased > MAX_ALIASED_NODES:
            raise InvalidValue(f"aliases expand to more than {MAX_ALIASED_NODES:,} values")
        return value


def _typed(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return _WORDS.get(text, text)


def _mapping(items: list[Any], line: int) -> Mapping:
    mapping = Mapping()
    mapping.line = line
    for key, value in zip(items[::2], items[1::2], strict=True):
        if isinstance(key, list | dict | Tagged):
            raise InvalidValue(f"a key of this mapping is {short_repr(key)}")
        name = key.decode("latin-1") if isinstance(key, bytes) else key if isinstance(key, str) else None
        name = name if name is not None else "null" if key is None else str(key).lower()
        if name in mapping:
            raise InvalidValue(f"this mapping has the key {short_repr(name)} twice")
        mapping[name] = value
    return mapping


def _untagged(tag: str, value: Any) -> Any:
    if _SAYS_NOTHING.fullmatch(tag):
        return value
    if tag in ("binary", "python/bytes") and isinstance(value, str):
        try:
            return base64.b64decode("".join(value.split()), validate=True)
        except ValueError:
            raise InvalidValue("this !!binary value is not whole base64") from None
    if tag in ("int", "float", "bool", "null", "python/long") and isinstance(value, str):
        return _typed(value)
    if tag == "python/object/new:_io.BytesIO" and isinstance(value, dict):
        value = value.get("state")
    elif _WRAPS_ITS_ARGUMENT.fullmatch(tag):
        value = value.get("args") if isinstance(value, dict) else value
    else:
        return Tagged(tag)
    return value[0] if isinstance(value, list) and value else Tagged(tag)
