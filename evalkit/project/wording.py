"""The pieces of this package's error messages."""

import reprlib
from collections.abc import Collection, Iterable
from numbers import Integral

from evalkit.errors import EvalkitError

_repr = reprlib.Repr()
_repr.maxstring = 80


class Invalid(Exception):
    """A bad value, raised where its file and line are not known. The reader adds them."""


def brief(value: object) -> str:
    """A user's value, short and safe for a terminal."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, int) and value.bit_length() > 64:
        return "a huge number"  # str() refuses the longest
    return _repr.repr(str(value)) if isinstance(value, str) else str(value)[:80]


def nearest(name: str, known: Collection[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    folded = {each.casefold(): each for each in known}
    name = name.casefold()[:200]
    close = get_close_matches(name, folded, 1, cutoff)
    return folded[close[0]] if close else None


def suggest(name: str, known: Collection[str]) -> str:
    if close := nearest(name, known):
        return f"Did you mean {close!r}?"
    listed = ", ".join(each if each.isprintable() else repr(each) for each in list(known)[:40])
    return f"Known: {listed}{', …' if len(known) > 40 else '.'}" if known else ""


def listed(given: object, what: str) -> list[str]:
    """An operation's list of names, as text: an id may be given as a number."""
    if given is None:
        return []
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else None
    if names is None or not all(isinstance(name, str | Integral) for name in names):
        raise EvalkitError(f'{what} must be a list, as in {what}=["one"], not {brief(given)}')
    return [str(name) for name in names]
