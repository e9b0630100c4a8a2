"""Gets the answers for one connection: from the cassette or from the real server, as the session says."""

import json
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial

from evalkit.capture import session, transport_errors
from evalkit.capture.clients.postgres import answers, wire
from evalkit.capture.clients.postgres.calls import IDLE, REJECTED, Answer, Statement
from evalkit.capture.clients.postgres.lazy_upstream import LazyUpstream
from evalkit.capture.clients.postgres.pump import Pump, Work
from evalkit.capture.clients.postgres.server import Server
from evalkit.capture.clients.postgres.wire import Message
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import inner_effects, inside_call
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Failure, Phase, Request, Response
from evalkit.cassette.protocols import sql
from evalkit.cassette.secrets.names import password_headers
from evalkit.model import Finding, Json

_CANCELLED = wire.error("57014", "canceling statement due to user request")
_UNMATCHED_SETTINGS = ("application_name", "client_encoding")  # one names the process, the other its locale


class Link:
    """One connection's way to the session."""

    def __init__(self, server: Server) -> None:
        self.pump = Pump()
        self._server = server
        self.upstream = LazyUpstream(server)
        self._live_call: LiveCall | None = None
        self._is_busy = False
        self._is_cancelled = False
        # What the driver did inside a recorded function, and so will do for its next statement at replay.
        self._owed: list[tuple[Statement, Answer]] = []

    def connect(self) -> Work[Answer]:
        """Return the server's settings, or the failure to connect."""
        exchange = self._ask_session(sql.CONNECT, {})
        if isinstance(exchange, Playback):
            return (yield from self._play(exchange, self._server.connect_timeout))
        return (yield from self._call(exchange, self.upstream.open, "connect"))

    def ask(self, statement: Statement) -> Work[Answer]:
        """Return the answer to a statement."""
        exchange = None
        if not (inside_call.get() or self._ends_functions_transaction(statement)):
            self._record_what_is_owed()
            exchange = self._ask_session(statement.method, statement.fields)
        elif effects := inner_effects():
            effects.hear(
                Request(statement.method, self._server.url, (), json.dumps(statement.fields).encode(), "sql")
            )
        self._is_cancelled = False
        self._is_busy = True
        try:
            if isinstance(exchange, Playback):
                answer = yield from self._play(exchange, None)
                yield from self.upstream.miss(statement, answer)
            else:
                answer = yield from self._call(exchange, partial(self.upstream.send, statement), "read")
        finally:
            self._is_busy = False
        if answer.status == IDLE:
            self._owed = [pair for pair in self._owed if pair[0].is_aside]
        if exchange is None and (statement.is_aside or statement.method == "BEGIN"):
            self._owed.append((statement, answer))
        return answer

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
        self.upstream.cancel()
        self.pump.interrupt()

    def close(self) -> None:
        """Hang up."""
        if self._live_call:
            self._live_call.close()
        self.upstream.close()

    def _ask_session(self, method: str, fields: Mapping[str, Json]) -> LiveCall | Playback | None:
        server = self._server
        options = {name: text for name, text in server.settings.items() if name not in _UNMATCHED_SETTINGS}
        connection = {"user": server.user, "options": options}
        body = {name: part for name, part in {**fields, **connection}.items() if part}
        headers = password_headers(server.security.given_password)
        return session.current().answer(
            Request(method, server.url, headers, json.dumps(body).encode(), "sql")
        )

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

    def _ends_functions_transaction(self, statement: Statement) -> bool:
        """Say whether this ends a transaction that only a recorded function used. A replay has none."""
        is_end = statement.method in ("COMMIT", "ROLLBACK")
        return is_end and any(owed.method == "BEGIN" for owed, _ in self._owed)

    def _record_what_is_owed(self) -> None:
        for statement, answer in self._owed:
            exchange = self._ask_session(statement.method, statement.fields)
            if isinstance(exchange, LiveCall):
                self._record(exchange, answer)
        self._owed.clear()


def _refusal(what: str) -> Failure:
    return Failure(
        "unstorable",
        message=f"evalkit cannot record {what}. Name the function that connects and uses it in the "
        "`functions` setting, or add the database's address to `allow`",
    )
