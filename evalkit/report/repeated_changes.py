"""Finds the one change or fault that many fields or cases share, so that a report tells it once."""

import math
from collections.abc import Hashable, Mapping, Sequence

from evalkit.model import Comparison, FieldChange
from evalkit.report.differences import telling_findings
from evalkit.text import as_json


def group_alike(changes: Sequence[FieldChange]) -> dict[Hashable, list[FieldChange]]:
    """Return the changes by what they do: the same edit to fields of the same name."""
    groups: dict[Hashable, list[FieldChange]] = {}
    for change in changes:
        groups.setdefault((field_name(change), change.kind, _edit(change)), []).append(change)
    return groups


def field_name(change: FieldChange) -> str:
    """Return the name of a changed field, without the place of the result that has it."""
    return change.pattern.rpartition("*.")[2]


def same_change_as(case: Comparison, told: Mapping[Hashable, str] | None) -> str | None:
    """Return a reason that points to earlier cases, if they have all of this one's changes.

    `told` has each edit that was shown, with the id of its case.
    """
    if not told:
        return None
    if (fault := fault_of(case)) in told:
        return f"as in {told[fault]}: {case.reasons[0]}"
    if not has_only_field_changes(case):
        return None
    edits = group_alike(case.diff.fields + case.view_diff.fields)
    if not all(edit in told for edit in edits):
        return None
    return f"the same change as in {', '.join(dict.fromkeys(told[edit] for edit in edits))}"


def fault_of(case: Comparison) -> Hashable:
    """Return what a case has in common with others that one edit made crash, or made stale, or else None."""
    if not (case.is_unusable and case.run) or case.repeats:
        return None
    findings = telling_findings(case.run)
    if not (case.run.error or findings) or not all(finding.changes for finding in findings):
        return None
    edits = {(each.engine, change.path, _edit(change)) for each in findings for change in each.changes}
    return case.reasons[0], case.run.error, frozenset(edits)


def has_only_field_changes(case: Comparison) -> bool:
    """Say whether a case has nothing to show but its changed fields."""
    if case.verdict != "changed" or case.hints or case.repeats or case.tool_diff:
        return False
    if case.status not in (None, "pass") or any(run.findings for run in case.runs):
        return False
    diffs = (case.diff, case.view_diff)
    return any(diffs) and not any(diff.entered or diff.left or diff.moved for diff in diffs)


def _edit(change: FieldChange) -> Hashable:
    before, after = change.before, change.after
    if change.kind in ("added", "removed"):
        return None
    if type(before) is not type(after):  # such as every score that became text, or null
        return type(before).__name__, type(after).__name__
    if isinstance(before, str):
        return _replaced_text(before, after)
    if isinstance(before, float) and before and math.isfinite(after / before):
        return f"{after / before - 1:.4g}"  # scaled alike
    return as_json(before), as_json(after)


def _replaced_text(before: str, after: str) -> tuple[str, str] | None:
    """Return the part that was taken out, and the part that was put in. None stands for a blanked text."""
    if not after:
        return None
    start = _shared_length(before, after)
    before, after = before[start:], after[start:]
    end = _shared_length(before[::-1], after[::-1])
    return before[: len(before) - end], after[: len(after) - end]


def _shared_length(one: str, other: str) -> int:
    """Count the characters that two texts start with alike."""
    unequal = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))
