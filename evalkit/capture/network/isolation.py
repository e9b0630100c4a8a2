"""Watches the network below Python, so that native code and child processes cannot go around evalkit.

A replay is cut off by a supervisor, which names each attempt, and by a namespace, which also gives the worker
ports of its own. Either does alone. A live run is only watched: by the supervisor, or else by polling.
A replay that nothing cuts off is polled too, and held to the `native_code` of its proof.
"""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit import namespace
from evalkit.capture.network import allowed, explained, procfs
from evalkit.capture.network.attempts import DNS_PORT, Attempt, Birth, Origin, address_text
from evalkit.capture.network.unknown_addresses import unknown
from evalkit.model import Suite

if TYPE_CHECKING:
    from evalkit.capture.network.polling import Poller
    from evalkit.capture.network.supervisor import Logs

_BYPASS = "native code or a child process went around the proxy"
_ADVICE = (
    "Make it use HTTPS_PROXY, give its engine a `base_url_env`, "
    "name the function that calls it in the `functions` setting, or add the address to `allow`"
)


class _Observer(ABC):
    """One way to learn of a worker's attempts."""

    def __init__(self, services: allowed.Allowed, live: bool) -> None:
        self.services = services
        self.live = live
        self.worker = os.getpid()
        self.allowed_addresses: set[tuple[str, int]] = set()  # connected to, up to the latest `end`

    @abstractmethod
    def begin(self) -> None:
        """Begin to watch the import or a case."""

    @abstractmethod
    def end(self) -> list[Attempt]:
        """Return the attempts that belong to it."""


class _Supervised(_Observer):
    """Reads what the supervisor reports."""

    def __init__(self, services: allowed.Allowed, live: bool, logs: "Logs") -> None:
        super().__init__(services, live)
        self.logs = logs
        self.took_port = False
        self._began: Birth = (0, 0)
        self._import_ended: Birth | None = None

    def begin(self) -> None:
        self._began = procfs.latest_birth()

    def end(self) -> list[Attempt]:
        events = self.logs.events.take()
        self.took_port = self.took_port or any(kind == "fixed port" for kind, _ in events)
        self.allowed_addresses = {address for kind, address in events if kind == "allowed"}
        servers = {address for kind, address in events if kind == "served"}
        attempts = []
        for address, origin, time in (facts for kind, facts in events if kind == "attempt"):
            attempt = Attempt(address, Origin(*origin), time, time)
            # A program may try a server of its own until that has started.
            was_early = any(allowed.serves(server, address) for server in servers)
            if not was_early and not self._is_of_earlier_case(attempt.origin):
                attempts.append(attempt)
        self._import_ended = self._import_ended or procfs.latest_birth()
        return attempts

    def _is_of_earlier_case(self, origin: Origin) -> bool:
        if not (origin.birth and self._import_ended) or os.getpid() in origin.processes[:-1]:
            return False
        return self._import_ended < origin.birth <= self._began


class _Polled(_Observer):
    """Polls, and refuses nothing."""

    def __init__(self, services: allowed.Allowed, poller: "Poller") -> None:
        super().__init__(services, live=True)
        self._poller = poller

    def begin(self) -> None:
        self._poller.start()

    def end(self) -> list[Attempt]:
        return self._poller.stop()


_observer: _Observer | None = None


def enter(suite: Suite, sandbox: Path, live: bool) -> None:
    """Isolate this process and all that it starts. Call this before any thread starts."""
    global _observer
    if not (live or suite.allow or suite.live_engines):
        namespace.enter()
    if os.name != "posix":
        return
    from evalkit.capture.network import supervisor

    services = allowed.Allowed(suite.allow, sandbox)
    if logs := supervisor.submit(suite.allow, sandbox, live):
        _observer = _Supervised(services, live, logs)
    elif not namespace.is_entered():
        from evalkit.capture.network import polling

        look = polling.choose_look(sandbox.parent)
        _observer = _Polled(services, polling.Poller(look)) if look else None


def is_cut_off() -> bool:
    """Say whether the system stops a replay's native code and children."""
    return isinstance(_observer, _Supervised) or namespace.is_entered()


