"""What each kind of call means for its engine. Each kind has a module here, with these functions."""

from functools import cache
from importlib import import_module
from types import ModuleType

from evalkit.cassette.calls import Call, CallKind, Request, Response


def is_write(call: Call) -> bool:
    """Say whether a call may have changed the engine."""
    return bool(_protocol(call.kind).is_write(call))


def is_repeatable(call: Call) -> bool:
    """Say whether the same request would get the same answer again, with no other write between."""
    return bool(_protocol(call.kind).is_repeatable(call))


def is_setup(call: Call) -> bool:
    """Say whether a database's driver made a call only to get a connection or a statement ready."""
    return call.kind == "sql" and bool(_protocol(call.kind).is_setup(call))


def is_incidental(call: Call) -> bool:
    """Say whether unchanged code may make a call any number of times, so that it does not count."""
    return bool(call.model_cache) or is_setup(call)


def empty_answer(request: Request) -> Response:
    """Return what a cache that holds nothing would answer. SQL and functions have no such answer."""
    response: Response = _protocol(request.kind).empty_answer(request)
    return response


@cache
def _protocol(kind: CallKind) -> ModuleType:
    return import_module(f"{__name__}.{kind}")
