"""Checks the arguments that an operation gets from Python."""

from collections.abc import Iterable
from numbers import Integral

from evalkit.errors import EvalkitError
from evalkit.text import short_repr


def as_name_list(value: object, parameter: str) -> list[str]:
    """Return an operation's list of names as text, since an id may be given as a number."""
    if value is None:
        return []
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        names = list(value)
        if all(isinstance(name, str | Integral) for name in names):
            return [str(name) for name in names]
    raise EvalkitError(f'{parameter} must be a list, as in {parameter}=["one"], not {short_repr(value)}')
