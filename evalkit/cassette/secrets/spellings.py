"""The ways in which programs write a value down, and cut it up."""

import base64
import binascii
import html
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

from evalkit.cassette.secrets.search import Edit, long_runs

_MIN_BASE64 = 10  # characters
_BASE64_CHARACTERS = {b"+/": "(?:[A-Za-z0-9+/]|%2[BF])", b"-_": "[A-Za-z0-9_-]"}

# A field of JSON, a string in a list, or the plain text of a server-sent event.
_INSIDE = r'(?:[^"\\\n]++|\\.)*+'
_FIELD = rf'"(?P<name>{_INSIDE})"\s*:\s*(?:"(?P<value>{_INSIDE})"|(?P<number>\d+))?'
_PIECE = rf'{_FIELD}|"(?P<item>{_INSIDE})"|^data: ?+(?P<text>[^{{\["].*)'


def spellings(value: str) -> Iterator[str]:
    """Yield the ways in which programs write a value.

    Their number and order are the same for every value, so each spelling of a secret can be paired with the
    same spelling of its stand-in.
    """
    raw = to_bytes(value)
    in_json = json.dumps(value)[1:-1]
    yield json.dumps(value, ensure_ascii=False)[1:-1]
    yield value
    yield in_json
    yield raw.hex()
    yield raw.hex().upper()
    yield "\0".join(value)  # in UTF-16


def escaped_spellings(value: str) -> Iterator[str]:
    """Yield more spellings, in the same manner. They differ only where a value has a special character."""
    raw = to_bytes(value)
    in_json = json.dumps(value)[1:-1]
    yield in_json.replace("/", "\\/")  # as PHP writes JSON
    yield json.dumps(in_json)[1:-1]  # in JSON inside JSON
    yield html.escape(value)
    yield in_json.replace("'", "''")  # in SQL inside JSON, as psycopg2 quotes it
    yield in_json.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")  # as Go writes JSON
    yield raw.decode("latin-1")  # in a header
    for in_url in (quote(raw), quote(raw, safe=""), quote_plus(raw), quote(raw, safe="!$'()*+,/:;=?@&")):
        yield in_url
        yield re.sub("%..", lambda escape: escape[0].lower(), in_url)
        yield quote(in_url, safe="")  # in a URL inside a URL


def to_text(data: bytes) -> str:
    """Return any bytes as text, from which `to_bytes` gives them back."""
    return data.decode("utf-8", "surrogateescape")


def to_bytes(text: str) -> bytes:
    """Undo `to_text`. A lone surrogate from JSON has no bytes, and is written as its escape."""
    with suppress(UnicodeEncodeError):
        return text.encode("utf-8", "surrogateescape")
    return text.encode("utf-8", "backslashreplace")


class Base64Run(NamedTuple):
    """A stretch of a text that can be read as base64."""

    match: re.Match[str]
    alphabet: bytes  # its last two characters
    decoded: str

    def encode(self, text: str) -> str:
        """Return a text in base64, written as this stretch is."""
        run = self.match
        written = unquote(run[0])
        is_in_token = "." in (
            run.string[run.start() - 1 : run.start()],
            run.string[run.end() : run.end() + 1],
        )
        encoded = base64.b64encode(to_bytes(text), b"-_" if is_in_token else self.alphabet).decode()
        if len(written) % 4 or (is_in_token and "=" not in written):
            encoded = encoded.rstrip("=")
        return encoded if written == run[0] else quote(encoded, safe="")


def base64_runs(text: str, min_bytes: int) -> Iterator[Base64Run]:
    """Yield each stretch that can be read as base64, unless it is too short for so many bytes."""
    size = max(_MIN_BASE64, math.ceil(min_bytes * 4 / 3))
    places = long_runs(text, size)
    seen = set()
    for alphabet, character in _BASE64_CHARACTERS.items() if places else ():
        find = re.compile(rf"{character}{{{size},}}+(?:=|%3D){{0,2}}").finditer
        for run in chain.from_iterable(find(text, *place) for place in places):
            if run.span() not in seen:
                seen.add(run.span())
                standard = unquote(run[0]).replace("-", "+").replace("_", "/")
                try:
                    decoded = binascii.a2b_base64(standard + "==")
                except ValueError:
                    continue
                yield Base64Run(run, alphabet, to_text(decoded))


def is_stream(text: str) -> bool:
    """Say whether a body is made of server-sent events, or of lines of JSON."""
    return text.startswith(("data:", "event:", "id:", ":")) or "}\n{" in text or "}\r\n{" in text


def piece_series(text: str) -> list[list[tuple[int, int]]]:
    """Return the places of the strings that a reader may join: those of one field, or of one list.

    That is how a stream's events carry a text. A model's choices and tool calls are told apart by `index`.
    """
    series: dict[tuple[str | None, str], list[tuple[int, int]]] = defaultdict(list)
    has_events = is_stream(text)
    index = ""
    for match in re.finditer(_PIECE, text, re.MULTILINE):
        if match.lastgroup in ("value", "item", "text"):
            series[match["name"], index].append(match.span(match.lastgroup))
        elif has_events and match["name"] == "index":
            index = match["number"]
    return [places for places in series.values() if len(places) > 1]


def joined_texts(text: str) -> list[str]:
    """Return each text that the pieces of a stream or list add up to."""
    return ["".join(text[start:end] for start, end in places) for places in piece_series(text)]


def spread(edits: list[Edit], places: list[tuple[int, int]]) -> Iterator[Edit]:
    """Turn edits of a joined text into edits of its pieces. Each gets its own share of a replacement."""
    offset = 0  # of the piece, in the joined text
    first = 0  # the first edit that has not ended before the piece
    for start, end in places:
        size = end - start
        while first < len(edits) and edits[first].end <= offset:
            first += 1
        for number in range(first, len(edits)):
            edit = edits[number]
            if edit.start >= offset + size:
                break
            low, high = max(edit.start, offset), min(edit.end, offset + size)
            stop = None if high == edit.end else high - edit.start
            share = edit.replacement[low - edit.start : stop]
            yield Edit(start + low - offset, start + high - offset, share, edit.secret)
        offset += size


def decodings(text: str) -> Iterator[str]:
    """Yield a text, and what is left of it without each kind of escape that it has."""
    yield text
    if is_stream(text):
        yield "\n".join(joined_texts(text))
    if "%" in text:
        yield unquote(text)
    if "&#" in text:
        yield html.unescape(text)
    if "\\u00" in text:
        yield re.sub(r"\\+u00([2-7][0-9a-fA-F])", lambda escape: chr(int(escape[1], 16)), text)
