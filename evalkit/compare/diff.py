"""How two outputs differ.

Ranked lists are aligned by key here. deepdiff then finds the changed fields in the pairs that differ.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from evalkit.compare.equality import identical, same
from evalkit.grade.ranking import key_text, key_texts, locate, result_key, result_name
from evalkit.json_paths import WILDCARD, Location
from evalkit.model import Diff, FieldChange, Json, Move, Run, Suite

# A result's key as text. For a result without a key it is the whole content, in a tuple so that it
# cannot equal any key.
_Identity: TypeAlias = str | tuple[str]


class _Pair(NamedTuple):
    """Two versions of one value: of a result, or of what lies outside the ranked list."""

    before: Json
    after: Json
    key: Json = None  # of the result
    prefix: Location = ()  # of its fields' `ignore` patterns


class _Difference(NamedTuple):
    """One place where the two sides of a pair differ."""

    location: Location
    kind: Literal["changed", "added", "removed"]
    before: Json
    after: Json


def diff_outputs(before: Json, after: Json, suite: Suite) -> Diff:
    """Return how two outputs differ. The caller drops the `ignore` paths first."""
    if before == after and identical(before, after):  # `==` is too lax, but stops at the first difference
        return Diff()
    old_location, old = locate(before, suite)
    location, new = locate(after, suite)
    if old is None or new is None or old_location != location:
        return Diff(fields=_field_changes([_Pair(before, after)], suite.float_tolerance))

    entered = []
    moved = []
    came_from: list[int | None] = []
    kept = {}  # old index → new index
    for new_index, old_index in enumerate(_align(old, new, suite)):
        if old_index is None:
            entered.append(result_name(new, new_index, suite))
            came_from.append(None)
            continue
        kept[old_index] = new_index
        came_from.append(old_index + 1)
        if old_index != new_index:
            moved.append(Move(result_name(new, new_index, suite), old_index + 1, new_index + 1))
    left = [result_name(old, index, suite) for index in range(len(old)) if index not in kept]

    pairs = []
    for old_index, new_index in _possibly_changed(old, new, kept):
        key = result_name(new, new_index, suite)
        pairs.append(_Pair(old[old_index], new[new_index], key, prefix=(*location, WILDCARD)))
    pairs.append(_Pair(_without_list(before, location), _without_list(after, location)))
    return Diff(
        entered=tuple(entered),
        left=tuple(left),
        moved=tuple(moved),
        fields=_field_changes(pairs, suite.float_tolerance),
        came_from=tuple(came_from),
    )


def is_same_output(before: Json, after: Json, suite: Suite) -> bool:
    """Say whether two outputs have no diff, without the cost of finding one."""
    if not same(before, after, suite.float_tolerance):
        return False
    return not diff_outputs(before, after, suite)  # a result's key must be equal even if it is a float


def diff_values(before: Json, after: Json) -> tuple[FieldChange, ...]:
    """Return the field changes between any two values, such as two requests."""
    return _field_changes([_Pair(before, after)], float_tolerance=0.0)


def with_request_changes(run: Run) -> Run:
    """Return the run with each of its findings saying how the request differs from the recorded one."""
    if not run.findings:
        return run
    findings = []
    for finding in run.findings:
        changes = diff_values(finding.recorded, finding.requested)
        findings.append(finding._replace(changes=changes))
    return run._replace(findings=tuple(findings))


def _align(old: list[Json], new: list[Json], suite: Suite) -> list[int | None]:
    """Return the index that each new result had in the old list, or None for one that entered.

    Results pair up by key and occurrence. Those without a key pair up by content, and then by order.
    """
    keys = key_texts(new, suite)
    old_keys = key_texts(old, suite)
    if keys == old_keys and None not in keys:
        return list(range(len(new)))
    # Where results are known by their content, as in a vector, float noise must not make them other results.
    are_known_by_content = keys == old_keys or all(type(result) in (int, float) for result in new)
    if are_known_by_content and same(old, new, suite.float_tolerance):
        return list(range(len(new)))

    unpaired: dict[_Identity, deque[int]] = defaultdict(deque)
    for index, result in enumerate(old):
        unpaired[_identity(result, suite)].append(index)
    old_indexes: list[int | None] = []
    for result in new:
        candidates = unpaired.get(_identity(result, suite))
        old_indexes.append(candidates.popleft() if candidates else None)

    keyless: list[int] = []
    for identity, indexes in unpaired.items():
        if isinstance(identity, tuple):
            keyless.extend(indexes)
    spare = deque(sorted(keyless))
    for index, result in enumerate(new):
        if spare and old_indexes[index] is None and result_key(result, suite) is None:
            old_indexes[index] = spare.popleft()
    return old_indexes


def _identity(result: Json, suite: Suite) -> _Identity:
    key = result_key(result, suite)
    if key is None:
        return (key_text(result),)
    return key_text(key)


def _possibly_changed(old: list[Json], new: list[Json], kept: dict[int, int]) -> Iterable[tuple[int, int]]:
    """Return the old and the new index of each kept result that may have changed."""
    unequal = []
    equal_before = []
    equal_after = []
    for old_index, new_index in kept.items():
        if old[old_index] == new[new_index]:
            equal_before.append(old[old_index])
            equal_after.append(new[new_index])
        else:
            unequal.append((old_index, new_index))
    # `==` is quick but takes 1 for true, so all that it passed is checked again, in one call.
    if identical(equal_before, equal_after):
        return unequal
    return kept.items()


def _without_list(value: Json, location: Location) -> Json:
    """Return a copy of an output with None in place of its ranked list."""
    if not location:
        return None
    step = location[0]
    value = value.copy()
    value[step] = _without_list(value[step], location[1:])
    return value


def _field_changes(pairs: Sequence[_Pair], float_tolerance: float) -> tuple[FieldChange, ...]:
    changes = []
    for pair in pairs:
        if same(pair.before, pair.after, float_tolerance):
            continue
        # One call for all the pairs is slower: deepdiff's cost for each field grows with the field's depth.
        differences = _find_differences(pair.before, pair.after, float_tolerance)
        if not differences:  # `same` decides: a difference that deepdiff cannot place is still reported
            differences = [_Difference((), "changed", pair.before, pair.after)]
        for difference in sorted(differences, key=_path_order):
            changes.append(_field_change(pair, difference))
    return tuple(changes)


def _field_change(pair: _Pair, difference: _Difference) -> FieldChange:
    pattern = list(pair.prefix)
    for step in difference.location:
        pattern.append(WILDCARD if isinstance(step, int) else step)
    return FieldChange(
        key=pair.key,
        path=_dotted(difference.location),
        before=difference.before,
        after=difference.after,
        pattern=_dotted(pattern),
        kind=difference.kind,
    )


def _find_differences(before: Json, after: Json, float_tolerance: float) -> list[_Difference]:
    """Return the differences that deepdiff finds inside two values. It finds none in values too deep."""
    if _is_one_field(before, after):
        return []
    from deepdiff import DeepDiff  # slow to import, and a run without changes never gets here

    try:
        tree = DeepDiff(
            before,
            after,
            view="tree",
            ignore_private_variables=False,  # or it skips keys such as `__typename`
            threshold_to_diff_deeper=0,  # or it reports objects that share few keys as one change
            zip_ordered_iterables=True,  # its other way with lists takes 1 and true for equal
            custom_operators=[_EqualityOperator(float_tolerance)],
        )
    except RecursionError:
        return []
    differences = []
    for report_type, levels in tree.items():
        for level in levels:
            differences.append(_read_level(report_type, level))
    return differences


def _read_level(report_type: str, level: Any) -> _Difference:
    """Convert one entry of deepdiff's tree view."""
    location = tuple(level.path(output_format="list"))
    if report_type.endswith("_added"):
        return _Difference(location, "added", None, level.t2)
    if report_type.endswith("_removed"):
        return _Difference(location, "removed", level.t1, None)
    return _Difference(location, "changed", level.t1, level.t2)


