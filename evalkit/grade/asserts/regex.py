"""Searching with Python's own `re`, under a time limit."""

import math
import re
import warnings
from collections.abc import Callable

from evalkit.grade.asserts.check_process import CheckError, CheckProcess

SECONDS = 2.0
_SAFE_STEPS = 50_000_000  # a small part of the limit, even on a slow machine
# A repeated group, a back-reference, or verbose mode, which can hide either.
_UNBOUNDED = re.compile(r"\)[*+{]|\\[1-9]|\(\?P=|\(\?[a-zA-Z-]*x")
_COUNTED = re.compile(r"\{(?:[0-9]*,)?([0-9]{1,2})\}")


def searcher(pattern: str, helper: CheckProcess) -> Callable[[str], bool]:
    """Searches here where that is sure to be quick, and in the helper where it is not."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise CheckError(f"not a valid pattern: {error}") from None
    longest = _longest_safe_text(pattern)

    def search(text: str) -> bool:
        if len(text) < longest:
            return compiled.search(text) is not None
        return helper.call(SECONDS, _search, pattern, text)

    return search


def _longest_safe_text(pattern: str) -> float:
    """The search's start and each repeat can end at any character; each `?` and `|` doubles the ways.

    A counted repeat, such as `{2,4}`, multiplies the work by at most its count plus one.
    """
    counts = [int(most) + 1 for most in _COUNTED.findall(pattern)]
    forks = pattern.count("?") + pattern.count("|")
    if forks + len(counts) > 30 or _UNBOUNDED.search(pattern):
        return 0
    repeats = 1 + sum(map(pattern.count, "*+{")) - len(counts)
    return float((_SAFE_STEPS / (len(pattern) * math.prod(counts) << forks)) ** (1 / repeats)) - 1


def _search(pattern: str, text: str) -> bool:
    with warnings.catch_warnings(action="ignore"):
        return re.search(pattern, text) is not None
