"""Runs made elsewhere, from a suite's `outputs` file."""

from collections.abc import Iterator, Sequence

from evalkit.model import Case, Run, Suite
from evalkit.project.outputs import load_outputs
from evalkit.project.redacted import Redacted


def given_runs(suite: Suite, cases: Sequence[Case]) -> Iterator[Run]:
    assert suite.outputs
    given = load_outputs(suite.outputs)
    # Without the ids: one such as `reset-password` would pass for the name of a secret field.
    outputs = dict(zip(given, Redacted(suite).redactor.values(list(given.values())), strict=True))
    return (Run(case.id, outputs.get(case.id), has_output=outputs.get(case.id) is not None) for case in cases)
