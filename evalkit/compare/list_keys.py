"""Finds what identifies the results in a list other than the ranked one, so that its versions align."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalkit import json_paths
from evalkit.grade.equality import same
from evalkit.model import Json

# Names of fields that may identify a result, the best first. The suite's own `key` comes before them.
_KEY_NAMES = (
    re.compile(r"url|link|href|uri"),
    re.compile(r"[_@]?id|guid|doi|sku"),
    re.compile(r"\w+_(url|link|id)|docid|docno|key|path|slug"),
    re.compile(r"title|name"),
)


class ListKeys(NamedTuple):
    """The key of each result in two versions of a list."""

    path: str  # of the key, inside a result
    before: list[Json]
    after: list[Json]

    def kept(self) -> Iterator[tuple[int, int]]:
        """Yield the old and the new index of each result that both have, paired by key and occurrence."""
        unpaired: dict[Json, deque[int]] = defaultdict(deque)
        for index, key in enumerate(self.before):
            unpaired[key].append(index)
        for index, key in enumerate(self.after):
            if unpaired[key]:
                yield unpaired[key].popleft(), index


def find_keys(before: list[Json], after: list[Json], suite_key: str | None) -> ListKeys | None:
    """Return the results' keys, or None where the two lists are best compared by position."""
    for path in _candidates((before or after)[0], suite_key):
        keys = ListKeys(path, _column(before, path), _column(after, path))
        if not (_can_identify(keys.before) and _can_identify(keys.after)):
            continue
        if _is_numbering(keys.before) and _is_numbering(keys.after):
            continue
        if not _is_only_renamed(keys, before, after):
            return keys
    return None


def _candidates(result: Json, suite_key: str | None) -> Iterator[str]:
    if suite_key:
        yield suite_key
    if isinstance(result, dict):
        for pattern in _KEY_NAMES:
            yield from (name for name in result if pattern.fullmatch(str(name).lower()))
    elif isinstance(result, list) and result and isinstance(result[0], str):  # as in [key, score]
        yield "0"


def _column(results: Sequence[Json], path: str) -> list[Json]:
    column = []
    for result in results:
        is_own_field = isinstance(result, dict) and path in result
        column.append(result[path] if is_own_field else json_paths.find(result, path)[1])
    return column


def _can_identify(keys: list[Json]) -> bool:
    """Say whether every result has a key, and at least half of the keys are distinct."""
    if not all(type(key) in (str, int) and key != "" for key in keys):
        return False
    return 2 * len(set(keys)) >= len(keys)


def _is_numbering(keys: list[Json]) -> bool:
    return keys in (list(range(len(keys))), list(range(1, len(keys) + 1)))


def _is_only_renamed(keys: ListKeys, before: list[Json], after: list[Json]) -> bool:
    """Say whether the same results have all got new keys, as where ids are random or URLs are rewritten."""
    if len(before) != len(after) or not set(keys.before).isdisjoint(keys.after):
        return False
    for old, new in zip(before, after, strict=True):
        rest = json_paths.without(old, keys.path)
        if not rest or not same(rest, json_paths.without(new, keys.path)):
            return False
    return True
