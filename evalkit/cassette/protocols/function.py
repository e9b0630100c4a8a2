"""What a recorded function's call means for its engine."""

from evalkit.cassette.calls import Call, Request


def is_write(call: Call) -> bool:
    """Take a function that returns None for a write."""
    return call.response is not None and call.response.body == b"null"


def is_sure_write(request: Request) -> bool:
    """Nothing in a function's arguments says that it writes."""
    return False


def is_repeatable(call: Call) -> bool:
    """Take a function to give the same value for the same arguments."""
    return True
