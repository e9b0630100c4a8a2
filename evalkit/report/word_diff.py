"""Word-level differences between two texts."""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import groupby
from operator import itemgetter
from typing import Literal, NamedTuple, TypeAlias

Mark: TypeAlias = Literal["=", "-", "+"]
Span: TypeAlias = tuple[Mark, str]
_Block: TypeAlias = tuple[str, str]  # a part of the old text, and the part of the new text in its place

# In scripts that have no spaces, each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_WORD = rf"[^\W{_UNSPACED}]+"

# The units that a text is cut into, from coarse to fine. The next unit looks again at what one cannot match.
_SENTENCES = re.compile(r"[^\n.。]*[\n.。]|.+", re.DOTALL)
_WORDS = re.compile(rf"(?:{_WORD}|.) ?", re.DOTALL)  # with its space, or spaces would match anywhere
_TOKENS = re.compile(rf"{_WORD}|.", re.DOTALL)

# Matching takes quadratic time, so past these limits it is left to a coarser unit.
_MAX_UNITS = 4_000
_MAX_EQUAL_PAIRS = 100_000


class _Trimmed(NamedTuple):
    """Two texts as the start and the end that they share, and the units of each in between."""

    prefix: str
    old: list[str]
    new: list[str]
    suffix: str


def diff_words(before: str, after: str) -> list[Span]:
    """Return the spans that were kept (=), removed (-) or added (+). Without the + they spell `before`."""
    spans: list[Span] = []
    for old, new in _blocks(before, after):
        spans += _spans(old, new)
    spans = [(mark, text) for mark, text in spans if text]

    joined: list[Span] = []
    for mark, neighbours in groupby(spans, key=itemgetter(0)):
        joined.append((mark, "".join(text for _, text in neighbours)))
    return joined


def _blocks(before: str, after: str) -> list[_Block]:
    """Match the texts by words. If they are too long for that, match their sentences first."""
    by_words = _match(before, after, _WORDS)
    if by_words:
        return by_words
    by_sentences = _match(before, after, _SENTENCES) or [(before, after)]
    blocks = []
    for old, new in by_sentences:
        if old == new:
            blocks.append((old, new))
        else:
            blocks += _match(old, new, _WORDS) or [(old, new)]
    return blocks


def _match(before: str, after: str, unit: re.Pattern[str]) -> list[_Block] | None:
    """Cut the texts into blocks that correspond. Return None where that would take too long."""
    prefix, old, new, suffix = _trim(before, after, unit)
    new_counts = Counter(new)
    if len(old) > _MAX_UNITS or sum(new_counts[item] for item in old) > _MAX_EQUAL_PAIRS:
        return None
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    blocks = [(prefix, prefix)]
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        blocks.append(("".join(old[old_start:old_end]), "".join(new[new_start:new_end])))
    blocks.append((suffix, suffix))
    return blocks


def _spans(before: str, after: str) -> list[Span]:
    """Return one block as spans, some of which may be empty."""
    if before == after:
        return [("=", before)]
    prefix, old, new, suffix = _trim(before, after, _TOKENS)
    return [("=", prefix), ("-", "".join(old)), ("+", "".join(new)), ("=", suffix)]


def _trim(before: str, after: str, unit: re.Pattern[str]) -> _Trimmed:
    old = unit.findall(before)
    new = unit.findall(after)
    start = _common_prefix_length(old, new)
    suffix_length = _common_prefix_length(old[start:][::-1], new[start:][::-1])
    old_end = len(old) - suffix_length
    new_end = len(new) - suffix_length
    return _Trimmed("".join(old[:start]), old[start:old_end], new[start:new_end], "".join(old[old_end:]))


def _common_prefix_length(old: list[str], new: list[str]) -> int:
    for index, (old_item, new_item) in enumerate(zip(old, new, strict=False)):
        if old_item != new_item:
            return index
    return min(len(old), len(new))
