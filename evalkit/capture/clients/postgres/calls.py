"""What is asked of a server in one call, and what it answers."""

from collections.abc import Mapping
from typing import NamedTuple

from evalkit.capture.clients.postgres import wire
from evalkit.capture.clients.postgres.wire import Message
from evalkit.cassette.calls import Failure
from evalkit.model import Json

# The states of a transaction, as a server reports them.
IDLE, IN_TRANSACTION, FAILED = b"I", b"T", b"E"

REJECTED = "rejected"  # the kind of failure where a server refuses a login; its message is the error as JSON


class Statement(NamedTuple):
    """One call, as a cassette holds it and as a real server gets it."""

    method: str
    fields: Mapping[str, Json]
    data: bytes
    last_kinds: str = wire.READY  # of the messages that end its answer
    lasts: bool = False  # it changes the connection beyond its transaction, as SET does
    is_aside: bool = False  # its answer is the same inside a transaction and outside


class Answer(NamedTuple):
    """What the server said. After a failure, the connection is gone."""

    messages: list[Message]
    failure: Failure | None = None

    @property
    def status(self) -> bytes | None:
        """The state of the transaction, where the answer ends by telling it."""
        ready = wire.first(wire.READY, self.messages[-1:])
        return ready.content if ready else None
