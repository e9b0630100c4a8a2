"""Looks into the objects that a recorded function is given, and tells handles such as clients from data."""

import json
import re
import types
from collections.abc import Collection
from typing import Any

# The end of a class's name, or of a base's, where the object is a way to reach something and is not data.
_HANDLE = re.compile(
    r"(?i)(connection(proxy|fairy)?|conn|connector|session(maker)?|transaction|cursor|pool|engine|client|channel"
    r"|stub|transport|socket|driver|resource|redis|db|store|repository|cache|logger|tracer|lock|semaphore"
    r"|limiter|executor|loop|queue|collection|database|bucket|index|lancetable)$"
)
_NAMED_HANDLE = re.compile(r"(?i)(collection|database|bucket|index|table)$")  # its `name` says which it is
_HANDLE_PACKAGES = {
    *("threading", "_thread", "asyncio", "_contextvars", "logging", "structlog", "loguru"),
    *("opentelemetry", "tqdm"),
}


def is_handle_class(cls: type) -> bool:
    """Say whether a class is that of a connection, a client, a logger or the like."""
    is_named_so = any(_HANDLE.search(base.__name__) for base in cls.__mro__ if base is not Collection)
    return is_named_so or cls.__module__.partition(".")[0] in _HANDLE_PACKAGES


def handle_name(handle: object) -> str:
    """Return what a library's handle matches by: its type, and the name of a collection."""
    kind = type(handle).__name__
    name = getattr(handle, "name", None) if _NAMED_HANDLE.search(kind) else None
    return f"{kind} {name}" if isinstance(name, str) else kind


def attributes(value: object) -> dict[str, Any]:
    """Return what an object keeps in its attributes and its slots."""
    stored = dict(getattr(value, "__dict__", {}))
    for base in type(value).__mro__:
        for name, member in vars(base).items() if "__slots__" in vars(base) else ():
            if isinstance(member, types.MemberDescriptorType) and hasattr(value, name):
                stored[name] = getattr(value, name)
    stored |= stored.get("__pydantic_private__") or {}
    return {name: item for name, item in stored.items() if not name.startswith("__")}


def is_json(value: object) -> bool:
    """Say whether a value has only JSON's types."""
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return True


def as_written(name: str) -> str:
    """Return an attribute's name without the class that Python puts before two underscores."""
    return re.sub(r"^_[A-Z]\w*?(?=__)", "", name)
