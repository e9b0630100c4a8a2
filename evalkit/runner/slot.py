"""Runs tasks one after another in worker processes, starting a new one where the last cannot serve."""

from pathlib import Path

from evalkit.model import Suite
from evalkit.runner.process import WorkerProcess
from evalkit.runner.protocol import Outcome, Task

_KEPT_WORKERS = 3  # recording needs a live one, and one each to replay the old and the new cassette


class WorkerSlot:
    def __init__(self, suite: Suite, scratch: Path) -> None:
        self.suite, self.scratch = suite._replace(cases=()), scratch
        self._spare: WorkerProcess | None = None
        self._workers: dict[object, WorkerProcess] = {}
        self._closed = False

    def start_early(self) -> None:
        """Starts the interpreter for the first task, which must be a replay."""
        self._spare = WorkerProcess(self.suite, self.scratch, live=False)

    def run(self, task: Task) -> Outcome:
        key = task.mode.live, task.startup, b"request:" in task.startup and task.mode.fault
        worker = self._workers.get(key)
        if not (worker and worker.serves(task)):
            worker = self._start(key, task)
        return worker.run(task)

    def _start(self, key: object, task: Task) -> WorkerProcess:
        if key in self._workers or len(self._workers) == _KEPT_WORKERS:
            idle = (
                key if key in self._workers else min(self._workers, key=lambda each: self._workers[each].used)
            )
            self._workers.pop(idle).close()
        worker = self._workers[key] = self._spare or WorkerProcess(self.suite, self.scratch, task.mode.live)
        self._spare = None
        if self._closed:
            worker.stop()
        worker.set_up(self.suite, task)
        return worker

    def watch(self) -> None:
        for worker in list(self._workers.values()):
            worker.watch()

    def stop(self) -> None:
        self._closed = True
        for worker in list(self._workers.values()):
            worker.stop()

    def close(self) -> None:
        for worker in filter(None, (self._spare, *self._workers.values())):
            worker.close()
