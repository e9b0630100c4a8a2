"""How two outputs differ.

Ranked lists are aligned by key here. `field_changes.py` then looks into the pairs that differ.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import TypeAlias

from evalkit.compare.field_changes import FieldFinder, Pair
from evalkit.compare.key_order import order_changes
from evalkit.grade.equality import identical, same
from evalkit.grade.ranking import key_text, key_texts, locate, result_key, result_name
from evalkit.json_paths import WILDCARD, Location
from evalkit.model import Diff, FieldChange, Json, Move, Run, Suite

# A result's key as text. For a result without a key it is the whole content, in a tuple so that it
# cannot equal any key.
_Identity: TypeAlias = str | tuple[str]


def diff_outputs(before: Json, after: Json, suite: Suite, *, align_others: bool = True) -> Diff:
    """Return how two outputs differ. The caller drops the `ignore` paths first.

    Without `align_others`, only the ranked list is aligned by key, and other lists are compared by position.
    """
    if before == after and identical(before, after):  # `==` is too lax, but stops at the first difference
        return Diff()
    finder = FieldFinder(suite.float_tolerance, align_others, suite.key)
    old_location, old = locate(before, suite)
    location, new = locate(after, suite)
    if old is None or new is None or old_location != location:
        whole = [Pair(before, after)]
        return Diff(fields=(*finder.changes(whole), *order_changes(whole, results=location or None)))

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
        pairs.append(Pair(old[old_index], new[new_index], key, prefix=(*location, WILDCARD)))
    pairs.append(Pair(_without_list(before, location), _without_list(after, location)))
    return Diff(
        entered=tuple(entered),
        left=tuple(left),
        moved=tuple(moved),
        fields=(*finder.changes(pairs), *order_changes(pairs)),
        came_from=tuple(came_from),
    )


def is_same_output(before: Json, after: Json, suite: Suite) -> bool:
    """Say whether two outputs have no diff, without the cost of finding one."""
    if not same(before, after, suite.float_tolerance):
        return False
    return not diff_outputs(before, after, suite)  # a result's key must be equal even if it is a float


def diff_values(before: Json, after: Json) -> tuple[FieldChange, ...]:
    """Return the field changes between any two values, such as two requests."""
    return tuple(FieldFinder().changes([Pair(before, after)]))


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
