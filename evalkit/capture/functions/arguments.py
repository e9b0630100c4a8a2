"""Describes a call's arguments, so that two calls match only if the function could not tell them apart.

Arguments are matched and never rebuilt, so more types will do than for a value. One that cannot be told from
another of its type is listed in `unknown`.
"""

import enum
import functools
import hashlib
import inspect
import io
import json
import re
import sys
import types
from collections import deque
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence, Set
from typing import Any

from evalkit.capture.functions import objects
from evalkit.capture.functions.function_code import Code
from evalkit.capture.functions.project import CONNECTION_SETTING
from evalkit.cassette import function_values, sqlalchemy_values
from evalkit.cassette.function_values import TAG, Unstorable
from evalkit.model import Json

# An address, an abridged text, or the brackets that Python puts around what is no expression.
_PARTIAL_REPR = re.compile(r"0x[0-9a-fA-F]{6}|\.\.\.|…|^<")
_LIKE_A_PATH = re.compile(r"(?=.{0,1000}\Z).*[./\\].*")
_MAX_ATTRIBUTE_SIZE = 2000  # characters; a longer one, such as a corpus, is stored as its digest
_AS_BASE_TYPE: dict[type, Callable[[Any], Any]] = {str: str.__str__, int: int, float: float, tuple: tuple}
_SCALARS = str | int | float | enum.Enum | None


