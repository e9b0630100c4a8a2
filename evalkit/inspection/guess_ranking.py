"""Finds the ranked list in an engine's answer, and the field that identifies a result, with no setting."""

import re
from collections.abc import Iterator, Sequence

from evalkit.json_paths import Location
from evalkit.model import Json, Suite

_LISTS = re.compile(
    r".*(results?|hits|items?|entry|entries|docs|documents|matches|points)|data|organic|value"
)
# The better identity comes first.
_KEYS = [
    re.compile(pattern)
    for pattern in (
        r"url|link|@?href|uri",
        r"[_@]?id|guid|doi|(doc|document|page|paper|object|chunk|passage)_?(id|no)",
        r"\w+_?(url|link)|\w+_id|key|path|slug",
        r"title|name",
        r"index|text|content|page_content",
    )
]
_MODEL_LISTS = ("choices", "tool_calls", "messages", "parts")
_MODEL_PARTS = ("message", "reasoning", "function_call", "tool_use", "thinking")
_DEPTH = 6
_SAMPLE = 200  # results that are looked at to choose a key


def as_rankings(answers: Sequence[Json], suite: Suite) -> tuple[list[Json], Suite]:
    """The answers, and settings under which the comparator reads them as rankings, if they are."""
    found: dict[Location, list[list[Json]]] = {}
    for answer in answers:
        for steps, items in _lists(answer, ()):
            found.setdefault(steps, []).append(items)

    def promise(steps: Location) -> tuple[bool, bool, int]:
        name = next((step for step in reversed(steps) if isinstance(step, str)), "results")
        has_records = all(isinstance(items[0], dict) for items in found[steps])
        return bool(_LISTS.fullmatch(name.lower())), has_records, max(map(len, found[steps]))

    for steps in sorted(found, key=promise, reverse=True):
        key = _key(found[steps])
        is_named, has_records, _ = promise(steps)
        if key or is_named or not has_records:
            path = ".".join(map(str, steps)) or None
            return [_with_list(answer, steps) for answer in answers], suite._replace(results=path, key=key)
    return list(answers), suite._replace(results="\0", key=None)  # a path that leads nowhere


def _lists(node: Json, steps: Location) -> Iterator[tuple[Location, list[Json]]]:
    """Each list of records or of texts."""
    if len(steps) > _DEPTH or (steps and steps[-1] in _MODEL_LISTS):
        return
    if isinstance(node, dict):
        for name, child in node.items():
            yield from _lists(child, (*steps, name))
    elif isinstance(node, list) and node:
        if all(isinstance(item, dict) for item in node):
            if any(item.get("type") in _MODEL_PARTS for item in node):
                return
            yield steps, node
            if len(node) > 1 or _key([node]):
                return  # the lists inside a result are its authors or tags
        elif all(isinstance(item, str) for item in node):
            yield steps, node
        for index, child in enumerate(node[:4]):  # a batch of one query, or [query, titles, …]
            yield from _lists(child, (*steps, index))


def _key(sides: list[list[Json]]) -> str | None:
    rows = [[dict(_scalars(item)) for item in items[:_SAMPLE]] for items in sides]
    ranked = []
    for path in rows[0][0]:
        name = path.removesuffix(".#text").rpartition(".")[2].lower()
        worth = next((place for place, pattern in enumerate(_KEYS) if pattern.fullmatch(name)), None)
        columns = [[row.get(path) for row in side] for side in rows]
        if worth is None or any(None in column or 2 * len(set(column)) <= len(column) for column in columns):
            continue
        # An id that only counts the results, or is new in every answer, says nothing about them.
        counts = all(
            column in (list(range(len(column))), list(range(1, len(column) + 1))) for column in columns
        )
        is_fresh = not set(columns[0]).intersection(*columns[1:])
        repeats = any(len(set(column)) < len(column) for column in columns)
        ranked.append((counts, is_fresh, repeats, worth, path.count("."), path))
    return min(ranked)[-1] if ranked else None


def _scalars(item: Json, prefix: str = "") -> Iterator[tuple[str, str | int]]:
    for name, value in item.items() if isinstance(item, dict) else ():
        if type(value) in (str, int) and value != "":
            yield prefix + name, value
        elif not prefix:
            yield from _scalars(value, f"{name}.")


def _with_list(node: Json, steps: Location) -> Json:
    """Engines leave out a list that is empty, and XML cannot tell a list of one from its item."""
    if not steps:
        return [] if node is None else node
    step, rest = steps[0], steps[1:]
    if isinstance(node, dict) and isinstance(step, str):
        child = node.get(step, {} if rest else [])
        return {**node, step: [child] if isinstance(child, dict) and not rest else _with_list(child, rest)}
    return node
