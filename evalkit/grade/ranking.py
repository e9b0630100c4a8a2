"""Reads an output: drops its ignored paths, and finds its ranked list and each result's key.

A path is keys and list positions joined by dots. In `ignore`, `*` stands for any one of them.
"""

import json
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from evalkit.model import Json, Suite

Steps: TypeAlias = tuple[str | int, ...]
TOP = 10  # the ranks that `ndcg` and `mrr` look at


def drop_ignored(output: Json, ignore: Sequence[str]) -> Json:
    """The output without those paths. Only the containers on the way to them are copied."""
    for path in ignore:
        output = _drop(output, path)
    return output


def _drop(node: Json, path: str) -> Json:
    if not isinstance(node, dict | list):
        return node
    if path == "*":
        return type(node)()
    if path.startswith("*."):
        if isinstance(node, list):
            return [_drop(item, path[2:]) for item in node]
        return {name: _drop(value, path[2:]) for name, value in node.items()}
    for step, rest in list(_first_steps(node, path)):
        node = node.copy()
        if rest is not None:
            node[step] = _drop(node[step], rest)
        elif isinstance(node, dict):
            del node[step]
        else:
            node[step] = None  # not removed: its neighbours keep their positions
    return node


def _first_steps(node: Json, path: str) -> Iterator[tuple[str | int, str | None]]:
    """Each way into `node` that `path` can mean, with the rest of the path. A key may itself hold dots."""
    if isinstance(node, dict):
        if path in node:
            yield path, None
        dot = -1
        while (dot := path.find(".", dot + 1)) >= 0:
            if path[:dot] in node:
                yield path[:dot], path[dot + 1 :]
    elif isinstance(node, list):
        first, more, rest = path.partition(".")
        if first.isdecimal() and int(first) < len(node):
            yield int(first), rest if more else None


def _find(node: Json, path: str) -> tuple[Steps, Json]:
    for step, rest in _first_steps(node, path):
        if rest is None:
            return (step,), node[step]
        steps, value = _find(node[step], rest)
        if steps:
            return (step, *steps), value
    return (), None


def locate(output: Json, suite: Suite) -> tuple[Steps, list[Json] | None]:
    """The way to the ranked list, and the list; None where the output has none."""
    if not suite.results and isinstance(output, list):
        return (), output
    steps, found = _find(output, suite.results or "results")
    return steps, found if isinstance(found, list) else None


def ranked_list(output: Json, suite: Suite) -> list[Json] | None:
    return locate(output, suite)[1]


def result_key(item: Json, suite: Suite) -> Json:
    """A result's identity, or None where it has none."""
    if not isinstance(item, dict | list):
        return item
    if suite.key:
        return item[suite.key] if type(item) is dict and suite.key in item else _find(item, suite.key)[1]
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
