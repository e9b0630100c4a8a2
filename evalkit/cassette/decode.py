"""Decodes a response into plain data for people to read. Replay never uses this: it plays the bytes."""

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple
from xml.etree import ElementTree

from evalkit.cassette import aws_stream, bodies
from evalkit.cassette.calls import Response, header
from evalkit.cassette.model_apis import decoders, gemini
from evalkit.cassette.model_apis.events import aws_events, json_lines, server_events
from evalkit.model import Json

_ALWAYS_LISTS = ("entry", "item")  # of Atom and RSS, even where a feed has only one
_DIGEST_LENGTH = 12


class Answer(NamedTuple):
    """What an engine answered, as plain data."""

    value: Json
    events: int = 0  # how many pieces of a model's stream `value` was assembled from


def read(response: Response | None) -> Answer:
    """Decode a response's body as a stream, JSON, XML or text. Binary data gives its size and digest."""
    if response is None or not response.body:
        return Answer(None)
    if aws_stream.is_stream(response.body) and (events := aws_events(response.body)):
        return _from_stream(events, "")
    content_type = header(response.headers, "content-type").lower()
    text = _as_text(response.body, content_type)
    if text is None:
        digest = hashlib.sha256(response.body).hexdigest()[:_DIGEST_LENGTH]
        return Answer(f"{len(response.body):,} bytes, SHA-256 {digest}")

    start = text.lstrip()[: len("event:")].lower()
    if "event-stream" in content_type or start.startswith(("data:", "event:")):
        return _from_stream(server_events(text), text)
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if _is_gemini_stream(value):
            return _from_stream(value, text)
        return Answer(value)
    if start.startswith("{"):
        return _from_stream(json_lines(text), text)
    # An XML entity can expand to gigabytes, and a web page reads better as text than as a tree.
    if start.startswith("<") and "html" not in content_type and "<!ENTITY" not in text:
        with suppress(ElementTree.ParseError, RecursionError):
            root = ElementTree.fromstring(text.lstrip())
            return Answer({_without_namespace(root.tag): _from_xml(root)})
    return Answer(text)


def _as_text(body: bytes, content_type: str) -> str | None:
    """Return the body as text, or None if it is binary."""
    if b"\0" in body:
        return None
    with suppress(UnicodeDecodeError):
        return body.decode("utf-8-sig")
    _, form = bodies.to_text(body, content_type)
    first_step = form[0]  # for what is not UTF-8, it is either base64 or the charset
    if first_step == "base64":
        return None
    return body.decode(first_step.removeprefix("charset="))


def _is_gemini_stream(value: Json) -> bool:
    """Gemini streams one JSON array, unless it is asked for events."""
    if not isinstance(value, list) or not value:
        return False
    return isinstance(value[0], dict) and gemini.recognises(value[0])


def _from_stream(events: list[Json] | None, text: str) -> Answer:
    """Return the answer that a model's events add up to, or else the events, or else the text."""
    if not events:
        return Answer(text)
    if all(isinstance(event, str) for event in events):
        return Answer({"text": "".join(events)}, len(events))
    answer = decoders.assemble(events)
    assembled = answer.as_data() if answer else None
    return Answer(assembled, len(events)) if assembled else Answer(events)


def _from_xml(element: ElementTree.Element) -> Json:
    """Return an element as data: attributes under `@name`, text under `#text`, and children by name.

    A name that repeats holds a list. An element with nothing but text is that text.
    """
    fields: dict[str, Json] = {}
    for name, value in element.attrib.items():
        fields[f"@{_without_namespace(name)}"] = value

    if len(element) == 0 or _has_own_text(element):
        text = "".join(element.itertext()).strip()
        if not fields:
            return text
        if text:
            fields["#text"] = text
        return fields

    children = defaultdict(list)
    for child in element:
        children[_without_namespace(child.tag)].append(_from_xml(child))
    for name, values in children.items():
        is_list = len(values) > 1 or name in _ALWAYS_LISTS
        fields[name] = values if is_list else values[0]
    return fields


def _has_own_text(element: ElementTree.Element) -> bool:
    """Return whether there is text before, between or after an element's children."""
    texts = [element.text] + [child.tail for child in element]
    return any(text and text.strip() for text in texts)


def _without_namespace(name: str) -> str:
    return name.rpartition("}")[2]