class Arguments:
    """The description of one call's arguments. `code` says which attributes of objects are used."""

    def __init__(self, is_own: Callable[[str], bool], code: Code | None) -> None:
        self.unknown: dict[str, tuple[str, str]] = {}  # a mark in the JSON → its parameter, and what it is
        self.code_names: set[str] = set()  # the project's classes and functions among the arguments
        self.handles: dict[str, list[object]] = {}  # the clients and connections, by their parameter
        self.code = code
        self._is_own = is_own  # given a module's name
        self._used = code.used if code else set()
        self._own_state = code.own_state if code else set()
        self._described: dict[str, Json] = {}
        self._parameter = ""
        self._is_in_settings = False
        self._open_ids: set[int] = set()

    @property
    def paths(self) -> set[str]:
        """The texts among the arguments that may be paths of files."""
        return {text for text in _texts(self._described) if _LIKE_A_PATH.fullmatch(text)}

    def dump(self, arguments: Mapping[str, Any]) -> bytes:
        """Return the arguments as JSON, by their names."""
        described = self._described
        for self._parameter, value in arguments.items():
            if self._parameter == "self" and not isinstance(value, str | tuple | enum.Enum):
                described["self"] = self._settings(value)
            else:
                described[self._parameter] = self.describe(value)
        return function_values.to_bytes(described) if described else b""

    def describe(self, value: Any) -> Json:
        """Return enough of a value to tell it from another, and nothing that changes from run to run."""
        if value is None or type(value) in (str, int, float, bool):
            return value
        if id(value) in self._open_ids:
            return type(value).__name__
        self._open_ids.add(id(value))
        try:
            return self._describe(value)
        finally:
            self._open_ids.remove(id(value))

    def _describe(self, value: Any) -> Json:
        cls = type(value)
        is_function = inspect.isroutine(value) and hasattr(value, "__qualname__")
        if is_function or isinstance(value, type | types.ModuleType | functools.partial):
            return self._describe_code(value)
        self._note_class(cls)
        if isinstance(value, enum.Enum):
            return function_values.encode(value, self.describe)
        is_handle = self._is_handle(value)
        if is_handle:
            self.handles.setdefault(self._parameter, []).append(value)
        statement = sqlalchemy_values.as_argument(value)
        if statement is not None:
            return self.describe(statement)
        if isinstance(value, dict):
            if all(type(key) is str and key != TAG for key in value):
                return {key: self.describe(item) for key, item in value.items()}
            return {TAG: "pairs", "value": [self.describe(list(pair)) for pair in value.items()]}
        if isinstance(value, list):
            return [self.describe(item) for item in value]
        if cls in (tuple, set, frozenset):
            items = [self.describe(item) for item in value]
            return {TAG: cls.__name__, "value": items if cls is tuple else sorted(items, key=json.dumps)}
        if is_handle:
            return self._describe_handle(value)
        if function_values.is_data_class(cls):
            fields = function_values.fields_of(value) | self._used_attributes(value)
            return {TAG: function_values.class_name(cls), "value": self.describe(fields)}
        try:
            return function_values.encode(value, None)
        except Unstorable:
            return self._describe_object(value)

    def _describe_code(self, value: Any) -> Json:
        if isinstance(value, functools.partial):
            return self.describe([value.func, list(value.args), value.keywords])
        name = getattr(value, "__qualname__", None) or value.__name__
        if "<" in name and not isinstance(value, type):
            return self._refuse("a lambda or a nested function")
        module = getattr(value, "__module__", None)
        if self._is_own(module or name):
            self.code_names.add(f"{module}.{name}" if module else name)
        owner = getattr(value, "__self__", None)
        if owner is None or isinstance(owner, types.ModuleType):
            return name
        return {name: self.describe(owner)}

    def _describe_object(self, value: Any) -> Json:
        cls = type(value)
        for base in _AS_BASE_TYPE:
            if isinstance(value, base):
                plain = _AS_BASE_TYPE[base](value)
                attributes = self._attributes(value) if self._is_own(cls.__module__) else {}
                return self.describe([plain, attributes] if attributes else plain)
        if isinstance(value, re.Pattern):
            return self.describe([value.pattern, value.flags])
        if isinstance(value, io.BytesIO | io.StringIO):
            return self.describe(value.getvalue()[value.tell() :])
        if hasattr(cls, "to_csv"):  # a table, whose JSON would round its numbers
            return _digest(value.to_csv())
        for method in ("tolist", "to_list", "to_dict", "to_json"):
            if hasattr(cls, method) and not self._is_own(cls.__module__):
                return self.describe(getattr(value, method)())
        if self._is_own(cls.__module__) and not isinstance(value, set | frozenset | deque):
            return {cls.__name__: self.describe(self._attributes(value))}
        if isinstance(value, Mapping):
            return self.describe(dict(value))
        if isinstance(value, Set) and not isinstance(value, MappingView):
            return self.describe(set(value))
        if isinstance(value, Sequence | MappingView | deque) and not isinstance(value, range):
            return self.describe(list(value))  # type: ignore[arg-type]
        if cls is object:  # a marker, as for "no default"
            return cls.__name__
        text = repr(value)
        return self._refuse(f"a {cls.__name__}") if _PARTIAL_REPR.search(text) else text

    def _refuse(self, what: str) -> Json:
        mark = f"(unknown {len(self.unknown) + 1})"
        self.unknown[mark] = (self._parameter, what)
        return mark

    def _note_class(self, cls: type) -> None:
        if self._is_own(cls.__module__):
            self.code_names.add(f"{cls.__module__}.{cls.__qualname__}")

    def _is_handle(self, value: object) -> bool:
        if value is sys.stdout or value is sys.stderr:
            return True
        cls = type(value)
        if isinstance(value, Sequence | Mapping | Set) or hasattr(cls, "tolist"):
            return False
        if self._is_own(cls.__module__) and (self._is_in_settings or function_values.is_data_class(cls)):
            return self._is_in_settings
        return objects.is_handle_class(cls)

    def _describe_handle(self, value: Any) -> Json:
        cls = type(value)
        if self._is_own(cls.__module__) or function_values.is_data_class(cls):
            return {cls.__name__: self._settings(value)}
        return objects.handle_name(value)

    def _attributes(self, value: object) -> dict[str, Any]:
        """Return an object's public attributes, and the private ones that the code uses."""
        public = {name: item for name, item in objects.attributes(value).items() if not name.startswith("_")}
        return public | self._used_attributes(value)

    def _used_attributes(self, value: object) -> dict[str, Any]:
        used = {}
        for name, item in objects.attributes(value).items():
            is_computed = isinstance(getattr(type(value), name, None), functools.cached_property)
            if objects.as_written(name) in self._used and not is_computed:
                used[name] = item
        return used

    def _settings(self, value: object) -> dict[str, Json]:
        """Describe `self`, or a client of the project's: its public scalars, and the data that the code uses.

        What the code changes is left out, since a replay does not run it. So are its connections.
        """
        self._note_class(type(value))
        was_in_settings, self._is_in_settings = self._is_in_settings, True
        settings = {}
        for name, item in objects.attributes(value).items():
            is_state = item is None and name in self._own_state  # such as a connection that is not open yet
            if isinstance(item, _SCALARS) and not name.startswith("_") and not is_state:
                settings[name] = self.describe(item)
        for name, item in (self._librarys_fields(value) | self._used_attributes(value)).items():
            if (
                name in settings
                or objects.as_written(name) in self._own_state
                or CONNECTION_SETTING.fullmatch(name)
            ):
                continue
            if self._is_setting(item):
                described = self.describe(item)
                text = json.dumps(described)
                settings[name] = _digest(text) if len(text) > _MAX_ATTRIBUTE_SIZE else described
        self._is_in_settings = was_in_settings
        return settings

    def _librarys_fields(self, value: object) -> dict[str, Any]:
        """Return the plain data in a library's data class, since it is not known what its methods use."""
        if self._is_own(type(value).__module__) or not function_values.is_data_class(type(value)):
            return {}
        return {
            name: item
            for name, item in objects.attributes(value).items()
            if name[0] != "_" and objects.is_json(item)
        }

    def _is_setting(self, value: object) -> bool:
        """Say whether an attribute may shape a request. A library's object is taken for the engine."""
        if isinstance(value, types.FunctionType):
            return self._is_own(value.__module__) and "<" not in value.__qualname__
        if isinstance(value, _SCALARS | list | tuple | dict | set | frozenset | type | types.SimpleNamespace):
            return True
        if type(value).__module__ in ("datetime", "decimal", "uuid", "re"):
            return True
        return self._is_own(type(value).__module__) or sqlalchemy_values.as_argument(value) is not None


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()
