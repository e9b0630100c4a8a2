"""What a library's function says about the state behind it, such as its options or a cache."""

import re
import sys
from functools import lru_cache
from inspect import getattr_static
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

LruCache = type(lru_cache(len))

_SETTER = re.compile(r"_*(set|add|register|configure|enable|disable|install|update|use)(_|$)")
_CODE = (ModuleType, type, FunctionType, BuiltinFunctionType, LruCache)


def is_setter(function: FunctionType) -> bool:
    """Say whether a function is named as if it changed how its library behaves."""
    return bool(_SETTER.match(function.__name__))


def globals_used_by(function: FunctionType) -> frozenset[str]:
    """Return the names of the module's data that a function uses. For a setter, its helpers count."""
    values = function.__globals__
    functions = [function]
    names: set[str] = set()
    for each in functions:
        new_names = (values.keys() & each.__code__.co_names) - names
        names |= new_names
        if is_setter(function):
            called = (values[name] for name in new_names if type(values[name]) is FunctionType)
            functions += [other for other in called if other.__globals__ is values]
    return frozenset(name for name in names if not issubclass(type(values[name]), _CODE))


def is_at_home(function: Any) -> bool:
    """Say whether a function's module has this very function under its name, and not one that it wraps."""
    owner = sys.modules.get(getattr(function, "__module__", ""))
    for name in getattr(function, "__qualname__", "").split("."):
        owner = getattr_static(owner, name, None)
    return function is getattr(owner, "__func__", owner)