def _is_one_field(before: Json, after: Json) -> bool:
    """Say whether values change as a whole: scalars, two types, and lists of scalars such as tags."""
    if isinstance(before, list) and isinstance(after, list):
        return not any(isinstance(item, dict | list) for item in (*before, *after))
    return not (isinstance(before, dict) and isinstance(after, dict))


class _EqualityOperator:
    """A deepdiff operator that puts our equality in place of its own, and skips what is equal."""

    def __init__(self, float_tolerance: float) -> None:
        self._float_tolerance = float_tolerance

    def match(self, level: Any) -> bool:
        """Apply to every pair of values."""
        return True

    def give_up_diffing(self, level: Any, diff_instance: Any) -> bool:
        """Return True where deepdiff need not look inside the two values."""
        if same(level.t1, level.t2, self._float_tolerance):
            return True
        if _is_one_field(level.t1, level.t2):
            diff_instance.custom_report_result("values_changed", level)
            return True
        return False

    def normalize_value_for_hashing(self, parent: Any, obj: Any) -> Any:
        """Return the value as it is. deepdiff's interface asks for this method."""
        return obj


def _path_order(difference: _Difference) -> list[tuple[bool, str | int]]:
    """Return a sort key that never compares a list position with a name."""
    return [(isinstance(step, str), step) for step in difference.location]


def _dotted(steps: Iterable[str | int]) -> str:
    return ".".join(map(str, steps))
