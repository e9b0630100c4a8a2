"""Reads and rewrites the binary event streams of AWS, in which Bedrock's models answer.

A frame has its size, its headers' size, a checksum of those, its headers, its payload and a checksum of all.
"""

import base64
import json
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

_SIZES = struct.Struct(">II")
_CHECKSUM_SIZE = 4
_PRELUDE_SIZE = _SIZES.size + _CHECKSUM_SIZE
_HEADER_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # by type; the others say their size
_ODD_SHAPE = (ValueError, TypeError, LookupError, RecursionError)


class Frame(NamedTuple):
    """One event."""

    headers: bytes
    payload: bytes

    @property
    def event_type(self) -> str | None:
        """The kind of event, or None for an error."""
        with suppress(*_ODD_SHAPE):
            return dict(_header_pairs(self.headers))[b":event-type"].decode()
        return None

    @property
    def content(self) -> bytes:
        """The payload, or the model's own event where the payload wraps one in base64."""
        return self._wrapped() or self.payload

    def with_content(self, content: bytes) -> "Frame":
        """Return the frame with other content."""
        if content == self.content:
            return self
        if self._wrapped():
            wrapper = json.loads(self.payload) | {"bytes": base64.b64encode(content).decode()}
            content = json.dumps(wrapper).encode()
        return self._replace(payload=content)

    def to_bytes(self) -> bytes:
        """Return the frame as it is sent."""
        size = _PRELUDE_SIZE + len(self.headers) + len(self.payload) + _CHECKSUM_SIZE
        prelude = _with_checksum(_SIZES.pack(size, len(self.headers)))
        return _with_checksum(prelude + self.headers + self.payload)

    def _wrapped(self) -> bytes:
        if b'"bytes"' in self.payload:
            with suppress(*_ODD_SHAPE):
                return base64.b64decode(json.loads(self.payload)["bytes"], validate=True)
        return b""


def is_stream(body: bytes) -> bool:
    """Say whether a body starts as a frame does."""
    return body[:_PRELUDE_SIZE] == _with_checksum(body[: _SIZES.size]) and len(body) >= _PRELUDE_SIZE


def split(body: bytes) -> tuple[list[Frame], bytes]:
    """Return the whole frames that a body starts with, and the rest, which is cut off or damaged."""
    frames = []
    start = 0
    while is_stream(body[start : start + _PRELUDE_SIZE]):
        size, headers_size = _SIZES.unpack_from(body, start)
        data = body[start : start + size]
        inside = data[_PRELUDE_SIZE:-_CHECKSUM_SIZE]
        frame = Frame(inside[:headers_size], inside[headers_size:])
        if frame.to_bytes() != data:
            break
        frames.append(frame)
        start += size
    return frames, body[start:]


def as_lines(body: bytes) -> bytes:
    """Return the content of each whole frame on a line of its own."""
    frames, _ = split(body)
    return b"\n".join(frame.content for frame in frames)


def rewrite(body: bytes, change: Callable[[bytes], bytes]) -> bytes:
    """Change the frames' content as one text of lines, and give them their new sizes and checksums."""
    frames, rest = split(body)
    contents = [frame.content for frame in frames]
    changed = change(b"\n".join(contents)).split(b"\n")
    if len(changed) != len(frames):  # they have line ends of their own
        changed = list(map(change, contents))
    rewritten = map(Frame.with_content, frames, changed)
    return b"".join(map(Frame.to_bytes, rewritten)) + change(rest)


def _with_checksum(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM_SIZE)


def _header_pairs(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position < len(data):
        name_end = position + 1 + data[position]
        name = data[position + 1 : name_end]
        size = _HEADER_SIZES.get(data[name_end])
        position = name_end + 1
        if size is None:
            size = int.from_bytes(data[position : position + 2])
            position += 2
        yield name, data[position : position + size]
        position += size
