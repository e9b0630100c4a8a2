"""Finds the fields that differ between two versions of some values, with deepdiff."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from evalkit import hosting
from evalkit.compare.list_keys import ListKeys, find_keys
from evalkit.grade.equality import same
from evalkit.json_paths import WILDCARD, Location
from evalkit.model import FieldChange, Json

_ABSENT = object()
_EXACT_TYPES = (str, int, bool, type(None))  # `==` is right for two values of one of these


class Pair(NamedTuple):
    """Two versions of one value: of a result, or of what lies outside the ranked list."""

    before: Json
    after: Json
    key: Json = None  # of the ranked result
    prefix: Location = ()  # of its fields' `ignore` patterns
    path: Location = ()  # for a result in another list: where it is, as in `sources[KEY]`


class _Difference(NamedTuple):
    """One place where the two sides of a pair differ."""

    location: Location
    kind: Literal["changed", "added", "removed"]
    before: Json
    after: Json


class FieldFinder(NamedTuple):
    """Compares pairs of values by one suite's rules."""

    float_tolerance: float = 0.0
    aligns_lists: bool = False  # by the keys of their results, and not by position
    suite_key: str | None = None

    def changes(self, pairs: Sequence[Pair]) -> list[FieldChange]:
        """Return the changes in each pair, in the order of the pairs and then of their paths."""
        changes = []
        for pair, differences in zip(pairs, self._differences(pairs), strict=True):
            for difference in sorted(differences, key=_path_order):
                keys = self.keys_of(difference.before, difference.after)
                if keys:
                    changes += self._list_changes(pair, difference, keys)
                else:
                    changes.append(_field_change(pair, difference))
        return changes

    def keys_of(self, before: Json, after: Json) -> ListKeys | None:
        """Return the keys by which to align two values that differ, if they are lists of results."""
        if not (self.aligns_lists and isinstance(before, list) and isinstance(after, list)):
            return None
        return None if _is_one_field(before, after) else find_keys(before, after, self.suite_key)

    def _list_changes(self, pair: Pair, lists: _Difference, keys: ListKeys) -> list[FieldChange]:
        """Return one change for all that entered, left or moved, and then those in the kept results."""
        prefix = (*_pattern(pair, lists.location), WILDCARD)
        changes = []
        if keys.before != keys.after:
            path, pattern = _dotted((*pair.path, *lists.location)), _dotted((*prefix, keys.path))
            changes.append(FieldChange(pair.key, path, keys.before, keys.after, pattern, "keys"))
        *parents, name = (*pair.path, *lists.location) or ("",)
        kept = []
        for old, new in keys.kept():
            place = (*parents, f"{name}[{keys.after[new]}]")
            kept.append(Pair(lists.before[old], lists.after[new], pair.key, prefix, place))
        try:
            return changes + self.changes(kept)
        except RecursionError:
            return [_field_change(pair, lists)]

    def _differences(self, pairs: Sequence[Pair]) -> list[list[_Difference]]:
        """Return each pair's differences.

        deepdiff's cost is by the call, by the field and by a field's depth. So it gets one flat mapping, of
        only the fields that differ.
        """
        places: list[tuple[int, Location]] = []  # by number: a pair's index, and a place in that pair
        before, after = {}, {}
        for index, pair in enumerate(pairs):
            for location, old, new in self._unequal_parts(pair.before, pair.after):
                if old is not _ABSENT:
                    before[len(places)] = old
                if new is not _ABSENT:
                    after[len(places)] = new
                places.append((index, location))

        by_pair: list[list[_Difference]] = [[] for _ in pairs]
        for number, differences in enumerate(self._differences_by_place(before, after, len(places))):
            index, start = places[number]
            for location, kind, old, new in differences:
                by_pair[index].append(_Difference((*start, *location), kind, old, new))
        return by_pair

    def _unequal_parts(self, before: Json, after: Json) -> Iterator[tuple[Location, Json, Json]]:
        if not (isinstance(before, dict) and isinstance(after, dict)):
            if not same(before, after, self.float_tolerance):
                yield (), before, after
            return
        for name, old in before.items():
            new = after.get(name, _ABSENT)
            if type(old) in _EXACT_TYPES and type(old) is type(new) and old == new:
                continue
            if not same(old, new, self.float_tolerance):
                yield (name,), old, new
        for name in after.keys() - before.keys():
            yield (name,), _ABSENT, after[name]

    def _differences_by_place(
        self, before: dict[int, Json], after: dict[int, Json], count: int
    ) -> list[list[_Difference]]:
        found: list[list[_Difference]] = [[] for _ in range(count)]
        for (number, *location), kind, old, new in self._deepdiff(before, after):
            found[int(number)].append(_Difference(tuple(location), kind, old, new))
        for number, differences in enumerate(found):
            if not differences:  # `same` decides: a difference that deepdiff cannot place is still reported
                differences.append(_Difference((), "changed", before.get(number), after.get(number)))
        return found

    def _deepdiff(self, before: dict[int, Json], after: dict[int, Json]) -> list[_Difference]:
        if not (before or after):
            return []
        operator = _Operator(self)
        tree = _load_deepdiff().DeepDiff(
            before,
            after,
            view="tree",
            ignore_private_variables=False,  # or it skips keys such as `__typename`
            threshold_to_diff_deeper=0,  # or it reports objects that share few keys as one change
            zip_ordered_iterables=True,  # its other way with lists takes 1 and true for equal
            custom_operators=[operator],
        )
        differences = operator.changed
        for report_type, levels in tree.items():
            for level in levels:
                if report_type.endswith("_added"):
                    differences.append(_Difference(_location(level), "added", None, level.t2))
                else:
                    differences.append(_Difference(_location(level), "removed", level.t1, None))
        return differences


