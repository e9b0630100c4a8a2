"""How to see the state of an object whose class is written in C.

Python's collector lists the objects that another refers to, and for most classes that is all of their state.
The others have a probe, whose value changes when the object does.
"""

import os
import pickle
import sys
import warnings
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from struct import calcsize
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any, TypeAlias

from evalkit.runner.worker.sharing.ownership import class_namespace, identity, module_name_of

Probe: TypeAlias = Callable[[Any], object]

_STANDARD_ERROR = 2
_MAX_PICKLE_BYTES = 2**18
_SQLITE_FACTS = ("schema_version", "temp.schema_version", "user_version", "database_list", "function_list")
_SQLITE_SWITCHES = ("foreign_keys", "recursive_triggers", "query_only")


def short_name(cls: type) -> str:
    """Return a class's name as `known_classes` and the tables here have it."""
    return f"{module_name_of(cls).partition('.')[0]}.{cls.__name__}"


def native_bases(cls: type) -> list[type]:
    """Return a class and its bases, if they give an instance memory that is no attribute."""
    found = []
    while (base := cls.__base__) is not None:
        members = class_namespace(cls)
        slots = 0
        if "__slots__" in members:
            slots = sum(type(member) is MemberDescriptorType for member in members.values())
        slots += cls.__weakrefoffset__ > 0 and not base.__weakrefoffset__
        slots += bool(cls.__dictoffset__ and not base.__dictoffset__) and _has_dict_inside(cls)
        if (
            cls.__basicsize__ - base.__basicsize__ > slots * calcsize("P")
            or cls.__itemsize__ > base.__itemsize__
        ):
            found.append(cls)
        cls = base
    return found


def _has_dict_inside(cls: type) -> bool:
    return cls.__dictoffset__ > 0 or bool(cls.__itemsize__)


def attributes_getter(cls: type) -> Callable[[Any], Any] | None:
    """Return what gives an instance's `__dict__`, and runs none of a proxy's code."""
    for base in cls.__mro__:
        descriptor: Any = class_namespace(base).get("__dict__")
        if type(descriptor) in (GetSetDescriptorType, MemberDescriptorType):
            return descriptor.__get__  # type: ignore[no-any-return]
    return None


def pydantic_private(instance: object) -> dict[str, Any] | None:
    """Return the private attributes of a pydantic model, which keeps them apart."""
    with suppress(AttributeError):
        private = object.__getattribute__(instance, "__pydantic_private__")
        return private if type(private) is dict else None
    return None


def bytes_read(probe: Probe, thing: Any) -> int:
    """Return the size of a buffer, if the probe reads one."""
    if probe is _database:
        return _bytes_in_memory(thing)
    if probe is checksum:
        with memoryview(thing) as view:
            return view.nbytes
    return int(thing.nbytes) if probe is array_checksum else 0


def objects_in(probe: Probe, thing: Any) -> Iterable[object]:
    """Return the objects in a NumPy array, which the collector does not see."""
    return thing.ravel().tolist() if probe is array_checksum and thing.dtype.hasobject else ()


def checksum(buffer: Any) -> object:
    """Probe a buffer."""
    with memoryview(buffer) as view:
        return view.shape, view.format, zlib.crc32(view if view.c_contiguous else view.tobytes())


def array_checksum(array: Any) -> object:
    """Probe a NumPy array. Where it holds objects, this covers their addresses."""
    return array.shape, array.dtype, zlib.crc32(array if array.flags.c_contiguous else array.tobytes())


def pickled(thing: Any) -> object:
    """Probe anything that can say what its state is, as iterators and random generators can."""
    with warnings.catch_warnings(action="ignore"):
        data = pickle.dumps(thing.__reduce_ex__(pickle.HIGHEST_PROTOCOL))
    if len(data) > _MAX_PICKLE_BYTES:
        raise ValueError("it takes too long to probe")
    return data


def count_subclasses(cls: type) -> object:
    """Probe a class, whose subclasses may serve as a registry."""
    return len(type.__subclasses__(cls))


def count_misses(cache: Any) -> object:
    """Probe a cache of `functools`."""
    return cache.cache_info()[1:]


def parts_of_function(function: Any) -> object:
    """Probe a function."""
    return identity(function.__code__), identity(function.__defaults__), identity(function.__kwdefaults__)


def _loggers(logging: Any) -> object:
    """Leave out those that are as new, since libraries make theirs on first use."""
    settings = {}
    for name, logger in list(logging.root.manager.loggerDict.items()):
        if isinstance(logger, logging.Logger):
            handlers = [each for each in logger.handlers if type(each) is not logging.NullHandler]
            own = logger.level, logger.disabled, not logger.propagate, handlers, list(logger.filters)
            if any(own):
                settings[name] = own
    return settings


def _database(connection: Any) -> object:
    facts: list[object] = [_pragma(connection, name) for name in (*_SQLITE_FACTS, *_SQLITE_SWITCHES)]
    if _bytes_in_memory(connection):  # another connection may share it
        facts.append(zlib.crc32(connection.serialize()))
    factories = connection.row_factory, connection.text_factory
    return connection.total_changes, connection.in_transaction, factories, facts


def _pragma(connection: Any, name: str) -> list[Any]:
    cursor = sys.modules["_sqlite3"].Connection.cursor(connection)
    cursor.row_factory = None
    return list(cursor.execute(f"PRAGMA {name}"))


def _bytes_in_memory(connection: Any) -> int:
    (_, _, file), *_ = _pragma(connection, "database_list")
    return (
        0 if file else int(_pragma(connection, "page_count")[0][0] * _pragma(connection, "page_size")[0][0])
    )


def _file(file: Any) -> object:
    if file.closed or file.fileno() <= _STANDARD_ERROR:
        return file.closed
    status = os.fstat(file.fileno())
    return file.tell(), status.st_size, status.st_mtime_ns


def _progress(frame_name: str) -> Probe:
    return lambda generator: (frame := getattr(generator, frame_name)) and frame.f_lasti


# The collector's view of these counts too.
PROBES_BESIDE_REFERENTS: dict[str, Probe] = {
    "builtins.generator": _progress("gi_frame"),
    "builtins.coroutine": _progress("cr_frame"),
    "builtins.async_generator": _progress("ag_frame"),
    "builtins.list_iterator": lambda iterator: iterator.__length_hint__(),
    "builtins.tuple_iterator": lambda iterator: iterator.__length_hint__(),
}

PROBES: dict[str, Probe] = {
    "builtins.bytearray": checksum,
    "builtins.memoryview": checksum,
    "array.array": checksum,
    "mmap.mmap": checksum,
    "numpy.ndarray": array_checksum,
    "decimal.Context": repr,
    "itertools.count": repr,
    "sqlite3.Connection": _database,
    "_hashlib.HASH": lambda digest: digest.digest(),
    "_io.TextIOWrapper": _file,
    "_io.BufferedReader": _file,
    "_io.BufferedWriter": _file,
    "_io.FileIO": _file,
    "_random.Random": lambda generator: sys.modules["_random"].Random.getstate(generator),
    "evalkit.Lock": lambda lock: lock.locked(),
    "_thread.lock": lambda lock: lock.locked(),
    "_thread.RLock": repr,
}

# For a function that hands out objects which its library keeps, a probe of its module.
PROBES_BEHIND_FUNCTIONS: dict[str, Probe] = {"logging.getLogger": _loggers}
