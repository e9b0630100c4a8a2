"""Splits a stream into its events: server-sent ones, lines of JSON, or the binary frames of AWS."""

import base64
import json
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

from evalkit.model import Json

_LINE_END = re.compile(r"\r\n?")
_EVENT_STARTS = ("data:", "event:", "id:", "retry:", ":")

# A frame of AWS starts with its size, its headers' size and their checksum. It ends with another checksum.
_PRELUDE = struct.Struct(">III")
_CHECKSUM_SIZE = 4
_HEADER_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # by type; the others say their size


def events_in(body: bytes) -> list[Json]:
    """Return the events of an answer. A JSON list holds them, and any other JSON is the only one."""
    if is_aws_stream(body):
        return aws_events(body)
    text = body.decode("utf-8-sig", "replace").lstrip()
    if text.startswith(_EVENT_STARTS):
        return server_events(text)
    value = parse_if_json(text)
    if isinstance(value, str):
        return json_lines(text) or []
    return value if isinstance(value, list) else [value]


def server_events(text: str) -> list[Json]:
    """Return the data of each server-sent event, parsed where it is JSON."""
    events = []
    for block in _LINE_END.sub("\n", text).split("\n\n"):
        data_lines = []
        for line in block.split("\n"):
            if line.startswith("data:"):
                data_lines.append(line.removeprefix("data:").removeprefix(" "))
        if data_lines and data_lines != ["[DONE]"]:
            events.append(parse_if_json("\n".join(data_lines)))
    return events


def json_lines(text: str) -> list[Json] | None:
    """Return the JSON object on each line, or None if a line holds none. The last line may be cut off."""
    events = [parse_if_json(line) for line in text.split("\n") if line.strip()]
    must_be_objects = events[:-1] if len(events) > 1 else events
    if events and all(isinstance(event, dict) for event in must_be_objects):
        return events
    return None


def parse_if_json(text: str) -> Json:
    """Return the JSON object or list that a text holds, or else the text."""
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith(("{", "[")):
            return json.loads(text)
    return text


def is_aws_stream(body: bytes) -> bool:
    """Say whether a body starts with a frame of an AWS event stream."""
    if len(body) < _PRELUDE.size:
        return False
    *_, checksum = _PRELUDE.unpack_from(body)
    return bool(checksum == zlib.crc32(body[: _PRELUDE.size - _CHECKSUM_SIZE]))


def aws_events(body: bytes) -> list[Json]:
    """Return each frame as `{its type: its payload}`, or as the model's own event where it wraps one."""
    events = []
    with suppress(ValueError, TypeError, LookupError):  # nothing after a damaged frame can be trusted
        for headers, payload in _frames(body):
            value = parse_if_json(payload.decode(errors="replace"))
            event_type = headers.get(":event-type")
            if event_type is None:
                events.append({"error": value or headers})
            elif event_type == "chunk":
                events.append(parse_if_json(base64.b64decode(value["bytes"]).decode(errors="replace")))
            else:
                events.append({event_type: value})
    return events


def _frames(body: bytes) -> Iterator[tuple[dict[str, str], bytes]]:
    """Yield the headers and the payload of each whole frame."""
    start = 0
    while start + _PRELUDE.size <= len(body):
        size, headers_size, _ = _PRELUDE.unpack_from(body, start)
        if size < _PRELUDE.size + _CHECKSUM_SIZE or start + size > len(body):
            return
        content = body[start + _PRELUDE.size : start + size - _CHECKSUM_SIZE]
        yield _headers(content[:headers_size]), content[headers_size:]
        start += size


def _headers(data: bytes) -> dict[str, str]:
    headers = {}
    position = 0
    while position < len(data):
        name_end = position + 1 + data[position]
        name = data[position + 1 : name_end].decode()
        size = _HEADER_SIZES.get(data[name_end])
        position = name_end + 1
        if size is None:
            size = int.from_bytes(data[position : position + 2])
            position += 2
        headers[name] = data[position : position + size].decode(errors="replace")
        position += size
    return headers
