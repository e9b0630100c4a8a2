"""Finds the servers that the target has started where Python does not see them listen, as in a child."""

import os
import tempfile
from pathlib import Path

from evalkit.capture.network import polling, procfs


class ServerSearch:
    """Asks the system whether a worker or one of its descendants listens on a port."""

    def __init__(self, worker: int) -> None:
        self._look = polling.choose_look(Path(tempfile.gettempdir()), worker)
        self._is_ours: dict[frozenset[int], bool] = {}  # by the inodes of a port's listeners

    def finds(self, port: int) -> bool:
        """Return whether one of them listens on this port now."""
        if not isinstance(self._look, polling.ProcLook):
            return self._search(port)
        rows = procfs.sockets(os.getpid(), "tcp", listening_only=True)
        listeners = frozenset(row.inode for row in rows if row.local[1] == port)
        if listeners and listeners not in self._is_ours:
            self._is_ours[listeners] = self._search(port)
        return self._is_ours.get(listeners, False)

    def _search(self, port: int) -> bool:
        sockets = self._look() if self._look else ()
        return any(found.remote is None and found.local[1] == port for found in sockets)
