"""What an engine answered, as plain data for people to read. Replay never uses this: it plays the bytes."""

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple
from xml.etree import ElementTree

from evalkit.cassette import bodies, llm_streams
from evalkit.cassette.calls import Response, header
from evalkit.model import Json

_ALWAYS_LISTS = ("entry", "item")  # of Atom and RSS, even where a feed has only one


class Answer(NamedTuple):
    value: Json
    events: int = 0  # how many pieces of a model's stream `value` was assembled from


def read(response: Response | None) -> Answer:
    if response is None or not response.body:
        return Answer(None)
    kind = header(response.headers, "content-type").lower()
    text = _text(response.body, kind)
    if text is None:
        return Answer(
            f"{len(response.body):,} bytes, SHA-256 {hashlib.sha256(response.body).hexdigest()[:12]}"
        )
    start = text.lstrip()[:9].lower()
    if "event-stream" in kind or start.startswith(("data:", "event:")):
        return _streamed(llm_streams.server_events(text)) or Answer(text)
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        # Gemini streams one JSON array, unless it is asked for events.
        is_stream = (
            isinstance(value, list) and value and isinstance(value[0], dict) and "candidates" in value[0]
        )
        return (is_stream and _streamed(value)) or Answer(value)
    if start.startswith("{"):
        return _streamed(llm_streams.json_lines(text)) or Answer(text)
    # An entity can stand for gigabytes, and a page reads better as words than as a tree.
    if start.startswith("<") and "html" not in kind and "<!ENTITY" not in text:
        with suppress(ElementTree.ParseError, RecursionError):
            root = ElementTree.fromstring(text.lstrip())
            return Answer({_local(root.tag): _element(root)})
    return Answer(text)


def _text(body: bytes, content_type: str) -> str | None:
    with suppress(UnicodeDecodeError):
        return None if b"\0" in body else body.decode("utf-8-sig")
    form = bodies.to_text(body, content_type)[1][0]
    return None if form == "base64" else body.decode(form.removeprefix("charset="))


def _streamed(events: list[Json] | None) -> Answer | None:
    if not events:
        return None
    whole = llm_streams.assemble(events)
    return Answer(events) if whole is None else Answer(whole, len(events))


def _element(element: ElementTree.Element) -> Json:
    """Children by name, as a list where one repeats; attributes as `@name`; text among them as `#text`."""
    found: dict[str, Json] = {f"@{_local(name)}": value for name, value in element.attrib.items()}
    if not len(element) or any(text and text.strip() for text in (element.text, *(c.tail for c in element))):
        text = "".join(element.itertext()).strip()
        return (found | {"#text": text} if text else found) if found else text
    children = defaultdict(list)
    for child in element:
        children[_local(child.tag)].append(_element(child))
    for name, values in children.items():
        found[name] = values if len(values) > 1 or name in _ALWAYS_LISTS else values[0]
    return found


def _local(name: str) -> str:
    return name.rpartition("}")[2]
