"""Text for a terminal: colour, clipping, and keeping what engines wrote harmless."""

import os
from typing import TextIO

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}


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
