"""Reads keys from a terminal as they are pressed, without waiting for Enter."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Delete and the arrows send several bytes, and the 3 in one must not be taken for a key.
_KEY = re.compile(r"\x1b(?:\[+[0-?]*[ -/]*[@-~]?|O?.)?|.", re.DOTALL)
_READ_SIZE = 4096
_WINDOWS_SPECIAL_KEY = ("\x00", "\xe0")  # a second character follows


@contextmanager
def pressed_keys() -> Iterator[Iterator[str]]:
    """Lend the keys that are pressed from now on. They end where the terminal goes away."""
    if sys.platform == "win32":
        yield _windows_keys()
        return
    import termios
    import tty

    terminal = sys.stdin.fileno()
    modes = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal)  # this drops what was typed before there was anything to see
        yield _keys(terminal)
    finally:
        with suppress(termios.error):
            termios.tcsetattr(terminal, termios.TCSADRAIN, modes)


def _keys(terminal: int) -> Iterator[str]:
    with suppress(OSError):
        while typed := os.read(terminal, _READ_SIZE):
            yield from _KEY.findall(typed.decode(errors="replace"))


def _windows_keys() -> Iterator[str]:
    if sys.platform == "win32":
        import msvcrt

        while True:
            key = msvcrt.getwch()
            if key == "\x03":
                raise KeyboardInterrupt
            yield key + msvcrt.getwch() if key in _WINDOWS_SPECIAL_KEY else key
    yield from ()
