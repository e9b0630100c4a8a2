"""Puts a sample into a suite's cases.yaml: as new cases, or as the weight and tag of those that are there."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from evalkit.cassette.secrets.by_name import for_display
from evalkit.errors import EvalkitError
from evalkit.interop.query_log.sample import Band, Drawn, Sample, tidy
from evalkit.model import Case, Json, Suite
from evalkit.project import case_ids
from evalkit.project.append_cases import append_cases
from evalkit.project.cases import yaml_file
from evalkit.project.set_case_fields import editable_cases, set_fields
from evalkit.text import count_of, short_repr

_BANDS = get_args(Band)


class StoredSample(NamedTuple):
    """What became of a sample."""

    suite: Suite
    sample: Sample
    path: Path
    added: int  # cases
    updated: int
    retired: int  # cases of an earlier sample, which now weigh 0
    redacted: int  # queries that had a secret in them
    other_weight: float  # of the suite's cases that are not in the sample


def store_sample(sample: Sample, suite: Suite, *, force: bool) -> StoredSample:
    """Write a sample. A weight that a case has already is replaced only with `force`."""
    path = yaml_file(suite.goldens)
    drawn, redacted = _without_secrets(sample.drawn, suite)
    editable = editable_cases(path, [case for case in suite.cases if case.source == path])
    by_query = _by_query(suite.cases, editable)
    taken_ids = {case.id for case in suite.cases}

    new: dict[str, dict[str, Json]] = {}
    changes: dict[str, dict[str, Json]] = {}
    for query, weight, band in drawn:
        case = by_query.get(query.lower())
        if case and case.id in editable:
            changes[case.id] = {
                "tags": [*(tag for tag in case.tags if tag not in _BANDS), band],
                "weight": weight,
            }
            continue
        case_id = case_ids.unused_id(case_ids.slug(query), taken_ids)
        taken_ids.add(case_id)
        new[case_id] = {"input": query, **_grading(case), "tags": [band], "weight": weight}

    retired = [
        case.id
        for case in suite.cases
        if _is_of_a_sample(case) and case.id in editable and case.id not in changes
    ]
    changes |= {case_id: {"weight": 0} for case_id in retired}
    other_weight = math.fsum(case.weight for case in suite.cases if case.id not in changes)
    changes = _needed(changes, suite, force)
    if changes:
        set_fields(path, {editable[case_id]: fields for case_id, fields in changes.items()})
    if new:
        append_cases(path, new)
    return StoredSample(
        suite, sample, path, len(new), len(changes) - len(retired), len(retired), redacted, other_weight
    )


def _without_secrets(drawn: Sequence[Drawn], suite: Suite) -> tuple[list[Drawn], int]:
    """Redact the queries, since people paste keys into search boxes. Those that become equal are merged."""
    queries = for_display(suite).values([each.query for each in drawn])
    merged: dict[str, Drawn] = {}
    for each, query in zip(drawn, queries, strict=True):
        earlier = merged.get(query.lower(), each._replace(query=query, weight=0))
        merged[query.lower()] = earlier._replace(weight=earlier.weight + each.weight)
    return list(merged.values()), sum(each.query != query for each, query in zip(drawn, queries, strict=True))


def _by_query(cases: Sequence[Case], editable: dict[str, int]) -> dict[str, Case]:
    """Return the case for each query: one of an earlier sample, or else one that can be edited."""
    by_query: dict[str, Case] = {}
    for case in sorted(cases, key=lambda case: (case.id not in editable, not _is_of_a_sample(case))):
        if isinstance(case.input, str):
            by_query.setdefault(tidy(case.input).lower(), case)
    return by_query


def _is_of_a_sample(case: Case) -> bool:
    return case.weight != 0 and any(tag in _BANDS for tag in case.tags)


def _grading(case: Case | None) -> dict[str, Json]:
    """Return what a case in another file is graded by, so that its query's weight counts in every mean."""
    if case is None:
        return {}
    labels = {
        key: grade for key, grade in (case.relevant or {}).items() if case.added_labels.get(key) != "model"
    }
    fields = {
        "relevant": labels,
        "asserts": list(case.asserts),
        "expected": case.expected,
        "rubric": case.rubric,
    }
    return {name: value for name, value in fields.items() if value}


def _needed(changes: dict[str, dict[str, Json]], suite: Suite, force: bool) -> dict[str, dict[str, Json]]:
    """Return the changes that make a difference. Unless forced, refuse to replace a weight or a band."""
    needed = {}
    replaced = []
    for case in suite.cases:
        fields = dict(changes.get(case.id, {}))
        if set(fields.get("tags", ())) == set(case.tags):
            fields.pop("tags", None)
        if fields.get("weight") == case.weight:
            del fields["weight"]
        if fields:
            needed[case.id] = fields
        if ("weight" in fields and case.weight != 1) or (fields and _is_of_a_sample(case)):
            replaced.append(case.id)
    if replaced and not force:
        raise EvalkitError(
            f"this sample would replace the weight or the tag of {count_of(len(replaced), 'case')}, "
            f"such as {short_repr(replaced[0])}, so nothing was imported.\n"
            "With --force it does, and the cases of an earlier sample that are not in this one weigh 0."
        )
    return needed
