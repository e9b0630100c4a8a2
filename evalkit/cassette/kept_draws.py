"""What a cassette's `kept_draws` holds: the draws that do not follow from its own seed and date.

seed                  the seed of `random` that the calls kept from an earlier recording were made with
date                  likewise, the date that the program saw
search#1/uuid4#2      an id that a request holds, as 32 hex digits: here the second of the task `search#1`
search#1/uuid7 times  when the task made each id of a kind that tells the time
"""

import re
from collections.abc import Iterable, Mapping

from evalkit.cassette.calls import Request

SEED = "seed"
DATE = "date"
SPENT = "spent"  # only in a draft: the `tokens_in` its old requests that were drawn, with spaces between
TIMES = " times"  # ends a name

_MARK_DIGITS = 8  # programs often cut an id down to so many
_TIME_KINDS = ("uuid1", "uuid6", "uuid7")  # these begin with digits that other ids share
# Six or more letters and digits that are no ordinary word, or eight small letters that are a whole value.
_TOKEN = r"""\b(?![A-Z]?[a-z]+\b)[A-Za-z0-9]{6,}|(?:(?<=["=])|(?<=: ))[a-z]{8,}(?=["&\n]|$)"""


def ids_among(kept_draws: Mapping[str, str]) -> dict[str, str]:
    """Return the entries that are ids."""
    return {
        name: value
        for name, value in kept_draws.items()
        if name not in (SEED, DATE, SPENT) and not name.endswith(TIMES)
    }


def ids_in_requests(ids: Mapping[str, str], requests: Iterable[Request]) -> dict[str, str]:
    """Return those of the ids that any of the requests holds."""
    return ids_in_texts(ids, map(text_of, requests))


def ids_in_texts(ids: Mapping[str, str], texts: Iterable[str]) -> dict[str, str]:
    """Return those of the ids that any of the texts holds, with or without hyphens, whole or cut short."""
    if not ids:
        return {}
    marks = {name: _marks(name, value) for name, value in ids.items()}
    wanted = set().union(*marks.values())
    found: set[str] = set()
    for text in texts:
        for digits in re.findall(f"[0-9a-f]{{{_MARK_DIGITS},}}", text.lower()):
            starts = range(len(digits) - _MARK_DIGITS + 1)
            found |= wanted.intersection(digits[start : start + _MARK_DIGITS] for start in starts)
    return {name: value for name, value in ids.items() if marks[name] & found}


def tokens_in(requests: Iterable[Request]) -> set[str]:
    """Return the parts of the requests that could be nonces."""
    texts = (text_of(request).replace("_", "-") for request in requests)
    return {token for text in texts for token in re.findall(_TOKEN, text)}


def text_of(request: Request) -> str:
    """Return a request's URL, headers and body as one text."""
    headers = [f"{name}: {value}" for name, value in request.headers]
    return "\n".join([request.url, *headers, request.body.decode("latin-1")])


def _marks(name: str, value: str) -> set[str]:
    """Return the runs of digits by which an id is known."""
    kind, _, _ = name.rpartition("#")
    if kind.endswith(_TIME_KINDS):
        return {value[-_MARK_DIGITS:]}
    return {value[:_MARK_DIGITS], value[-_MARK_DIGITS:]}
