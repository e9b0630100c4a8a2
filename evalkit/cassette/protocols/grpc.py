"""What a gRPC call means for its engine, going by its shape and by the name of its method."""

import re

from evalkit.cassette.calls import Call, Request, Response

# A request's method. An RPC with one request is one call.
UNARY = "UNARY"
STREAM = "STREAM"  # the server streams its answers
# An RPC with a stream of requests is a call for each turn, which holds what arrived before the next turn.
OPEN = "OPEN"
SEND = "SEND"
CLOSE = "CLOSE"
TURNS = (OPEN, SEND, CLOSE)
WATCH = "WATCH"  # asks for the state of a channel

CONTINUE = Response(100, "CONTINUE")  # the RPC has not ended

# gRPC does not mark reads. Only these packages are known to keep the names below for them.
_CONVENTIONAL_PACKAGES = ("qdrant.", "grpc.health.", "google.")
_LOOK_UP = r"(Batch)?(Get|List|Count|Describe|Check|HealthCheck)(?![a-z])|\w*Exists$"
_SEARCH = r"(Batch)?(Search|Query|Scroll|Recommend|Discover|Facet)(?![a-z])"
_SIDE_EFFECT = r"(And|Or|Next|New|Random|Out|In)(?![a-z])"  # as in GetOrCreate and CheckOut
_WRITING = (
    r"/(Batch)?(Create|Insert|Upsert|Update|Delete|Remove|Drop|Clear|Set|Put|Write|Overwrite)(?![a-z])\w*$"
)


def is_write(call: Call) -> bool:
    """Say whether a call may have changed the engine."""
    return not (is_repeatable(call) or _is_named(call.request, _SEARCH))


def is_sure_write(request: Request) -> bool:
    """Say whether a method's name says that it changes the engine."""
    return bool(re.search(_WRITING, request.url))


def is_repeatable(call: Call) -> bool:
    """Say whether a second answer is known. That of a search is not, since a model may have a part in it."""
    return call.request.method == WATCH or _is_named(call.request, _LOOK_UP)


def empty_answer(request: Request) -> Response:
    """Answer with a success that says nothing."""
    return CONTINUE if request.method in (OPEN, SEND) else Response(200, "OK")


def is_turn(call: Call) -> bool:
    """Say whether a call is a part of an RPC with a stream of requests."""
    return call.request.method in TURNS


def _is_named(request: Request, pattern: str) -> bool:
    service, name = request.url.split("/")[-2:]
    if not service.startswith(_CONVENTIONAL_PACKAGES):
        return False
    if request.method in TURNS or re.search(_SIDE_EFFECT, name):
        return False
    return bool(re.match(pattern, name))
