"""Tells where a view differs only because it spells out a value that is free to move.

Those are the output's ignored fields, and its floats within their noise. A piece of the old view may give way
to another only if they are one field's old and new value, written in the same way. So nothing is excused
while those values stand still, and no other word is excused when they move.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import TypeAlias

from evalkit.compare.baseline_text import is_number
from evalkit.grade.equality import identical, same
from evalkit.grade.ignored_fields import children, path_to
from evalkit.model import Json, Result
from evalkit.text import as_json

_Tokens: TypeAlias = tuple[str, ...]

_TOKEN = r"(?s)\d+(?:\.\d+)?|."
_SCALES = (1, 100, 1000, 0.001)  # as it is, as a percentage, and between seconds and milliseconds
_MAX_DECIMALS = 6
# The parts that are often shown of a hexadecimal id, and of a time stamp.
_CUTS = {
    r"[0-9a-fA-F-]{16,64}": (slice(7), slice(8), slice(12)),
    r"\d{4}-\d\d-\d\d[T ][\d:.Z+-]+": (slice(10), slice(16), slice(19), slice(11, 16), slice(11, 19)),
}
_MAX_DEPTH = 100  # of a view; what lies deeper is compared as it is


def spelled_out(ignored: Mapping[str, Json], view: Json) -> dict[str, Json]:
    """Return those of the ignored fields, and of the values inside them, that the view may spell out."""
    text = as_json(view)
    tokens = set(_tokens(text))
    fields = {}
    for path, value in _with_leaves(ignored).items():
        for spelling in set(_spellings(value).values()):
            if is_number(value) and not tokens.issuperset(_tokens(spelling)):  # 135 does not spell 3
                continue
            if spelling in text or as_json(spelling)[1:-1] in text:
                fields[path] = value
    return fields


def respelled_view(before: Result, after: Result, float_tolerance: float) -> Json:
    """Return the old view, with the new one's value wherever that differs only by what is free to move."""
    moves = _moves(before.ignored, after.ignored)
    for old, new in _moves({"": before.output}, {"": after.output}):
        if type(old) is float and same(old, new, float_tolerance):
            moves.append((old, new))
    if not moves:
        return before.view
    return _Swaps(moves).apply(before.view, after.view)


class _Swaps:
    """The pairs of texts that may stand for each other, the first in the old view."""

    def __init__(self, moves: list[tuple[Json, Json]]) -> None:
        texts = set()
        for old, new in moves:
            new_spellings = _spellings(new)
            for way, old_text in _spellings(old).items():
                texts.add((old_text, new_spellings.get(way, old_text)))
        self._pairs = {(_tokens(old), _tokens(new)) for old, new in texts if old != new}
        self._lengths: dict[tuple[str, str], set[tuple[int, int]]] = defaultdict(set)  # by the first tokens
        for old, new in self._pairs:
            self._lengths[old[0], new[0]].add((len(old), len(new)))

    def apply(self, old: Json, new: Json, depth: int = 0) -> Json:
        """Return `old`, with each part of `new` that swaps alone make of it."""
        if depth > _MAX_DEPTH or identical(old, new):
            return old
        if isinstance(old, str) and isinstance(new, str):
            return new if self._lead_from(_tokens(old), _tokens(new)) else old
        if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
            return {name: self.apply(value, new[name], depth + 1) for name, value in old.items()}
        if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            return [self.apply(*items, depth + 1) for items in zip(old, new, strict=True)]
        return new if (_tokens(as_json(old)), _tokens(as_json(new))) in self._pairs else old

    def _lead_from(self, old: _Tokens, new: _Tokens) -> bool:
        """Say whether swaps alone turn one text into the other."""
        old_at = new_at = 0
        while old_at < len(old) and new_at < len(new):
            lengths = self._longest_at(old, old_at, new, new_at)
            if lengths is None and old[old_at] != new[new_at]:
                return False
            old_length, new_length = lengths or (1, 1)
            old_at += old_length
            new_at += new_length
        return old_at == len(old) and new_at == len(new)

    def _longest_at(self, old: _Tokens, old_at: int, new: _Tokens, new_at: int) -> tuple[int, int] | None:
        """Return the lengths of the longest swap that starts at these positions, if one does."""
        for old_length, new_length in sorted(self._lengths.get((old[old_at], new[new_at]), ()), reverse=True):
            old_part = old[old_at : old_at + old_length]
            new_part = new[new_at : new_at + new_length]
            if (old_part, new_part) in self._pairs:
                return len(old_part), len(new_part)  # which are shorter at the end of the text
        return None


def _moves(before: Mapping[str, Json], after: Mapping[str, Json]) -> list[tuple[Json, Json]]:
    """Return the old and the new value of each field that both sides have, where they differ."""
    new_values = _with_leaves(after)
    moves = []
    for path, old in _with_leaves(before).items():
        if path in new_values and not identical(old, new_values[path]):
            moves.append((old, new_values[path]))
    return moves


def _with_leaves(fields: Mapping[str, Json]) -> dict[str, Json]:
    """Return the fields, and every scalar inside them, by dotted path."""
    found = dict(fields)
    unopened = list(fields.items())
    while unopened:
        path, container = unopened.pop()
        for step, value in children(container):
            if isinstance(value, dict | list):
                unopened.append((path_to(path, step), value))
            else:
                found[path_to(path, step)] = value
    return found


def _spellings(value: Json) -> dict[object, str]:
    """Return the usual ways to write a value, each under a key that names the way."""
    ways: dict[object, str] = {"str": str(value), "json": as_json(value)}
    if isinstance(value, str):
        for pattern, cuts in _CUTS.items():
            if re.fullmatch(pattern, value):
                ways |= {(cut.start, cut.stop): value[cut] for cut in cuts}
    elif is_number(value):
        for scale in _SCALES:
            scaled = value * scale
            ways[scale, "int"] = str(int(scaled))
            ways[scale, "grouped"] = f"{scaled:,.0f}"
            for decimals in range(_MAX_DECIMALS + 1):
                ways[scale, "fixed", decimals] = f"{scaled:.{decimals}f}"
                ways[scale, "round", decimals] = str(round(scaled, decimals))
    return {way: text for way, text in ways.items() if text}


def _tokens(text: str) -> _Tokens:
    """Split a text into its characters, but keep each number in one piece."""
    return tuple(re.findall(_TOKEN, text))
