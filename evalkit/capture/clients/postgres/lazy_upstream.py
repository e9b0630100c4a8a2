"""A real connection that is made only when a call needs it, and is then brought up to date.

Some calls of a connection may be played and others live, as under `record --missing`. Before a live one, the
server gets what it has missed of the connection's settings and of the open transaction.
"""

from typing import TYPE_CHECKING

from evalkit.capture import session
from evalkit.capture.clients.postgres import wire
from evalkit.capture.clients.postgres.calls import IDLE, Answer, Statement
from evalkit.capture.clients.postgres.pump import Work
from evalkit.capture.clients.postgres.server import Server
from evalkit.capture.clients.postgres.wire import Message
from evalkit.cassette.protocols import sql

if TYPE_CHECKING:
    from evalkit.capture.clients.postgres.upstream import Upstream

_ROLLED_BACK = Message(wire.COMPLETE, wire.strings("ROLLBACK"))


class LazyUpstream:
    """Sends live statements, and hears of the others."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._upstream: Upstream | None = None
        self._is_idle = True  # the server has no open transaction
        self._missed: list[Statement] = []
        self._missed_in_transaction: list[Statement] = []

    def open(self, messages: list[Message]) -> Work[None]:
        """Connect, and add the server's greeting or its error to `messages`."""
        from evalkit.capture.clients.postgres.upstream import Upstream  # a replay is spared `ssl`

        self._upstream = Upstream(self._server)
        yield from self._upstream.open(messages)

    def send(self, statement: Statement, messages: list[Message]) -> Work[None]:
        """Run a statement, and add the server's answer to `messages`."""
        if self._upstream is None:
            greeting: list[Message] = []
            yield from self.open(greeting)
            if greeting[-1].kind == wire.ERROR:
                raise ConnectionRefusedError(wire.report_fields(greeting[-1].content)["M"])
        yield from self._catch_up()
        yield from self._exchange(statement, messages)
        if statement.is_aside and messages[-1].kind == wire.READY:
            messages.pop()

    def miss(self, statement: Statement, answer: Answer) -> Work[None]:
        """Hear of a statement that was answered without the server."""
        if not statement.is_aside:
            self._missed_in_transaction.append(statement)
        if answer.status != IDLE:
            return
        if not self._is_idle:  # a part of the transaction was live, so its end must be too
            yield from self._catch_up()
        if _ROLLED_BACK not in answer.messages:
            self._missed += [each for each in self._missed_in_transaction if each.lasts]
        self._missed_in_transaction.clear()

    def cancel(self) -> None:
        """Stop the statement that the server is running."""
        if self._upstream:
            self._upstream.cancel()

    def close(self) -> None:
        """Hang up."""
        if self._upstream:
            self._upstream.close()

    def _catch_up(self) -> Work[None]:
        missed = self._missed + self._missed_in_transaction
        self._missed, self._missed_in_transaction = [], []
        for statement in missed:
            # A replay with `--live` sends no write.
            if session.current().live or not sql.changes_data(str(statement.fields.get("sql", ""))):
                yield from self._exchange(statement, [])

    def _exchange(self, statement: Statement, messages: list[Message]) -> Work[None]:
        assert self._upstream
        yield from self._upstream.exchange(statement.data, statement.last_kinds, messages)
        self._is_idle = Answer(messages).status == IDLE
