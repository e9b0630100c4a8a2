"""The messages of PostgreSQL's wire protocol, version 3: a letter, a length and the content."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

# What a client sends.
BIND = "B"
CLOSE = "C"
COPY_FAIL = "f"
DESCRIBE = "D"
EXECUTE = "E"
FLUSH = "H"
PARSE = "P"
PASSWORD = "p"
QUERY = "Q"
SYNC = "S"
TERMINATE = "X"

# What a server sends.
AUTHENTICATION = "R"
BIND_COMPLETE = "2"
CANCEL_KEY = "K"
CLOSE_COMPLETE = "3"
COLUMNS = "T"
COMPLETE = "C"
COPY_IN = "G"
COPY_OUT = "H"
EMPTY_QUERY = "I"
ERROR = "E"
NO_DATA = "n"
NOTICE = "N"
PARAMETER_TYPES = "t"
PARSE_COMPLETE = "1"
READY = "Z"
ROW = "D"
SETTING = "S"
SUSPENDED = "s"

# What either sends.
COPY_DATA = "d"
COPY_DONE = "c"

_HEAD_BYTES = 5


class Message(NamedTuple):
    """One message, in either direction."""

    kind: str
    content: bytes = b""


def pack(*messages: Message) -> bytes:
    """Return messages as they are sent."""
    return b"".join([kind.encode() + int32(len(content) + 4) + content for kind, content in messages])


def take_messages(buffer: bytearray) -> list[Message]:
    """Remove the whole messages from the start of a buffer, and return them."""
    messages = []
    start = 0
    while len(buffer) - start >= _HEAD_BYTES:
        end = start + 1 + int.from_bytes(buffer[start + 1 : start + _HEAD_BYTES])
        if end > len(buffer):
            break
        messages.append(Message(chr(buffer[start]), bytes(buffer[start + _HEAD_BYTES : end])))
        start = end
    del buffer[:start]
    return messages


class Reader:
    """Reads the fields of a message or a binary value. It raises `struct.error` or ValueError at the end."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def numbers(self, layout: str) -> tuple[int, ...]:
        """Read numbers, as `struct` lays them out."""
        numbers = struct.unpack_from(f"!{layout}", self._data, self._position)
        self._position += struct.calcsize(f"!{layout}")
        return numbers

    def number(self, layout: str) -> int:
        """Read one number."""
        return self.numbers(layout)[0]

    def counted(self, layout: str) -> tuple[int, ...]:
        """Read a count, and then so many numbers."""
        return self.numbers(f"{self.number('H')}{layout}")

    def string(self) -> str:
        """Read text that ends with a zero."""
        end = self._data.index(0, self._position)
        text = to_text(self._data[self._position : end])
        self._position = end + 1
        return text

    def value(self) -> bytes | None:
        """Read a length and so many bytes, or NULL."""
        start = self._position + 4
        size = int.from_bytes(self._data[self._position : start], signed=True)
        self._position = start + max(size, 0)
        if self._position > len(self._data):
            raise ValueError("the value is cut off")
        return None if size < 0 else self._data[start : self._position]

    def values(self) -> list[bytes | None]:
        """Read a count, and then so many values."""
        return [self.value() for _ in range(self.number("H"))]

    def rest(self) -> bytes:
        """Return all that has not been read."""
        return self._data[self._position :]

    def is_at_end(self) -> bool:
        """Say whether all has been read."""
        return self._position >= len(self._data)


def to_text(data: bytes) -> str:
    """Return bytes as text, in a way that `to_bytes` undoes whatever their encoding."""
    return data.decode("utf-8", "surrogateescape")


def to_bytes(text: str) -> bytes:
    """Undo `to_text`."""
    return text.encode("utf-8", "surrogateescape")


def int32(number: int) -> bytes:
    """Return a signed number of four bytes."""
    return number.to_bytes(4, signed=True)


def strings(*texts: str) -> bytes:
    """Return texts, each with a zero at its end."""
    return b"".join(to_bytes(text) + b"\0" for text in texts)


def counted(layout: str, numbers: Sequence[int]) -> bytes:
    """Undo `Reader.counted`."""
    return struct.pack(f"!H{len(numbers)}{layout}", len(numbers), *numbers)


def value(data: bytes | None) -> bytes:
    """Undo `Reader.value`."""
    return int32(-1) if data is None else int32(len(data)) + data


def values(items: Sequence[bytes | None]) -> bytes:
    """Undo `Reader.values`."""
    return len(items).to_bytes(2) + b"".join(map(value, items))


def report_fields(content: bytes) -> dict[str, str]:
    """Return the fields of an error or a notice, each under its letter."""
    return {chr(field[0]): to_text(field[1:]) for field in content.split(b"\0") if field}


def report(kind: str, fields: Mapping[str, str]) -> Message:
    """Return an error or a notice with these fields."""
    return Message(kind, strings(*(letter + text for letter, text in fields.items()), ""))


def error(code: str, text: str, severity: str = "ERROR") -> Message:
    """Return an error that no server has sent."""
    return report(ERROR, {"S": severity, "V": severity, "C": code, "M": text})


def first(kind: str, messages: Iterable[Message]) -> Message | None:
    """Return the first message of a kind, if there is one."""
    return next((message for message in messages if message.kind == kind), None)