def add_allowed_host(name: str, ip_addresses: list[str]) -> None:
    """Note what an allowed name resolved to. Another look-up might give other addresses."""
    if _observer:
        _observer.services.add_addresses(name, ip_addresses)
    if isinstance(_observer, _Supervised):
        _observer.logs.news.append(("look-up", (str(name), ip_addresses)))


def watch_only(is_on: bool) -> None:
    """Have a replay's supervisor refuse nothing, as in a live run, while a call of `--live` is under way."""
    if isinstance(_observer, _Supervised):
        _observer.logs.news.append(("watch only", is_on))


def has_seen_sockets() -> bool:
    """Say whether the supervisor has reported anything, which is then forgotten."""
    return isinstance(_observer, _Supervised) and bool(_observer.logs.events.take())


def took_shared_port() -> bool:
    """Return whether the target has asked for a fixed port, in a network that other cases use too."""
    if namespace.is_entered():
        return False
    if isinstance(_observer, _Supervised):
        return _observer.took_port
    return bool(allowed.learned.served_ports - allowed.learned.chosen_ports)


class BypassWatch:
    """Watches one case for attempts to go around evalkit to the network."""

    def __init__(self, is_python_alone: bool = False) -> None:
        self._counters = namespace.counters()
        is_needless = is_python_alone and isinstance(_observer, _Polled)  # and polling is slow
        self._observer = None if is_needless else _observer
        if self._observer:
            self._observer.begin()

    def go_on_in_copy(self) -> None:
        """Make this process the worker, and forget what earlier copies of the template did."""
        self._counters = namespace.counters()
        allowed.learned.worker = os.getpid()
        if isinstance(_observer, _Supervised):
            _observer.worker = os.getpid()
            _observer.logs.events.take()
            _observer.logs.news.append(("copy", os.getpid()))

    def attempts(self) -> list[tuple[str, str]]:
        """End the watch, and return each attempt as its address and an explanation."""
        return [*unknown.take(), *self._attempts_below_python()]

    def allowed_addresses(self) -> set[tuple[str, int]]:
        """Return the addresses under `allow` that were connected to, once the watch has ended."""
        return _observer.allowed_addresses if _observer else set()

    def _attempts_below_python(self) -> list[tuple[str, str]]:
        observer, self._observer = self._observer, None
        if observer:
            attempts = [attempt for attempt in observer.end() if _is_bypass(attempt, observer)]
            if attempts:
                addresses = {attempt.address: attempt for attempt in attempts}
                return [(address_text(address), _explain(attempt)) for address, attempt in addresses.items()]
            # A supervisor does not see what is sent on a datagram socket that is connected to a closed port.
            was_blocked = namespace.counters().no_receiver > self._counters.no_receiver
        else:
            has_servers = allowed.learned.has_listeners()
            was_blocked = namespace.has_blocked_since(self._counters, has_own_servers=has_servers)
        return [("the network", f"{_BYPASS}. {_ADVICE}")] if was_blocked else []


def _is_bypass(attempt: Attempt, observer: _Observer) -> bool:
    if explained.covers(attempt, (os.getpid(), observer.worker)):
        return False
    if not observer.live or isinstance(attempt.address, str):  # the supervisor has asked `allow` already
        return True
    return not (observer.services.address(attempt.address) or observer.services.by_name(*attempt.address))


def _explain(attempt: Attempt) -> str:
    from evalkit.capture.network.proxy.extra import HAS_EXTRA, INSTALL_COMMAND

    if isinstance(attempt.address, str):
        return (
            "native code or a child process connected to this socket, which evalkit cannot record. "
            "Name the function that calls it in the `functions` setting, or add the socket's path to `allow`"
        )
    what = f"{_BYPASS}, and asked this name server" if attempt.address[1] == DNS_PORT else _BYPASS
    if not HAS_EXTRA:
        return f"{what}. For the proxy, run: {INSTALL_COMMAND}. {_ADVICE}"
    return f"{what}. {_ADVICE}"
