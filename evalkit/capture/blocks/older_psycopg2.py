"""Cuts off psycopg2's older connections for the length of a block.

psycopg2 calls no Python before it sends a statement, so their sockets are swapped for ones that lead nowhere.
"""

import _socket  # not `socket`, whose calls are watched as the program's
import gc
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from evalkit.capture.blocks import open_sockets

_GOODBYE_BYTES = 64  # at most, of what closing a connection sends

_connections: WeakSet[Any] = WeakSet()
_searched_for: set[open_sockets.Ends] = set()


def open_connections(connection_class: type) -> list[Any]:
    """Return the open connections. The slow search for them is repeated only where there is a new socket."""
    sockets = {ends for ends in open_sockets.streams() if ends.remote}
    if sockets - _searched_for:
        _connections.update(each for each in gc.get_objects() if issubclass(type(each), connection_class))
    _searched_for.clear()
    _searched_for.update(sockets)
    return [connection for connection in _connections if not connection.closed]


class CutOff:
    """One connection whose socket leads nowhere, until `restore`."""

    def __init__(self, connection: Any, on_use: Callable[[], None]) -> None:
        self._on_use = on_use
        self._descriptor = connection.fileno()
        self._real = os.dup(self._descriptor)
        stand_in, self._other_end = _socket.socketpair()
        stand_in.setblocking(False)
        self._other_end.setblocking(False)
        self._other_end.shutdown(_socket.SHUT_WR)  # so that libpq never waits for an answer
        os.dup2(stand_in.fileno(), self._descriptor, inheritable=False)
        self._stand_in = stand_in

    def restore(self) -> None:
        """Give the connection its socket back, unless it has been used or closed."""
        sent = b""
        with suppress(BlockingIOError):
            sent = self._other_end.recv(_GOODBYE_BYTES + 1)
        with suppress(OSError):
            if not sent and os.path.sameopenfile(self._descriptor, self._stand_in.fileno()):
                os.dup2(self._real, self._descriptor, inheritable=False)
        os.close(self._real)
        self._stand_in.close()
        self._other_end.close()
        # The callback for waits hears of all but an async connection, and a statement that fills the socket.
        if len(sent) > _GOODBYE_BYTES or sent.startswith(b"Q"):
            self._on_use()
