"""Small pieces of text for messages and reports: safe, short forms of what users and engines wrote."""

import json
import re
import reprlib
import shlex
from collections.abc import Collection
from typing import Literal

from evalkit.model import Json, Suite

# Control characters, line and paragraph separators, bidirectional overrides, surrogates and non-characters.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SHORT_WIDTH = 80
_MAX_NAMES_LISTED = 40
_MAX_NAME_COMPARED = 200  # characters; difflib's time grows with the square of the length

_repr = reprlib.Repr()
_repr.maxstring = _SHORT_WIDTH

as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def as_text(value: Json) -> str:
    """Return text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else as_json(value)


def escape_controls(text: str) -> str:
    """Spell out control characters, so that the text is one line and can do nothing to a terminal."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shorten(text: str, width: int) -> str:
    """Cut text to at most `width` characters, and end it with … if it was cut."""
    if len(text) <= width:
        return text
    return text[: width - 1] + "…"


def clip(text: str, width: int = 100) -> str:
    """Make text fit one line of a terminal: escape its control characters, and shorten it."""
    return shorten(escape_controls(text[: width + 1]), width)


def first_line(text: str) -> str:
    """Return the text up to its first line break."""
    return text.partition("\n")[0]


def short_repr(value: object) -> str:
    """Describe a user's value for an error message, briefly and safely."""
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list):
        return "a list"
    if value is None or isinstance(value, bool):
        return as_json(value)
    if isinstance(value, int) and value.bit_length() > 64:
        return "a huge number"  # str() refuses the longest ones
    if isinstance(value, str):
        return _repr.repr(str(value))
    return str(value)[:_SHORT_WIDTH]


def count_of(number: int, noun: str) -> str:
    """Write a number with its noun, as in "1 case" or "1,200 cases"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def closest_name(name: str, known: Collection[str], cutoff: float = 0.6) -> str | None:
    """Return the known name that `name` may be a misspelling of, if there is one."""
    from difflib import get_close_matches

    by_folded = {each.casefold(): each for each in known}
    close = get_close_matches(name.casefold()[:_MAX_NAME_COMPARED], by_folded, 1, cutoff)
    return by_folded[close[0]] if close else None


def did_you_mean(name: str, known: Collection[str]) -> str:
    """Return a sentence that suggests the closest known name, or else lists the known names."""
    if not known:
        return ""
    closest = closest_name(name, known)
    if closest:
        return f"Did you mean {closest!r}?"
    names = [each if each.isprintable() else repr(each) for each in list(known)[:_MAX_NAMES_LISTED]]
    ending = ", …" if len(known) > _MAX_NAMES_LISTED else "."
    return f"Known: {', '.join(names)}{ending}"


def shell_word(word: str) -> str:
    """Quote one word of a command that the user may paste into a shell."""
    if re.fullmatch(r"[\w.-][\w.@-]*", word):
        return word
    return shlex.quote(escape_controls(word))


def suite_command(verb: Literal["accept", "judge"], suite: Suite) -> str:
    """Return the command that accepts or judges a suite.

    A wikieval project has no settings and so no suite to name. Its commands take flags instead.
    """
    if suite.wiki_flags is None:
        return f"evalkit {verb} {shell_word(suite.name)}"
    if verb == "accept":
        return " ".join(["evalkit wiki", *suite.wiki_flags, "--write-baseline"])
    flags = [flag for flag in suite.wiki_flags if not flag.startswith("--baseline")]
    return " ".join(["evalkit judge", *flags])
