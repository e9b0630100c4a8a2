"""What is known about the classes of Python and of libraries. A name is a top package and a class's own name.

A class that is not here is watched whole, or else keeps cases from sharing a process. So a missing name costs
only time, and a wrong one can hide a fault.
"""

from collections.abc import Callable
from typing import Any


def _names(**by_package: str) -> frozenset[str]:
    return frozenset(f"{package}.{name}" for package, names in by_package.items() for name in names.split())


# Native classes in which nothing changes that a case could lean on.
CONSTANT = _names(
    builtins="str bytes int float complex range code frame traceback PyCapsule EncodingMap CoreBPE "
    "wrapper_descriptor method_descriptor classmethod_descriptor getset_descriptor member_descriptor",
    collections="_tuplegetter",
    datetime="date time datetime timedelta timezone",
    decimal="Decimal",
    functools="_lru_list_elem",
    re="Pattern Match",
    zoneinfo="ZoneInfo",
    _abc="_abc_data",
    _collections="_tuplegetter",
    _json="Scanner Encoder",
    _regex="Pattern",
    _ssl="_SSLContext",
    _struct="Struct",
    numpy="dtype generic ufunc _ArrayFunctionDispatcher",
    pydantic_core="SchemaValidator SchemaSerializer Url MultiHostUrl TzInfo",
)

# Native classes of which Python's collector sees all.
TRANSPARENT = _names(
    builtins="dict list tuple set frozenset cell method builtin_function_or_method method-wrapper "
    "instancemethod property classmethod staticmethod mappingproxy slice super map filter zip dict_keys "
    "dict_values dict_items BaseException cython_function_or_method hamt hamt_array_node hamt_bitmap_node "
    "hamt_collision_node",
    collections="deque defaultdict OrderedDict",
    functools="partial",
    operator="attrgetter itemgetter methodcaller",
    types="SimpleNamespace GenericAlias UnionType",
    typing="TypeVar TypeVarTuple ParamSpec ParamSpecArgs ParamSpecKwargs TypeAliasType Union",
    _asyncio="Future Task FutureIter TaskStepMethWrapper",
    _contextvars="Context Token",
    _thread="_local _localdummy",
    _wrappers="ObjectProxy",  # these two are wrapt's
    wrapt="ObjectProxy",
)

# Of these classes and their subclasses, only these attributes count, and any that the project's code names.
ONLY: dict[str, tuple[str, ...]] = {
    "asyncio.BaseEventLoop": (),  # `leftovers` looks at loops and threads
    "threading.Thread": (),
    "concurrent.ThreadPoolExecutor": ("_max_workers", "_initializer", "_initargs", "_shutdown"),
    "logging.Logger": ("level", "disabled", "propagate", "handlers", "filters"),
    "logging.Manager": (),
    "os._Environ": (),  # `guard` looks at the variables
    "typing._Final": (),
    "httpcore.ConnectionPool": (),
    "httpcore.AsyncConnectionPool": (),
    "httpcore2.ConnectionPool": (),
    "httpcore2.AsyncConnectionPool": (),
    "tiktoken.Encoding": (),
    "urllib3.PoolManager": ("headers", "connection_pool_kw"),
}

# A public attribute that is put back as private ones are. This pool then resets itself, as in any new fork.
FILLED_ON_USE = frozenset({("redis.ConnectionPool", "pid")})

# The list in which a pool keeps its idle connections. If the import leaves it empty, it is emptied again.
IDLE_CONNECTIONS = {"redis.ConnectionPool": "_available_connections"}

# Where the function says so, the object keeps all of its state in files, which are watched as files.
IN_FILES: dict[str, Callable[[Any], bool]] = {
    "chromadb.RustBindingsAPI": lambda api: bool(api._system.settings.is_persistent),
}
