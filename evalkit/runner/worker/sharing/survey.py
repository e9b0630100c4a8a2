"""Finds every object through which one case could leave something for the next.

That is all that the project's code can reach: from its modules, classes, functions and instances, through any
library's objects and closures. Of a library's modules and classes, only what the project's code names counts,
and the data behind a class method that it names, or a function such as `set_option` or `get_settings`.
"""

import builtins
import gc
import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import partial
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeAlias

from evalkit.runner.worker.sharing import known_classes, library_code, natives
from evalkit.runner.worker.sharing.natives import Probe, short_name
from evalkit.runner.worker.sharing.ownership import (
    Ownership,
    class_namespace,
    identity,
    module_name_of,
    module_namespace,
)

_Visit: TypeAlias = Callable[[Any], None]

_PLAIN = frozenset(map(identity, (str, int, float, bool, bytes, type(None))))
_PYTHONS_OWN = (sys.modules, sys.meta_path, sys.path_importer_cache, vars(builtins))
# The objects of evalkit that stand in for the program's, or that hold them.
_OURS_TO_ENTER = ("evalkit.capture.determinism.time.locks", "evalkit.runner.worker")
_BYTES_PER_REFERENCE = 64  # a checksum of so many takes as long as looking at one reference
_IS_IMMUTABLE = 1 << 8  # among a class's flags


class TooLarge(Exception):
    """There is more to watch than was allowed. The argument is the object at which that showed."""


class Namespace(NamedTuple):
    """The attributes of a module, a class or an instance."""

    owner: object
    values: dict[str, Any]
    names: frozenset[str] | None  # those that count, unless all do


