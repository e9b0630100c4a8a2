"""Word-level differences between two texts."""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, TypeAlias

Mark: TypeAlias = Literal["=", "-", "+"]
Span: TypeAlias = tuple[Mark, str]

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"  # each character counts as a word
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|\s+|.", re.DOTALL)
_LINE = re.compile(r"[^\n.。]*[\n.。]|.+", re.DOTALL)
# Matching is quadratic. Past these, texts are matched by sentence first, and failing that replaced whole.
_MAX_ITEMS = 4_000
_MAX_PAIRS = 300_000  # of equal items


def diff_words(before: str, after: str) -> list[Span]:
    """Spans that were kept (=), removed (-) or added (+). Without the + they spell `before`."""
    spans = [span for span in _match(before, after, (_WORD, _LINE)) if span[1]]
    merged: list[Span] = []
    # A lone space between two changes belongs to them, so that a changed phrase reads as one.
    kept = [m == "=" and not (text == " " and 0 < i < len(spans) - 1) for i, (m, text) in enumerate(spans)]
    for is_kept, group in groupby(zip(kept, spans, strict=True), key=lambda pair: pair[0]):
        run = [span for _, span in group]
        if is_kept:
            merged.append(("=", "".join(text for _, text in run)))
        else:
            merged.append(("-", "".join(text for mark, text in run if mark != "+")))
            merged.append(("+", "".join(text for mark, text in run if mark != "-")))
    return [span for span in merged if span[1]]


def _match(before: str, after: str, units: tuple[re.Pattern[str], ...]) -> list[Span]:
    for unit in units:
        old, new = unit.findall(before), unit.findall(after)
        start = _shared(old, new)
        end = _shared(old[start:][::-1], new[start:][::-1])
        head, tail = "".join(old[:start]), "".join(old[len(old) - end :])
        old, new = old[start : len(old) - end], new[start : len(new) - end]
        counts = Counter(new)
        if len(old) > _MAX_ITEMS or sum(counts[item] for item in old) > _MAX_PAIRS:
            continue
        spans: list[Span] = [("=", head)]
        for op, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
            gone, come = "".join(old[i:j]), "".join(new[k:m])
            if op == "equal":
                spans.append(("=", gone))
            elif unit is _LINE:
                spans += _match(gone, come, (_WORD,))
            else:
                spans += [("-", gone), ("+", come)]
        return [*spans, ("=", tail)]
    return [("=", head), ("-", "".join(old)), ("+", "".join(new)), ("=", tail)]


def _shared(old: list[str], new: list[str]) -> int:
    """How many items the two lists start with in common."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))
