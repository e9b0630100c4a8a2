"""Watches for calls to models where no call is recorded: inside a recorded function, and under `allow`."""

import re
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from evalkit.capture.inner_effects import InnerEffects
from evalkit.capture.live_call import LiveCall
from evalkit.capture.network.allowed import address_of
from evalkit.cassette.calls import Call, Request
from evalkit.cassette.model_apis import inner_calls, read_call
from evalkit.model import ModelCall

# The usual ports and sockets of name servers, databases and queues. Any other service may be a model.
_NO_MODEL = (
    r":(53|543\d|6432|6543|26257|330[67]|1433|1521|6379|6380|11211|2701[7-9]|7687|9042|5672|9092)$"
    r"|^[/@].*(?i:sql|postgres|redis|mongo)"
)

_watches_of_functions: "WeakKeyDictionary[LiveCall, ModelWatch]" = WeakKeyDictionary()


class ModelWatch:
    """Hears of the requests and connections in one place. `subject` names that place in messages."""

    def __init__(self, subject: str, *, follows_answers: bool = False) -> None:
        self.effects = InnerEffects() if follows_answers else None  # as it does in a function
        self._subject = subject
        self._follows_answers = follows_answers
        self._requests: list[LiveCall | Request] = []
        self._heard_ports: set[int] = set()
        self._native_addresses: set[tuple[str, int]] = set()
        self._unread_services: set[str] = set()

    def hear(self, request: Request) -> LiveCall | None:
        """Note a request. Return a live call for its adapter to report to, if the answer is wanted."""
        if request.kind == "function":
            return None
        if self.effects:
            self.effects.hear(request)
        self._heard_ports.add(address_of(request.url)[1])
        if self._follows_answers and (request.kind, request.method) == ("http", "POST"):
            live_call = LiveCall("", request, accepts="")
            self._requests.append(live_call)
            return live_call
        if request.kind == "grpc" or request.method == "POST":
            self._requests.append(request)
        return None

    def lose_sight_of(self, services: Iterable[str]) -> None:
        """Note services, as `allow` names them, that may be asked by a client that no adapter sees."""
        self._unread_services.update(services)

    def add_native_connection(self, address: tuple[str, int]) -> None:
        """Note a connection that was seen from below Python. It may carry the requests that were heard."""
        self._native_addresses.add(address)

    def model_calls(self) -> tuple[ModelCall, ...]:
        """Return the calls to models, as far as they are known."""
        return (*filter(None, map(self._read, self._requests)), *self.unread_connections())

    def unread_connections(self) -> tuple[ModelCall, ...]:
        """Return a call of which nothing is known, if a connection that was not read may lead to a model."""
        native = {f"{host}:{port}" for host, port in self._native_addresses if port not in self._heard_ports}
        if all(re.search(_NO_MODEL, service) for service in native | self._unread_services):
            return ()
        why = f"{self._subject} may have asked a model, through a socket, a program or native code"
        return (ModelCall.unknown(why),)

    def _read(self, asked: LiveCall | Request) -> ModelCall | None:
        if isinstance(asked, LiveCall):
            return read_call(asked.to_call(), with_texts=False)
        call = read_call(Call("", asked), with_texts=False)
        why = f"{self._subject} asked a model, whose answer is not recorded"
        return call and call._replace(why_unknown=why)


def of_function(live_call: LiveCall) -> ModelWatch:
    """Return the watch inside a function's call, which stores what it finds with that call."""
    if live_call not in _watches_of_functions:
        watch = ModelWatch("a recorded function", follows_answers=True)
        other_headers = live_call.late_headers
        live_call.late_headers = lambda: (*other_headers(), *inner_calls.to_headers(watch.model_calls()))
        _watches_of_functions[live_call] = watch
    return _watches_of_functions[live_call]
