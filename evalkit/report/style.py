"""Text for a terminal: colour, clipping, and keeping what engines wrote harmless."""

import os
import re
import shlex
from typing import Literal, TextIO

from evalkit.model import Suite

# Control characters, line and paragraph separators, bidirectional overrides, surrogates and non-characters.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}


def safe(text: str) -> str:
    """One line that can do nothing to a terminal: control characters are spelled out."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def clip(text: str, width: int = 100) -> str:
    """`safe`, and at most `width` characters."""
    text = safe(text[: width + 1])
    return text if len(text) <= width else text[: width - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(word: str) -> str:
    """A word of a command that the user may paste into a shell."""
    return word if re.fullmatch(r"[\w.-]+", word) else shlex.quote(safe(word))


def command(verb: Literal["accept", "judge"], suite: Suite) -> str:
    """How the user does that to this suite. A wikieval project has no settings, and so no suite to name."""
    if suite.wiki_flags is None:
        return f"evalkit {verb} {quoted(suite.name)}"
    if verb == "accept":
        return " ".join(["evalkit wiki", *suite.wiki_flags, "--write-baseline"])
    return " ".join(
        ["evalkit judge", *(flag for flag in suite.wiki_flags if not flag.startswith("--baseline"))]
    )


class Style:
    """`style("text", "red", "bold")` colours text, if `stream` is a terminal and NO_COLOR is unset."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self.colour = (
            stream is not None
            and not os.environ.get("NO_COLOR")
            and (
                os.environ.get("FORCE_COLOR", "") not in ("", "0")
                or (stream.isatty() and os.environ.get("TERM") != "dumb")
            )
        )

    def __call__(self, text: str, *looks: str) -> str:
        if not (self.colour and text and looks):
            return text
        return f"\x1b[{';'.join(str(_CODES[look]) for look in looks)}m{text}\x1b[0m"
