"""Checks the arguments that an operation gets from Python."""

from collections.abc import Iterable
from numbers import Integral

from evalkit.errors import EvalkitError
from evalkit.text import short_repr


def as_name_list(given: object, what: str) -> list[str]:
    """An operation's list of names, as text: an id may be given as a number."""
    if given is None:
        return []
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else None
    if names is None or not all(isinstance(name, str | Integral) for name in names):
        raise EvalkitError(f'{what} must be a list, as in {what}=["one"], not {short_repr(given)}')
    return [str(name) for name in names]
