"""Compares what the suite's `view` made of two outputs."""

from evalkit.compare.diff import diff_outputs, is_same_output
from evalkit.grade.equality import identical
from evalkit.grade.metrics import json_size
from evalkit.metric_kinds import LATENCY, describe_change
from evalkit.model import Diff, Json, Result, Run, Suite

_LONGEST_NUMBER = 24  # bytes
_VIEW_BYTES_PER_IGNORED_BYTE = 2  # how much longer a view may spell an ignored field than JSON does


def diff_views(before: Result, after: Result, suite: Suite, *, align_others: bool = True) -> Diff:
    """Return how two results' views differ. They do not where either result has none."""
    if not (before.has_view and after.has_view):
        return Diff()
    old_view = _old_view(before, after, suite)
    return diff_outputs(old_view, after.view, suite.for_view(after.view), align_others=align_others)


def is_same_view(before: Result, after: Result, suite: Suite) -> bool:
    """Say whether both results have a view and no diff between the two, or neither has one."""
    if not (before.has_view and after.has_view):
        return before.has_view == after.has_view
    return is_same_output(_old_view(before, after, suite), after.view, suite.for_view(after.view))


def _old_view(before: Result, after: Result, suite: Suite) -> Json:
    """Return the old view as it would spell today's ignored fields and float noise."""
    if identical(before.view, after.view):
        return before.view
    from evalkit.compare.spellings import respelled_view  # a run without changes never gets here

    return respelled_view(before, after, suite.float_tolerance)


def unstored_view_change(before: Result, after: Result, run: Run, is_identical: bool) -> str | None:
    """Describe how the view of an unchanged output differs from an entry that has no view.

    An entry of format 1 has only the view's size. A view may spell out ignored fields, or a float's noise. So
    that size may move by as much as those could explain, which is never more than half of the view.
    """
    if "bytes" not in before.metrics:
        return None
    if before.knows(LATENCY):  # it is of format 2, so the suite had no view then
        return "the view is not in the baseline"
    old_size = before.metrics["bytes"]
    new_size = after.metrics["bytes"]
    allowed = max(old_size, new_size) / 2
    if is_identical and after.ignored:
        ignored_size = json_size(run.output) - json_size(after.output)
        allowed = min(allowed, _VIEW_BYTES_PER_IGNORED_BYTE * ignored_size + _LONGEST_NUMBER)
    elif is_identical:
        allowed = 0
    if abs(new_size - old_size) <= allowed:
        return None
    return f"the view changed: {describe_change('bytes', old_size, new_size)}"
