"""What a batch look-up returned, key by key, and what it would return for other keys.

One answer does not show which item belongs to which key, or what orders the items. So every possible rule is
tried on further live answers, and a replay answers only where all the rules that are left agree.
"""

import json
import math
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from evalkit.cassette import function_values
from evalkit.cassette.function_values import TAG, Unstorable
from evalkit.model import Json

Key: TypeAlias = str  # as JSON text
Item: TypeAlias = tuple[Key, Json]  # a row, a value or a mapping's pair, with the key that it is for
_Path: TypeAlias = tuple[str | int, ...]

# The orders that items may come in.
AS_ASKED = "as asked"
AS_FIRST_ASKED = "as first asked"  # a key that is repeated counts once
OWN_ORDER = "own"  # the order of the keys has no effect

_MAPPING = "mapping"
_CONTAINERS = {"list": list, "tuple": tuple, "iterator": iter, _MAPPING: dict}
_MAX_KEY_DEPTH = 4
_MIN_VECTOR_LENGTH = 16
_NOISE = 1e-2  # relative to its length, a model's vector differs up to this much with the size of the batch


class Returned(NamedTuple):
    """One live answer, as encoded items."""

    container: str
    items: list[Json]

    @classmethod
    def of(cls, value: Any) -> "Returned":
        """Take a value apart. An iterator is used up."""
        if isinstance(value, dict):
            container, items = _MAPPING, list(map(list, value.items()))
        elif isinstance(value, Iterator):
            container, items = "iterator", list(value)
        elif isinstance(value, list) or type(value) is tuple:
            container, items = "list" if isinstance(value, list) else "tuple", list(value)
        elif type(value).__name__ == "ndarray" and value.ndim and len(value):
            container, items = "array", list(value)
        else:
            raise Unstorable(
                f"with `batch` it must return a dict, a list or an array, and not {type(value).__name__}"
            )
        return cls(container, json.loads(function_values.dump(items)))


class Answer(NamedTuple):
    """What is known about some keys. A key without an item is absent."""

    container: str
    orders: list[str]  # those that no live answer has ruled out
    asked: list[Key]
    items: list[Item]  # as they came for each key asked once

    @classmethod
    def load(cls, body: bytes) -> "Answer":
        """Read a response's body."""
        stored = json.loads(body)
        items = [(json.dumps(key), item) for key, item in stored["found"]]
        return cls(stored["returns"], stored["order"], list(map(json.dumps, stored["asked"])), items)

    def dump(self) -> bytes:
        """Return a response's body."""
        asked = list(map(json.loads, self.asked))
        found = [[json.loads(key), item] for key, item in self.items]
        return function_values.to_bytes(
            {"returns": self.container, "order": self.orders, "asked": asked, "found": found}
        )

    def items_for(self, keys: Sequence[Key]) -> list[Json] | None:
        """Return the items that a live call would give, or None if that is not known."""
        if not self.orders or not set(keys) <= set(self.asked):
            return None
        first, *others = (self.in_order(order, keys) for order in self.orders)
        return first if all(other == first for other in others) else None

    def in_order(self, order: str, keys: Sequence[Key]) -> list[Json]:
        """Return the items of some keys, if this is the order that they come in."""
        if order == OWN_ORDER:
            wanted = set(keys)
            return [item for key, item in self.items if key in wanted]
        by_key = self.by_key()
        return [item for key in (keys if order == AS_ASKED else distinct(keys)) for item in by_key[key]]

    def made_up_for(self, keys: Sequence[Key]) -> list[Json]:
        """Return items that let a stale case run to its end: an unknown key gets a copy of another's."""
        items = list(self.items)
        asked = set(self.asked)
        for model_key, model in self.items[:1]:
            for key in distinct([key for key in keys if key not in asked]):
                items.append((key, _with_key(model, json.loads(model_key), json.loads(key))))
        return self._replace(items=items).in_order(self.orders[0], keys)

    def by_key(self) -> defaultdict[Key, list[Json]]:
        """Return each key's items."""
        by_key = defaultdict(list)
        for key, item in self.items:
            by_key[key].append(item)
        return by_key

    def joined(self, other: "Answer") -> "Answer | None":
        """Return what both know, or None if nothing says where the items of one go among the other's."""
        orders = [order for order in self.orders if order in other.orders]
        known = set(self.asked)
        added = [(key, item) for key, item in other.items if key not in known]
        if self.container != other.container or not orders or (added and self.items and OWN_ORDER in orders):
            return None
        return Answer(self.container, orders, distinct([*self.asked, *other.asked]), self.items + added)

    def rebuild(self, items: list[Json]) -> Any:
        """Return items as the function does."""
        values = function_values.decode(items)
        if self.container == "array":
            import numpy

            return numpy.array(values)
        return _CONTAINERS[self.container](values)  # type: ignore[operator]


