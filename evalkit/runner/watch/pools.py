"""The pools of one round: their workers come from templates, and the last failures run first."""

import os
from collections import Counter, deque
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

from evalkit.model import Run, Suite
from evalkit.runner.pool import Pool
from evalkit.runner.process import WorkerProcess
from evalkit.runner.protocol import Outcome, Task
from evalkit.runner.slot import WorkerSlot
from evalkit.runner.turns import Turns
from evalkit.runner.watch.opening import Opening
from evalkit.runner.watch.stock import Stock
from evalkit.runner.watch.template import Template


class Round:
    """What the pools of a round have in common. `interrupt` is called often, and may raise to end it."""

    def __init__(
        self,
        stock: Stock,
        openings: Mapping[str, Opening],
        last_failures: Collection[tuple[str, str]],
        interrupt: Callable[[], None],
    ) -> None:
        self.stock = stock
        self.openings = openings
        self.last_failures = last_failures
        self.interrupt = interrupt
        # The keys of these, like the last failures, are a suite's name and a case's id.
        self.shared_tasks: dict[tuple[str, str], Task] = {}  # those that ran after another in one process
        self.runs_alone: dict[tuple[str, str], Run] = {}
        self.to_run_alone: deque[tuple[str, str]] = deque()  # the next slot that is free does so


class RoundPool(Pool):
    """A pool for one suite in one round."""

    def __init__(self, round_: Round) -> None:
        super().__init__()
        self._round = round_

    def in_order(self, tasks: list[Task], suite: Suite) -> list[Task]:
        """Put the last failures first, among the tasks that share an import."""
        tasks = super().in_order(tasks, suite)
        # An import takes its date from its first task, which must therefore be of the same day as in `check`.
        first_days: dict[tuple[int, bytes], str] = {}
        for task in tasks:
            first_days.setdefault((task.version, task.startup), task.day)

        def is_of_first_day(task: Task) -> bool:
            return task.day == first_days[task.version, task.startup]

        def has_passed(task: Task) -> bool:
            return (suite.name, task.case) not in self._round.last_failures

        leaders = set()
        counts: Counter[tuple[int, bytes]] = Counter()
        for task in sorted(filter(is_of_first_day, tasks), key=has_passed):
            counts[task.version, task.startup] += 1
            if counts[task.version, task.startup] <= (os.cpu_count() or 1):
                leaders.add(task.case)
        return sorted(
            tasks, key=lambda task: (task.version, task.startup, task.case not in leaders, has_passed(task))
        )

    def _new_slot(self, suite: Suite) -> WorkerSlot:
        return _RoundSlot(suite, self._scratch.path, self._turns, self._round)


class _RoundSlot(WorkerSlot):
    def __init__(self, suite: Suite, scratch: Path, turns: Turns, round_: Round) -> None:
        super().__init__(suite, scratch, turns)
        self._round = round_
        self._loading: Template | None = None

    def run(self, task: Task) -> Outcome:
        round_ = self._round
        if key := self._take_case_to_run_alone():
            round_.runs_alone[key] = super().run(round_.shared_tasks[key]._replace(may_share=False)).run
        outcome = super().run(task)
        if outcome.run.was_shared:
            round_.shared_tasks[self.suite.name, task.case] = task
        return outcome

    def enforce_limits(self) -> None:
        super().enforce_limits()
        self._round.interrupt()

    def stop(self) -> None:
        super().stop()
        if template := self._loading:
            template.stop()

    def _take_case_to_run_alone(self) -> tuple[str, str] | None:
        with suppress(IndexError):
            key = self._round.to_run_alone.popleft()
            return key if key[0] == self.suite.name else None
        return None

    def _new_worker(self, task: Task) -> WorkerProcess:
        opening = self._round.openings[self.suite.name]
        try:
            worker = self._round.stock.worker(self.suite, opening, task, self._note_loading)
        finally:
            self._loading = None
        return worker or super()._new_worker(task)

    def _note_loading(self, template: Template) -> None:
        self._loading = template
        self._raise_if_stopped()
