"""A digest of a scorer's code, to tell when it was edited. This runs in the scorers' check process.

It covers the function, and the project's functions, classes and constants that it names, however indirectly.
"""

import hashlib
import inspect
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType

from evalkit.grade.asserts.python_function import import_function

_DIGEST_LENGTH = 12


def digest(name: str, import_folders: list[str]) -> str:
    """Return the digest of the function called `name`."""
    walk = _Walk(import_folders, package=re.split("[.:]", name)[0])
    walk.add("", import_function(name, import_folders))
    return hashlib.sha256(ascii(sorted(walk.parts)).encode()).hexdigest()[:_DIGEST_LENGTH]


class _Walk:
    def __init__(self, import_folders: list[str], package: str) -> None:
        self.parts: set[str] = set()
        self._folders = import_folders
        self._package = package  # the project's own, even where it is installed
        self._seen: dict[int, object] = {}

    def add(self, name: str, value: object) -> None:
        """Add a value that the code knows by this name."""
        with suppress(TypeError, ValueError, RecursionError):
            self.parts.add(f"{name} = {json.dumps(value, default=_as_data)}")
            return
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, FunctionType | type) and self._is_own(value.__module__):
            with suppress(OSError, TypeError):
                self.parts.add(inspect.getsource(value))
        for inner_name, inner in self._inside(value):
            self.add(inner_name, inner)

    def _inside(self, value: object) -> Iterator[tuple[str, object]]:
        """Yield what a value leads to, each with a name."""
        if isinstance(value, partial):
            yield from {"": value.func, "args": value.args, **value.keywords}.items()
        elif isinstance(value, MethodType):
            yield from (("", value.__func__), ("self", value.__self__))
        elif isinstance(value, dict | list | tuple):
            yield from (("", each) for each in (value.values() if isinstance(value, dict) else value))
        elif isinstance(value, FunctionType) and self._is_own(value.__globals__.get("__name__", "")):
            yield from self._named_by(value)
        elif isinstance(value, type) and self._is_own(value.__module__):
            yield from (("", each) for each in (*value.__bases__, *filter(callable, vars(value).values())))
        elif self._is_own(type(value).__module__):
            yield from {"": type(value), **getattr(value, "__dict__", {})}.items()
        elif callable(value):
            yield "", inspect.getattr_static(value, "__wrapped__", None)  # as under `functools.cache`

    def _named_by(self, function: FunctionType) -> Iterator[tuple[str, object]]:
        yield from (("defaults", function.__defaults__), ("defaults", function.__kwdefaults__))
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the cell is empty
                yield name, cell.cell_contents
        names = {name for name in _names_in(function.__code__) if not name.startswith("__")}
        namespaces = [function.__globals__]
        for namespace in namespaces:
            for name in sorted(names & namespace.keys()):
                value = namespace[name]
                if not isinstance(value, ModuleType):
                    yield name, value
                elif self._is_own(value.__name__) and all(each is not vars(value) for each in namespaces):
                    namespaces.append(vars(value))

    def _is_own(self, module_name: str) -> bool:
        if module_name.partition(".")[0] == self._package:
            return True
        file = getattr(sys.modules.get(module_name), "__file__", None)
        if not file or "site-packages" in file:
            return False
        return any(Path(file).is_relative_to(folder) for folder in self._folders)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _as_data(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, re.Pattern):
        return [str(value.pattern), value.flags]
    raise TypeError