def distinct(keys: Sequence[Key]) -> list[Key]:
    """Return each key once, in order."""
    return list(dict.fromkeys(keys))


def learn(keys: list[Key], first: Returned) -> Generator[list[Key], tuple[list[Key], Returned], Answer]:
    """Work out which item is whose. It yields keys to look up, and is sent them as passed, with the answer.

    Each half of the keys is looked up backwards. That shows the order, a limit on the number of rows, and
    values that depend on the other keys.
    """
    unique, whole = (keys, first) if keys == distinct(keys) else (yield distinct(keys))
    answers = _checked(list(_possible_answers(unique, whole)), keys, first)
    backwards = unique[::-1]
    for half in (backwards[::2], backwards[1::2]) if len(unique) > 1 else ():
        if answers:
            answers = _checked(answers, *(yield half))
    if len(unique) > 1 and any(OWN_ORDER in each.orders and len(each.orders) > 1 for each in answers):
        answers = _checked(answers, *(yield backwards))
    for _ in range(len(answers)):  # as where a row holds its own key and its parent's
        if disputed := _disputed_key(answers):
            answers = _checked(answers, *(yield [disputed]))
    if not answers or any(other.items != answers[0].items for other in answers):
        raise Unstorable(
            "it cannot be recorded key by key. Its items do not show whose they are, or a key's items change "
            "with the other keys or from call to call. Have it return a dict by key, or rows that hold their "
            "keys, with no limit on their number. Or else remove `batch`"
        )
    return answers[0]


def _possible_answers(keys: list[Key], returned: Returned) -> Iterator[Answer]:
    """Yield an answer for each way to tell an item's key: by its position, or by a field that holds it."""
    container, items = returned
    orders = [AS_FIRST_ASKED, OWN_ORDER] if container == _MAPPING else [AS_ASKED, AS_FIRST_ASKED, OWN_ORDER]
    if len(keys) == 1 or not items:
        yield Answer(container, orders, keys, [(keys[0], item) for item in items])
        return
    if container != _MAPPING and len(items) == len(keys):
        yield Answer(container, orders, keys, list(zip(keys, items, strict=True)))
    by_label = {_label(json.loads(key)): key for key in keys}
    for path in [(0,)] if container == _MAPPING else _paths(items[0]):
        if _label(_at(items[0], path)) in by_label:
            owners = [by_label.get(_label(_at(item, path)), "") for item in items]
            if all(owners):
                yield Answer(container, orders, keys, list(zip(owners, items, strict=True)))


def _checked(answers: list[Answer], keys: list[Key], returned: Returned) -> list[Answer]:
    """Return the answers and their orders that would have given this live answer."""
    kept = []
    for answer in answers:
        orders = [order for order in answer.orders if _is_close(answer.in_order(order, keys), returned.items)]
        if orders and answer.container == returned.container:
            kept.append(answer._replace(orders=orders))
    return kept


def _disputed_key(answers: list[Answer]) -> Key | None:
    """Return a key that these answers give different items, if there is one."""
    for first, other in pairwise(map(Answer.by_key, answers)):
        for key in [*first, *other]:
            if first[key] != other[key]:
                return key
    return None


def _with_key(node: Json, old: Json, new: Json) -> Json:
    if node == old:
        return new
    if isinstance(node, dict):
        return {name: _with_key(child, old, new) for name, child in node.items()}
    if isinstance(node, list):
        return [_with_key(child, old, new) for child in node]
    return _label(new) if node == _label(old) else node


def _paths(node: Json, path: _Path = ()) -> Iterator[_Path]:
    yield path
    if len(path) < _MAX_KEY_DEPTH and isinstance(node, dict | list):
        for step, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _paths(child, (*path, step))


def _at(node: Json, path: _Path) -> Json:
    try:
        for step in path:
            node = node[step]
    except (LookupError, TypeError):
        return None
    return node


def _label(node: Json) -> str:
    """Return a key as text, since a key that is passed as "7" may come back as 7."""
    if isinstance(node, dict) and TAG in node:
        return _label(node["value"][1] if node[TAG] == "numpy" else node["value"])
    return node if isinstance(node, str) else json.dumps(node)


def _is_close(one: Json, other: Json) -> bool:
    """Say whether two values are equal, but for noise in vectors."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_close(one[key], other[key]) for key in one)
    if not (isinstance(one, list) and isinstance(other, list)):
        return bool(one == other or (one != one and other != other))  # NaN
    if len(one) != len(other):
        return False
    if one != other and _is_vector(one) and _is_vector(other):
        return math.dist(one, other) <= _NOISE * math.hypot(*one)
    return one == other or all(map(_is_close, one, other))


def _is_vector(items: list[Json]) -> bool:
    return len(items) >= _MIN_VECTOR_LENGTH and all(type(item) is float for item in items)
