"""The entries of `ignore` and `ignore_request` that hide a part of one value: `PATH ~ PATTERN`.

`messages.2.content ~ job {hex:8}` hides the eight digits after "job " in that text, and nothing else. A
pattern is literal text with placeholders, and not a regular expression, so it is matched in linear time.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from evalkit import json_paths
from evalkit.errors import EvalkitError
from evalkit.json_paths import JsonPath
from evalkit.model import Json

SEPARATOR = " ~ "
WHOLE = "$"  # the path of a whole output or body
MARK = (
    "░"  # takes the place of what is hidden. No pattern matches in it or next to it, so masking is idempotent
)
MAX_LENGTH = 512  # of what one placeholder matches

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_ZONE = r"(?:Z|[+-]\d\d:?\d\d)?"

# The placeholders that take a length, each with its characters.
ALPHABETS = {"hex": "0-9a-fA-F", "id": r"0-9a-zA-Z_+/\-"}
# The others, each with its form.
FORMS = {
    "uuid": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    "number": r"-?\d{1,99}(?:\.\d{1,99})?(?:[eE][+-]?\d{1,3})?",
    "time": (
        rf"(?:\d{{4}}-\d\d-\d\d[T ])?{_CLOCK}{_ZONE}|\d{{8}}T\d{{6}}Z?"
        rf"|[A-Z][a-z]{{2}}, \d\d [A-Z][a-z]{{2}} \d{{4}} {_CLOCK}"
    ),
}

_KNOWN = "Use {hex}, {id}, {uuid}, {number} or {time}, as in `text ~ job {hex:8}`, and {{ or }} for a brace."


class Mask(NamedTuple):
    """One entry, parsed."""

    path: str
    pattern: re.Pattern[str]  # matches no text itself, so that matches may overlap; its groups are hidden

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Return where each hidden part of a text starts and ends, in order."""
        found = []
        for match in self.pattern.finditer(text):
            found += [match.span(group) for group in range(1, self.pattern.groups + 1)]
        merged: list[tuple[int, int]] = []
        for start, end in sorted(found):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def hide(self, value: Json) -> Json:
        """Return a text or a number with its matching parts hidden. Any other value stays as it is."""
        text = text_of(value)
        spans = self.spans(text) if text else []
        if not (text and spans):
            return value
        kept = []
        position = 0
        for start, end in spans:
            kept.append(text[position:start])
            position = end
        return MARK.join([*kept, text[position:]])

    def apply(self, document: Json) -> Json:
        """Return the document with the value at the path masked. Only what leads to a change is copied."""
        if self.path == WHOLE:
            return self.hide(document)
        for path in json_paths.meanings(self.path):
            document = _change_at(document, path, self.hide)
        return document


def text_of(value: Json) -> str | None:
    """Return the text that patterns see of a string or a number, or None for any other value."""
    if isinstance(value, str):
        return value
    return repr(value) if type(value) in (int, float) else None


def literal(text: str) -> str:
    """Return the pattern that stands for this very text."""
    return text.replace("{", "{{").replace("}", "}}")


@cache
def parse(entry: str) -> Mask | None:
    """Return an entry's mask, or None if it is a plain path. Raise an error if it is malformed."""
    if SEPARATOR not in entry:
        return None
    _, rest = json_paths.read_path(entry)
    if not rest:  # the separator is inside a quoted key
        return None
    cut = len(entry) - len(rest) if rest.startswith(SEPARATOR) else entry.index(SEPARATOR)
    path, pattern = entry[:cut], entry[cut + len(SEPARATOR) :]
    if pattern and not any(sign in pattern for sign in "{}[\\"):  # a key such as `y ~ x`
        return None
    try:
        if not path.strip():
            raise ValueError(f"it has no path. Write `{WHOLE}` for a whole output or body.")
        return Mask(path, _compile(pattern))
    except ValueError as error:
        raise EvalkitError(f"the entry {entry!r} is malformed: {error}") from None


def _compile(pattern: str) -> re.Pattern[str]:
    if MARK in pattern:
        raise ValueError(f"{MARK} marks what is hidden already, so a pattern cannot hold it.")
    texts, placeholders = _split(pattern)
    if not placeholders:
        raise ValueError(f"it has no placeholder, and is not read as a regular expression. {_KNOWN}")
    if not all(texts[1:-1]):
        raise ValueError("two placeholders need some text between them.")

    # Where no text comes before or after the placeholders, they must not match a part of a longer word.
    regex = re.escape(texts[0]) or f"(?<!{_word_characters(placeholders[0])})"
    for placeholder, following in zip(placeholders, texts[1:], strict=True):
        regex += f"({_placeholder_regex(placeholder, following)})"
        regex += re.escape(following) or f"(?!{_word_characters(placeholder)})"
    return re.compile(f"(?={regex})", re.ASCII)


def _split(pattern: str) -> tuple[list[str], list[str]]:
    """Return the literal texts, and the placeholders that stand between them, without their braces."""
    texts = [""]
    placeholders = []
    for piece in re.split(r"(\{\{|\}\}|\{[^{}]*\}|[{}])", pattern):
        if piece in ("{{", "}}"):
            texts[-1] += piece[0]
        elif piece in ("{", "}"):
            raise ValueError(f"a brace is not matched. {_KNOWN}")
        elif piece.startswith("{"):
            placeholders.append(piece[1:-1])
            texts.append("")
        else:
            texts[-1] += piece
    return texts, placeholders


def _word_characters(placeholder: str) -> str:
    kind, _, _ = placeholder.partition(":")
    return f"[0-9a-zA-Z{MARK}{ALPHABETS.get(kind, '')}]"


def _placeholder_regex(placeholder: str, following: str) -> str:
    """Return a regular expression that takes all that it can, and never gives any of it back."""
    if placeholder in FORMS:
        return f"(?>{FORMS[placeholder]})(?![.:]{MARK})"
    kind, has_length, length = placeholder.partition(":")
    if kind not in ALPHABETS:
        raise ValueError(f"{{{placeholder}}} is not a placeholder. {_KNOWN}")
    least, most = _lengths(length) if has_length else (1, MAX_LENGTH)
    characters = f"[{ALPHABETS[kind]}]"
    if least < most and re.match(characters, following):
        raise ValueError(f"{{{placeholder}}} would swallow the text after it. Give it one length.")
    return f"{characters}{{{least},{most}}}+"


def _lengths(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,3})(?:-([0-9]{1,3}))?", text)
    least, most = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not 0 < least <= most <= MAX_LENGTH:
        raise ValueError(f"a length is a number or a range from 1 to {MAX_LENGTH}, such as 8 or 4-8.")
    return least, most


def _change_at(value: Json, path: JsonPath, change: Callable[[Json], Json]) -> Json:
    if not path:
        return change(value)
    changed = value
    for key, rest in _ways_into(value, path):
        child = _change_at(changed[key], rest, change)
        if child is not changed[key]:
            changed = value.copy() if changed is value else changed
            changed[key] = child
    return changed


def _ways_into(value: Json, path: JsonPath) -> list[tuple[str | int, JsonPath]]:
    if not json_paths.is_wildcard(path[0]):
        return json_paths.ways_into(value, path)
    if isinstance(value, dict):
        return [(key, path[1:]) for key in value]
    return [(position, path[1:]) for position in range(len(value))] if isinstance(value, list) else []
