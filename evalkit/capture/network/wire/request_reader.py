"""Finds HTTP/1.1 requests in the bytes that a program writes to a socket."""

import re
from typing import NamedTuple

from evalkit.cassette.calls import Headers, header

_REQUEST_LINE = re.compile(rb"([A-Z][A-Z_-]*) (\S+) (HTTP/1\.[01])\r?\n")
_END_OF_LINE = re.compile(rb"\n")
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]+)[ \t]*(;.*)?\r?\n")
_EXPECT_LINE = re.compile(rb"(?im)^expect:.*\n")
# Only these are waited for while the first line is unfinished. Another protocol may never end that line.
_USUAL_METHODS = (b"GET ", b"POST ", b"PUT ", b"PATCH ", b"DELETE ", b"HEAD ", b"OPTIONS ", b"CONNECT ")


class NotHttp(Exception):
    """The bytes are of another protocol."""


class Message(NamedTuple):
    """One request as it was written."""

    method: str
    target: str
    version: str
    headers: Headers
    body: bytes = b""
    raw: bytes = b""  # to send on, without its Expect header, which has been answered already


def closes_connection(version: str, headers: Headers) -> bool:
    """Return whether a request or a response says that its connection is not to be used again."""
    wish = header(headers, "connection").lower()
    return "close" in wish or (version == "HTTP/1.0" and "keep-alive" not in wish)


class RequestReader:
    """Reads one request after another, however their bytes are cut."""

    def __init__(self) -> None:
        self.unread = bytearray()  # from the start of the unfinished request
        self._begin_request()

    def _begin_request(self) -> None:
        self._head: Message | None = None
        self._head_size = 0
        self._position = 0  # in `unread`, of the first byte that has not been understood
        self._chunks: list[bytearray] = []
        self._has_continued = False

    def next_request(self) -> Message | None:
        """Return the next request if `unread` has the whole of it. Raise `NotHttp` where it is none."""
        self._head = head = self._head or self._read_head()
        if head is None:
            return None
        is_chunked = "chunked" in header(head.headers, "transfer-encoding").lower()
        body = self._read_chunks() if is_chunked else self._read_sized_body(head)
        if body is None:
            return None
        raw = (
            _EXPECT_LINE.sub(b"", self.unread[: self._head_size])
            + self.unread[self._head_size : self._position]
        )
        del self.unread[: self._position]
        self._begin_request()
        return head._replace(body=body, raw=raw)

    def asks_to_continue(self) -> bool:
        """Return True, once, if the client waits for a "100 Continue" before it sends the body."""
        if self._has_continued or not (self._head and header(self._head.headers, "expect")):
            return False
        self._has_continued = True
        return True

    def _read_head(self) -> Message | None:
        first_line = _REQUEST_LINE.match(self.unread)
        if first_line is None:
            could_become_one = any(method.startswith(self.unread[: len(method)]) for method in _USUAL_METHODS)
            if b"\n" in self.unread or not could_become_one:
                raise NotHttp
            return None
        end = _END_OF_HEAD.search(self.unread)
        if end is None:
            return None
        headers = []
        for line in self.unread[first_line.end() : end.start()].splitlines():
            name, colon, value = line.decode("latin-1").partition(":")
            if not colon:
                raise NotHttp
            headers.append((name, value.strip(" \t")))
        self._head_size = self._position = end.end()
        method, target, version = (part.decode("latin-1") for part in first_line.groups())
        return Message(method, target, version, tuple(headers))

    def _read_sized_body(self, head: Message) -> bytes | None:
        length = header(head.headers, "content-length") or "0"
        if not length.isdecimal():
            raise NotHttp
        end = self._head_size + int(length)
        if len(self.unread) < end:
            return None
        self._position = end
        return bytes(self.unread[self._head_size : end])

    def _read_chunks(self) -> bytes | None:
        while _END_OF_LINE.search(self.unread, self._position):
            size_line = _CHUNK_SIZE.match(self.unread, self._position)
            if size_line is None:
                raise NotHttp
            start = size_line.end()
            size = int(size_line[1], 16)
            if size:
                end = _END_OF_LINE.search(self.unread, start + size)
            else:
                end = _END_OF_HEAD.search(self.unread, start - 1)  # of the trailers
            if end is None:
                return None
            self._position = end.end()
            if not size:
                return b"".join(self._chunks)
            self._chunks.append(self.unread[start : start + size])
        return None
