"""How a replay blocks a connection that cannot be recorded."""

import errno
from typing import NoReturn

from evalkit.capture import session
from evalkit.capture.nested_calls import inside_call

NOT_HTTP = (
    "this connection was blocked, because it is not HTTP from a supported client. "
    "Name the function that makes it in the `functions` setting, or add the address to `allow`"
)


def block(address: str, reason: str) -> NoReturn:
    """Raise the error of an unreachable network, and note the attempt, since the program may catch it."""
    current = session.current()
    # An attempt inside a pinned function does no harm, because that function's value is recorded.
    if current.is_forked or not inside_call.get():
        current.escaped(address, reason)
    raise unreachable(address)


def unreachable(address: str) -> OSError:
    """Return the error that a blocked connection gets."""
    return OSError(errno.ENETUNREACH, f"evalkit: {address} cannot be reached at replay")
