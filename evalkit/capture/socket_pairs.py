"""Connections that have both their ends in this process, as a replayed database's has.

They need not keep a worker from forking, since each fork can put a new pair in their place.
"""

import _socket  # not `socket`, whose calls are watched as the program's
import os
import select
from contextlib import suppress

_pairs: dict[tuple[int, int], list[str]] = {}  # the descriptors of both ends → their `_names`


def add(first: int, second: int) -> None:
    """Note the two ends of a connection."""
    _pairs[first, second] = _names((first, second))


def idle() -> set[str]:
    """Return the names of the sockets that `renew` can replace, as /proc gives them."""
    return {name for pair in _idle_pairs() for name in _pairs[pair]}


def renew() -> None:
    """Give a fork connections of its own, so that nothing that it sends can reach the next one."""
    for pair in _idle_pairs():
        for descriptor, new in zip(pair, _socket.socketpair(), strict=True):
            new.setblocking(os.get_blocking(descriptor))
            os.dup2(new.fileno(), descriptor, inheritable=False)
            new.close()


def _idle_pairs() -> list[tuple[int, int]]:
    return [pair for pair, names in _pairs.items() if _names(pair) == names and not _has_data(pair)]


def _names(pair: tuple[int, int]) -> list[str]:
    with suppress(OSError):  # it has been closed
        return [f"socket:[{os.fstat(descriptor).st_ino}]" for descriptor in pair]
    return []


def _has_data(pair: tuple[int, int]) -> bool:
    poll = select.poll()
    for descriptor in pair:
        poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(0))
