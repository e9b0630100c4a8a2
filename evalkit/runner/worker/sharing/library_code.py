"""What a library's function says about the state behind it, such as its options or a cache."""

import re
import sys
from functools import lru_cache
from inspect import getattr_static
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

LruCache = type(lru_cache(len))

_SETTER = re.compile(r"_*(set|add|register|configure|enable|disable|install|update|use|load|init)(_|$)")
_CODE = (ModuleType, type, FunctionType, BuiltinFunctionType, LruCache)


def options_set_by(function: FunctionType) -> frozenset[str]:
    """Return the module's data that a function and its helpers use, if it is named as setters are."""
    values = function.__globals__
    functions = [function] if _SETTER.match(function.__name__) else []
    names: set[str] = set()
    for each in functions:
        new_names = (values.keys() & each.__code__.co_names) - names
        names |= new_names
        called = (values[name] for name in new_names if type(values[name]) is FunctionType)
        functions += [other for other in called if other.__globals__ is values]
    return frozenset(name for name in names if not issubclass(type(values[name]), _CODE))


def is_at_home(function: Any) -> bool:
    """Say whether a function's module has this very function under its name, and not one that it wraps."""
    owner = sys.modules.get(getattr(function, "__module__", ""))
    for name in getattr(function, "__qualname__", "").split("."):
        owner = getattr_static(owner, name, None)
    return function is getattr(owner, "__func__", owner)
