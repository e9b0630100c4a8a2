"""Finds the servers that the target has started where Python does not see them listen, as in a child."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from evalkit.capture.network import allowed
from evalkit.capture.network.listeners import inodes_on


def expect() -> None:
    """Hear that the target may now have such servers."""
    if allowed.learned.search is None:
        allowed.learned.search = ServerSearch().finds


class ServerSearch:
    """Asks the system whether the worker or one of its descendants listens on a port."""

    def __init__(self, *, has_own_session: bool = True) -> None:
        self._has_own_session = has_own_session  # as a worker has. Its orphans are then known by that
        self._is_ours: dict[frozenset[int], bool] = {}  # by the inodes of a port's listeners

    def finds(self, port: int) -> bool:
        """Return whether one of them listens on this port now."""
        if sys.platform == "win32":
            return is_served_by_child(port)
        if not os.path.exists("/proc/self/net/tcp"):
            return _is_served(port, self._has_own_session)
        listeners = inodes_on(port)
        if listeners and listeners not in self._is_ours:
            self._is_ours[listeners] = _is_served(port, self._has_own_session)
        return self._is_ours.get(listeners, False)


def is_served_by_child(port: int) -> bool:
    """Ask psutil, which is installed on Windows, whether the worker or a descendant listens on a port."""
    import psutil

    worker = psutil.Process(allowed.learned.worker)
    for process in (worker, *worker.children(recursive=True)):
        with suppress(psutil.Error):  # it has just ended
            listeners = [each for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN]
            if any(each.laddr.port == port for each in listeners):
                return True
    return False


def _is_served(port: int, has_own_session: bool) -> bool:
    import tempfile

    from evalkit.capture.network import polling  # it imports only on Unix

    look = polling.choose_look(Path(tempfile.gettempdir()), allowed.learned.worker)
    servers = [found for found in (look() if look else ()) if found.remote is None and found.local[1] == port]
    return any(has_own_session or allowed.learned.worker in found.origin.processes for found in servers)
