"""Keeps templates from one round to the next, and lends each only where it equals a new worker."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Lock

from evalkit.cassette import store
from evalkit.files import display_path
from evalkit.model import Suite
from evalkit.runner.process import WorkerProcess
from evalkit.runner.protocol import Task
from evalkit.runner.scratch import Scratch
from evalkit.runner.watch.inputs import Inputs
from evalkit.runner.watch.messages import Step, Unfit
from evalkit.runner.watch.opening import Opening
from evalkit.runner.watch.template import CopiedWorker, Template
from evalkit.runner.workspace.shared import shared_paths

_TEMPLATES_PER_CORE = 4  # each holds its libraries in memory
_IDLE_ROUNDS = 10  # after which a template is ended
_NAMES_SHOWN = 3


@dataclass
class _Kept:
    template: Template
    suite: tuple[str, int | None]  # its name and recording
    program: object  # all else that is the same for the suite's workers
    recording: object  # what the first cassette says of the import
    is_lent: bool = True
    idle_rounds: int = 0


@dataclass
class _Obstacle:
    steps: tuple[Step, ...]  # up to the one that is unfit
    unfit: Unfit
    inputs: Inputs | None


class Stock:
    """The templates of one `check --watch`. The threads of a round's slots use it at once."""

    def __init__(self) -> None:
        self._scratch = Scratch()
        self._kept: list[_Kept] = []
        self._obstacles: dict[str, _Obstacle] = {}  # by suite
        self._lock = Lock()

    def has_changed_inputs(self) -> bool:
        """Say whether a file that a loaded library came from, or has read, has changed."""
        inputs = {kept.suite: kept.template.inputs for kept in self._kept}
        return any(each.have_changed() for each in inputs.values() if each)

    def begin_round(self) -> None:
        """End the templates that are out of date. None may be lent."""
        self._drop([kept for kept in self._kept if not _is_usable(kept)])
        for name, obstacle in list(self._obstacles.items()):
            if obstacle.inputs is None or obstacle.inputs.have_changed():
                del self._obstacles[name]

    def end_round(self) -> None:
        """Count a round that has run all its cases."""
        for kept in self._kept:
            kept.idle_rounds += 1

    def worker(
        self, suite: Suite, opening: Opening, task: Task, on_loading: Callable[[Template], None]
    ) -> WorkerProcess | None:
        """Return a copy of a template, or None where a worker must start cold.

        `on_loading` hears of each new template, so that it can be stopped.
        """
        if why_always_cold(suite) or not opening.is_readable:
            return None
        while (steps := self._fit_steps(suite, opening)) is not None:
            kept, is_new = self._take(suite, steps, task)
            if kept is None:
                return None
            if not is_new or self._load(kept, steps, task, on_loading):
                return CopiedWorker(suite, kept.template, partial(setattr, kept, "is_lent", False))
        return None

    def remark(self, suite: Suite, opening: Opening) -> str:
        """Say which libraries a suite loads again in every round, and why. Return "" if none is known."""
        if why := why_always_cold(suite):
            return f"Suite {suite.name} starts cold in every round, since {why}." if suite.target else ""
        if obstacle := self._obstacle(suite, opening):
            what = f"{obstacle.steps[-1].module}, and what follows it," if obstacle.steps else "Everything"
            return f"{what} is loaded again in every round, since {obstacle.unfit.why}."
        if not opening.late_libraries:
            return ""
        where = display_path(Path(opening.first_action))
        names = ", ".join(opening.late_libraries[:_NAMES_SHOWN])
        return (
            f"{where} runs before the import of {names}, which is therefore "
            "done again in every round. If the order does not matter, import libraries first."
        )

    def close(self) -> None:
        """End every template."""
        self._drop(list(self._kept))
        self._scratch.remove()

    def _obstacle(self, suite: Suite, opening: Opening) -> _Obstacle | None:
        obstacle = self._obstacles.get(suite.name)
        return obstacle if obstacle and opening.steps[: len(obstacle.steps)] == obstacle.steps else None

    def _fit_steps(self, suite: Suite, opening: Opening) -> tuple[Step, ...] | None:
        obstacle = self._obstacle(suite, opening)
        if obstacle is None:
            return opening.steps
        return obstacle.steps[:-1] if obstacle.steps else None

    def _take(self, suite: Suite, steps: tuple[Step, ...], task: Task) -> tuple[_Kept | None, bool]:
        """Return an idle template that fits, or else a new one if there is room. Say whether it is new."""
        name = suite.name, suite.recording
        settings = suite._replace(shares_processes=False)
        program = settings, steps, dict(os.environ), shared_paths(suite, self._scratch.path)
        startup = store.load(task.cassette).startup if task.startup and task.cassette else None
        recording = startup, task.version, (startup and startup.recorded) or task.day
        with self._lock:
            idle = [kept for kept in self._kept if kept.suite == name and not kept.is_lent]
            for kept in idle:
                if (kept.program, kept.recording) == (program, recording) and kept.template.is_alive:
                    kept.is_lent, kept.idle_rounds = True, 0
                    return kept, False
            self._drop([kept for kept in idle if kept.program != program])
            if len(self._kept) >= _TEMPLATES_PER_CORE * (os.cpu_count() or 1):
                return None, False
            self._kept.append(_Kept(Template(suite, self._scratch.path), name, program, recording))
            return self._kept[-1], True

    def _load(
        self, kept: _Kept, steps: tuple[Step, ...], task: Task, on_loading: Callable[[Template], None]
    ) -> bool:
        is_loaded = False
        try:
            on_loading(kept.template)
            if unfit := kept.template.load(task, steps):
                obstacle = _Obstacle(steps[: unfit.step + 1], unfit, kept.template.inputs)
                self._obstacles[kept.suite[0]] = obstacle
            is_loaded = unfit is None
        finally:
            if not is_loaded:
                with self._lock:
                    self._drop([kept])
        return is_loaded

    def _drop(self, unwanted: list[_Kept]) -> None:
        for kept in unwanted:  # all at once, since each takes a moment to end
            kept.template.stop()
        for kept in unwanted:
            kept.template.close()
            self._kept.remove(kept)


def why_always_cold(suite: Suite) -> str:
    """Say why no template can serve a suite, or return ""."""
    if sys.platform != "linux":
        return "only Linux can safely copy a process"
    if not suite.target:
        return "its target is no Python code"
    if any(not name.startswith("$") for name in suite.overrides):
        return "a variant sets values while modules are imported"
    return ""


def _is_usable(kept: _Kept) -> bool:
    inputs = kept.template.inputs
    is_wanted = kept.idle_rounds <= _IDLE_ROUNDS and not kept.is_lent
    return is_wanted and kept.template.is_alive and inputs is not None and inputs.are_current()
