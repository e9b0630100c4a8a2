"""Pairs the calls of two cassettes by the matching rule, so that `evalkit diff` can compare them."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import product

from evalkit.cassette.calls import Call
from evalkit.cassette.matching import endpoint_of, request_key, request_words
from evalkit.cassette.similar import similarity

_MAX_PAIRS_WEIGHED = 40_000  # for one endpoint; past this, changed requests pair up in order


def pair_calls(
    old: Sequence[Call], new: Sequence[Call], ignored: tuple[str, ...]
) -> list[tuple[Call | None, Call | None]]:
    """Return each new call with the old one that it takes the place of, then the old calls that are gone.

    Equal requests pair up in call order. The others pair up with the most similar at the same endpoint.
    """
    partners = _pair_equal(old, new, ignored)  # a new call's index → its old call's
    taken = set(partners.values())
    unpaired_old = _by_endpoint(old, skip=taken)
    for endpoint, new_indexes in _by_endpoint(new, skip=set(partners)).items():
        old_indexes = unpaired_old[endpoint]
        for old_index, new_index in _most_similar_first(old, old_indexes, new, new_indexes, ignored):
            if old_index not in taken and new_index not in partners:
                partners[new_index] = old_index
                taken.add(old_index)

    pairs: list[tuple[Call | None, Call | None]] = []
    for index, call in enumerate(new):
        partner = old[partners[index]] if index in partners else None
        pairs.append((partner, call))
    pairs += [(call, None) for index, call in enumerate(old) if index not in taken]
    return pairs


def _pair_equal(old: Sequence[Call], new: Sequence[Call], ignored: tuple[str, ...]) -> dict[int, int]:
    waiting: dict[tuple[str, str], deque[int]] = defaultdict(deque)
    for index, call in enumerate(old):
        waiting[call.engine, request_key(call.request, ignored)].append(index)
    partners = {}
    for index, call in enumerate(new):
        equal = waiting[call.engine, request_key(call.request, ignored)]
        if equal:
            partners[index] = equal.popleft()
    return partners


def _by_endpoint(calls: Sequence[Call], skip: set[int]) -> dict[object, list[int]]:
    indexes: dict[object, list[int]] = defaultdict(list)
    for index, call in enumerate(calls):
        if index not in skip:
            indexes[endpoint_of(call.engine, call.request)].append(index)
    return indexes


def _most_similar_first(
    old: Sequence[Call],
    old_indexes: list[int],
    new: Sequence[Call],
    new_indexes: list[int],
    ignored: tuple[str, ...],
) -> list[tuple[int, int]]:
    if not 1 < len(old_indexes) * len(new_indexes) <= _MAX_PAIRS_WEIGHED:
        return list(zip(old_indexes, new_indexes, strict=False))
    old_words = {index: request_words(old[index].request, ignored) for index in old_indexes}
    new_words = {index: request_words(new[index].request, ignored) for index in new_indexes}
    candidates = product(old_indexes, new_indexes)
    return sorted(candidates, key=lambda pair: -similarity(old_words[pair[0]], new_words[pair[1]]))
