"""Turns a body into the most readable text that still gives back the same bytes, and back again.

The list of steps that made the text is its "form". A step is kept only if undoing it gives back exactly what
the step was given.
"""

import base64
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from json.encoder import encode_basestring_ascii

from evalkit.cassette import json_layout, vectors

# Control characters that text does not have. Tabs, line ends and ESC are allowed.
_BINARY = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# `charset=gbk` in a header or a page, or `encoding="gbk"` in XML.
_CHARSET = re.compile(r"""(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
# A run of \uXXXX escapes outside ASCII. An escaped backslash matches too, so that it cannot start a run.
_ESCAPES = re.compile(r"\\\\|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# The place between two tags, where the second usually starts a record or a paragraph.
_BEFORE_RECORD_TAG = re.compile(
    r"(?<=>)(?=<(?:entry|item|doc|result|article|li|tr|div|p|h\d|script|meta)[ >])"
)
# An indented JSON list of eight or more numbers, one a line.
_TALL_VECTOR = re.compile(r"\[\n +((?:-?\d[\d.eE+-]*,\n +){7,}-?\d[\d.eE+-]*)\n *\]")
# A line that `_flatten_vectors` made. The groups are its indent, its key, the numbers and a final comma.
_FLAT_VECTOR = re.compile(r"^( *)(.*)\[ (-?\d[\d.eE+, -]*) \](,?)$", re.MULTILINE)

_MAX_MARKUP_WIDTH = 4 * json_layout.WIDTH
_CHARSET_SEARCH_SIZE = 1024  # a page must declare its charset within this many bytes
_WIDER_CHARSETS = {"gb2312": "gb18030", "shift_jis": "cp932"}  # what browsers read for these names


def to_text(body: bytes, content_type: str) -> tuple[str, list[str]]:
    """Return a body as readable text, and the form that `to_bytes` needs to undo that."""
    decoded = _decode(body, content_type)
    if decoded is None:
        return base64.encodebytes(body).decode().rstrip("\n"), ["base64"]

    text, charset = decoded
    form = []
    if charset != "utf-8":
        form.append(f"charset={charset}")
    applied: dict[object, str] = {}  # to this text, since steps may differ only in how they are undone
    for name, (apply, undo) in _STEPS.items():
        if name == "events" and "event-stream" not in content_type:
            continue
        with suppress(ValueError, RecursionError):
            readable = applied[apply] = applied.get(apply) or apply(text)
            if readable != text and undo(readable) == text:
                text = readable
                form.append(name)
                applied.clear()
    return text, form


def to_bytes(text: str, form: list[str]) -> bytes:
    """Undo `to_text`. Raise ValueError or LookupError if the form is unknown or does not fit the text."""
    charset = "utf-8"
    for name in reversed(form):
        if name == "base64":
            return base64.b64decode("".join(text.split()), validate=True)
        if name.startswith("charset="):
            charset = name.removeprefix("charset=")
        else:
            _, undo = _STEPS[name]
            text = undo(text)
    return text.encode(charset)


def _decode(body: bytes, content_type: str) -> tuple[str, str] | None:
    """Return the body's text and its charset, or None if no charset gives text with the same bytes."""
    for charset in _possible_charsets(body, content_type):
        with suppress(UnicodeError, LookupError):
            text = body.decode(charset)
            if text.encode(charset) == body and not _BINARY.search(text):
                return text, charset
    return None


def _possible_charsets(body: bytes, content_type: str) -> Iterator[str]:
    yield "utf-8"
    start = body[:_CHARSET_SEARCH_SIZE].decode("latin-1")
    declaration = _CHARSET.search(f"{content_type} {start}")
    if declaration:
        declared = declaration[1].lower()
        yield declared
        if declared in _WIDER_CHARSETS:
            yield _WIDER_CHARSETS[declared]


def _crlf_to_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _lf_to_crlf(text: str) -> str:
    return text.replace("\n", "\r\n")


def _unescape(text: str) -> str:
    """Replace JSON's escapes of printable characters outside ASCII with the characters themselves."""

    def readable(escapes: re.Match[str]) -> str:
        characters: str = json.loads(f'"{escapes[0]}"')
        if characters != "\\" and characters.isprintable():
            return characters
        return escapes[0]

    return _ESCAPES.sub(readable, text) if "\\u" in text else text


def _escape(text: str, change_case: Callable[[str], str]) -> str:
    """Write each character outside ASCII as a JSON escape. `change_case` is for its hexadecimal digits."""
    if text.isascii():
        return text

    def escaped(characters: re.Match[str]) -> str:
        escapes = encode_basestring_ascii(characters[0])[1:-1]
        return change_case(escapes).replace("U", "u")

    return _NOT_ASCII.sub(escaped, text)


def _flatten_events(text: str) -> str:
    """Put each event of a stream on one line."""
    return "\n".join(event.replace("\n", " ↵ ") for event in text.split("\n\n"))


def _restore_events(text: str) -> str:
    return text.replace("\n", "\n\n").replace(" ↵ ", "\n")


def _remove_final_newline(text: str) -> str:
    return text.removesuffix("\n")


def _add_final_newline(text: str) -> str:
    return text + "\n"


def _flatten_vectors(text: str) -> str:
    """Put each long list of numbers in indented JSON on one line."""

    def flattened(vector: re.Match[str]) -> str:
        numbers = " ".join(vector[1].split())
        return f"[ {numbers} ]"

    return _TALL_VECTOR.sub(flattened, text)


def _restore_vectors(text: str, indent_step: int) -> str:
    def restored(line: re.Match[str]) -> str:
        indent, key, numbers, comma = line.groups()
        line_break = "\n" + indent + " " * indent_step
        one_a_line = line_break + numbers.replace(" ", line_break)
        return f"{indent}{key}[{one_a_line}\n{indent}]{comma}"

    return _FLAT_VECTOR.sub(restored, text)


def _wrap_markup(text: str) -> str:
    """Break very long lines of XML or HTML before each record, and mark the breaks."""
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if len(line) > _MAX_MARKUP_WIDTH:
            lines[number] = _BEFORE_RECORD_TAG.sub("↩\n", line)
    return "\n".join(lines)


def _unwrap_markup(text: str) -> str:
    return text.replace("↩\n", "")


# A step's name in the cassette → how to apply it, and how to undo it. They are tried in this order.
_STEPS: dict[str, tuple[Callable[[str], str], Callable[[str], str]]] = {
    "crlf": (_crlf_to_lf, _lf_to_crlf),
    "escaped": (_unescape, partial(_escape, change_case=str.lower)),
    "escaped-upper": (_unescape, partial(_escape, change_case=str.upper)),
    "events": (_flatten_events, _restore_events),
    "newline": (_remove_final_newline, _add_final_newline),
    "json": (json_layout.lay_out, partial(json_layout.join, gap="")),
    "json-spaced": (json_layout.lay_out, partial(json_layout.join, gap=" ")),
    "vectors-2": (_flatten_vectors, partial(_restore_vectors, indent_step=2)),
    "vectors-4": (_flatten_vectors, partial(_restore_vectors, indent_step=4)),
    "packed": (vectors.pack, vectors.unpack),
    "wrapped": (_wrap_markup, _unwrap_markup),
}
