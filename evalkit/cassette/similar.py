"""Finds the recorded request that is most like a changed one, in a time that their number does not raise."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, islice

_MAX_WEIGHED = 64


def similarity(words: set[str], other_words: set[str]) -> float:
    """Return the share of two requests' words that both have."""
    shared = len(words & other_words)
    return shared / (len(words) + len(other_words) - shared)


class SimilarRequests:
    """Requests by number, each as its words. Of two that are equally similar, the one given first wins."""

    def __init__(self, requests: Mapping[int, set[str]]) -> None:
        self._words = dict(requests)
        self._ranks = {number: rank for rank, number in enumerate(requests)}
        self._with_word: dict[str, dict[int, None]] = defaultdict(dict)
        for number, words in requests.items():
            for word in words:
                self._with_word[word][number] = None

    def nearest(self, words: set[str]) -> int | None:
        """Return the number of the most similar request, if any is left."""
        candidates = sorted(self._candidates(words), key=self._ranks.__getitem__)
        return max(candidates, key=lambda number: similarity(self._words[number], words), default=None)

    def remove(self, number: int) -> None:
        """Leave a request out from now on."""
        for word in self._words.pop(number):
            del self._with_word[word][number]

    def _candidates(self, words: set[str]) -> set[int]:
        """Return all of a few requests. Of many, return those that have the rarest of these words."""
        if len(self._words) <= _MAX_WEIGHED:
            return set(self._words)
        holders = sorted((self._with_word[word] for word in sorted(words & self._with_word.keys())), key=len)
        return set(islice(chain(*holders, self._words), _MAX_WEIGHED))
