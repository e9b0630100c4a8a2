"""Colours text for a terminal, where the terminal and the user want colour."""

import os
from typing import TextIO

_ANSI_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}


class Style:
    """`style("text", "red", "bold")` colours text, if `stream` is a terminal and NO_COLOR is unset."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self.colour = _wants_colour(stream)

    def __call__(self, text: str, *attributes: str) -> str:
        if not (self.colour and text and attributes):
            return text
        codes = ";".join(str(_ANSI_CODES[attribute]) for attribute in attributes)
        return f"\x1b[{codes}m{text}\x1b[0m"


def _wants_colour(stream: TextIO | None) -> bool:
    if stream is None or os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR", "") not in ("", "0"):
        return True
    return stream.isatty() and os.environ.get("TERM") != "dumb"
