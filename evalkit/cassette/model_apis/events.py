"""Splits a stream into its events: server-sent ones, lines of JSON, or the binary frames of AWS."""

import json
import re

from evalkit.cassette import aws_stream
from evalkit.model import Json

_LINE_END = re.compile(r"\r\n?")
_EVENT_STARTS = ("data:", "event:", "id:", "retry:", ":")


def events_in(body: bytes) -> list[Json]:
    """Return the events of an answer. A JSON list holds them, and any other JSON is the only one."""
    if aws_stream.is_stream(body):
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
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else text
    except (ValueError, RecursionError):
        return text


def aws_events(body: bytes) -> list[Json]:
    """Return each frame as `{its type: its content}`. A chunk of InvokeModel is the model's own event."""
    frames, _ = aws_stream.split(body)
    events = []
    for frame in frames:
        value = parse_if_json(frame.content.decode(errors="replace"))
        event_type = frame.event_type
        if event_type is None:
            events.append({"error": value or "the stream failed"})
        else:
            events.append(value if event_type == "chunk" else {event_type: value})
    return events
