"""The pieces of this package's error messages."""

import json
import re
import reprlib
import shlex
from collections.abc import Collection
from typing import Literal

from evalkit.model import Json, Suite

_repr = reprlib.Repr()
_repr.maxstring = 80


def short_repr(value: object) -> str:
    """A user's value, short and safe for a terminal."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, int) and value.bit_length() > 64:
        return "a huge number"  # str() refuses the longest
    return _repr.repr(str(value)) if isinstance(value, str) else str(value)[:80]


def closest_name(name: str, known: Collection[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    folded = {each.casefold(): each for each in known}
    name = name.casefold()[:200]
    close = get_close_matches(name, folded, 1, cutoff)
    return folded[close[0]] if close else None


def did_you_mean(name: str, known: Collection[str]) -> str:
    if close := closest_name(name, known):
        return f"Did you mean {close!r}?"
    listed = ", ".join(each if each.isprintable() else repr(each) for each in list(known)[:40])
    return f"Known: {listed}{', …' if len(known) > 40 else '.'}" if known else ""


# Control characters, line and paragraph separators, bidirectional overrides, surrogates and non-characters.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_controls(text: str) -> str:
    """One line that can do nothing to a terminal: control characters are spelled out."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def clip(text: str, width: int = 100) -> str:
    """`safe`, and at most `width` characters."""
    text = escape_controls(text[: width + 1])
    return text if len(text) <= width else text[: width - 1] + "…"


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shell_word(word: str) -> str:
    """A word of a command that the user may paste into a shell."""
    return word if re.fullmatch(r"[\w.-]+", word) else shlex.quote(escape_controls(word))


def suite_command(verb: Literal["accept", "judge"], suite: Suite) -> str:
    """How the user does that to this suite. A wikieval project has no settings, and so no suite to name."""
    if suite.wiki_flags is None:
        return f"evalkit {verb} {shell_word(suite.name)}"
    if verb == "accept":
        return " ".join(["evalkit wiki", *suite.wiki_flags, "--write-baseline"])
    return " ".join(
        ["evalkit judge", *(flag for flag in suite.wiki_flags if not flag.startswith("--baseline"))]
    )


as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else as_json(value)
