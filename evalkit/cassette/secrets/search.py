"""Finds many texts in one, in time that grows with the text and not with their number."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_FEW = 64  # needles; up to here, a search for each is quicker than a step through the text
_LONG_TAIL = 8
_SHORT_TAIL = 2

_AFTER_AN_ESCAPE = r"(\\[nrt]|%[0-9A-F]{2}|\\u[0-9a-fA-F]{4})$"
_MAX_ESCAPE = 6
_KEY_MARKS = re.sub(rb"[\w+/=.~%-]", b"k", bytes(range(256)))


class Edit(NamedTuple):
    """A stretch of a text, and what is to take its place."""

    start: int
    end: int
    replacement: str
    secret: str


def apply(text: str, edits: Iterable[Edit]) -> str:
    """Return the text with these edits, which are in order and do not overlap."""
    pieces = []
    position = 0
    for edit in edits:
        pieces += [text[position : edit.start], edit.replacement]
        position = edit.end
    return "".join(pieces) + text[position:]


def without_overlaps(edits: Iterable[Edit]) -> list[Edit]:
    """Return the edits in order. Where two overlap, the earlier wins, and then the longer."""
    kept: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if not kept or edit.start >= kept[-1].end:
            kept.append(edit)
    return kept


def long_runs(text: str, size: int) -> list[tuple[int, int]]:
    """Return the places where so many characters in a row could be part of a key, or of base64.

    A pattern would try every position, which takes ten times as long on prose.
    """
    if len(text) < size:
        return []
    marks = text.encode("ascii", "replace").translate(_KEY_MARKS)
    return [run.span() for run in re.finditer(b"k" * size + b"k*", marks)]


class Needles:
    """Texts to look for, each with its replacement and the secret that it spells."""

    def __init__(self) -> None:
        self._needles: dict[str, tuple[str, str]] = {}
        self._lengths_by_tail: dict[str, set[int]] = defaultdict(set)
        self._tail_sizes: set[int] = set()
        self.shortest = sys.maxsize  # the length of the shortest needle

    def add(self, needle: str, replacement: str, secret: str) -> None:
        """Look for one more text."""
        self._needles[needle] = replacement, secret
        size = _LONG_TAIL if len(needle) >= _LONG_TAIL else min(len(needle), _SHORT_TAIL)
        self._lengths_by_tail[needle[-size:]].add(len(needle))
        self._tail_sizes.add(size)
        self.shortest = min(self.shortest, len(needle))

    def find(self, text: str) -> Iterator[Edit]:
        """Yield each place that holds a needle, in any order."""
        places = self._search_for_each(text) if len(self._needles) <= _FEW else self._step_through(text)
        for start, end in places:
            if not _is_in_an_escape(text, start):
                yield Edit(start, end, *self._needles[text[start:end]])

    def _search_for_each(self, text: str) -> Iterator[tuple[int, int]]:
        for needle in list(self._needles):  # a copy, since another thread may add one
            start = text.find(needle)
            while start >= 0:
                yield start, start + len(needle)
                start = text.find(needle, start + len(needle))

    def _step_through(self, text: str) -> Iterator[tuple[int, int]]:
        tails = self._lengths_by_tail
        for size in list(self._tail_sizes):
            ends = [end for end in range(size, len(text) + 1) if text[end - size : end] in tails]
            for end in ends:
                for length in list(tails[text[end - size : end]]):
                    if length <= end and text[end - length : end] in self._needles:
                        yield end - length, end


def is_whole_word(text: str, edit: Edit) -> bool:
    """Say whether a stretch is no part of a longer word or number, and is not the name of a JSON field."""
    before = text[max(edit.start - _MAX_ESCAPE, 0) : edit.start]
    after = text[edit.end : edit.end + 2]
    if re.search(r"(\w|\d\.)$", before, re.ASCII) and not re.search(_AFTER_AN_ESCAPE, before):
        return False
    return not re.match(r'\w|\.\d|":', after, re.ASCII)


def _is_in_an_escape(text: str, start: int) -> bool:
    """Say whether this is the letter after a backslash, such as the n of a line break in JSON."""
    if text[start - 1 : start] != "\\" or text[start] not in "bfnrtu":
        return False
    return text[start - 2 : start - 1] != "\\"
