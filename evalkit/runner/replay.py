"""Replays a suite's cases from their cassettes, in worker processes on this machine."""

from collections.abc import Iterator, Sequence

from evalkit.capture.mode import FaultMode, ReplayMode
from evalkit.cassette import store
from evalkit.model import Case, Execution, Fault, Run, Suite
from evalkit.runner import pool
from evalkit.runner.protocol import Task
from evalkit.runner.slot import WorkerSlot
from evalkit.runner.tasks import task_for


def replayed_runs(
    suite: Suite, cases: Sequence[Case], execution: Execution, fault: tuple[str, Fault] | None
) -> Iterator[Run]:
    """Yield one run for each case, as they finish. `fault` names an engine, and how it is to fail."""
    mode = FaultMode(*fault) if fault else ReplayMode()
    tasks = []
    for case in cases:
        path = store.cassette_path(suite, case.id)
        if path.exists():
            tasks.append(task_for(case, mode, path))
        else:
            yield Run(case.id, has_output=False, stale="no cassette")
    tasks.sort(key=lambda task: (task.version, task.startup, task.day))  # those that share an import
    yield from pool.run_all(_replay, tasks, suite, execution, "replaying")


def _replay(slot: WorkerSlot, task: Task) -> Run:
    return slot.run(task).run
