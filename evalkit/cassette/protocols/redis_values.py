"""Writes Redis's strings and replies as JSON that people and redaction can read, and reads them back.

Text, numbers, lists and maps stand for themselves. All else is an object whose first key starts with `$`.
"""

import base64
import json
import re
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

from evalkit.cassette.compression import MAX_BODY
from evalkit.cassette.protocols import redis_pickles
from evalkit.model import Json

_BINARY = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")  # control characters that text does not have
_JSON_STYLES: dict[str, dict[str, Any]] = {
    "$json": {},
    "$json-utf8": {"ensure_ascii": False},
    "$json-compact": {"ensure_ascii": False, "separators": (",", ":")},
}
_COMPRESSIONS = {"$gzip": (b"\x1f\x8b", 31), "$zlib": (b"x", 15)}  # how each starts, and zlib's `wbits`
_PICKLE_PREFIX = b"!"  # cachelib's, and so Flask-Caching's


class ErrorReply(NamedTuple):
    """An error that the server gave in place of a reply."""

    message: str
    raised: str = "ResponseError"  # the name of the client's exception
    code: str | None = None  # the error's first word, where the client keeps that apart


def dump(value: Json) -> bytes:
    """Return stored values as the body of a request or a response."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace")


def to_json(value: Any) -> Json:
    """Return a reply or an argument as it is stored. Its strings are bytes."""
    if isinstance(value, bytes):
        return _string_to_json(value)
    if isinstance(value, ErrorReply):
        return {"$error": value.message, "raised": value.raised, "prefix": value.code}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, set):
        return {"$set": to_json(sorted(value, key=repr))}
    if isinstance(value, dict):
        pairs = [[to_json(key), to_json(item)] for key, item in value.items()]
        is_plain = all(isinstance(key, str) and not key.startswith("$") for key, _ in pairs)
        return dict(pairs) if is_plain else {"$map": pairs}
    return value


def from_json(value: Json) -> Any:
    """Undo `to_json`."""
    if isinstance(value, str):
        return _encoded(value)
    if isinstance(value, list):
        return [from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    tag = next(iter(value), "")
    content: Json = value.get(tag)
    if tag in _JSON_STYLES:
        return _encoded(json.dumps(content, **_JSON_STYLES[tag]))
    if tag in _COMPRESSIONS:
        return zlib.compress(from_json(content), wbits=_COMPRESSIONS[tag][1])
    match tag:
        case "$base64":
            return base64.b64decode(content)
        case "$pickle":
            pickle = redis_pickles.join(base64.b64decode(value["outline"]), content)
            return _encoded(value.get("prefix", "")) + pickle
        case "$error":
            return ErrorReply(content, value["raised"], value["prefix"])
        case "$set":
            return set(from_json(content))
        case "$map":
            return dict(from_json(content))
    return {_encoded(key): from_json(item) for key, item in value.items()}


def _string_to_json(data: bytes) -> Json:
    with suppress(UnicodeDecodeError):
        text = data.decode()
        if not _BINARY.search(text):
            return _as_json(text) or text
    return _as_pickle(data) or _as_compressed(data) or {"$base64": base64.b64encode(data).decode()}


def _as_json(text: str) -> Json:
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            content = json.loads(text)
            for tag, style in _JSON_STYLES.items():
                if json.dumps(content, **style) == text:
                    return {tag: content}
    return None


def _as_pickle(data: bytes) -> Json:
    parts = redis_pickles.split(data.removeprefix(_PICKLE_PREFIX))
    if parts is None:
        return None
    outline, strings = parts
    stored = {"$pickle": strings, "outline": base64.b64encode(outline).decode()}
    if data.startswith(_PICKLE_PREFIX):
        stored["prefix"] = _PICKLE_PREFIX.decode()
    return stored


def _as_compressed(data: bytes) -> Json:
    """Store what compressed data holds, since redaction could not find a secret in it otherwise."""
    for tag, (start, wbits) in _COMPRESSIONS.items():
        if data.startswith(start):
            with suppress(zlib.error):
                reader = zlib.decompressobj(wbits)
                content = reader.decompress(data, MAX_BODY)
                if reader.eof and not reader.unused_data:
                    return {tag: _string_to_json(content)}
    return None


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
