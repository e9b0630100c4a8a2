"""What each kind of call means for its engine. Each kind has a module here, with these two functions."""

from functools import cache
from importlib import import_module
from types import ModuleType

from evalkit.cassette.calls import Call, CallKind


def is_write(call: Call) -> bool:
    """Say whether a call may have changed the engine."""
    return bool(_protocol(call.kind).is_write(call))


def is_repeatable(call: Call) -> bool:
    """Say whether the same request would get the same answer again, with no other write between."""
    return bool(_protocol(call.kind).is_repeatable(call))


@cache
def _protocol(kind: CallKind) -> ModuleType:
    return import_module(f"{__name__}.{kind}")
