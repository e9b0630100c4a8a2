"""What each kind of call means for its engine. Each kind has a module here, with these functions."""

from functools import cache
from importlib import import_module
from types import ModuleType

from evalkit.cassette.calls import Call, CallKind, Request, Response


def is_write(call: Call) -> bool:
    """Say whether a call may have changed the engine."""
    return bool(_protocol(call.kind).is_write(call))


def is_sure_write(request: Request) -> bool:
    """Say whether a request is meant to change its engine. A POST may only ask a model."""
    return bool(_protocol(request.kind).is_sure_write(request))


def is_repeatable(call: Call) -> bool:
    """Say whether the same request would get the same answer again, with no other write between."""
    return bool(_protocol(call.kind).is_repeatable(call))


def is_setup(call: Call) -> bool:
    """Say whether a database's driver made a call only to get a connection or a statement ready."""
    return call.kind == "sql" and bool(_protocol(call.kind).is_setup(call))


def is_turn(call: Call) -> bool:
    """Say whether a call is a part of a dialogue, which cannot be played while another part is live."""
    return call.kind == "grpc" and bool(_protocol(call.kind).is_turn(call))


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
