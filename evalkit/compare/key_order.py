"""Finds the mappings that are rankings, such as `{doc: score}`, and whose keys now come in another order.

The order of a record's keys is no difference. A mapping is taken for a ranking if it is the suite's
`results`, or if either version is sorted by its numbers.
"""

from collections.abc import Iterable, Iterator

from evalkit.compare.field_changes import Pair
from evalkit.grade.equality import identical
from evalkit.json_paths import Location
from evalkit.model import FieldChange, Json

_ORDER_KEY = "$order"  # a mapping that has it shows its order by itself
_RECORD_FIELDS = {"id", "rank", "score", "count", "total"}  # no ranking has a result of such a name


def order_changes(pairs: Iterable[Pair], results: Location | None = None) -> Iterator[FieldChange]:
    """Yield a change for each reordered ranking. `results` is the location of one that is known as such."""
    for pair in pairs:
        for location, before, after in _reorderings(pair.before, pair.after, results):
            path = ".".join(map(str, (*location, _ORDER_KEY)))
            yield FieldChange(pair.key, path, before, after, pattern="")


def _reorderings(
    before: Json, after: Json, results: Location | None
) -> Iterator[tuple[Location, Json, Json]]:
    """Yield each such ranking's location, and the keys that both versions have, in the order of each."""
    pending: list[tuple[Location, Json, Json]] = [((), before, after)]
    while pending:
        location, old, new = pending.pop()
        if type(old) is not type(new) or not isinstance(old, dict | list) or identical(old, new):
            continue
        if isinstance(old, list):
            pending += [((*location, index), *pair) for index, pair in enumerate(zip(old, new, strict=False))]
            continue
        old_keys, new_keys = [key for key in old if key in new], [key for key in new if key in old]
        is_reordered = old_keys != new_keys and _ORDER_KEY not in (*old, *new)
        if is_reordered and (location == results or _is_ranking(old, new)):
            yield location, old_keys, new_keys
        pending += [((*location, key), old[key], new[key]) for key in old_keys]


def _is_ranking(old: dict[str, Json], new: dict[str, Json]) -> bool:
    if [type(value) for value in old.values()] == [int, int]:  # any two are in some order
        first, second = old.values()
        return bool(first >= second) and _is_sorted_by_score(old)
    return _is_sorted_by_score(old) or _is_sorted_by_score(new)


def _is_sorted_by_score(mapping: dict[str, Json]) -> bool:
    """Say whether the values are numbers in order, or each holds one at the same place."""
    if not _RECORD_FIELDS.isdisjoint(mapping):
        return False
    values = list(mapping.values())
    rows = [dict(enumerate(value)) if isinstance(value, list) else value for value in values]
    if not all(isinstance(row, dict) for row in rows):
        return _are_numbers_in_order(values)
    return any(_are_numbers_in_order([row.get(field) for row in rows]) for field in rows[0])


def _are_numbers_in_order(values: list[Json]) -> bool:
    if not all(type(value) in (int, float) for value in values):
        return False
    return values in (sorted(values), sorted(values, reverse=True))
