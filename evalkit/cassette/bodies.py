"""A body in the most readable form that provably gives back the same bytes.

A form is a list of steps. Each is kept only if undoing it gives back exactly what it was given.
"""

import base64
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from json.encoder import encode_basestring_ascii

from evalkit.cassette import json_layout

_BINARY = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_CHARSET = re.compile(r"""(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_ESCAPE = re.compile(r"\\\\|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_RECORD_TAG = re.compile(r"(?<=>)(?=<(?:entry|item|doc|result|article|li|tr|div|p|h\d|script|meta)[ >])")
_TALL_VECTOR = re.compile(r"\[\n +((?:-?\d[\d.eE+-]*,\n +){7,}-?\d[\d.eE+-]*)\n *\]")
_FLAT_VECTOR = re.compile(r"^( *)(.*)\[ (-?\d[\d.eE+, -]*) \](,?)$", re.MULTILINE)


def _unescape(text: str) -> str:
    def readable(escape: re.Match[str]) -> str:
        characters: str = json.loads(f'"{escape[0]}"')
        return characters if characters != "\\" and characters.isprintable() else escape[0]

    return _ESCAPE.sub(readable, text)


def _escape(text: str, case: Callable[[str], str]) -> str:
    if text.isascii():
        return text
    return _NOT_ASCII.sub(lambda run: case(encode_basestring_ascii(run[0])[1:-1]).replace("U", "u"), text)


def _flatten_vectors(text: str) -> str:
    return _TALL_VECTOR.sub(lambda vector: f"[ {' '.join(vector[1].split())} ]", text)


def _stack_vectors(text: str, step: int) -> str:
    def stacked(line: re.Match[str]) -> str:
        indent, before, numbers, after = line.groups()
        inner = f"\n{indent}{' ' * step}"
        return f"{indent}{before}[{inner}{numbers.replace(' ', inner)}\n{indent}]{after}"

    return _FLAT_VECTOR.sub(stacked, text)


def _one_event_a_line(text: str) -> str:
    return "\n".join(event.replace("\n", " ↵ ") for event in text.split("\n\n"))


def _wrap_markup(text: str) -> str:
    lines = text.split("\n")
    return "\n".join(
        _RECORD_TAG.sub("↩\n", line) if len(line) > 4 * json_layout.WIDTH else line for line in lines
    )


# name → (towards the readable form, back)
_STEPS: dict[str, tuple[Callable[[str], str], Callable[[str], str]]] = {
    "crlf": (lambda text: text.replace("\r\n", "\n"), lambda text: text.replace("\n", "\r\n")),
    "escaped": (_unescape, lambda text: _escape(text, str.lower)),
    "escaped-upper": (_unescape, lambda text: _escape(text, str.upper)),
    "events": (_one_event_a_line, lambda text: text.replace("\n", "\n\n").replace(" ↵ ", "\n")),
    "newline": (lambda text: text.removesuffix("\n"), lambda text: text + "\n"),
    "json": (json_layout.lay_out, lambda text: json_layout.join(text, "")),
    "json-spaced": (json_layout.lay_out, lambda text: json_layout.join(text, " ")),
    "vectors-2": (_flatten_vectors, lambda text: _stack_vectors(text, 2)),
    "vectors-4": (_flatten_vectors, lambda text: _stack_vectors(text, 4)),
    "wrapped": (_wrap_markup, lambda text: text.replace("↩\n", "")),
}


def to_text(body: bytes, content_type: str) -> tuple[str, list[str]]:
    """The readable text, and the form that `to_bytes` needs."""
    for charset in _charsets(body, content_type):
        with suppress(UnicodeError, LookupError):
            text = body.decode(charset)
            if text.encode(charset) == body and not _BINARY.search(text):
                break
    else:
        return base64.encodebytes(body).decode().rstrip("\n"), ["base64"]
    form = [] if charset == "utf-8" else [f"charset={charset}"]
    for name, (forward, back) in _STEPS.items():
        if name == "events" and "event-stream" not in content_type:
            continue
        with suppress(ValueError, RecursionError):
            readable = forward(text)
            if readable != text and back(readable) == text:
                text = readable
                form.append(name)
    return text, form


def to_bytes(text: str, form: list[str]) -> bytes:
    """Raises ValueError or LookupError for a form that is unknown or does not fit the text."""
    charset = "utf-8"
    for name in reversed(form):
        if name == "base64":
            return base64.b64decode("".join(text.split()), validate=True)
        if name.startswith("charset="):
            charset = name.removeprefix("charset=")
        else:
            text = _STEPS[name][1](text)
    return text.encode(charset)


def _charsets(body: bytes, content_type: str) -> Iterator[str]:
    yield "utf-8"
    if declared := _CHARSET.search(f"{content_type} {body[:1024].decode('latin-1')}"):
        yield declared[1].lower()
        yield {"gb2312": "gb18030", "shift_jis": "cp932"}.get(declared[1].lower(), "utf-8")  # as browsers do
