"""Finds the parts of a text that are made up anew in each run, and writes a pattern for each.

It is given the same text from several runs, the live run's first. Ids, numbers and times get a pattern.
Anything else that differs, such as a word, is a real difference and gets none.
"""

import re
import time
from collections.abc import Sequence
from datetime import date
from itertools import groupby, takewhile
from typing import NamedTuple, TypeAlias

from evalkit.cassette.masks import ALPHABETS, FORMS, MAX_LENGTH, literal

_TIME, _UUID, _NUMBER = FORMS["time"], FORMS["uuid"], FORMS["number"]

# Ways to cut a text into tokens and what lies between them, from coarse to fine.
_PHRASES = rf"((?:{_TIME}|[\w+/=.:-])+)"
_WORDS = (
    rf"({_TIME}|{_UUID}"
    rf"|(?<![0-9a-zA-Z.]){_NUMBER}(?!\.?[0-9a-zA-Z])"
    r"|(?<![0-9a-zA-Z.])\d+\.\d+(?!\.?\d)"  # before a unit, as in 0.5s
    r"|[0-9a-zA-Z]+)"
)
_DIGITS = r"(\d+)"

_ADDRESS = r"0x[0-9a-fA-F]{6,16}"
_PLAIN_UUID = r"[0-9a-f]{12}[147][0-9a-f]{19}"  # without dashes; the fixed digit is its version
_OBJECT_ID = r"[0-9a-f]{24}"  # MongoDB's, which starts with the time
_ULID = r"0[1-3][0-9A-HJKMNP-TV-Z]{24}"

_MIN_DISTINCT = 5  # values, to tell what is random from a choice among a few
_MIN_LENGTHS = {"hex": 2, "id": 6}
_MIN_DIGEST_LENGTH = 16
_MAX_LOST_ZEROS = 4  # a number that is written in hexadecimal has no leading zeros, so it may be shorter
_MAX_PATTERN_LENGTH = 120
_DAY_SECONDS = 86_400
_TIME_UNITS = (1, 1e3, 1e6, 1e9)  # in a second


class Part(NamedTuple):
    """A stretch of a text that differs between runs."""

    pattern: str
    start: int  # in the live run's text
    end: int
    phrase: int  # the index of the piece of the text that holds it
    is_steady: bool  # the replays agree on it, and only the live run differs
    is_address: bool  # of an object, which is the same in the processes that one worker forks

    def phrase_in(self, text: str) -> str | None:
        """Return the piece that holds this part in another run's text, if that has as many pieces."""
        pieces = re.split(_PHRASES, text, flags=re.ASCII)
        return pieces[self.phrase] if self.phrase < len(pieces) else None


class _Hole(NamedTuple):
    """What one placeholder stands for in each run."""

    kind: str
    values: Sequence[str]


_Pieces: TypeAlias = list[str | _Hole]


def unstable_parts(texts: Sequence[str]) -> list[Part] | None:
    """Return the parts in which the texts differ, or None if a difference is not of a kind to be hidden."""
    columns = _aligned(texts, _PHRASES)
    if columns is None:
        return None
    parts = []
    position = 0
    for phrase, values in enumerate(columns):
        if len(set(values)) > 1:
            pieces = _pieces(values, (_WORDS, _DIGITS))
            part = _to_part(pieces, phrase, position) if pieces else None
            if part is None:
                return None
            parts.append(part)
        position += len(values[0])
    return parts


def tells_the_present(text: str) -> bool:
    """Say whether a text is a time stamp, or a number of seconds since 1970, within a day of now."""
    if re.fullmatch(_NUMBER, text, re.ASCII):
        return any(_is_now(float(text) / unit) for unit in _TIME_UNITS)
    if not re.fullmatch(_TIME, text, re.ASCII):
        return False
    day = re.match(r"\d{4}-?\d\d-?\d\d", text)
    if day is None:  # a time of day, or a date in words
        return True
    try:
        return abs((date.fromisoformat(day[0]) - date.today()).days) <= 1
    except ValueError:
        return False


