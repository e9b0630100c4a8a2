"""Connections of a replay that never said what they wanted, so that no call accounts for them."""

from evalkit.capture.network.allowed import was_served
from evalkit.capture.network.attempts import HostAndPort, address_text

_UNKNOWN = (
    "this connection was blocked, because no HTTP request to this address is recorded. "
    "If it is a new HTTP call, record again. "
    "For another protocol, name the function that speaks it in the `functions` setting, "
    "or add the address to `allow`"
)


class UnknownAddresses:
    """The addresses that a replay's sockets have connected to, and that the cassette says nothing about."""

    def __init__(self) -> None:
        self._connected: set[HostAndPort] = set()
        self._explained: set[HostAndPort] = set()

    def add(self, address: HostAndPort) -> None:
        """Hear of a connection."""
        self._connected.add(address)

    def explain(self, address: HostAndPort) -> None:
        """Hear that the program has said what it wants of an address, so that a note on it has been made."""
        self._explained.add(address)

    def take(self) -> list[tuple[str, str]]:
        """Return those that were no server of the target's, with an explanation, and forget them all."""
        addresses = sorted(self._connected - self._explained)
        self._connected, self._explained = set(), set()
        return [(address_text(address), _UNKNOWN) for address in addresses if not was_served(address)]


unknown = UnknownAddresses()
