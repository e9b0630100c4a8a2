"""Finds the ranked list in an engine's answer, and the field that identifies a result, with no setting."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from evalkit.json_paths import Location
from evalkit.model import Json, Suite

_Fields: TypeAlias = dict[str, str | int]  # of one result, by dotted path

_RESULT_LIST_NAME = re.compile(
    r".*(results?|hits|items?|entry|entries|docs|documents|matches|points|rows)|data|organic|value"
)
# Names of fields that may identify a result, the best first.
_KEY_NAMES = [
    re.compile(r"url|link|@?href|uri"),
    re.compile(r"[_@]?id|guid|doi|(doc|document|page|paper|object|chunk|passage)_?(id|no)"),
    re.compile(r"\w+_?(url|link)|\w+_id|key|path|slug"),
    re.compile(r"title|name"),
    re.compile(r"index|text|content|page_content"),
]
# A model's answer has lists too, which are not rankings. They have these names, or items of these types.
_MODEL_LIST_NAMES = ("choices", "tool_calls", "messages", "parts")
_SQL_LIST_NAMES = ("columns", "parameters", "notices", "earlier")  # and so has a database's
_MODEL_ITEM_TYPES = ("message", "reasoning", "function_call", "tool_use", "thinking")

_MAX_DEPTH = 6
_MAX_ITEMS_SEARCHED = 4  # of a list, for a ranking inside one of them
_MAX_RESULTS_SAMPLED = 200  # to choose a key


class RankingGuess(NamedTuple):
    """Where an answer's ranked list is, and which field identifies a result."""

    location: Location
    key: str | None

    def apply_to(self, suite: Suite) -> Suite:
        """Return the suite with the `results` and `key` settings that find this ranking."""
        path = ".".join(map(str, self.location))
        return suite._replace(results=path or None, key=self.key)

    def with_list(self, answer: Json) -> Json:
        """Return the answer with a list where the ranking belongs.

        Engines leave out a list that is empty, and XML cannot tell a list of one from its item.
        """
        return _with_list(answer, self.location)


def guess_ranking(answers: Sequence[Json]) -> RankingGuess | None:
    """Return the likeliest ranking in one or more versions of an answer, or None if they have none."""
    lists_at: dict[Location, list[list[Json]]] = defaultdict(list)
    for answer in answers:
        for location, items in _candidate_lists(answer, ()):
            lists_at[location].append(items)

    def likelihood(location: Location) -> tuple[bool, bool, int]:
        lists = lists_at[location]
        return _is_named_like_results(location), _hold_records(lists), max(map(len, lists))

    for location in sorted(lists_at, key=likelihood, reverse=True):
        key = _choose_key(lists_at[location])
        if key or _is_named_like_results(location) or not _hold_records(lists_at[location]):
            return RankingGuess(location, key)
    return None


def _is_named_like_results(location: Location) -> bool:
    for step in reversed(location):
        if isinstance(step, str):
            return bool(_RESULT_LIST_NAME.fullmatch(step.lower()))
    return True  # a list with no name is the answer itself, or in a list that is


def _hold_records(lists: list[list[Json]]) -> bool:
    return all(isinstance(items[0], dict) for items in lists)


def _candidate_lists(node: Json, location: Location) -> Iterator[tuple[Location, list[Json]]]:
    """Yield each list of records or of texts, with its location."""
    if len(location) > _MAX_DEPTH:
        return
    if location and location[-1] in _MODEL_LIST_NAMES + _SQL_LIST_NAMES:
        return
    if isinstance(node, dict):
        for name, child in node.items():
            yield from _candidate_lists(child, (*location, name))
    if not isinstance(node, list) or not node:
        return

    if all(isinstance(item, dict) for item in node):
        if any(item.get("type") in _MODEL_ITEM_TYPES for item in node):
            return
        yield location, node
        if len(node) > 1 or _choose_key([node]):
            return  # the lists inside a result are its authors or tags
    elif all(isinstance(item, str) for item in node):
        yield location, node
    # The ranking may be further in, as in a batch of one query, or in [query, titles, …].
    for index, child in enumerate(node[:_MAX_ITEMS_SEARCHED]):
        yield from _candidate_lists(child, (*location, index))


def _choose_key(lists: list[list[Json]]) -> str | None:
    """Return the path of the field that best identifies a result in every version of a list."""
    samples = []
    for items in lists:
        samples.append([_scalar_fields(item) for item in items[:_MAX_RESULTS_SAMPLED]])

    candidates = []
    for path in samples[0][0]:
        name_rank = _key_name_rank(path)
        if name_rank is None:
            continue
        columns = [_column(sample, path) for sample in samples]
        if all(map(_can_identify, columns)):
            depth = path.count(".")
            candidates.append((_flaws(columns), name_rank, depth, path))
    if not candidates:
        return None
    *_, best_path = min(candidates)
    return best_path


def _key_name_rank(path: str) -> int | None:
    """Return the position in `_KEY_NAMES` of the field's name, or None if it is not named like a key."""
    name = path.removesuffix(".#text").rpartition(".")[2].lower()
    for rank, pattern in enumerate(_KEY_NAMES):
        if pattern.fullmatch(name):
            return rank
    return None


def _column(sample: list[_Fields], path: str) -> list[Json]:
    return [fields.get(path) for fields in sample]


def _can_identify(column: list[Json]) -> bool:
    """Say whether every result has a value, and more than half of the values are distinct."""
    return None not in column and 2 * len(set(column)) > len(column)


def _flaws(columns: list[list[Json]]) -> tuple[bool, bool, bool]:
    """Return what speaks against a field as the key, the gravest first.

    An id that only numbers the results, or is new in every answer, says nothing about them.
    """
    only_numbers_results = all(map(_is_numbering, columns))
    is_new_every_time = not set(columns[0]).intersection(*columns[1:])
    has_repeats = any(len(set(column)) < len(column) for column in columns)
    return only_numbers_results, is_new_every_time, has_repeats


def _is_numbering(column: list[Json]) -> bool:
    from_zero = list(range(len(column)))
    from_one = list(range(1, len(column) + 1))
    return column in (from_zero, from_one)


def _scalar_fields(item: Json, prefix: str = "") -> _Fields:
    """Return a result's texts and integers by path, down to one level inside it."""
    fields: _Fields = {}
    if not isinstance(item, dict):
        return fields
    for name, value in item.items():
        if type(value) in (str, int) and value != "":
            fields[prefix + name] = value
        elif not prefix:
            fields.update(_scalar_fields(value, f"{name}."))
    return fields


def _with_list(node: Json, location: Location) -> Json:
    if not location:
        return [] if node is None else node
    step, rest = location[0], location[1:]
    if not (isinstance(node, dict) and isinstance(step, str)):
        return node
    if rest:
        child = _with_list(node.get(step, {}), rest)
    elif isinstance(node.get(step), dict):
        child = [node[step]]
    else:
        child = _with_list(node.get(step), ())
    return {**node, step: child}
