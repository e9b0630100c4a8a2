"""The `regex` assert: a search with Python's own `re`, under a time limit."""

import math
import re
import warnings

from evalkit.grade.asserts.check_process import CheckError, CheckProcess

TIME_LIMIT = 2.0  # seconds
_SAFE_STEPS = 50_000_000  # they take a small part of the limit, even on a slow machine
_MAX_CHOICES = 30  # with more than these, no text is short enough
# A repeated group, a back-reference, or verbose mode, which can hide either.
_UNBOUNDED = re.compile(r"\)[*+{]|\\[1-9]|\(\?P=|\(\?[a-zA-Z-]*x")
_COUNTED_REPEAT = re.compile(r"\{(?:[0-9]*,)?([0-9]{1,2})\}")


class TimeLimitedPattern:
    """A pattern that is searched for here where that is sure to be quick, and else in the check process."""

    def __init__(self, pattern: str, process: CheckProcess) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                self._compiled = re.compile(pattern)
        except (re.error, OverflowError, RecursionError, ValueError) as error:
            raise CheckError(f"not a valid pattern: {error}") from None
        self._process = process
        self._safe_length = _safe_text_length(pattern)

    def is_found_in(self, text: str) -> bool:
        """Say whether the pattern matches anywhere in the text. Raise CheckError if that takes too long."""
        if len(text) < self._safe_length:
            return self._compiled.search(text) is not None
        return self._process.call(TIME_LIMIT, _search, self._compiled.pattern, text)


def _safe_text_length(pattern: str) -> float:
    """Return a length below which no text can make the search take more than `_SAFE_STEPS`.

    The search can start at any character, and each open repeat can end at any. So each of these multiplies
    the work by the text's length. Each `?` and `|` doubles the work. A counted repeat, such as `{2,4}`,
    multiplies it by at most its count plus one.
    """
    counted_factors = [int(count) + 1 for count in _COUNTED_REPEAT.findall(pattern)]
    branches = pattern.count("?") + pattern.count("|")
    if branches + len(counted_factors) > _MAX_CHOICES or _UNBOUNDED.search(pattern):
        return 0
    all_repeats = pattern.count("*") + pattern.count("+") + pattern.count("{")
    open_repeats = all_repeats - len(counted_factors)
    fixed_factor = len(pattern) * math.prod(counted_factors) * 2**branches
    exponent = open_repeats + 1
    return float((_SAFE_STEPS / fixed_factor) ** (1 / exponent)) - 1


def _search(pattern: str, text: str) -> bool:
    with warnings.catch_warnings(action="ignore"):
        return re.search(pattern, text) is not None
