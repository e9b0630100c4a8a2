"""The one diff. Ranked lists are aligned by key here, and deepdiff gets only the pairs that differ."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from evalkit.compare.equality import identical, same
from evalkit.grade.ranking import key_text, key_texts, locate, result_key, result_name
from evalkit.json_paths import Location
from evalkit.model import Diff, FieldChange, Json, Move, Run, Suite

_Found: TypeAlias = tuple[Location, Literal["changed", "added", "removed"], Json, Json]


class _Pair(NamedTuple):
    key: Json
    prefix: Location  # of its fields' `ignore` patterns
    before: Json
    after: Json


def diff_outputs(before: Json, after: Json, suite: Suite) -> Diff:
    """How two outputs differ. The caller drops the `ignore` paths first."""
    if before == after and identical(before, after):  # `==` is too lax, but stops at the first difference
        return Diff()
    (old_steps, old), (steps, new) = locate(before, suite), locate(after, suite)
    if old is None or new is None or old_steps != steps:
        return Diff(fields=diff_values(before, after))

    sources = _align(old, new, suite)
    kept = {source: index for index, source in enumerate(sources) if source is not None}
    pairs = [
        _Pair(result_name(new, index, suite), (*steps, "*"), old[source], new[index])
        for source, index in _unlike(old, new, kept)
    ]
    pairs.append(_Pair(None, (), _without(before, steps), _without(after, steps)))
    return Diff(
        entered=tuple(
            result_name(new, index, suite) for index, source in enumerate(sources) if source is None
        ),
        left=tuple(result_name(old, index, suite) for index in range(len(old)) if index not in kept),
        moved=tuple(Move(result_name(new, to, suite), at + 1, to + 1) for at, to in kept.items() if at != to),
        fields=_fields(pairs),
        came_from=tuple(None if source is None else source + 1 for source in sources),
    )


def diff_values(before: Json, after: Json) -> tuple[FieldChange, ...]:
    """Field changes between any two values, such as two requests."""
    return _fields([_Pair(None, (), before, after)])


def with_request_changes(run: Run) -> Run:
    """Return the run with each of its findings saying how the request differs from the recorded one."""
    if not run.findings:
        return run
    findings = [each._replace(changes=diff_values(each.recorded, each.requested)) for each in run.findings]
    return run._replace(findings=tuple(findings))


def _align(old: list[Json], new: list[Json], suite: Suite) -> list[int | None]:
    """For each new result, the index of the old one that it is: by key and occurrence.

    Results without a key pair up by content, and those left over by order.
    """
    if (keys := key_texts(new, suite)) == key_texts(old, suite) and None not in keys:
        return list(range(len(new)))

    def identity(item: Json) -> str | tuple[str]:
        key = result_key(item, suite)
        return (key_text(item),) if key is None else key_text(key)

    waiting: dict[str | tuple[str], deque[int]] = defaultdict(deque)
    for index, item in enumerate(old):
        waiting[identity(item)].append(index)
    sources = [queue.popleft() if (queue := waiting.get(identity(item))) else None for item in new]
    spare = deque(sorted(i for name, queue in waiting.items() if isinstance(name, tuple) for i in queue))
    for index, item in enumerate(new):
        if spare and sources[index] is None and result_key(item, suite) is None:
            sources[index] = spare.popleft()
    return sources


def _unlike(old: list[Json], new: list[Json], places: dict[int, int]) -> Iterable[tuple[int, int]]:
    """The places whose results may differ. `==` is quick but lax, so all that it passed is checked."""
    equal = {at: to for at, to in places.items() if old[at] == new[to]}
    if not identical([old[at] for at in equal], [new[to] for to in equal.values()]):
        return places.items()
    return [(at, to) for at, to in places.items() if at not in equal]


def _without(node: Json, steps: Location) -> Json:
    if not steps:
        return None
    node = node.copy()
    node[steps[0]] = _without(node[steps[0]], steps[1:])
    return node


def _fields(pairs: Sequence[_Pair]) -> tuple[FieldChange, ...]:
    changes = []
    for pair in pairs:
        if same(pair.before, pair.after):
            continue
        whole: _Found = ((), "changed", pair.before, pair.after)
        try:
            found = sorted(_differences(pair.before, pair.after), key=_in_path_order)
        except RecursionError:
            found = []
        # `same` has the last word: a difference that deepdiff cannot place is still reported.
        for steps, kind, before, after in found or [whole]:
            pattern = (*pair.prefix, *("*" if isinstance(step, int) else step for step in steps))
            changes.append(FieldChange(pair.key, _dotted(steps), before, after, _dotted(pattern), kind))
    return tuple(changes)


def _differences(before: Json, after: Json) -> Iterator[_Found]:
    if isinstance(before, dict) and isinstance(after, dict):
        # Most changes are a score or a snippet, and deepdiff takes 0.2 ms to start.
        for name in before.keys() | after.keys():
            if name not in after:
                yield (name,), "removed", before[name], None
            elif name not in before:
                yield (name,), "added", None, after[name]
            elif not same(before[name], after[name]):
                for steps, kind, old, new in _nested(before[name], after[name]):
                    yield (name, *steps), kind, old, new
    else:
        yield from _nested(before, after)


def _nested(before: Json, after: Json) -> Iterator[_Found]:
    if _is_one_field(before, after):
        yield (), "changed", before, after
        return
    from deepdiff import DeepDiff

    tree = DeepDiff(
        before,
        after,
        view="tree",
        ignore_private_variables=False,
        threshold_to_diff_deeper=0,
        zip_ordered_iterables=True,  # its other way with lists takes 1 and true for equal
        custom_operators=[_Leaves()],
    )
    for report, levels in tree.items():
        for level in levels:
            steps = tuple(level.path(output_format="list"))
            if report.endswith("_added"):
                yield steps, "added", None, level.t2
            elif report.endswith("_removed"):
                yield steps, "removed", level.t1, None
            else:
                yield steps, "changed", level.t1, level.t2


def _is_one_field(before: Json, after: Json) -> bool:
    """Scalars, values of two types, and lists of scalars (tags, a vector) change as a whole."""
    if isinstance(before, list) and isinstance(after, list):
        return not any(isinstance(item, dict | list) for item in (*before, *after))
    return not (isinstance(before, dict) and isinstance(after, dict))


class _Leaves:
    """A deepdiff operator that puts our equality in place of its own, and skips what is equal."""

    def match(self, level: Any) -> bool:
        return True

    def give_up_diffing(self, level: Any, diff_instance: Any) -> bool:
        if same(level.t1, level.t2):
            return True
        if whole := _is_one_field(level.t1, level.t2):
            diff_instance.custom_report_result("values_changed", level)
        return whole

    def normalize_value_for_hashing(self, parent: Any, obj: Any) -> Any:
        return obj


def _in_path_order(found: _Found) -> list[tuple[bool, str | int]]:
    return [(isinstance(step, str), step) for step in found[0]]


def _dotted(steps: Location) -> str:
    return ".".join(map(str, steps))
