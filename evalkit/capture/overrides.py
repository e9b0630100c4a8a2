"""Sets the program's own attributes and keys to a variant's values.

A value is set as soon as its module assigns the name, as if that line had been edited. So the module's later
lines, its default arguments and `from llm import MODEL` all get it.
"""

import copy
import pkgutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from functools import partial
from importlib import import_module
from pathlib import PurePath
from types import ModuleType
from typing import Any, NamedTuple

from evalkit.capture import import_hooks
from evalkit.capture.placeholders import Vacancy
from evalkit.errors import EvalkitError, ReadAtImport
from evalkit.model import Json
from evalkit.text import closest_name, did_you_mean


class Override(NamedTuple):
    """A value that has been set."""

    owners: tuple[Any, ...]  # the module, and each object from there to the one that has the key
    key: Any
    value: Any  # as the program has it
    setting: Json  # as the settings have it
    differs: bool  # from what the program had


applied: dict[str, Override] = {}  # by dotted name
_vacancies: dict[str, Vacancy] = {}  # likewise
_originals: dict[str, Any] = {}  # the program's own values of the names that were held open


def apply_during_import(values: Mapping[str, Json]) -> None:
    """Have each value set as soon as its name exists. Call `apply` once the import is over."""
    for name, value in values.items():
        parts = name.split(".")
        for length in range(1, len(parts)):
            module = ".".join(parts[:length])
            import_hooks.watch_name(module, parts[length], partial(_set_if_there, name, value))


def apply(values: Mapping[str, Json]) -> None:
    """Set each value now. Raise if a name does not exist, or cannot be set."""
    for name, value in values.items():
        _import_modules_of(name)
        try:
            _set(name, value)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise EvalkitError(f"cannot override {name}: {error}") from None


@contextmanager
def held_open(names: Sequence[str]) -> Iterator[None]:
    """Import the program without these values, so that `apply_late` can set them later, to the same effect.

    Raise `ReadAtImport` where the import uses or copies one.
    """
    _vacancies.update({name: Vacancy() for name in names})
    try:
        yield
        _originals.update({name: _vacancies[name].original for name in names})
        needed = [name for name in names if not _put_back(name) or _vacancies[name].was_copied()]
    except BaseException:
        if not any(vacancy.was_used for vacancy in _vacancies.values()):
            raise
        needed = []
    needed += [name for name in names if _vacancies[name].was_used]
    _vacancies.clear()
    if needed:
        raise ReadAtImport.of(needed)


def apply_late(values: Mapping[str, Json]) -> None:
    """Set the values that were held open, as if no others had been set before."""
    for name in values.keys() & applied.keys():
        _put_back(name)
    apply(values)


def _put_back(name: str) -> bool:
    """Put the program's own value back, and say whether the override was still in its place."""
    value = applied.pop(name).value
    owners, key = _resolve(name)
    was_there = _get(owners[-1], key) is value
    _put(owners[-1], key, _originals[name])
    return was_there


def _set_if_there(name: str, setting: Json) -> None:
    with suppress(Exception):  # the program may yet make it, and `apply` reports it otherwise
        _set(name, setting)


def _set(name: str, setting: Json) -> None:
    setting = _vacancies.get(name, setting)
    owners, key = _resolve(name)
    current = _get(owners[-1], key)
    earlier = applied.get(name)
    if earlier and current is earlier.value and setting is earlier.setting:
        return
    if isinstance(current, ModuleType):
        raise TypeError("it is a module. Name one of its attributes.")
    if isinstance(setting, Vacancy):
        value = setting.placeholder_for(current)
    else:
        value = _like(current, copy.deepcopy(setting))
    _put(owners[-1], key, value)
    differs = type(current) is not type(value) or current != value or bool(earlier and earlier.differs)
    applied[name] = Override(owners, key, value, setting, differs)


def _import_modules_of(name: str) -> None:
    """Import the modules that a name starts with, which the program may import only in a case."""
    parts = name.split(".")
    for length in range(1, len(parts)):
        module = ".".join(parts[:length])
        try:
            import_module(module)
        except ModuleNotFoundError as error:
            if error.name != module:
                raise
            return


def _resolve(name: str) -> tuple[tuple[Any, ...], Any]:
    """Return the objects that lead to a dotted name, and its key in the last of them."""
    parts = name.split(".")
    lengths = [length for length in range(1, len(parts)) if ".".join(parts[:length]) in sys.modules]
    if not lengths:
        closest = closest_name(parts[0], [module.name for module in pkgutil.iter_modules()])
        advice = f"Did you mean {closest!r}?" if closest else "Start with the name that imports it."
        raise LookupError(f"there is no module {parts[0]!r}. {advice}")
    position = lengths[-1]
    owners = [sys.modules[".".join(parts[:position])]]
    while True:
        key, length = _find_key(owners[-1], parts[position:], ".".join(parts[:position]))
        position += length
        if position == len(parts):
            return tuple(owners), key
        owners.append(_get(owners[-1], key))


def _find_key(owner: Any, parts: list[str], owner_name: str) -> tuple[Any, int]:
    """Return the key or attribute that the first parts name, and how many of them it takes."""
    if isinstance(owner, Mapping):
        keys = {str(key.value if isinstance(key, Enum) else key): key for key in owner}
        for length in range(len(parts), 0, -1):  # a key may have dots, as "gpt-4.1" has
            if ".".join(parts[:length]) in keys:
                return keys[".".join(parts[:length])], length
        raise LookupError(f"{owner_name} has no key {parts[0]!r}. {did_you_mean(parts[0], keys)}".strip())
    if hasattr(owner, parts[0]):
        return parts[0], 1
    advice = did_you_mean(parts[0], sorted(set(_names_in(owner))))
    raise LookupError(f"{owner_name} has no attribute {parts[0]!r}. {advice}".strip())


def _names_in(owner: Any) -> Iterator[str]:
    yield from (name for name in dir(owner) if not name.startswith("__"))
    if isinstance(owner, ModuleType):
        yield from (module.name for module in pkgutil.iter_modules(getattr(owner, "__path__", ())))


def _get(owner: Any, key: Any) -> Any:
    return owner[key] if isinstance(owner, Mapping) else getattr(owner, key)


def _put(owner: Any, key: Any, value: Any) -> None:
    if isinstance(owner, Mapping):
        owner[key] = value  # type: ignore[index]
    elif _is_frozen(owner, key):
        object.__setattr__(owner, key, value)
    else:
        setattr(owner, key, value)


def _is_frozen(owner: Any, key: str) -> bool:
    """Say whether a dataclass or a pydantic model would refuse any value for this field."""
    cls = type(owner)
    if key in getattr(cls, "__dataclass_fields__", ()):
        return bool(cls.__dataclass_params__.frozen)
    return key in getattr(cls, "model_fields", ()) and bool(cls.model_config.get("frozen"))


def _like(current: Any, value: Json) -> Any:
    """Return a value in the type that the program has there, where TOML cannot spell that type."""
    if isinstance(current, Enum):
        members = type(current).__members__
        return members[value] if isinstance(value, str) and value in members else type(current)(value)
    if isinstance(current, PurePath) and isinstance(value, str):
        return type(current)(value)
    if type(current) in (tuple, set, frozenset) and isinstance(value, list):
        return type(current)(value)
    if type(current) is float and type(value) is int:
        return float(value)
    return value
