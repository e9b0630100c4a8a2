"""Makes the task that tells a worker to run a case."""

from pathlib import Path

from evalkit.capture.mode import Mode
from evalkit.model import Case
from evalkit.runner import kept_cassettes
from evalkit.runner.protocol import Task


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
