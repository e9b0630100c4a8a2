"""What a case starts from inside its process, and what the target gives back."""

import pickle
from typing import NamedTuple

from evalkit.capture.session import Session
from evalkit.cassette import reader, store  # noqa: F401  (a worker loads the reader while it waits for a task)
from evalkit.cassette.calls import Cassette
from evalkit.cassette.model_apis import load_decoders_for
from evalkit.model import Finding
from evalkit.runner.protocol import Task
from evalkit.runner.worker.target import Target


class Job(NamedTuple):
    """A task with its cassette read."""

    task: Task
    cassette: Cassette
    digest: str


class Import(NamedTuple):
    """The target, and what its import left for every case."""

    target: Target
    session: Session  # finished
    findings: tuple[Finding, ...]
    withheld: frozenset[str]  # the secret variables of this machine, which a replay does not get


class Returned(NamedTuple):
    """What the target gave."""

    output_json: str = "null"
    view_json: str = "null"
    types_json: str = "{}"
    error: str | None = None
    latency_ms: int | None = None
    error_site: str | None = None


def prepare(task: Task) -> Job:
    """Read the task's cassette. Do this before the fork, where the reader is warm and no page is copied."""
    if task.cassette is None:
        return Job(task, Cassette(), store.digest_of(""))
    stored = pickle.loads(task.stored) if task.stored else store.read(task.cassette)
    job = Job(task, *stored)
    load_decoders_for(job.cassette.calls)
    return job
