"""Chooses and groups a case's differences for showing, alike in text and on the HTML page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from evalkit.grade.ranking_rows import RankingRow, ranking_rows
from evalkit.model import STALE_NOTES, Case, Diff, FieldChange, Finding, Json, Note, Result, Run, Suite
from evalkit.text import as_text, clip

CallNote: TypeAlias = tuple[str, str, tuple[FieldChange, ...]]  # its kind, its text, how the request changed

_LONG_VALUE = 40  # characters
_MAX_KEYS_NAMED = 2
_KEY_WIDTH = 60
_MIN_FIELDS_SHOWN = 4  # there is always room for this many different fields


def has_aligned_rankings(diff: Diff) -> bool:
    """Say whether the diff pairs the results of an old ranking with those of a new one."""
    return bool(diff.came_from or diff.left)


def view_ranking(result: Result | None, case: Case | None, suite: Suite) -> list[RankingRow]:
    """Return the ranking in a result's view. It is empty where there is none."""
    if result is None:
        return []
    return ranking_rows(result._replace(output=result.view), case, suite.for_view(result.view)) or []


def note_words(note: Note) -> str:
    """Return the kind of a note as a report words it."""
    return note.replace("_", " ")


def telling_findings(run: Run) -> list[Finding]:
    """Return a run's findings, but not the unplayed calls that are the old forms of its changed requests."""
    changed = {finding.engine for finding in run.findings if finding.note == "request_changed"}
    return [each for each in run.findings if not (each.note == "unplayed" and each.engine in changed)]


def call_notes(run: Run) -> list[CallNote]:
    """Return the notes on a run's calls, with those that make it stale first. Repeats are listed once."""
    repeats: dict[tuple[Note, str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(telling_findings(run), key=lambda finding: finding.note not in STALE_NOTES):
        text = finding.message
        if not text.startswith(finding.engine):
            text = f"{finding.engine}: {text}"
        repeats[finding.note, text, repr(finding.changes)].append(finding)

    notes = []
    for (note, text, _), findings in repeats.items():
        if len(findings) > 1:
            text += f" ({len(findings)} times)"
        notes.append((note_words(note), text, findings[0].changes))
    return notes


def texts_to_compare(change: FieldChange) -> tuple[str, str] | None:
    """Return both values as text, if the change reads better word by word than as two whole values."""
    value_type = type(change.before)
    if value_type is not type(change.after) or value_type not in (str, list):
        return None
    before = as_text(change.before)
    after = as_text(change.after)
    if not before or not after:
        return None
    is_long = max(len(before), len(after)) > _LONG_VALUE
    has_several_words = value_type is str and " " in before and " " in after
    if is_long or has_several_words:
        return before, after
    return None


def describe_keys(change: FieldChange, *, full: bool) -> str:
    """Say what entered, left and moved in a list other than the ranked one. `full` names every key."""
    entered, left, moved = _split_keys(change)
    parts = []
    for verb, keys in (("entered", entered), ("left", left)):
        names = [clip(str(key), _KEY_WIDTH) for key in keys[: None if full else _MAX_KEYS_NAMED]]
        if len(names) < len(keys):
            names.append("…")
        if keys:
            parts.append(f"{len(keys):,} {verb} ({', '.join(names)})")
    if moved:
        parts.append(f"{moved:,} moved")
    if moved and not (entered or left):
        pairs = zip(change.before, change.after, strict=True)
        rank = next(index for index, (old, new) in enumerate(pairs) if old != new)
        key = change.after[rank]
        parts[-1] += f" ({clip(str(key), _KEY_WIDTH)} {change.before.index(key, rank) + 1} → {rank + 1}, …)"
    return ", ".join(parts)


def _split_keys(change: FieldChange) -> tuple[list[Json], list[Json], int]:
    """Return the keys that entered a list, those that left it, and how many of the others moved."""
    before, after = Counter[Json](change.before), Counter[Json](change.after)
    entered, left = list((after - before).elements()), list((before - after).elements())
    in_place = sum(old == new for old, new in zip(change.before, change.after, strict=False))
    return entered, left, len(change.after) - len(entered) - in_place


def varied_fields(changes: Sequence[FieldChange], limit: int | None) -> list[FieldChange]:
    """Choose up to `limit` changes, from each field in turn, so that new scores do not hide a blank title."""
    if limit is None:
        return list(changes)
    limit_per_field = limit // _MIN_FIELDS_SHOWN
    seen: Counter[str] = Counter()
    candidates = []
    for index, change in enumerate(changes):
        seen[change.pattern] += 1
        turn = seen[change.pattern]
        if turn <= limit_per_field:
            candidates.append((turn, index))
    chosen = [index for _, index in sorted(candidates)[:limit]]
    return [changes[index] for index in sorted(chosen)]
