"""Orders the changes that `evalkit diff` found, and totals them across files."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from evalkit.grade.ranking import key_text
from evalkit.inspection.file_diff import Change, FileChange, State
from evalkit.metric_kinds import improvement
from evalkit.model import Diff, Json, Move

_MAX_REPEATED_KEYS = 3


class EngineTotal(NamedTuple):
    """How one engine's rankings changed in all cassettes. It shows a document gained or lost altogether."""

    engine: str
    answers: int  # whose ranking changed
    diff: Diff  # the results that entered, left or moved in any of them
    often_entered: list[tuple[str, int]]  # the commonest keys that entered several, with how many
    often_left: list[tuple[str, int]]


def changes_worst_first(changes: Iterable[Change]) -> list[Change]:
    """Sort changes: by quality lost, then a changed request or outcome, then by the results affected."""
    return sorted(changes, key=_severity, reverse=True)


def cassettes_worst_first(files: Iterable[FileChange]) -> list[FileChange]:
    """Return the cassettes among the files. Those whose calls changed most come first."""
    cassettes = [file for file in files if file.kind == "cassette"]
    return sorted(cassettes, key=_file_severity, reverse=True)


def count_files(files: Iterable[FileChange]) -> Counter[tuple[str, State]]:
    """Count the files by their kind and state."""
    return Counter((file.kind, file.state) for file in files)


def totals_by_engine(cassettes: Iterable[FileChange]) -> list[EngineTotal]:
    """Return a total for each engine that changed a ranking, in the order of their names."""
    diffs = defaultdict(list)
    for file in cassettes:
        for change in file.changes:
            if change.is_ranking_changed:
                diffs[change.name].append(change.diff)
    return [_engine_total(engine, diffs[engine]) for engine in sorted(diffs)]


def _severity(change: Change) -> tuple[float, bool, int, int]:
    quality_lost = 0.0
    if change.suite and change.quality_changes:
        metric, before, after = change.quality_changes[0]
        quality_lost = -improvement(metric, after - before, change.suite)
    is_call_changed = bool(change.call and change.fields)
    diff = change.diff
    return quality_lost, is_call_changed, len(diff.entered) + len(diff.left), len(diff.moved)


def _file_severity(file: FileChange) -> tuple[bool, list[float]]:
    has_changed_calls = file.state == "changed" and bool(file.changes)
    severities = map(_severity, file.changes)
    totals = [sum(column) for column in zip(*severities, strict=True)]
    return has_changed_calls, totals


def _engine_total(engine: str, diffs: list[Diff]) -> EngineTotal:
    entered: list[Json] = []
    left: list[Json] = []
    moved: list[Move] = []
    for diff in diffs:
        entered += diff.entered
        left += diff.left
        moved += diff.moved
    return EngineTotal(
        engine=engine,
        answers=len(diffs),
        diff=Diff(tuple(entered), tuple(left), tuple(moved)),
        often_entered=_repeated_keys(entered),
        often_left=_repeated_keys(left),
    )


def _repeated_keys(keys: list[Json]) -> list[tuple[str, int]]:
    commonest = Counter(map(key_text, keys)).most_common(_MAX_REPEATED_KEYS)
    return [(key, times) for key, times in commonest if times > 1]