def _load_deepdiff() -> Any:
    """Import it only now, since that is slow and a run without changes never gets here."""
    from evalkit.capture.import_hooks import hidden

    # It loads these to compare their types, which JSON lacks. A program that calls our API may need that.
    with hidden(*(("numpy", "pandas", "polars", "pydantic") if hosting.is_command else ())):
        import deepdiff
    return deepdiff


class _Operator:
    """A deepdiff operator that puts our equality in place of its own, and gathers the changed values."""

    MAX_DEPTH = 50  # a value below this changes as a whole, since deepdiff recurses

    def __init__(self, finder: FieldFinder) -> None:
        self._finder = finder
        self.changed: list[_Difference] = []

    def match(self, level: Any) -> bool:
        """Apply to every pair of values but the two flat mappings."""
        return level.up is not None

    def give_up_diffing(self, level: Any, diff_instance: Any) -> bool:
        """Return True where deepdiff need not look inside the two values."""
        before, after = level.t1, level.t2
        if same(before, after, self._finder.float_tolerance):
            return True
        location = _location(level)
        if (
            len(location) > self.MAX_DEPTH
            or _is_one_field(before, after)
            or self._finder.keys_of(before, after)
        ):
            self.changed.append(_Difference(location, "changed", before, after))
            return True
        return False

    def normalize_value_for_hashing(self, parent: Any, obj: Any) -> Any:
        """Return the value as it is. deepdiff's interface asks for this method."""
        return obj


def _location(level: Any) -> Location:
    """Return where one of deepdiff's levels is. Its own `path` takes longer than the rest of the diff."""
    steps = []
    while level.up is not None:
        level = level.up
        steps.append((level.t1_child_rel or level.t2_child_rel).param)
    return tuple(reversed(steps))


def _is_one_field(before: Json, after: Json) -> bool:
    """Say whether values change as a whole: scalars, two types, and lists of scalars such as tags."""
    if isinstance(before, list) and isinstance(after, list):
        return not any(isinstance(item, dict | list) for item in (*before, *after))
    return not (isinstance(before, dict) and isinstance(after, dict))


def _field_change(pair: Pair, difference: _Difference) -> FieldChange:
    location, kind, before, after = difference
    path, pattern = _dotted((*pair.path, *location)), _dotted(_pattern(pair, location))
    return FieldChange(pair.key, path, before, after, pattern, kind)


def _pattern(pair: Pair, location: Location) -> Location:
    return (*pair.prefix, *[WILDCARD if isinstance(step, int) else step for step in location])


def _path_order(difference: _Difference) -> list[tuple[bool, str | int]]:
    """Return a sort key that never compares a list position with a name."""
    return [(isinstance(step, str), step) for step in difference.location]


def _dotted(steps: Iterable[str | int]) -> str:
    return ".".join(map(str, steps))