def shared_start(sequences: Sequence[Sequence[str]]) -> list[str]:
    """Return the characters or words that all the sequences start with."""
    columns = zip(*sequences, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


def _is_now(seconds: float) -> bool:
    return abs(seconds - time.time()) < _DAY_SECONDS


def _aligned(texts: Sequence[str], tokens: str) -> list[tuple[str, ...]] | None:
    """Cut the texts alike, and return each piece's values. It is None if they differ between tokens."""
    cut = [re.split(tokens, text, flags=re.ASCII) for text in texts]
    if any(len(pieces) != len(cut[0]) or pieces[::2] != cut[0][::2] for pieces in cut):
        return None
    return list(zip(*cut, strict=True))


def _pieces(values: Sequence[str], cuts: Sequence[str]) -> _Pieces | None:
    """Describe one token's values by their form, or else piece by piece, or else by their characters."""
    if len(set(values)) == 1:
        return [values[0]]
    known = _known_form(values)
    if known:
        return known
    columns = _aligned(values, cuts[0]) if cuts else None
    if columns:
        described = [_pieces(column, cuts[1:]) for column in columns]
        if all(described):
            return [piece for pieces in described for piece in pieces or ()]
    if _is_random(values):
        return _random_characters(values)
    return _digest(values) if _is_steady(values) else None


def _known_form(values: Sequence[str]) -> _Pieces | None:
    """Recognise the forms that hold more than chance, such as the time, and so may seem partly stable."""
    for kind in ("number", "time"):
        if _all_match(FORMS[kind], values):
            return [_Hole(kind, values)]
    if _all_match(_ADDRESS, values):
        return ["0x", _Hole("hex", [value.removeprefix("0x") for value in values])]
    if not (_is_random(values) or _is_steady(values)):
        return None
    if _all_match(_UUID, values):
        return [_Hole("uuid", values)]
    is_object_id = _all_match(_OBJECT_ID, values) and _is_now(int(values[0][:8], 16))
    if is_object_id or _all_match(_PLAIN_UUID, values):
        return [_Hole("hex", values)]
    return [_Hole("id", values)] if _all_match(_ULID, values) else None


def _random_characters(values: Sequence[str]) -> _Pieces | None:
    """Keep each character that all the values share, and make holes of the others."""
    runs = _runs_by_position(values) if len(set(map(len, values))) == 1 else _runs_between_ends(values)
    varying = [run for run in runs if len(set(run)) > 1]
    kind = _alphabet_of([value for run in varying for value in run])
    if kind is None or sum(max(map(len, run)) for run in varying) < _MIN_LENGTHS[kind]:
        return None
    if kind == "id" and any(len(set(map(len, run))) > 1 for run in varying):  # words, more likely than ids
        return None
    return [_Hole(kind, run) if run in varying else run[0] for run in runs]


def _runs_by_position(values: Sequence[str]) -> list[list[str]]:
    runs = []
    start = 0
    for _, characters in groupby(zip(*values, strict=True), key=lambda column: len(set(column)) > 1):
        end = start + len(list(characters))
        runs.append([value[start:end] for value in values])
        start = end
    return runs


def _runs_between_ends(values: Sequence[str]) -> list[list[str]]:
    prefix = "".join(shared_start(values))
    rests = [value.removeprefix(prefix) for value in values]
    suffix = "".join(shared_start([rest[::-1] for rest in rests]))[::-1]
    return [[prefix], [rest.removesuffix(suffix) for rest in rests], [suffix]]


def _digest(values: Sequence[str]) -> _Pieces | None:
    """Describe two values that are wholly unlike. They may share characters by chance, so none is kept."""
    name, equals, _ = values[0].rstrip("=").rpartition("=")
    prefix = name + equals
    digests = [value.removeprefix(prefix).rstrip("=") for value in values]
    live, replayed = digests[:2]
    kind = _alphabet_of(digests)
    if kind is None or len(live) != len(replayed) or len(live) < _MIN_DIGEST_LENGTH:
        return None
    shared = sum(one == other for one, other in zip(live, replayed, strict=True))
    if 2 * shared > len(live) or not re.search(r"\d", live + replayed):
        return None
    return [prefix, _Hole(kind, digests)]


def _to_part(pieces: _Pieces, phrase: int, position: int) -> Part | None:
    """Return the part from the first hole to the last. `position` is where the pieces start in the text."""
    texts = [piece if isinstance(piece, str) else piece.values[0] for piece in pieces]
    holes = {index: piece for index, piece in enumerate(pieces) if isinstance(piece, _Hole)}
    first, last = min(holes), max(holes)
    pattern = ""
    for index in range(first, last + 1):
        if index in holes:
            pattern += _placeholder(holes[index], following="".join(texts[index + 1 :]))
        else:
            pattern += literal(texts[index])
    is_too_long = any(len(value) > MAX_LENGTH for hole in holes.values() for value in hole.values)
    if is_too_long or len(pattern) > _MAX_PATTERN_LENGTH or "}{" in pattern:
        return None
    before = "".join(texts[:first])
    return Part(
        pattern=pattern,
        start=position + len(before),
        end=position + len("".join(texts[: last + 1])),
        phrase=phrase,
        is_steady=all(_is_steady(hole.values) for hole in holes.values()),
        is_address=before.endswith("0x") and holes[first].kind == "hex",
    )


def _placeholder(hole: _Hole, following: str) -> str:
    if hole.kind in FORMS:
        return f"{{{hole.kind}}}"
    longest = max(map(len, hole.values))
    shortest = max(longest - _MAX_LOST_ZEROS, (longest + 1) // 2)
    if hole.kind == "id" or shortest == longest or re.match(f"[{ALPHABETS['hex']}]", following):
        return f"{{{hole.kind}:{longest}}}"
    return f"{{hex:{shortest}-{longest}}}"


def _alphabet_of(values: Sequence[str]) -> str | None:
    return next((kind for kind, alphabet in ALPHABETS.items() if _all_match(f"[{alphabet}]+", values)), None)


def _all_match(pattern: str, values: Sequence[str]) -> bool:
    return all(re.fullmatch(pattern, value, re.ASCII) for value in values)


def _is_random(values: Sequence[str]) -> bool:
    distinct = len(set(values))
    return distinct >= _MIN_DISTINCT and 4 * distinct >= 3 * len(values)


def _is_steady(values: Sequence[str]) -> bool:
    return len(set(values[1:])) == 1
