"""Plays the server's part in one connection: it reads a driver's messages, and writes the replies."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from evalkit.capture.clients.postgres import answers, types, values, wire
from evalkit.capture.clients.postgres.calls import Answer
from evalkit.capture.clients.postgres.link import Link
from evalkit.capture.clients.postgres.pump import Work
from evalkit.capture.clients.postgres.server import Server
from evalkit.capture.clients.postgres.statements import Statements
from evalkit.capture.clients.postgres.wire import Message
from evalkit.cassette.calls import Failure
from evalkit.model import Json

# After these a client waits. Nothing runs sooner, so that it is known what follows each statement.
_AWAITED = (wire.QUERY, wire.SYNC, wire.FLUSH, wire.COPY_DONE, wire.COPY_FAIL, wire.TERMINATE, "F")
_RESULT_ENDS = wire.COMPLETE + wire.EMPTY_QUERY + wire.SUSPENDED + wire.ERROR
# The backend says these itself, where the client's own messages call for them.
_OWN_KINDS = wire.PARSE_COMPLETE + wire.BIND_COMPLETE + wire.NO_DATA + wire.READY
_SYNC = Message(wire.SYNC)
_FLUSH = Message(wire.FLUSH)


class _Prepared(NamedTuple):
    text: str
    oids: tuple[int, ...]  # of the parameters, as far as the client has stated them

    def parse(self) -> Message:
        """Return the message that prepares it on a real server, with no name."""
        return Message(wire.PARSE, wire.strings("", self.text) + wire.counted("I", self.oids))


class _Portal(NamedTuple):
    """A statement with its parameters."""

    text: str
    details: dict[str, Json]
    unsent: tuple[Message, ...]  # those that make it on a real server
    fetches: int = 0


class Backend:
    """Takes a driver's bytes in `receive`. Running `work` puts the replies into `replies`."""

    def __init__(self, server: Server) -> None:
        self.link = Link(server)
        self.pump = self.link.pump
        self.replies = bytearray()
        self.is_closed = False
        self._statements = Statements(self.link)
        self._buffer = bytearray()
        self._inbox: deque[Message] = deque()
        self._awaited = 0  # how many messages of the inbox are of such a kind
        self._work: Work[None] | None = None
        self._prepared: dict[str, _Prepared] = {}
        self._described: dict[
            str, tuple[int, ...]
        ] = {}  # SQL → the types that the server gave its parameters
        self._portals: dict[str, _Portal] = {}
        self._wants_columns = False
        self._skips_to_sync = False  # after an error
        self._copy_text = ""
        self._copied: list[bytes] = []

    def connect(self, cancel_key: int = 0) -> Work[Failure | None]:
        """Put the greeting into `replies`, or return the failure to connect."""
        answer = yield from self.link.connect()
        if answer.failure:
            self.close()
            return answer.failure
        key = Message(wire.CANCEL_KEY, wire.int32(1) + wire.int32(cancel_key))
        self._reply(Message(wire.AUTHENTICATION, wire.int32(0)), key, *answer.messages)
        return None

    def receive(self, data: bytes) -> None:
        """Take what the driver has sent since its first message."""
        self._buffer += data
        messages = wire.take_messages(self._buffer)
        self._inbox += messages
        self._awaited += sum(message.kind in _AWAITED for message in messages)

    def work(self) -> Work[None]:
        """Answer what the driver waits for. If this is given up, the next call goes on from there."""
        while self._work or (self._awaited and not self.is_closed):
            self._work = self._work or self._take(self._next_message())
            for step in self._work:  # noqa: UP028, since `yield from` would close it along with this one
                yield step
            self._work = None

    def close(self) -> None:
        """End the connection."""
        self.is_closed = True
        self.link.close()

    def _next_message(self) -> Message:
        message = self._inbox.popleft()
        self._awaited -= message.kind in _AWAITED
        return message

    def _take(self, message: Message) -> Work[None]:
        kind, reader = message.kind, wire.Reader(message.content)
        if kind == wire.SYNC:
            yield from self._sync()
        elif kind == wire.TERMINATE:
            self.close()
        elif kind == wire.FLUSH or self._skips_to_sync:
            pass
        elif kind == wire.QUERY:
            yield from self._query(reader.string(), {}, [message])
        elif kind == wire.PARSE:
            name = reader.string()
            self._prepared[name] = _Prepared(reader.string(), reader.counted("I"))
            self._reply(Message(wire.PARSE_COMPLETE))
        elif kind == wire.BIND:
            yield from self._bind(reader.string(), reader.string(), reader.rest())
        elif kind == wire.DESCRIBE:
            yield from self._describe(message.content)
        elif kind == wire.EXECUTE:
            yield from self._execute(reader.string(), reader.number("i"))
        elif kind == wire.CLOSE:
            (self._prepared if reader.number("B") == ord("S") else self._portals).pop(reader.string(), None)
            self._reply(Message(wire.CLOSE_COMPLETE))
        elif kind == wire.COPY_DATA:
            self._copied.append(message.content)
        elif kind in (wire.COPY_DONE, wire.COPY_FAIL):
            yield from self._end_copy(message)
        else:
            self._pass_on(self.link.refuse("FUNCTION", "the calls for large objects"))
            self._ready()

    def _query(self, text: str, details: dict[str, Json], messages: list[Message]) -> Work[None]:
        answer = yield from self._statements.run(
            text, details, wire.pack(*messages), wire.READY + wire.COPY_IN
        )
        self._pass_on(answer)
        if wire.first(wire.COPY_IN, answer.messages[-1:]):
            self._copy_text = text
        else:
            self._ready()

    def _end_copy(self, end: Message) -> Work[None]:
        data = b"".join(self._copied)
        self._copied.clear()
        lines = answers.read_copy_data(data.splitlines(keepends=True))
        details = {"data": {"rows": lines, "complete": end.kind == wire.COPY_DONE}}
        yield from self._query(self._copy_text, details, [Message(wire.COPY_DATA, data), end])

    def _describe(self, target: bytes) -> Work[None]:
        name = wire.to_text(target[1:-1])
        if target.startswith(b"S"):
            prepared = self._prepared[name]
            messages = [prepared.parse(), Message(wire.DESCRIBE, b"S\0")]
            yield from self._ask_for_types(prepared.text, prepared.oids, messages)
        elif self._inbox[0].kind == wire.EXECUTE:  # the columns come with the rows
            self._wants_columns = True
        else:  # a cursor that was declared in SQL
            yield from self._ask_for_types(f'FETCH FROM "{name}"', (), [Message(wire.DESCRIBE, target)])

    def _ask_for_types(self, text: str, oids: tuple[int, ...], messages: list[Message]) -> Work[None]:
        end, last_kinds = _SYNC, wire.READY
        if self._statements.is_in_pipeline:
            end, last_kinds = _FLUSH, wire.COLUMNS + wire.NO_DATA + wire.ERROR
        details = {"types": list(map(types.name_of, oids))}
        answer = yield from self._statements.describe(text, details, wire.pack(*messages, end), last_kinds)
        parameters = wire.first(wire.PARAMETER_TYPES, answer.messages)
        if parameters:
            self._described[text] = wire.Reader(parameters.content).counted("I")
        self._pass_on(answer)
        if not (wire.first(wire.COLUMNS, answer.messages) or self._skips_to_sync):
            self._reply(Message(wire.NO_DATA))

    def _bind(self, name: str, statement: str, arguments: bytes) -> Work[None]:
        prepared = self._prepared[statement]
        details = _read_arguments(arguments, prepared.oids or self._described.get(prepared.text, ()))
        details["types"] = list(map(types.name_of, prepared.oids))
        details["cursor"] = self._statements.steady(name)
        unsent = (prepared.parse(), Message(wire.BIND, wire.strings(name, "") + arguments))
        self._portals[name] = _Portal(prepared.text, details, unsent)
        self._reply(Message(wire.BIND_COMPLETE))
        if self._inbox[0].kind == wire.SYNC:  # a cursor, whose rows are fetched later
            self._pass_on((yield from self._run(name, {}, [])))

    def _execute(self, name: str, limit: int) -> Work[None]:
        wants_columns, self._wants_columns = self._wants_columns, False
        details = {"limit": limit, "fetch": self._portals[name].fetches}
        describe = Message(wire.DESCRIBE, b"P" + wire.strings(name))
        execute = Message(wire.EXECUTE, wire.strings(name) + wire.int32(limit))
        answer = yield from self._run(name, details, [describe, execute])
        if wants_columns and not wire.first(wire.COLUMNS, answer.messages):
            self._reply(Message(wire.NO_DATA))
        self._pass_on(answer, left_out="" if wants_columns else wire.COLUMNS)

    def _run(self, name: str, details: dict[str, Json], messages: Iterable[Message]) -> Work[Answer]:
        portal = self._portals[name]
        self._portals[name] = portal._replace(unsent=(), fetches=portal.fetches + 1)
        if portal.text.lstrip()[:5].upper() == "COPY " and "STDIN" in portal.text.upper():
            return self.link.refuse("COPY", "COPY FROM STDIN as a prepared statement")
        is_last = next(message for message in self._inbox if message.kind != wire.CLOSE).kind == wire.SYNC
        data = wire.pack(*portal.unsent, *messages, _SYNC if is_last else _FLUSH)
        details = {**portal.details, **details, "pipelined": not is_last}
        return (
            yield from self._statements.run(
                portal.text, details, data, wire.READY if is_last else _RESULT_ENDS
            )
        )

    def _sync(self) -> Work[None]:
        if self._statements.is_in_pipeline:
            self._pass_on((yield from self._statements.end_pipeline()))
        self._ready()

    def _ready(self) -> None:
        self._skips_to_sync = False
        self._reply(Message(wire.READY, self._statements.status))

    def _pass_on(self, answer: Answer, left_out: str = "") -> None:
        left_out += _OWN_KINDS
        self._reply(*[message for message in answer.messages if message.kind not in left_out])
        self._skips_to_sync = wire.first(wire.ERROR, answer.messages) is not None
        if answer.failure and answer.failure.kind == "not recorded":
            self._reply(wire.error("08006", answer.failure.message, "FATAL"))
        if answer.failure:
            self.close()

    def _reply(self, *messages: Message) -> None:
        if not self.is_closed:
            self.replies += wire.pack(*messages)


def _read_arguments(arguments: bytes, oids: tuple[int, ...]) -> dict[str, Json]:
    """Return the parameters of a Bind message, and whether it asks for rows in binary."""
    reader = wire.Reader(arguments)
    formats = reader.counted("H") or (0,)
    parameters = []
    for number, data in enumerate(reader.values()):
        is_binary = formats[number if len(formats) > 1 else 0] == 1
        parameters.append(values.to_json(data, oids[number] if number < len(oids) else 0, is_binary))
    return {"parameters": parameters, "binary": any(reader.counted("H"))}
