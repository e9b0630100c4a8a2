"""Finds how a replay differs from its live run, and which `ignore` or `ignore_request` would settle it."""

import json
import re
from collections.abc import Callable, Iterable

from evalkit import json_paths
from evalkit.cassette.secrets.names import PLACEHOLDER
from evalkit.compare.diff import diff_outputs, with_request_changes
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Diff, FieldChange, Json, Run, Suite
from evalkit.recording.results import Mismatch
from evalkit.text import as_json

# In seconds. A larger one moves coarser fields too, but may trip the program's deadlines.
_CLOCK_SKEWS = (0.0013, 0.11, 1.1)
_TIME_WORD = re.compile(r"time|remaining|left|(_|\b)(ms|s|secs?|seconds|at)$", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e-?\d+)?")


def unfinished(replayed: Run) -> Mismatch:
    """Return the mismatch of a replay that is stale or has raised."""
    replayed = with_request_changes(replayed)
    return Mismatch(
        kind="stale" if replayed.stale else "error",
        replayed=replayed,
        ignore_request=_changed_request_fields(replayed),
        stand_ins=_stand_ins_in(replayed.error),
    )


def find_mismatch(
    suite: Suite, live: Run, replayed: Run, other: Run, skewed: Callable[[float], Run]
) -> Mismatch | None:
    """Return how a replay differs from the live run or from another replay, or None if it does not.

    Fields that only tell the time may differ from the live run's. `skewed` finds them: it replays the same
    cassette once more, with the clock off by so many seconds.
    """
    unstable = _diff_runs(suite, other, replayed)
    diff = _diff_runs(suite, live, replayed)
    suspects = _field_ids(filter(_differs_only_in_numbers, diff.fields)) - _field_ids(unstable.fields)
    time_fields = _find_time_fields(suite, replayed, suspects, skewed)
    diff = diff._replace(fields=tuple(field for field in diff.fields if _field_id(field) not in time_fields))
    if diff:
        return _differing(suite, replayed, diff)
    if unstable:
        return _differing(suite, replayed, unstable)._replace(between_replays=True)
    if other.plays != replayed.plays:
        return Mismatch("plays", replayed, between_replays=True)
    return None


def _differing(suite: Suite, replayed: Run, diff: Diff) -> Mismatch:
    return Mismatch(
        kind="ranking" if diff.entered or diff.left or diff.moved else "fields",
        replayed=replayed,
        diff=diff,
        ignore=_paths_to_ignore(suite, diff),
        stand_ins=_stand_ins_in(diff),
    )


def _diff_runs(suite: Suite, before: Run, after: Run) -> Diff:
    before_output = drop_ignored(before.output, suite.ignore)
    after_output = drop_ignored(after.output, suite.ignore)
    return diff_outputs(before_output, after_output, suite)


def _stand_ins_in(value: object) -> tuple[str, ...]:
    return tuple(PLACEHOLDER.findall(str(value)))


def _changed_request_fields(run: Run) -> tuple[str, ...]:
    names = set()
    for finding in run.findings:
        for change in finding.changes:
            _, _, name = change.pattern.partition(".")  # after "query", "headers" or "body"
            if name:
                names.add(name)
    return tuple(sorted(names))


def _paths_to_ignore(suite: Suite, diff: Diff) -> tuple[str, ...]:
    """Return the changed fields' paths, but none that would hide the ranking, which the gate must see."""
    keys = _dotted_spellings(suite.key) if suite.key else ["url", "id"]
    protected = {"", "*"}
    for ranking in _dotted_spellings(suite.results or "results"):
        protected.add(ranking)
        for key in keys:
            protected |= {f"*.{key}", f"{ranking}.*.{key}"}
    changed = {field.pattern for field in diff.fields}
    return tuple(sorted(changed - protected))


def _dotted_spellings(setting: str) -> list[str]:
    return [".".join(path) for path in json_paths.meanings(setting)]


def _find_time_fields(
    suite: Suite, replayed: Run, suspects: set[str], skewed: Callable[[float], Run]
) -> set[str]:
    """Return those of the suspects that change when the clock is off."""
    confirmed: set[str] = set()
    for skew in _CLOCK_SKEWS:
        if confirmed == suspects:
            break
        moved = _diff_runs(suite, replayed, skewed(skew))
        confirmed |= suspects & _field_ids(filter(_moves_like_time, moved.fields))
    return confirmed


def _differs_only_in_numbers(field: FieldChange) -> bool:
    return _NUMBER.sub("0", as_json(field.before)) == _NUMBER.sub("0", as_json(field.after))


def _moves_like_time(field: FieldChange) -> bool:
    """A whole number that falls as time passes is the work that fitted in a budget: a real difference."""
    if _TIME_WORD.search(field.path):
        return True
    for old, new in zip(_numbers_in(field.before), _numbers_in(field.after), strict=False):
        is_falling_count = old.isdigit() and new.isdigit() and int(new) < int(old)
        if old != new and not is_falling_count:
            return True
    return False


def _numbers_in(value: Json) -> list[str]:
    return _NUMBER.findall(json.dumps(value))


def _field_id(field: FieldChange) -> str:
    return json.dumps([field.key, field.path])


def _field_ids(fields: Iterable[FieldChange]) -> set[str]:
    return set(map(_field_id, fields))
