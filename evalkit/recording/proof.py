"""Whether a cassette replays to the output that the live run gave, and if not, what would settle it."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from evalkit.compare.diff import diff_outputs, with_request_changes
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Diff, FieldChange, Json, Run, Suite

_SKEWS = (
    0.0013,
    0.11,
    1.1,
)  # seconds; a larger one shows coarser fields, but may trip the program's deadlines
_TIME_WORD = re.compile(r"time|remaining|left|(_|\b)(ms|s|secs?|seconds|at)$", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e-?\d+)?")


class Mismatch(NamedTuple):
    """Why a replay is not the live run."""

    replayed: Run
    diff: Diff = Diff()
    ignore: tuple[str, ...] = ()  # what to add to these two settings
    ignore_request: tuple[str, ...] = ()


def doubt(suite: Suite, live: Run, replayed: Run, again: Callable[[float], Run]) -> Mismatch | None:
    """`again` replays the same cassette once more, with the clock put off by so many seconds."""
    if replayed.error or replayed.stale:
        replayed = with_request_changes(replayed)
        return Mismatch(replayed, ignore_request=_changing_request_fields(replayed))
    diff = _diff(suite, live, replayed)
    if any(map(_could_be_time, diff.fields)):
        timely = _fields_that_tell_time(suite, replayed, diff, again)
        diff = diff._replace(fields=tuple(field for field in diff.fields if _place(field) not in timely))
    if not diff:
        return None
    # Never the ranking: that is what the gate is there to watch.
    ranking = suite.results or "results"
    spared = ("", "*", ranking, *(f"{top}*.{key}" for top in ("", f"{ranking}.") for key in _keys(suite)))
    return Mismatch(replayed, diff, tuple(sorted({field.pattern for field in diff.fields} - set(spared))))


def _keys(suite: Suite) -> tuple[str, ...]:
    return (suite.key,) if suite.key else ("url", "id")


def _diff(suite: Suite, before: Run, after: Run) -> Diff:
    return diff_outputs(
        drop_ignored(before.output, suite.ignore), drop_ignored(after.output, suite.ignore), suite
    )


def _fields_that_tell_time(
    suite: Suite, replayed: Run, diff: Diff, again: Callable[[float], Run]
) -> set[str]:
    """Those that change when the clock is put off, and at no other time."""
    suspects = {_place(field) for field in diff.fields if _could_be_time(field)}
    suspects -= set(map(_place, _diff(suite, replayed, again(0.0)).fields))
    found: set[str] = set()
    for skew in _SKEWS:
        if found != suspects:
            found |= suspects.intersection(
                map(_place, filter(_ticks, _diff(suite, replayed, again(skew)).fields))
            )
    return found


def _ticks(field: FieldChange) -> bool:
    """A whole number that falls as time passes is the work that fitted in a budget: a real difference."""
    before, after = (_NUMBER.findall(json.dumps(value)) for value in (field.before, field.after))
    changed = [(old, new) for old, new in zip(before, after, strict=False) if old != new]
    falls = all(old.isdigit() and new.isdigit() and int(new) < int(old) for old, new in changed)
    return not falls or bool(_TIME_WORD.search(field.path))


def _place(field: FieldChange) -> str:
    return json.dumps([field.key, field.path])


def _could_be_time(field: FieldChange) -> bool:
    def without_numbers(value: Json) -> str:
        return _NUMBER.sub("0", json.dumps(value, ensure_ascii=False))

    return without_numbers(field.before) == without_numbers(field.after)


def _changing_request_fields(run: Run) -> tuple[str, ...]:
    changes = (
        field for finding in run.findings if finding.note == "request_changed" for field in finding.changes
    )
    return tuple(sorted({name for field in changes if (name := field.pattern.partition(".")[2])}))
