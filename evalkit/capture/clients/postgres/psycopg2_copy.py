"""Does COPY for psycopg2, which will not do it while its waits have a callback."""

import io
from typing import Any

from evalkit.capture.clients.postgres import wire
from evalkit.capture.clients.postgres.libpq import Relay
from evalkit.capture.clients.postgres.pump import Work
from evalkit.capture.clients.postgres.wire import Message

_READ_SIZE = 8192


class CopyingRelay(Relay):
    """A relay that can take the client's part in COPY, so that libpq sees only an ordinary command."""

    file: Any = None
    encoding = "utf-8"

    def answer(self) -> Work[None]:
        """Answer what libpq waits for, with the data of COPY going from or to the file."""
        yield from super().answer()
        if self.file is None:
            return
        for message in wire.take_messages(self.backend.replies):
            if message.kind == wire.COPY_IN:
                self.backend.receive(wire.pack(*self._read_file()))
                yield from self.answer()
            elif message.kind == wire.COPY_DATA:
                is_text = isinstance(self.file, io.TextIOBase)
                self.file.write(message.content.decode(self.encoding) if is_text else message.content)
            elif message.kind not in (wire.COPY_OUT, wire.COPY_DONE):
                self.backend.replies += wire.pack(message)

    def _read_file(self) -> list[Message]:
        messages = []
        try:
            while piece := self.file.read(_READ_SIZE):
                data = piece.encode(self.encoding) if isinstance(piece, str) else piece
                messages.append(Message(wire.COPY_DATA, data))
        except Exception as error:
            reason = f"error in .read() call: {type(error).__name__} {error}"
            return [*messages, Message(wire.COPY_FAIL, wire.strings(reason))]
        return [*messages, Message(wire.COPY_DONE)]


class CopyingCursor:
    """A cursor's methods for COPY, with psycopg2's own signatures."""

    def copy_expert(self: Any, sql: Any, file: Any, size: int = _READ_SIZE) -> None:
        """Run a COPY statement."""
        from psycopg2 import extensions

        relay = self.connection.evalkit_relay
        relay.encoding = extensions.encodings[self.connection.encoding]
        relay.file = file
        try:
            extensions.cursor.execute(self, sql)
        finally:
            relay.file = None

    def copy_from(
        self,
        file: Any,
        table: str,
        sep: str = "\t",
        null: str = "\\N",
        size: int = _READ_SIZE,
        columns: Any = None,
    ) -> None:
        """Copy a file's lines into a table."""
        self.copy_expert(_statement(self, table, columns, "FROM stdin", sep, null), file)

    def copy_to(self, file: Any, table: str, sep: str = "\t", null: str = "\\N", columns: Any = None) -> None:
        """Copy a table's rows into a file."""
        self.copy_expert(_statement(self, table, columns, "TO stdout", sep, null), file)


def _statement(cursor: Any, table: str, columns: Any, direction: str, sep: str, null: str) -> bytes:
    from psycopg2 import extensions

    names = ",".join(extensions.quote_ident(column, cursor) for column in columns or ())
    target = extensions.quote_ident(table, cursor) + (f"({names})" if names else "")
    template = f"COPY {target.replace('%', '%%')} {direction} WITH DELIMITER AS %s NULL AS %s"
    statement: bytes = cursor.mogrify(template, (sep, null))
    return statement
