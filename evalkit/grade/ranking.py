"""Reads an output: drops its ignored paths, and finds its ranked list and each result's key.

A path is keys and list positions joined by dots. In `ignore`, `*` stands for any one of them.
"""

import json
from collections.abc import Sequence

from evalkit import json_paths
from evalkit.json_paths import Location
from evalkit.model import Json, Suite

TOP = 10  # the ranks that `ndcg` and `mrr` look at


def drop_ignored(output: Json, ignore: Sequence[str]) -> Json:
    """The output without those paths. Only the containers on the way to them are copied."""
    for path in ignore:
        output = json_paths.without(output, path)
    return output


def locate(output: Json, suite: Suite) -> tuple[Location, list[Json] | None]:
    """The way to the ranked list, and the list; None where the output has none."""
    if not suite.results and isinstance(output, list):
        return (), output
    steps, found = json_paths.find(output, suite.results or "results")
    return steps, found if isinstance(found, list) else None


def ranked_list(output: Json, suite: Suite) -> list[Json] | None:
    return locate(output, suite)[1]


def result_key(item: Json, suite: Suite) -> Json:
    """A result's identity, or None where it has none."""
    if not isinstance(item, dict | list):
        return item
    if suite.key:
        return (
            item[suite.key]
            if type(item) is dict and suite.key in item
            else json_paths.find(item, suite.key)[1]
        )
    if isinstance(item, list):
        return None
    url = item.get("url")
    return item.get("id") if url is None or url == "" else url


def key_text(key: Json) -> str:
    """A key as labels spell it, so that 12 and "12" are one result."""
    if isinstance(key, str):
        return key
    return str(key) if type(key) is int else json.dumps(key, ensure_ascii=False, sort_keys=True)


def key_texts(items: Sequence[Json], suite: Suite) -> list[str | None]:
    """Each result's key as text, or None where it has none."""
    name = suite.key or "url"
    keys: list[Json] = [item.get(name) if type(item) is dict else item for item in items]
    if all(keys) and set(map(type, keys)) == {str}:  # as nearly always
        return keys
    return [None if (key := result_key(item, suite)) is None else key_text(key) for item in items]


def label_keys(items: Sequence[Json], suite: Suite) -> list[str | None]:
    """The label that each rank can earn: None for a result with no key, and for a repeated one."""
    keys = key_texts(items, suite)
    if len(set(keys)) == len(keys):
        return keys
    first: dict[str | None, int] = {}
    return [key if first.setdefault(key, rank) == rank else None for rank, key in enumerate(keys)]


def result_name(items: Sequence[Json], index: int, suite: Suite) -> Json:
    """What reports call a result: its key, or else its rank."""
    key = result_key(items[index], suite)
    return f"#{index + 1}" if key is None else key
