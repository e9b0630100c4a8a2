"""Makes the task that tells a worker to run a case."""

import pickle
from pathlib import Path

from evalkit.capture.mode import Mode
from evalkit.cassette import store
from evalkit.model import Case
from evalkit.runner import kept_cassettes
from evalkit.runner.protocol import Task

# So much is parsed in less time than a worker takes to start.
_MAX_READ_AHEAD = 16
_MAX_BYTES_READ_AHEAD = 2**19


def task_for(case: Case, mode: Mode, cassette: Path | None = None) -> Task:
    """Return a task, with what must be known of its cassette to choose a worker."""
    if cassette is None:
        return Task(case.id, case.input, mode)
    preview, stored = kept_cassettes.look_up(cassette)
    return Task(
        case=case.id,
        input=case.input,
        mode=mode,
        cassette=cassette,
        startup=preview.startup,
        has_startup_calls=preview.has_startup_calls,
        day=preview.day,
        version=preview.version,
        stored=stored,
    )


def read_ahead(tasks: list[Task]) -> list[Task]:
    """Parse a few small cassettes here, while the worker starts. It then need not import a YAML parser."""
    # A worker reads an `import` section itself, so it would be spared little.
    if len(tasks) > _MAX_READ_AHEAD or any(task.startup or task.stored for task in tasks):
        return tasks
    if sum(task.cassette.stat().st_size for task in tasks if task.cassette) > _MAX_BYTES_READ_AHEAD:
        return tasks
    return [
        task._replace(stored=pickle.dumps(store.read(task.cassette))) if task.cassette else task
        for task in tasks
    ]
