"""Names an object for the user, after the variable that leads to it. No name holds any of the data."""

from collections.abc import Mapping
from itertools import pairwise
from types import FunctionType
from typing import Any

from evalkit.runner.worker.sharing.ownership import (
    class_namespace,
    identity,
    is_module,
    module_name_of,
    module_namespace,
)


def name_of(thing: object, parents: Mapping[int, object], attribute: str = "") -> str:
    """Return the last variable or class attribute on the way to an object, or to its `attribute`."""
    if attribute and _has_variables(thing):
        return f"{_own_name(thing)}.{attribute}"
    path = [thing]
    while (parent := parents.get(identity(path[-1]))) is not None:
        path.append(parent)
    for held, owner in pairwise(path):
        if _has_variables(owner):
            namespace = module_namespace(owner) if is_module(owner) else class_namespace(owner)
            names = [name for name, value in list(namespace.items()) if value is held]
            return ".".join([_own_name(owner), *names[:1]])
    if module_name_of(type(path[-1])).startswith("evalkit."):  # it holds what an application's lifespan made
        return "the target"
    return _own_name(path[-1]) or f"an instance of {_own_name(type(path[-1]))}"


def _own_name(thing: Any) -> str:
    if is_module(thing):
        return str(module_namespace(thing).get("__name__"))
    if issubclass(type(thing), type):
        return f"{module_name_of(thing)}.{thing.__qualname__}"
    return f"{thing.__module__}.{thing.__qualname__}" if type(thing) is FunctionType else ""


def _has_variables(thing: object) -> bool:
    return is_module(thing) or issubclass(type(thing), type)
