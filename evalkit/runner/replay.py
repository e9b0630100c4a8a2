"""Replays a suite's cases from their cassettes."""

from collections.abc import Iterator, Sequence

from evalkit.capture.mode import Mode
from evalkit.cassette import store
from evalkit.model import Case, Execution, Fault, Run, Suite
from evalkit.runner import pool
from evalkit.runner.protocol import Task


def replayed_runs(
    suite: Suite, cases: Sequence[Case], execution: Execution, fault: tuple[str, Fault] | None
) -> Iterator[Run]:
    tasks = []
    for case in cases:
        path = store.cassette_path(suite, case.id)
        if path.exists():
            tasks.append(Task(case.id, case.input, Mode(fault=fault), path, *store.peek(path)))
        else:
            yield Run(case.id, has_output=False, stale="no cassette")
    tasks.sort(key=lambda task: (task.startup, task.day))  # cases that can share an import stay together
    yield from pool.each(lambda lane, task: lane.run(task).run, tasks, suite, execution, "replaying")
