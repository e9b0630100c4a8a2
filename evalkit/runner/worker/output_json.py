"""Turns what a target returns into JSON, or says what would be lost and where."""

import gc
import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from evalkit.json_paths import Location
from evalkit.model import Json
from evalkit.runner.worker import output_types
from evalkit.runner.worker.output_forms import Fields, Named, Partial, Unstorable, type_name
from evalkit.runner.worker.output_objects import simplify
from evalkit.text import as_json, short_repr

MAX_DEPTH = 500

_SHALLOW_DEPTH = 100  # up to here, Python's usual recursion limit is enough
_FRAMES_PER_LEVEL = 8  # enough to convert a level here, and later to pickle it
_SCALAR_TYPES = frozenset({str, int, float, bool, type(None)})
_PLAIN_TYPES = _SCALAR_TYPES | {dict, list}
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep. Return flatter data"
_ORDER_KEY = "$order"


def to_json(value: object, types: dict[Location, str] | None = None) -> str:
    """Return a value as JSON text. Raise Unstorable if some part of it would be lost.

    `types` is given the names of the types that JSON does not show, by their locations.
    """
    # `json` goes first since it finds a circle, which `_is_plain` would follow.
    with suppress(TypeError, ValueError, RecursionError):
        text = json.dumps(value, ensure_ascii=False)
        if _is_plain(value):
            return text
    try:
        return as_json(_Converter({} if types is None else types).convert(value, depth=0))
    except RecursionError:
        raise Unstorable(_TOO_DEEP) from None


def _is_plain(value: object) -> bool:
    """Say whether a value is shallow, and has only JSON's own types and only text as keys."""
    level = [value]
    for _ in range(_SHALLOW_DEPTH):
        types = set(map(type, level))
        if types <= _SCALAR_TYPES:
            return True
        if not types <= _PLAIN_TYPES:
            return False
        if dict in types:
            keys = set().union(*[item for item in level if type(item) is dict])
            if not set(map(type, keys)) <= {str}:
                return False
        level = gc.get_referents(*level)  # the next level down, gathered in C
    return False


class _Converter:
    """Converts one value to plain data."""

    def __init__(self, types: dict[Location, str]) -> None:
        self._types = types
        self._location: list[str | int] = []
        self._open_ids: set[int] = set()  # of the values that the current one lies inside

    def convert(self, value: Any, depth: int) -> Json:
        """Return the plain data for a value that lies inside `depth` lists and mappings."""
        if type(value) in _SCALAR_TYPES:
            return value
        if id(value) in self._open_ids:
            raise Unstorable(f"this {type_name(value)} holds itself. Return data with no circular reference")
        self._open_ids.add(id(value))
        try:
            return self._convert_by_type(value, depth)
        finally:
            self._open_ids.remove(id(value))

    def _convert_by_type(self, value: Any, depth: int) -> Json:
        if type(value) is dict:
            return self._mapping(value.items(), depth)
        if type(value) is list:
            return self._children(enumerate(value), depth)
        if type(value) is Named:
            self._note_type(value.type_name)
            return self.convert(value.form, depth)
        if type(value) is Fields:
            return self._ordered_mapping(value, depth)
        if type(value) is Partial:
            plain = self.convert(value.form, depth)
            self._untyped()._require_attributes(value, plain, depth)
            return plain
        self._note_type(output_types.name_of(value))
        if type(value) is tuple:
            return self._children(enumerate(value), depth)
        if type(value) in (set, frozenset):
            return sorted(self._untyped()._children(enumerate(value), depth), key=as_json)
        return self.convert(simplify(value), depth)

    def _note_type(self, name: str) -> None:
        if name:  # the first is the object's own, and any later one that of a form on its way to JSON
            self._types.setdefault(tuple(self._location), name)

    def _untyped(self) -> "_Converter":
        """Return a converter for values that have no location of their own in the output."""
        converter = _Converter({})
        converter._open_ids = self._open_ids
        return converter

    def _children(self, items: Iterable[tuple[str | int, Any]], depth: int) -> list[Json]:
        """Convert what a list or a mapping holds. An error learns its place on the way out."""
        if depth == MAX_DEPTH:
            raise Unstorable(_TOO_DEEP)
        if depth == _SHALLOW_DEPTH:  # the limit stays raised, since the output has yet to be pickled
            sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_DEPTH * _FRAMES_PER_LEVEL))
        children = []
        for step, child in items:
            self._location.append(step)
            try:
                children.append(self.convert(child, depth + 1))
            except Unstorable as error:
                error.location.insert(0, step)
                raise
            self._location.pop()
        return children

    def _mapping(self, pairs: Iterable[tuple[Any, Any]], depth: int) -> dict[str, Json]:
        by_text = {}
        for key, child in pairs:
            text = key if type(key) is str else self._key_text(key, depth)
            if text in by_text:
                raise _repeated_key(text)
            by_text[text] = child
        return dict(zip(by_text, self._children(by_text.items(), depth), strict=True))

    def _ordered_mapping(self, fields: Fields, depth: int) -> dict[str, Json]:
        """Convert a mapping whose order counts. Keys are compared in any order, so it gets a list of them."""
        mapping = self._mapping(fields.pairs, depth)
        order = list(mapping)
        usual_order = sorted(order)
        if fields.by_count:
            order.sort(key=mapping.__getitem__, reverse=True)
            usual_order.sort(key=mapping.__getitem__, reverse=True)
        if order == usual_order:
            return mapping
        if _ORDER_KEY in mapping:
            raise _repeated_key(_ORDER_KEY)
        return {**mapping, _ORDER_KEY: order}

    def _key_text(self, key: object, depth: int) -> str:
        plain = self._untyped().convert(key, depth)
        if not isinstance(key, str):
            kind = output_types.name_of(key) or type_name(plain)
            self._note_type(f"dict by {kind}")
        if isinstance(plain, dict | list):
            raise Unstorable(f"a key or column name is of type {type_name(key)}. Make it text")
        return plain if isinstance(plain, str) else as_json(plain)

    def _require_attributes(self, partial: Partial, plain: Json, depth: int) -> None:
        """Raise unless each of an object's attributes is in its plain data, by its name or by its values."""
        attributes = partial.attributes
        if isinstance(plain, dict):
            attributes = {name: value for name, value in attributes.items() if name not in plain}
            plain = [value for name, value in plain.items() if name not in partial.attributes]
        if not attributes:
            return
        unclaimed = Counter(_scalars(plain))
        for name, value in attributes.items():
            needed = Counter(_scalars(self._children([(name, value)], depth)))
            if any(count > unclaimed[scalar] for scalar, count in needed.items()):
                raise Unstorable(f"`{name}` of this {partial.type_name} would be lost. {partial.advice}")
            unclaimed.subtract(needed)


def _repeated_key(text: str) -> Unstorable:
    return Unstorable(
        f"two keys or columns are both {short_repr(text)} in JSON, so one would be lost. Rename one"
    )


def _scalars(plain: Json) -> Iterator[str]:
    """Yield the JSON text of each scalar. Null, false, zero and empty text are as good as absent."""
    pending = [plain]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
        elif value:
            yield as_json(value)
