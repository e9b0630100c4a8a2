"""Gets the answers for one connection: from the cassette or from the real server, as the session says."""

import json
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from evalkit.capture import session, transport_errors
from evalkit.capture.clients.postgres import answers, wire
from evalkit.capture.clients.postgres.pump import Pump, Work
from evalkit.capture.clients.postgres.server import Server
from evalkit.capture.clients.postgres.wire import Message
from evalkit.capture.live_call import LiveCall
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Failure, Phase, Request, Response
from evalkit.cassette.protocols import sql
from evalkit.model import Finding, Json

if TYPE_CHECKING:
    from evalkit.capture.clients.postgres.upstream import Upstream

REJECTED = "rejected"  # the kind of failure where a server refuses a login; its message is the error as JSON

_CANCELLED = wire.error("57014", "canceling statement due to user request")
_ROLLED_BACK = Message(wire.COMPLETE, wire.strings("ROLLBACK"))
_UNMATCHED_SETTINGS = ("application_name", "client_encoding")  # one names the process, the other its locale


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


class Link:
    """One connection's way to the session."""

    def __init__(self, server: Server) -> None:
        self.pump = Pump()
        self._server = server
        self._upstream: Upstream | None = None
        self._live_call: LiveCall | None = None
        self._is_busy = False
        self._is_cancelled = False
        # Some calls may be played and others live, as under `record --missing`. Before a live one, the real
        # server gets what it has missed of the connection's settings and of the open transaction.
        self._missed: list[Statement] = []
        self._missed_in_transaction: list[Statement] = []
        self._is_upstream_idle = True

    def connect(self) -> Work[Answer]:
        """Return the server's settings, or the failure to connect."""
        exchange = self._ask_session(sql.CONNECT, {})
        if isinstance(exchange, Playback):
            return (yield from self._play(exchange, self._server.connect_timeout))
        return (yield from self._call(exchange, self._open, "connect"))

    def ask(self, statement: Statement) -> Work[Answer]:
        """Return the answer to a statement."""
        exchange = self._ask_session(statement.method, statement.fields)
        self._is_cancelled = False
        self._is_busy = True
        try:
            if not isinstance(exchange, Playback):
                return (yield from self._call(exchange, partial(self._send, statement), "read"))
            answer = yield from self._play(exchange, None)
        finally:
            self._is_busy = False
        if not statement.is_aside:
            self._missed_in_transaction.append(statement)
        if answer.messages[-1:] == [Message(wire.READY, b"I")]:
            yield from self._end_played_transaction(is_undone=_ROLLED_BACK in answer.messages)
        return answer

    def tell(self, statement: Statement) -> None:
        """Have a real server get a statement before its next one. It is no call."""
        if self._upstream:
            self._missed_in_transaction.append(statement)

    def refuse(self, method: str, what: str) -> Answer:
        """Fail the recording, or make the replay stale, and return an error for the driver."""
        exchange = self._ask_session(method, {})
        if isinstance(exchange, LiveCall):
            exchange.fail(_refusal(what))
        return Answer([wire.error("0A000", _refusal(what).message)])

    def cancel(self) -> None:
        """Stop the statement that is running. The cassette says that the program gave up on it."""
        if not self._is_busy or self._is_cancelled:
            return
        self._is_cancelled = True
        if self._live_call:
            self._live_call.close()
        if self._upstream:
            self._upstream.cancel()
        self.pump.interrupt()

    def close(self) -> None:
        """Hang up."""
        if self._upstream:
            self._upstream.close()

    def _ask_session(self, method: str, fields: Mapping[str, Json]) -> LiveCall | Playback | None:
        server = self._server
        options = {name: text for name, text in server.settings.items() if name not in _UNMATCHED_SETTINGS}
        body = {
            name: part for name, part in {**fields, "user": server.user, "options": options}.items() if part
        }
        return session.current().answer(Request(method, server.url, (), json.dumps(body).encode(), "sql"))

    # Replay

    def _play(self, playback: Playback, connect_timeout: float | None) -> Work[Answer]:
        pieces = []
        failure = None
        with closing(playback.connect_and_read(connect_timeout, lambda: None)) as steps:
            for step in steps:
                if isinstance(step, bytes):
                    pieces.append(step)
                elif isinstance(step, Failure):
                    failure = step
                elif not isinstance(step, Response):
                    yield step
                    if self._is_cancelled:
                        return Answer([_CANCELLED])
                elif step.status:  # a fault of `ablate`, which is worded for HTTP
                    return Answer([], Failure("reset", message="server closed the connection unexpectedly"))
        try:
            return Answer(answers.load(b"".join(pieces)) if pieces else [], failure)
        except ValueError:
            why = "a value in the recorded answer does not fit its column's type, as if edited or redacted"
            session.current().note(
                Finding("not_recorded", playback.call.engine, f"{playback.request}: {why}")
            )
            return Answer([], Failure("not recorded", message=f"evalkit: {why}"))

    def _end_played_transaction(self, is_undone: bool) -> Work[None]:
        if not self._is_upstream_idle:  # a part of it was live
            yield from self._catch_up()
        if not is_undone:
            self._missed += [statement for statement in self._missed_in_transaction if statement.lasts]
        self._missed_in_transaction.clear()

    # Live calls

    def _call(
        self, live_call: LiveCall | None, run: Callable[[list[Message]], Work[None]], phase: Phase
    ) -> Work[Answer]:
        messages: list[Message] = []
        failure = None
        self._live_call = live_call
        try:
            yield from run(messages)
        except OSError as error:
            failure = transport_errors.to_failure(error, phase)
        except NotImplementedError as error:
            failure = _refusal(str(error))
        except GeneratorExit:  # the program has stopped waiting
            if live_call:
                live_call.close()
            self.close()
            raise
        finally:
            self._live_call = None
        rejection = wire.first(wire.ERROR, messages) if phase == "connect" else None
        if rejection:
            failure = Failure(REJECTED, phase, json.dumps(answers.named_fields(rejection.content)))
        answer = Answer([] if failure and phase == "connect" else messages, failure)
        if live_call and not self._is_cancelled:
            self._record(live_call, answer)
        return answer

    def _record(self, live_call: LiveCall, answer: Answer) -> None:
        if answer.messages:
            live_call.head(Response())
            live_call.piece(answers.dump(answer.messages))
        if answer.failure:
            live_call.fail(answer.failure, self._server.connect_timeout)
        else:
            live_call.end()

    def _open(self, messages: list[Message]) -> Work[None]:
        from evalkit.capture.clients.postgres.upstream import Upstream  # a replay is spared `ssl`

        self._upstream = Upstream(self._server)
        yield from self._upstream.open(messages)

    def _send(self, statement: Statement, messages: list[Message]) -> Work[None]:
        if self._upstream is None:
            greeting: list[Message] = []
            yield from self._open(greeting)
            if greeting[-1].kind == wire.ERROR:
                raise ConnectionRefusedError(wire.report_fields(greeting[-1].content)["M"])
        yield from self._catch_up()
        yield from self._exchange(statement, messages)
        if statement.is_aside and messages[-1].kind == wire.READY:
            messages.pop()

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
        self._is_upstream_idle = messages[-1] == Message(wire.READY, b"I")


def _refusal(what: str) -> Failure:
    return Failure(
        "unstorable",
        message=f"evalkit cannot record {what}. Name the function that connects and uses it in the "
        "`functions` setting, or add the database's address to `allow`",
    )
