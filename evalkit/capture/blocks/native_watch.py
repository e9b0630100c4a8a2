"""Notices the connections that native code or a new child process makes during a block's replay.

Nothing that could stop them can be undone, so they are polled for. It is for Unix.
"""

import os
from collections.abc import Container

from evalkit.capture.blocks import open_sockets
from evalkit.capture.network import allowed, polling, procfs
from evalkit.capture.network.attempts import HostAndPort, Origin, address_text
from evalkit.capture.network.polling import OpenSocket
from evalkit.capture.network.proxy import children
from evalkit.capture.session import Session

_BYPASS = (
    "native code or a child process connected to this address, and went around the cassette. "
    "Make it use HTTPS_PROXY, or add the address to `allow`"
)


class NativeWatch:
    """Watches from when it is made. `engine_ports` are local ones that count as no server of the test's."""

    def __init__(self, current: Session, engine_ports: Container[int]) -> None:
        self._session = current
        self._engine_ports = engine_ports
        self._pid = os.getpid()
        self._began = procfs.latest_birth() if procfs.is_ours() else None
        self._older = {ends for ends in open_sockets.streams() if ends.remote}
        self._look_at_all: polling.Look | None = None
        self._poller = polling.Poller(self._look)
        self._poller.start(at_once=False)

    def stop(self) -> None:
        """Stop watching."""
        self._poller.abandon()

    def note_connections(self) -> None:
        """Note each connection so far that is not allowed."""
        if os.getpid() != self._pid:  # a fork may have found the poller's lock held
            return
        for address in {attempt.address for attempt in self._poller.look_now()}:
            assert isinstance(address, tuple)
            if not self._is_allowed(address):
                self._session.escaped(address_text(address), _BYPASS)

    def _is_allowed(self, address: HostAndPort) -> bool:
        rules = self._session.allowed
        return rules.address(address) or allowed.was_served(address) or rules.by_name(*address)

    def _look(self) -> list[OpenSocket]:
        found = [
            OpenSocket(Origin((self._pid,)), local, remote)
            for local, remote, _ in open_sockets.streams() - self._older
            if isinstance(local, tuple) and not isinstance(remote, str)
        ]
        if children.have_started():  # only then, since this look is far slower
            found += filter(self._counts, self._sockets_of_children())
        return [each for each in found if each.local[1] not in self._engine_ports]

    def _sockets_of_children(self) -> list[OpenSocket]:
        self._look_at_all = self._look_at_all or polling.choose_look(self._session.sandbox)
        found = self._look_at_all() if self._look_at_all else []
        return [each for each in found if self._pid in each.origin.processes[1:]]

    def _counts(self, found: OpenSocket) -> bool:
        """Say whether a child's socket is a server's or the block's. An older child is a fixture's."""
        if found.remote is None:
            return True
        if found.origin.birth and self._began:
            return found.origin.birth > self._began
        return found.origin.processes[0] in children.process_ids()
