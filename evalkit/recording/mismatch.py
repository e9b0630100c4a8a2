"""Finds how a replay differs from its live run."""

import json
import re
from collections.abc import Callable, Iterable

from evalkit.compare.diff import diff_outputs, with_request_changes
from evalkit.compare.views import diff_views
from evalkit.grade.ignored_fields import ignored_fields
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Diff, FieldChange, Json, Result, Run, Suite
from evalkit.recording.results import Mismatch, MismatchKind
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
        return _differing(replayed, diff)
    if unstable:
        return _differing(replayed, unstable)._replace(between_replays=True)
    if other.plays != replayed.plays:
        return Mismatch("plays", replayed, between_replays=True)
    return None


def _differing(replayed: Run, diff: Diff) -> Mismatch:
    kind: MismatchKind = "ranking" if diff.entered or diff.left or diff.moved else "fields"
    return Mismatch(kind, replayed, diff)


def _diff_runs(suite: Suite, before: Run, after: Run) -> Diff:
    """Return how two runs' outputs differ, with the changes of their views as more fields."""
    old, new = _as_compared(suite, before), _as_compared(suite, after)
    # By position, so that an unstable id is one field to ignore, and not a list with other results.
    diff = diff_outputs(old.output, new.output, suite, align_others=False)
    view_diff = diff_views(old, new, suite, align_others=False)
    view_fields = view_diff.fields
    if view_diff.entered or view_diff.left or view_diff.moved:
        view_fields = (FieldChange(None, "", old.view, new.view, ""),)
    named = tuple(field._replace(path=f"(view) {field.path}".strip()) for field in view_fields)
    return diff._replace(fields=diff.fields + named)


def _as_compared(suite: Suite, run: Run) -> Result:
    output = drop_ignored(run.output, suite.ignore)
    if not suite.view:
        return Result(run.case, output)
    view = drop_ignored(run.view, suite.ignore)
    return Result(run.case, output, view=view, has_view=True, ignored=ignored_fields(run.output, output))


def _find_time_fields(
    suite: Suite, replayed: Run, suspects: set[str], skewed: Callable[[float], Run]
) -> set[str]:
    """Return those of the suspects that change when the clock is off."""
    confirmed: set[str] = set()
    for skew in _CLOCK_SKEWS:
        if confirmed == suspects:
            break
        moved = _diff_runs(suite, replayed, skewed(skew))
        confirmed |= suspects & _field_ids(filter(moves_like_time, moved.fields))
    return confirmed


def _differs_only_in_numbers(field: FieldChange) -> bool:
    return _NUMBER.sub("0", as_json(field.before)) == _NUMBER.sub("0", as_json(field.after))


def is_named_like_time(name: str) -> bool:
    """Say whether a field's name suggests that it holds a time or a duration."""
    return bool(_TIME_WORD.search(name))


def moves_like_time(field: FieldChange) -> bool:
    """Say whether a change that came of putting the clock off is that of a time.

    A whole number that falls as time passes is the work that fitted in a budget: a real difference.
    """
    if is_named_like_time(field.path):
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
