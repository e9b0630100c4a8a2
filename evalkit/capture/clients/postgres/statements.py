"""Says what of a connection's state a statement's answer depends on, and which statements are no calls."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from evalkit.capture.clients.postgres import answers, wire
from evalkit.capture.clients.postgres.calls import FAILED, IDLE, IN_TRANSACTION, Answer, Statement
from evalkit.capture.clients.postgres.chores import Chore, chore
from evalkit.capture.clients.postgres.link import Link
from evalkit.capture.clients.postgres.pump import Work
from evalkit.capture.clients.postgres.wire import Message
from evalkit.capture.determinism import task_ids
from evalkit.capture.nested_calls import inside_call
from evalkit.cassette.protocols import sql
from evalkit.model import Json

# The names of savepoints and cursors that hold a counter or an address: asyncpg's, SQLAlchemy's and Django's.
_MADE_UP_NAME = re.compile(
    r'__asyncpg_[a-z]+_[0-9a-f]+__|(?<=")(c_[0-9a-f]{8,}_[0-9a-f]+|s\d{6,}_x\d+|_django_curs_\w+)(?=")'
)
_DEALLOCATION = re.compile(r"DEALLOCATE (ALL|_pg3_\d+)")  # psycopg's, of what it has prepared unasked
_POOL_RESET = "SELECT pg_advisory_unlock_all();\nCLOSE ALL;"  # how asyncpg's begins
_SETTING = re.compile(
    r"(?i)(^|;)\s*(set\s+(?!local|transaction)|reset|discard|prepare|load|create\s+temp)|set_config|set_limit|advisory_lock"
)
_TEMPORARY_TABLE = re.compile(r"(?i)\b(create|into)\s+(local\s+)?temp(orary)?\s")
_ONE = b'{"columns": [{"column": "?column?", "type": "int4"}], "rows": [{"?column?": 1}], "tag": "SELECT 1"}'


class _Setting(NamedTuple):
    """A statement that changed the connection itself."""

    text: str
    task: task_ids.TaskState


class Statements:
    """Runs the statements of one connection, and follows its transaction."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.status = IDLE
        self.is_in_pipeline = False  # statements have run that no Sync has followed yet
        self._is_pooled = chore.get() is Chore.SETUP
        self._has_written = False  # in this transaction
        self._has_temporary_table = False
        self._setup: list[Json] = []  # what was written to get the connection ready
        self._last_setting: _Setting | None = None  # the program's own, which a pool's reset would undo
        self._names: dict[str, str] = {}  # made up in this transaction → as a cassette has it

    def run(self, text: str, details: Mapping[str, Json], data: bytes, last_kinds: str) -> Work[Answer]:
        """Execute SQL. `details` has all else that its answer depends on, and `data` sends it."""
        method = sql.first_word(text)
        if chore.get() is Chore.PING or not method:
            return self._follow(Answer(self._answer_to_ping(method)))
        if _DEALLOCATION.fullmatch(text):
            answer = Answer([Message(wire.COMPLETE, wire.strings(text.partition(" _")[0]))])
            if text.endswith("ALL") and self._last_setting:  # the program may have used PREPARE
                yield from self.link.upstream.miss(Statement(method, {}, data, last_kinds), answer)
            return answer
        if "LISTEN" in text.upper() and "LISTEN" in sql.first_words(text):
            return self._follow(self.link.refuse("LISTEN", "LISTEN, since notifications answer no call"))

        self.is_in_pipeline = wire.READY not in last_kinds
        statement = Statement(method, {"sql": self.steady(text), **details}, data, last_kinds)
        if chore.get() is Chore.LOOK_UP:  # it comes whenever a connection first meets a type
            statement = statement._replace(method=sql.SETUP, is_aside=True)
        else:
            statement = self._in_context(text, statement)
        return (yield from self._ask(statement))

    def describe(self, text: str, details: Mapping[str, Json], data: bytes, last_kinds: str) -> Work[Answer]:
        """Ask for the types of a statement's parameters and columns."""
        if not sql.first_word(text):
            return Answer([Message(wire.PARAMETER_TYPES, wire.counted("I", []))])
        fields = {"sql": self.steady(text), **details, "transaction": self.status == FAILED and "failed"}
        return (yield from self._ask(Statement(sql.DESCRIBE, fields, data, last_kinds, is_aside=True)))

    def end_pipeline(self) -> Work[Answer]:
        """Send the Sync that statements of a pipeline still lack. It commits them, outside a transaction."""
        self.is_in_pipeline = False
        statement = Statement(
            sql.SETUP if chore.get() else sql.SYNC, self._state(), wire.pack(Message(wire.SYNC))
        )
        return (yield from self._ask(statement))

    def steady(self, text: str) -> str:
        """Return a text with the same names in every run for savepoints and cursors."""
        return _MADE_UP_NAME.sub(
            lambda name: self._names.setdefault(name[0], f"_{len(self._names) + 1}"), text
        )

    def _in_context(self, text: str, statement: Statement) -> Statement:
        """Add the connection's state to a statement, and note what the statement does to that state."""
        is_reset = text.startswith(_POOL_RESET)
        is_setup = chore.get() is Chore.SETUP
        writes = sql.may_write(text)
        is_setting = writes and bool(_SETTING.search(text))
        self._has_temporary_table |= writes and bool(_TEMPORARY_TABLE.search(text))
        statement = statement._replace(
            method=sql.SETUP if is_setup or (is_reset and not self._last_setting) else statement.method,
            fields={**statement.fields, **self._state()},
            lasts=is_setting or (writes and (is_setup or self._has_temporary_table)),
        )
        if inside_call.get():  # a replay does not get here, so this must leave no trace
            return statement
        self._has_written |= writes
        if is_setup and writes:
            parameters = statement.fields.get("parameters")
            self._setup.append([text, parameters] if parameters else text)
        elif is_setting:
            self._last_setting = None if is_reset else _Setting(self.steady(text), task_ids.current.get())
        return statement

    def _state(self) -> dict[str, Json]:
        """Return what the connection has been through, as far as any that a pool might give has too."""
        open_state = sql.WRITTEN if self._has_written else "open"
        transaction = {IDLE: None, IN_TRANSACTION: open_state, FAILED: "failed"}[self.status]
        state: dict[str, Json] = {"transaction": transaction, "setup": list(self._setup)}
        setting = self._last_setting
        if setting and not self._is_pooled and setting.task is task_ids.current.get():
            state["after"] = setting.text
        return state

    def _answer_to_ping(self, method: str) -> list[Message]:
        if not method:
            return [Message(wire.EMPTY_QUERY)]
        if method == "SELECT":
            return answers.load(_ONE)
        status = IN_TRANSACTION if method == "BEGIN" else IDLE
        return [Message(wire.COMPLETE, wire.strings(method)), Message(wire.READY, status)]

    def _ask(self, statement: Statement) -> Work[Answer]:
        return self._follow((yield from self.link.ask(statement)))

    def _follow(self, answer: Answer) -> Answer:
        if answer.status:
            self.status = answer.status
        elif self.status == IN_TRANSACTION and wire.first(wire.ERROR, answer.messages):
            self.status = FAILED
        if answer.status == IDLE:
            self._has_written = False
            self._names.clear()
        return answer
