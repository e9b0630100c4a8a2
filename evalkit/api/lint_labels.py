"""Finds stored labels that do not count, and secrets among them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

from evalkit.api.lint_problem import Problem
from evalkit.cassette.secrets.leaks import LeakScanner
from evalkit.files import read_input
from evalkit.model import Labeller, Suite
from evalkit.project import label_files
from evalkit.text import count_of, short_repr


def label_problems(suite: Suite) -> Iterator[Problem]:
    """Yield the problems in the files that `evalkit label` has written for a suite."""
    for labeller in get_args(Labeller):
        path = label_files.labels_path(suite, labeller)
        for leak in LeakScanner(suite).in_text(read_input(path)) if path.exists() else ():
            yield Problem(path, leak.line, f"a secret ({leak.name}) stands here. Delete the line.")
    yield from _unused_labels(suite)


def _unused_labels(suite: Suite) -> Iterator[Problem]:
    """Yield people's labels that are passed over. A model's are left alone, since they can be had again."""
    path = label_files.labels_path(suite, "person")
    cases = {case.id: case for case in suite.cases}
    lines_without_case = defaultdict(list)
    for (case_id, key), label in label_files.load(suite, "person").items():
        if case_id not in cases:
            lines_without_case[case_id].append(label.line)
        elif (own_grade := (cases[case_id].relevant or {})[key]) != label.grade:
            message = (
                f"{short_repr(key)} has grade {own_grade} in the suite's own files, which count. Keep one."
            )
            yield Problem(path, label.line, message)
    for case_id, lines in lines_without_case.items():
        message = (
            f"the case {short_repr(case_id)} has {count_of(len(lines), 'label')} here, and is gone."
            " Put its new id in those lines, or delete them."
        )
        yield Problem(path, lines[0], message)