class Survey:
    """What must be watched. `run` fills it in."""

    def __init__(self, ownership: Ownership, max_references: float) -> None:
        self.containers: list[Any] = []  # what they refer to is their state
        self.dicts: list[dict[Any, Any]] = []  # their keys are, too
        self.probes: list[tuple[Any, Probe]] = []
        self.namespaces: list[Namespace] = []
        self.empty_caches: list[Any] = []  # of `functools`
        self.empty_pools: list[list[Any]] = []  # of idle connections
        self.setters: list[FunctionType] = []  # of libraries
        self.opaque: list[Any] = []
        self.names = ownership.names
        self.parents: dict[int, Any] = dict.fromkeys(
            map(identity, _PYTHONS_OWN)
        )  # by id: what led to each object
        self._ownership = ownership
        self._room = max_references
        self._waiting: deque[Any] = deque()
        self.objects: list[Any] = []  # all of them, which also keeps their ids from being used again
        self._visits: dict[int, _Visit] = {}  # by class

    def run(self, target: object) -> None:
        """Go through all that the project has. Its modules come first, since they give things their names."""
        named_modules = [sys.modules[name] for name in sorted(self.names & sys.modules.keys())]
        others = [target, *self._ownership.objects, *named_modules, *copy_context().values()]
        for roots in (self._ownership.modules, others):
            self._meet(None, roots)
            while self._waiting:
                thing = self._waiting.popleft()
                cls = type(thing)
                if identity(cls) not in self._visits:
                    self._visits[identity(cls)] = self._visit_for(cls)
                self._visits[identity(cls)](thing)

    def _meet(self, parent: object, things: Iterable[Any]) -> None:
        parents = self.parents
        for thing in things:
            if identity(type(thing)) not in _PLAIN and identity(thing) not in parents:
                parents[identity(thing)] = parent
                self.objects.append(thing)
                self._waiting.append(thing)

    def _spend(self, thing: object, references: int) -> None:
        self._room -= references + 1
        if self._room < 0:
            raise TooLarge(thing)

    def _visit_for(self, cls: type) -> _Visit:
        """Return how to look at the instances of a class."""
        by_base: list[tuple[type, _Visit]] = [
            (ModuleType, self._module),
            (type, self._class),
            (FunctionType, self._function),
            (BuiltinFunctionType, self._native_function),
            (library_code.LruCache, self._lru_cache),
        ]
        for base, visit in by_base:
            if issubclass(cls, base):
                return visit
        if cls is tuple or cls is frozenset:
            return lambda items: self._meet(items, items)
        module = module_name_of(cls)
        if module.startswith("evalkit.") and not module.startswith(_OURS_TO_ENTER):
            return _pass_over
        for name in () if self._ownership.has_class(cls) else map(short_name, cls.__mro__):
            if name in known_classes.ONLY:
                return partial(self._some_attributes, self.names.union(known_classes.ONLY[name]))
            if name in known_classes.IDLE_CONNECTIONS:
                return partial(self._pool, known_classes.IDLE_CONNECTIONS[name])
            if name in known_classes.IN_FILES:
                return partial(self._unless_in_files, known_classes.IN_FILES[name])
        attributes_of = natives.attributes_getter(cls)
        rest = self._visit_for_native(cls)
        return partial(self._instance, attributes_of, rest) if attributes_of else rest

    def _visit_for_native(self, cls: type) -> _Visit:
        names = list(map(short_name, natives.native_bases(cls)))
        for name in [short_name(cls), *names]:
            if name in natives.PROBES:
                return partial(self._probe, natives.PROBES[name])
            if name in natives.PROBES_BESIDE_REFERENTS:
                return partial(self._probe_and_enter, natives.PROBES_BESIDE_REFERENTS[name])
        if known_classes.CONSTANT.intersection(names):
            return _pass_over
        if issubclass(cls, weakref.ref):
            return lambda reference: self._meet(reference, [weakref.ref.__call__(reference)])
        if cls is ContextVar:
            return lambda variable: self._meet(variable, [variable.get(None), *gc.get_referents(variable)])
        if names and not known_classes.TRANSPARENT.intersection(names):
            return partial(self._probe, natives.pickled)
        return self._dict if issubclass(cls, dict) else self._container

    def _instance(self, attributes_of: Callable[[Any], Any], rest: _Visit, instance: Any) -> None:
        attributes = attributes_of(instance)  # Python may make this dict only when it is asked for
        if type(attributes) is dict and attributes is not instance:
            self._namespace(instance, attributes)
        if (private := natives.pydantic_private(instance)) is not None:
            self._namespace(instance, private)
        rest(instance)

    def _container(self, thing: Any) -> None:
        referents = gc.get_referents(thing)
        self._spend(thing, len(referents))
        self.containers.append(thing)
        self._meet(thing, referents)

    def _dict(self, mapping: dict[Any, Any]) -> None:
        self._spend(mapping, dict.__len__(mapping))
        self.dicts.append(mapping)
        self._container(mapping)

    def _namespace(self, owner: object, values: dict[str, Any], names: frozenset[str] | None = None) -> None:
        self._spend(owner, 2 * len(values))
        self.namespaces.append(Namespace(owner, values, names))
        self.parents.setdefault(identity(values), owner)
        self._meet(owner, [value for name, value in list(values.items()) if names is None or name in names])

    def _probe(self, probe: Probe, thing: Any) -> None:
        try:
            references = natives.bytes_read(probe, thing) // _BYTES_PER_REFERENCE
            if references < self._room:
                probe(thing)
                self._meet(thing, natives.objects_in(probe, thing))
        except Exception:
            self.opaque.append(thing)
            return
        self._spend(thing, references)
        self.probes.append((thing, probe))

    def _probe_and_enter(self, probe: Probe, thing: Any) -> None:
        self._probe(probe, thing)
        self._container(thing)

    def _unless_in_files(self, is_in_files: Callable[[Any], bool], thing: Any) -> None:
        with suppress(AttributeError):
            if is_in_files(thing):
                return
        self.opaque.append(thing)

    def _pool(self, idle_name: str, pool: Any) -> None:
        self._instance(vars, self._visit_for_native(type(pool)), pool)
        if (idle := vars(pool).get(idle_name)) == []:
            self.empty_pools.append(idle)

    def _some_attributes(self, names: frozenset[str], instance: Any) -> None:
        with suppress(TypeError):  # it has no `__dict__`
            self._namespace(instance, vars(instance), names)

    def _module(self, module: object) -> None:
        values = module_namespace(module)
        if self._ownership.has_namespace(values):
            self._namespace(module, values)
            if not values["__file__"].endswith((".py", ".pyc")):
                self.opaque.append(module)
        elif not str(values.get("__name__")).startswith("evalkit."):
            self._namespace(module, values, self.names)

    def _class(self, cls: type) -> None:
        if cls.__flags__ & _IS_IMMUTABLE or module_name_of(cls).startswith("evalkit."):
            return
        (values,) = gc.get_referents(class_namespace(cls))
        is_own = self._ownership.has_class(cls)
        self._namespace(cls, values, None if is_own else library_code.attributes_behind(cls, self.names))
        self._meet(cls, [*cls.__bases__, type(cls)])
        if is_own:
            self.probes.append((cls, natives.count_subclasses))

    def _function(self, function: Any) -> None:
        values = function.__globals__
        if str(values.get("__name__")).startswith("evalkit."):
            self._meet(function, [vars(function).get("__wrapped__")])
            return
        self._meet(function, [function.__closure__, function.__defaults__, function.__kwdefaults__])
        self._namespace(function, vars(function))
        if self._ownership.has_namespace(values):
            self.probes.append((function, natives.parts_of_function))
            self._meet(function, [values])  # its module may be in no `sys.modules`
        elif function.__name__.lstrip("_") in self.names:
            self._named_library_function(function)

    def _named_library_function(self, function: FunctionType) -> None:
        values = function.__globals__
        module = sys.modules.get(str(values.get("__name__")), function)
        if names := library_code.globals_behind(function):
            self._namespace(module, values, names)
        if library_code.may_be_setter(function):
            self.setters.append(function)
        probe = natives.PROBES_BEHIND_FUNCTIONS.get(f"{function.__module__}.{function.__name__}")
        if probe and function.__name__ in self._ownership.names_in_functions:
            self.probes.append((module, probe))

    def _native_function(self, function: Any) -> None:
        self._container(function)
        may_run_in_a_case = function.__name__ in self._ownership.names_in_functions
        if may_run_in_a_case and library_code.is_native_setter(function):
            self.opaque.append(function)

    def _lru_cache(self, cache: Any) -> None:
        self._meet(cache, [cache.__wrapped__])
        module = sys.modules.get(getattr(cache, "__module__", ""))
        is_a_librarys = not self._ownership.has_module(module) and library_code.is_at_home(cache)
        if is_a_librarys and not library_code.hands_out_singleton(cache.__wrapped__):
            return
        if cache.cache_info().currsize:
            self.probes.append((cache, natives.count_misses))
            self._meet(cache, gc.get_referents(cache))
        else:
            self.empty_caches.append(cache)


def _pass_over(thing: object) -> None:
    pass
