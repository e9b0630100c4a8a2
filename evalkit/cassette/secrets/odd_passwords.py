"""Gives a stand-in characters that need escaping, where the real credential has any.

Which ones it has is not stored. The proof keeps the harshest ending that the program copes with.
"""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote

from evalkit.cassette.calls import Cassette

_ENDINGS = ("%41@/#?&+'z", "!z", "")  # the second is changed by escaping, and harmless without it
_PLAIN_STAND_IN = r"[a-z_-]{0,12}__SECRET_\w+__"
_SPELLINGS = "|".join(re.escape(text) for each in _ENDINGS[:-1] for text in (each, quote(each, safe="")))
_ODD_STAND_IN = rf"({_PLAIN_STAND_IN})({_SPELLINGS})"
ANY_SPELLING = r"(?:[^z\s]{0,99}z)?"  # of an ending


def with_endings(variables: Mapping[str, str], stand_ins: Mapping[str, str]) -> dict[str, str]:
    """Return the variables of a replay with the harshest ending, given each secret's stand-in."""
    odd = [each for secret, each in stand_ins.items() if re.search(r"[^\w.~-]", secret)]
    plain = {each for each in odd if re.fullmatch(_PLAIN_STAND_IN, each)}

    def extended(value: str) -> str:
        in_url = re.search(rf":({_PLAIN_STAND_IN})@", value)
        if in_url and in_url[1] in plain:
            return value.replace(in_url[1], in_url[1] + quote(_ENDINGS[0], safe=""), 1)
        return value + _ENDINGS[0] if value in plain else value

    return {name: extended(value) for name, value in variables.items()}


def passwords_in(value: str) -> Iterator[tuple[str, str]]:
    """Yield each stand-in with an ending in a variable: as the program has it, and as calls hold it."""
    for plain, ending in re.findall(_ODD_STAND_IN, value):
        yield plain + (ending if ending in _ENDINGS else unquote(ending)), plain


def without_endings(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables with plain stand-ins."""
    return {name: re.sub(_ODD_STAND_IN, r"\1", value) for name, value in variables.items()}


def tamer(cassette: Cassette) -> Cassette:
    """Return the cassette with the next ending in place of each."""

    def next_ending(match: re.Match[str]) -> str:
        is_escaped = match[2] not in _ENDINGS
        ending = _ENDINGS[_ENDINGS.index(unquote(match[2]) if is_escaped else match[2]) + 1]
        return match[1] + (quote(ending, safe="") if is_escaped else ending)

    secrets = {name: re.sub(_ODD_STAND_IN, next_ending, value) for name, value in cassette.secrets.items()}
    return cassette._replace(secrets=secrets, startup=cassette.startup and tamer(cassette.startup))
