"""One of the places in which cases run in parallel, with the worker processes that it keeps."""

import time
from pathlib import Path
from typing import NamedTuple

from evalkit.capture.mode import FaultMode, ProofMode, RecordMode
from evalkit.model import Suite
from evalkit.runner.crowd import Usage
from evalkit.runner.process import WorkerProcess
from evalkit.runner.protocol import Outcome, Task
from evalkit.runner.turns import Turns

# `record --missing` needs a live one, one for the proof, and two to try the import's old date and today's.
_MAX_WORKERS = 4


class Stopped(Exception):
    """The slot was stopped, so what became of its task says nothing about the target or the cassette."""


class _Import(NamedTuple):
    """What decides how the target's import goes. Tasks that agree in this can share a worker."""

    is_live: bool
    startup: bytes
    version: int
    fault: FaultMode | None
    revealed: tuple[str, ...] = ()


class WorkerSlot:
    """Runs tasks one after another, and starts a new worker where none that it has can serve."""

    def __init__(self, suite: Suite, scratch: Path, turns: Turns) -> None:
        self.suite = suite
        self.scratch = scratch
        self.usage: Usage | None = None  # of its last replay
        self.start_up_seconds = 0.0  # of its last worker, with the target's import; 0 before the first
        self._turns = turns
        self._early_worker: WorkerProcess | None = None
        self._workers: dict[_Import, WorkerProcess] = {}
        self._is_stopped = False

    def start_early(self) -> None:
        """Start the interpreter for the first task, which must be a replay."""
        self._early_worker = WorkerProcess(self.suite, self.scratch, live=False)

    def run(self, task: Task) -> Outcome:
        """Run one task, and wait for its outcome. Raise `Stopped` once the slot has been stopped."""
        root = self.suite.todays_root or self.suite.root
        return self._turns.run(lambda: self._run(task), self._stop_workers, root)

    def _run(self, task: Task) -> Outcome:
        self._raise_if_stopped()
        try:
            worker = self._worker_for(task)
            started = time.monotonic()
            outcome = worker.run(task)
        finally:
            self._raise_if_stopped()
        if not task.is_live:
            self.usage = _usage(outcome, time.monotonic() - started)
        if outcome.took_port:  # its server may still be running
            self._workers.pop(_import_for(task)).close()
        return outcome

    def enforce_limits(self) -> None:
        """Stop a worker whose case has run for too long or printed too much."""
        for worker in list(self._workers.values()):
            worker.enforce_limits()

    def stop(self) -> None:
        """Stop every worker, and any that is started later. Another thread may call this."""
        self._is_stopped = True
        self._stop_workers()

    def close(self) -> None:
        """End every worker, and remove its folders."""
        if self._early_worker:
            self._early_worker.close()
        for worker in list(self._workers.values()):
            worker.close()

    def _stop_workers(self) -> None:
        for worker in list(self._workers.values()):
            worker.stop()

    def _raise_if_stopped(self) -> None:
        if self._is_stopped:
            raise Stopped

    def _worker_for(self, task: Task) -> WorkerProcess:
        key = _import_for(task)
        worker = self._workers.get(key)
        if worker and worker.can_run(task):
            return worker
        self._make_room(key)
        started = time.monotonic()
        worker = self._start(key, task)
        self.start_up_seconds = time.monotonic() - started
        return worker

    def _make_room(self, key: _Import) -> None:
        if key in self._workers:
            self._workers.pop(key).close()
        elif len(self._workers) == _MAX_WORKERS:
            longest_idle = min(self._workers, key=lambda other: self._workers[other].last_used)
            self._workers.pop(longest_idle).close()

    def _new_worker(self, task: Task) -> WorkerProcess:
        return WorkerProcess(self.suite, self.scratch, task.is_live)

    def _start(self, key: _Import, task: Task) -> WorkerProcess:
        worker = self._early_worker or self._new_worker(task)
        self._workers[key] = worker
        self._early_worker = None
        self._raise_if_stopped()
        worker.import_target(self.suite, task)
        return worker


def _usage(outcome: Outcome, seconds: float) -> Usage:
    pace = outcome.pace
    if pace is None:
        return Usage(seconds, busy_seconds=seconds)
    # The first counts the time that a busy machine made it wait; the second, what it computed while waiting.
    return Usage(seconds, max(seconds - pace.waited_seconds, pace.cpu_seconds), pace.memory_bytes)


def _import_for(task: Task) -> _Import:
    if isinstance(task.mode, RecordMode) and not task.mode.reuse:  # the answers offered only save it a cost
        return _Import(task.is_live, b"", task.version, None)
    if isinstance(task.mode, ProofMode) and (task.mode.revealed or task.mode.caches):
        return _Import(
            task.is_live, task.startup, task.version, None, (*task.mode.revealed, *task.mode.caches)
        )
    if isinstance(task.mode, FaultMode) and task.has_startup_calls:
        return _Import(task.is_live, task.startup, task.version, task.mode)
    return _Import(task.is_live, task.startup, task.version, None)
