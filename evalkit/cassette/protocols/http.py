"""What an HTTP call means for its engine, going by its method."""

from evalkit.cassette.calls import Call


def is_write(call: Call) -> bool:
    """Say whether a call may have changed the engine."""
    return call.request.method not in ("GET", "HEAD", "OPTIONS", "QUERY")


def is_repeatable(call: Call) -> bool:
    """Say whether a second answer is known. A second sample of a model is not."""
    return call.request.method not in ("POST", "PATCH")
