"""The two steps that open a connection, TCP's and TLS's. They come before any request is known.

One that succeeds leaves no trace. One that fails is a call of its own, with the method CONNECT, which says
how many requests had gone to that address before. So a replay fails at the same point.
"""

import threading
import time
from _thread import RLock
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from evalkit.capture import session, transport_errors
from evalkit.capture.live_call import LiveCall
from evalkit.capture.network.allowed import address_of
from evalkit.capture.network.attempts import HostAndPort, address_text
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Failure, Request
from evalkit.model import Suite

_DEFAULT_PORTS = {"http": 80, "https": 443}
_METHOD = "CONNECT"
_TLS = ("Step", "TLS")


def origin(address: HostAndPort, is_secure: bool) -> str:
    """Return the start of the URLs at an address."""
    scheme = "https" if is_secure else "http"
    return f"{scheme}://{address_text(address)}".removesuffix(f":{_DEFAULT_PORTS[scheme]}")


class Traffic:
    """What one case, or the import, has sent to each address, and what its cassette has."""

    def __init__(self, current: session.Session) -> None:
        self._plays = current.plays_calls
        self.sent: Counter[HostAndPort] = Counter()
        self.recorded_addresses: set[HostAndPort] = set()  # those with a request
        self._recorded_failures: dict[Request, int] = {}  # how many of each are left
        self._other_addresses = _answered_without_cassette(current.suite)
        for call in current.cassette.calls:
            if call.request.method == _METHOD:
                self._recorded_failures[call.request] = self._recorded_failures.get(call.request, 0) + 1
            if call.kind == "http" and call.request.method != _METHOD:
                self.recorded_addresses.add(address_of(call.request.url))

    def has_answers(self, address: HostAndPort) -> bool:
        """Say whether requests to an address may get an answer without a connection made beforehand."""
        return address in self._other_addresses or (self._plays and address in self.recorded_addresses)

    def has_tls_failure(self, address: HostAndPort) -> bool:
        """Say whether a connection to an address was made, and then TLS failed."""
        return any(
            _TLS in each.headers and address_of(each.url) == address for each in self._recorded_failures
        )

    def has_failure(self, request: Request) -> bool:
        """Say whether this step is to fail at replay, and count it."""
        if request not in self._recorded_failures:
            return False
        self._recorded_failures[request] -= 1
        return self._recorded_failures[request] >= 0 or address_of(request.url) not in self.recorded_addresses


def _answered_without_cassette(suite: Suite) -> set[HostAndPort]:
    """Return the addresses of the caches, of the dropped engines and of those that `--live` names."""
    urls = [f"http://{name}" for name in suite.live_engines]
    for name, engine in suite.engines.items():
        if engine.cache or engine.drop or name in suite.live_engines:
            urls.append(engine.url)
    return set(map(address_of, urls))


@lru_cache(1)
def traffic_of(current: session.Session) -> Traffic:
    """Return the traffic of a session."""
    return Traffic(current)


class Opening:
    """One step, from its start until it has ended or the program has given up."""

    def __init__(self, address: HostAndPort, is_tls: bool, on_end: Callable[[], None]) -> None:
        self.error: OSError | None = None
        self.ended = threading.Event()
        self._on_end = on_end
        self._session = session.current()
        self._started = time.monotonic() if self._session.live else 0.0
        self._is_settled = False
        self._lock = RLock()
        headers = [_TLS] if is_tls else []
        if count := traffic_of(self._session).sent[address]:
            headers.append(("After-Requests", str(count)))
        is_secure = is_tls or address[1] == _DEFAULT_PORTS["https"]
        self._request = Request(_METHOD, f"{origin(address, is_secure)}/", tuple(headers))

    def recorded_failure(self) -> Playback | None:
        """Return the playback of this step, if this is a replay and the step failed when it was recorded."""
        if self._session.live or not traffic_of(self._session).has_failure(self._request):
            return None
        exchange = self._session.answer(self._request)
        return exchange if isinstance(exchange, Playback) else None

    def end(self, error: OSError | None = None) -> None:
        """Hear how the step has ended, and tell the program."""
        self._settle(transport_errors.to_failure(error, "connect") if error else None)
        self.error = error
        self.ended.set()
        self._on_end()

    def give_up(self, timeout: float | None = None) -> None:
        """Hear that the program's time-out has fired or, with none, that it has closed the socket."""
        failure = Failure("timeout", "connect", "timed out") if timeout else Failure("abandoned", "connect")
        self._settle(failure, timeout)

    def _settle(self, failure: Failure | None, timeout: float | None = None) -> None:
        with self._lock:
            was_settled, self._is_settled = self._is_settled, True
        if was_settled or failure is None or not self._session.live or self._session.is_over:
            return
        exchange = self._session.answer(self._request)
        if isinstance(exchange, LiveCall):
            exchange.started = exchange.last_activity = self._started
            exchange.fail(failure, timeout)
