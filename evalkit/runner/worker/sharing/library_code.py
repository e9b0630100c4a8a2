"""What a library's function says about the state behind it, such as its options or a cache."""

import dis
import re
import sys
from functools import lru_cache
from inspect import getattr_static, signature
from itertools import pairwise
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from evalkit.runner.worker.sharing.ownership import all_names, class_namespace

LruCache = type(lru_cache(len))

_SETTER = re.compile(r"_*(set|add|register|configure|enable|disable|install|update|use|load|init)(_|$)")
_NATIVE_SETTER = re.compile(
    r"_*(set(?!attr|item)|register|unregister|configure|enable|disable|install|field_size_limit)"
)
_REGISTERS = re.compile(r"(un|de)?register|listen|subscribe")  # these may return what they are given
_SETS = re.compile(r"set|add|remove|configure|enable|disable|install")
_CODE = (ModuleType, type, FunctionType, BuiltinFunctionType, LruCache)


def globals_behind(function: FunctionType) -> frozenset[str]:
    """Return the module's data that a function and its helpers use, if a caller can change it that way."""
    values = function.__globals__
    has_effect = _SETTER.match(function.__name__) or _assigns_global(function) or _returns_nothing(function)
    functions = [function] if has_effect or hands_out_singleton(function) else []
    names: set[str] = set()
    for each in functions:
        new_names = (values.keys() & each.__code__.co_names) - names
        names |= new_names
        called = (values[name] for name in new_names if type(values[name]) is FunctionType)
        functions += [other for other in called if other.__globals__ is values]
    return frozenset(name for name in names if not issubclass(type(values[name]), _CODE))


def attributes_behind(cls: type, named: frozenset[str]) -> frozenset[str]:
    """Return the names, and those that the class methods among them use, however indirectly."""
    members = [class_namespace(base) for base in cls.__mro__]
    names, new_names = named, named
    while new_names:
        found = [values[name] for values in members for name in values.keys() & new_names]
        functions = [each.__func__ for each in found if type(each) is classmethod]
        new_names = all_names(each.__code__ for each in functions if type(each) is FunctionType) - names
        names = names | new_names if new_names else names
    return names


def hands_out_singleton(function: Any) -> bool:
    """Say whether a function is like `get_settings()`, whose result every caller shares."""
    if type(function) is not FunctionType or not function.__name__.startswith("get_"):
        return False
    return function.__code__.co_argcount == len(function.__defaults__ or ())


def may_be_setter(function: FunctionType) -> bool:
    """Say whether a function of a module or a class, and not of an instance, is named as a setter."""
    if not (_SETS.match(function.__name__) or _REGISTERS.match(function.__name__)):
        return False
    return next(iter(signature(function).parameters), "") != "self"


def has_set_something(setter: FunctionType, result: object) -> bool:
    """Say whether a call was made for its effect, unlike that of a function such as `add_messages`."""
    return result is None or bool(_REGISTERS.match(setter.__name__))


def is_native_setter(function: BuiltinFunctionType) -> bool:
    """Say whether a compiled module's function is named as one that changes the module's state."""
    return type(function.__self__) is ModuleType and bool(_NATIVE_SETTER.match(function.__name__))


def is_at_home(function: Any) -> bool:
    """Say whether a function's module has this very function under its name, and not one that it wraps."""
    owner = sys.modules.get(getattr(function, "__module__", ""))
    for name in getattr(function, "__qualname__", "").split("."):
        owner = getattr_static(owner, name, None)
    return function is getattr(owner, "__func__", owner)


def _assigns_global(function: FunctionType) -> bool:
    operations = function.__code__.co_code[::2]  # each is followed by its argument
    return dis.opmap["STORE_GLOBAL"] in operations


def _returns_nothing(function: FunctionType) -> bool:
    for earlier, step in pairwise(dis.get_instructions(function)):
        if step.opname == "RETURN_CONST" and step.argval is not None:
            return False
        if step.opname == "RETURN_VALUE" and (earlier.opname, earlier.argval) != ("LOAD_CONST", None):
            return False
    return True
