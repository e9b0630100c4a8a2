"""Compares two versions of a baseline's entries in all but their outputs and views."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from evalkit.compare.diff import diff_values
from evalkit.compare.repeats import mean_metrics
from evalkit.compare.tools import tool_text
from evalkit.grade.equality import identical
from evalkit.grade.grader import assert_key
from evalkit.metric_kinds import COMPARED_DECIMALS, LATENCY, is_tie
from evalkit.model import FieldChange, Json, Result, Suite
from evalkit.project.redacted_cases import RedactedCases


def assert_texts(suite: Suite) -> dict[str, str]:
    """Return today's asserts without their secrets, by the keys that their states are stored under."""
    redacted = RedactedCases(suite)
    texts: dict[str, str] = {}
    for case in suite.cases:
        texts.update(zip(map(assert_key, case.asserts), redacted.case(case).asserts, strict=True))
    return texts


def field_changes(before: Result, after: Result, texts: Mapping[str, str]) -> tuple[FieldChange, ...]:
    """Return the changes between two entries. What format 1 lacks is compared only if both have it."""
    old = _fields(before)
    new = _fields(after)
    if not (before.knows(LATENCY) and after.knows(LATENCY)) or _is_latency_tied(old, new):
        old.pop(LATENCY, None)
        new.pop(LATENCY, None)
    if before.tools is not None and after.tools is not None:
        old["tools"], new["tools"] = (
            ", ".join(map(tool_text, tools)) for tools in (before.tools, after.tools)
        )
    if before.knows(LATENCY) and after.knows(LATENCY):
        old["types"], new["types"] = before.types, after.types
    changes = list(diff_values(old, new))
    if None not in (before.plays, after.plays) and before.plays != after.plays:
        changes.append(FieldChange(None, "plays", before.plays, after.plays, pattern="plays"))
    if before.asserts is not None and after.asserts is not None:
        for change in diff_values(_states(before.asserts), _states(after.asserts)):
            changes.append(change._replace(path=f"assert {texts.get(change.path, change.path)}"))
    return tuple(changes)


def mean_changes(old: Mapping[str, Result], new: Mapping[str, Result]) -> tuple[FieldChange, ...]:
    """Return the changes in the means of two baselines' metrics."""
    old_means = _means(old)
    new_means = _means(new)
    if LATENCY not in old_means or LATENCY not in new_means or _is_latency_tied(old_means, new_means):
        old_means.pop(LATENCY, None)
        new_means.pop(LATENCY, None)
    changes = diff_values(old_means, new_means)
    return tuple(change._replace(path=f"mean {change.path}") for change in changes)


def are_identical(before: Result, after: Result) -> bool:
    """Say whether two entries hold just the same, down to key order and the last digit."""
    # `identical` takes no named tuple, and `==` is enough for those.
    old, new = (tuple(entry._replace(decision=None, usage=None, tools=None)) for entry in (before, after))
    if (before.decision, before.usage, before.tools) != (after.decision, after.usage, after.tools):
        return False
    return identical(old, new)


def _fields(result: Result) -> dict[str, Json]:
    fields: dict[str, Json] = {**result.metrics, "calls": result.calls or {}, "has output": result.has_output}
    if result.decision:
        fields["status"] = result.decision.status
        fields["decided_by"] = result.decision.decided_by
        fields["model"] = result.decision.model
    return fields


def _states(asserts: Mapping[str, bool]) -> dict[str, str]:
    return {key: "pass" if held else "fail" for key, held in asserts.items()}


def _means(entries: Mapping[str, Result]) -> dict[str, float]:
    values_by_metric = defaultdict(list)
    for entry in entries.values():
        for metric, value in mean_metrics([each.metrics for each in entry.recordings]).items():
            values_by_metric[metric].append(value)
    return {metric: round(fmean(values), COMPARED_DECIMALS) for metric, values in values_by_metric.items()}


def _is_latency_tied(old: Mapping[str, Json], new: Mapping[str, Json]) -> bool:
    return LATENCY in old and LATENCY in new and is_tie(LATENCY, old[LATENCY], new[LATENCY])
