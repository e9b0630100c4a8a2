"""Word-level differences between two texts."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, TypeAlias

Mark: TypeAlias = Literal["=", "-", "+"]
Span: TypeAlias = tuple[Mark, str]

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"  # each character counts as a word
_WORD = rf"[^\W{_UNSPACED}]+"
# Coarse to fine: what one unit cannot match is looked at again by the next.
_SENTENCES = re.compile(r"[^\n.。]*[\n.。]|.+", re.DOTALL)
_WORDS = re.compile(rf"(?:{_WORD}|.) ?", re.DOTALL)  # with its space, or spaces would match anywhere
_PIECES = re.compile(rf"{_WORD}|.", re.DOTALL)
# Matching is quadratic, so past these it is left to a coarser unit.
_MAX_ITEMS = 4_000
_MAX_PAIRS = 100_000  # of equal items


def diff_words(before: str, after: str) -> list[Span]:
    """Spans that were kept (=), removed (-) or added (+). Without the + they spell `before`."""
    blocks = _match(before, after, _WORDS) or [
        block
        for old, new in _match(before, after, _SENTENCES) or [(before, after)]
        for block in (old != new and _match(old, new, _WORDS)) or [(old, new)]
    ]
    spans = (span for old, new in blocks for span in _trimmed(old, new) if span[1])
    return [
        (mark, "".join(text for _, text in run)) for mark, run in groupby(spans, key=lambda span: span[0])
    ]


def _match(before: str, after: str, unit: re.Pattern[str]) -> list[tuple[str, str]] | None:
    """The texts cut into blocks that correspond, or None where that would take too long."""
    head, old, new, tail = _split(before, after, unit)
    counts = Counter(new)
    if len(old) > _MAX_ITEMS or sum(counts[item] for item in old) > _MAX_PAIRS:
        return None
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [
        (head, head),
        *(("".join(old[i:j]), "".join(new[k:m])) for _, i, j, k, m in opcodes),
        (tail, tail),
    ]


def _trimmed(before: str, after: str) -> Iterator[Span]:
    if before == after:
        yield "=", before
    else:
        head, old, new, tail = _split(before, after, _PIECES)
        yield from (("=", head), ("-", "".join(old)), ("+", "".join(new)), ("=", tail))


def _split(before: str, after: str, unit: re.Pattern[str]) -> tuple[str, list[str], list[str], str]:
    """The text that both start with, the units of each in between, and the text that both end with."""
    old, new = unit.findall(before), unit.findall(after)
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    old_end, new_end = len(old) - end, len(new) - end
    return "".join(old[:start]), old[start:old_end], new[start:new_end], "".join(old[old_end:])


def _shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))
