"""Sees whether any object that a survey has found is no longer as it was."""

import gc
from collections.abc import Callable, Iterator
from functools import cached_property
from inspect import getattr_static
from itertools import chain, islice, repeat
from operator import indexOf, is_
from typing import Any

from evalkit.runner.worker.sharing.known_classes import FILLED_ON_USE
from evalkit.runner.worker.sharing.names import name_of
from evalkit.runner.worker.sharing.natives import Probe, short_name
from evalkit.runner.worker.sharing.ownership import is_module
from evalkit.runner.worker.sharing.survey import Namespace, Survey

_ABSENT = object()  # in place of the value of an attribute that is not set
_END = object()  # follows each object's part of a listing
# Python adds these to a module or a class on first use.
_ADDED_BY_PYTHON = ("__warningregistry__", "__slotnames__", "__annotations__")


class _Listing:
    """What many objects hold, in one list. It is made and compared in C, by identity."""

    def __init__(self, things: list[Any], list_all: Callable[[list[Any]], list[Any]], end: object) -> None:
        self._separated = list(chain.from_iterable(zip(things, repeat(end))))
        self._list_all = list_all
        self._items = list_all(self._separated)

    def first_changed(self) -> int | None:
        """Return the position of the first object that has changed, if any has."""
        now = self._list_all(self._separated)
        if all(map(is_, now, self._items)):  # both have as many of `_END`, and end with one
            return None
        first_item = indexOf(map(is_, now, self._items), False)
        return sum(map(is_, islice(now, first_item), repeat(_END)))


def _referents(things: list[Any]) -> _Listing:
    return _Listing(things, lambda separated: gc.get_referents(*separated), [_END])


def _keys(dicts: list[dict[Any, Any]]) -> _Listing:
    """The collector passes over keys that are strings."""
    return _Listing(dicts, lambda separated: list(chain.from_iterable(map(dict.keys, separated))), {_END: 0})


class _NamedValues:
    """The attributes that count of libraries' modules and classes, which are few of all that they have."""

    def __init__(self, namespaces: list[Namespace]) -> None:
        self._dicts = [each.values for each in namespaces]
        named = [
            (each.values, name) for each in namespaces for name in each.values.keys() & (each.names or ())
        ]
        self._holders = [values for values, _ in named]
        self._names = [name for _, name in named]
        self._first_outline = self._outline()
        self._first_values = list(self._values())

    def have_changed(self) -> bool:
        """Say whether one has another value, or any attribute has come or gone."""
        return self._outline() != self._first_outline or not all(map(is_, self._values(), self._first_values))

    def _outline(self) -> list[object]:
        """A new key changes the size of its dict, or else the last key."""
        return [*map(len, self._dicts), *map(next, map(reversed, self._dicts), repeat(_ABSENT))]

    def _values(self) -> Iterator[object]:
        return map(dict.get, self._holders, self._names, repeat(_ABSENT))


class Memory:
    """The project's objects as they are now.

    What `functools` or a library fills in on first use is no change, but it is undone. So no case can lean on
    it, nor on anything that another case has put into it.
    """

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._readings = [_read(thing, probe) for thing, probe in survey.probes]
        self._listings = [
            (_referents(survey.containers), survey.containers),
            (_keys(survey.dicts), survey.dicts),
        ]
        self._list_namespaces()
        self._copies = [namespace.values.copy() for namespace in survey.namespaces]
        self._filled: list[tuple[dict[str, Any], str, object]] = []  # each with the name's first value

    def first_change(self) -> str | None:
        """Return the name of a variable through which something has changed, if anything has."""
        for cache in self._survey.empty_caches:
            cache.cache_clear()
        for idle_connections in self._survey.empty_pools:
            idle_connections.clear()
        for values, name, value in self._filled:
            _put_back(values, name, value)
        return self._changed_attribute() or self._changed_object()

    def _changed_object(self) -> str | None:
        for listing, things in self._listings:
            if (position := listing.first_changed()) is not None:
                return name_of(things[position], self._survey.parents)
        for (thing, probe), before in zip(self._survey.probes, self._readings, strict=True):
            if _read(thing, probe) != before:
                return name_of(thing, self._survey.parents)
        return None

    def _list_namespaces(self) -> None:
        namespaces = self._survey.namespaces
        whole = [each.values for each in namespaces if each.names is None]
        self._namespace_listings = [_referents(whole), _keys(whole)]
        self._named_values = _NamedValues([each for each in namespaces if each.names is not None])

    def _changed_attribute(self) -> str | None:
        is_as_listed = all(listing.first_changed() is None for listing in self._namespace_listings)
        if is_as_listed and not self._named_values.have_changed():
            return None
        for namespace, before in zip(self._survey.namespaces, self._copies, strict=True):
            for name in _changed_names(before, namespace.values):
                if not self._counts(namespace, name, is_new=name not in before):
                    continue
                if not self._is_filled_on_use(namespace, name):
                    return name_of(namespace.owner, self._survey.parents, attribute=str(name))
                self._filled.append((namespace.values, name, before.get(name, _ABSENT)))
                _put_back(*self._filled[-1])
        self._list_namespaces()
        return None

    def _counts(self, namespace: Namespace, name: str, *, is_new: bool) -> bool:
        if name in _ADDED_BY_PYTHON:
            return name == "__warningregistry__"
        is_new_submodule = is_new and is_module(namespace.owner) and is_module(namespace.values.get(name))
        return namespace.names is None or (name in namespace.names and not is_new_submodule)

    def _is_filled_on_use(self, namespace: Namespace, name: str) -> bool:
        if type(name) is not str or issubclass(type(namespace.owner), type):  # a class caches its lookups
            return False
        if any((short_name(cls), name) in FILLED_ON_USE for cls in type(namespace.owner).__mro__):
            return True
        is_a_librarys_own = name.startswith("_") and name not in self._survey.names
        return is_a_librarys_own or isinstance(
            getattr_static(type(namespace.owner), name, None), cached_property
        )


def _changed_names(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    if len(before) == len(now) and all(map(is_, before.values(), now.values())) and list(before) == list(now):
        return []
    return [name for name in before | now if before.get(name, _ABSENT) is not now.get(name, _ABSENT)]


def _put_back(values: dict[str, Any], name: str, value: object) -> None:
    if value is _ABSENT:
        values.pop(name, None)
    else:
        values[name] = value


def _read(thing: object, probe: Probe) -> object:
    try:
        return probe(thing)
    except Exception:
        return object()  # which equals no other reading
