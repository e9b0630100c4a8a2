"""`watch`: the gate, again after each save."""

import os
import sys
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from evalkit import project
from evalkit.api import sharing
from evalkit.api.evaluation import Evaluation, evaluate, load_evaluations, require_decided
from evalkit.errors import EvalkitError
from evalkit.model import Comparison, Execution, Gate, Report, Suite
from evalkit.project import settings
from evalkit.runner import pool, sandbox
from evalkit.runner.watch import opening, saves
from evalkit.runner.watch.own_code import OwnCode
from evalkit.runner.watch.pools import Round, RoundPool
from evalkit.runner.watch.stock import Stock

OnFailure: TypeAlias = Callable[[Suite, Comparison], None]

_SECONDS_BETWEEN_LOOKS = 0.25  # for a save, during a round
_SECONDS_BETWEEN_POLLS = 2.0  # of installed packages, which are too many to watch


class WatchRound(NamedTuple):
    """What one check came to: a report, or the error that `check` would have raised."""

    report: Report | None
    error: EvalkitError | None
    seconds: float
    remarks: tuple[str, ...]  # on what makes each round slower than it could be

    @property
    def ok(self) -> bool:
        """The gate's answer."""
        return self.report is not None and self.report.ok


def watch(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    gate: Gate | None = None,
    on_start: Callable[[Sequence[Path]], None] = lambda _: None,
    on_failure: OnFailure = lambda *_: None,
    is_ignored: Callable[[Path], bool] = lambda _: False,
) -> Generator[WatchRound, None, None]:
    """Check now and after each save, and yield each result. Close the generator to end its processes.

    `on_start` gets the files that have changed, as a round begins, and `on_failure` its first failing case.
    A round during which a file is saved yields nothing, and starts again.
    """
    if execution.scheduler is not None:
        raise EvalkitError("--watch runs the cases on this machine.\nRun it without --scheduler.")
    saves.require_library()
    folder = settings.find(Path(root or Path.cwd()).absolute()).parent

    def load() -> list[Evaluation]:
        names = project.full_names(folder, suites, variants) if variants else suites
        return load_evaluations(names, cases, folder, tags=tags, gate=gate)

    with closing(_Watcher(load, execution, on_failure, is_ignored)) as watcher:
        watcher.saves.cover([folder])
        while True:
            on_start(sorted(watcher.saves.take()))
            with suppress(_Superseded):
                yield copy_context().run(watcher.check)
                watcher.wait()


class _Superseded(Exception):
    """A file was saved during the round, so its result would be of no one state of the project."""


class _Watcher:
    """What lasts from one round to the next."""

    def __init__(
        self,
        load: Callable[[], list[Evaluation]],
        execution: Execution,
        on_failure: OnFailure,
        is_ignored: Callable[[Path], bool],
    ) -> None:
        self.saves = saves.Saves(lambda path: self._is_written_by_cases(path) or is_ignored(path))
        self._load = load
        self._execution = execution
        self._on_failure = on_failure
        self._stock = Stock()
        self._own_code = OwnCode()
        self._failures: set[tuple[str, str]] = set()
        self._shares: list[Path] = []
        self._own_paths: list[Path] = []
        self._packages: object = None
        self._next_look = 0.0

    def check(self) -> WatchRound:
        """Run one round. Raise `_Superseded` if a file is saved meanwhile."""
        started = time.monotonic()
        self._next_look = started + _SECONDS_BETWEEN_LOOKS
        self._packages = _installed_packages()
        self._own_code.require_unchanged()
        self._stock.begin_round()
        report = error = None
        remarks: tuple[str, ...] = ()
        try:
            report, remarks = self._evaluate()
        except (EvalkitError, OSError) as cause:
            error = cause if isinstance(cause, EvalkitError) else EvalkitError(str(cause))
        self._own_code.require_unchanged()
        if self.saves.look():
            raise _Superseded
        self._shares = []  # whoever writes there now is no case
        return WatchRound(report, error, time.monotonic() - started, remarks)

    def wait(self) -> None:
        """Return once a file has been saved, or a package has changed."""
        next_poll = time.monotonic() + _SECONDS_BETWEEN_POLLS
        while not self.saves.look():
            if time.monotonic() > next_poll:
                if _installed_packages() != self._packages or self._stock.has_changed_inputs():
                    return
                next_poll = time.monotonic() + _SECONDS_BETWEEN_POLLS

    def close(self) -> None:
        """End every process."""
        self._stock.close()
        self.saves.close()

    def _evaluate(self) -> tuple[Report, tuple[str, ...]]:
        evaluations, openings = self._load_watched()
        round_ = Round(self._stock, openings, frozenset(self._failures), self._raise_if_saved)
        pool.make_pool.set(partial(RoundPool, round_))
        first = _FirstFailure(round_, self._on_failure)
        failed_suites = {name for name, _ in self._failures}
        ordered = sorted(evaluations, key=lambda each: each.suite.name not in failed_suites)
        heard = [each._replace(on_compared=partial(first.hear, each.suite)) for each in ordered]
        report = evaluate(heard, self._execution, require_baseline=True)
        self._stock.end_round()

        names = list(openings)
        suites = sorted(report.suites, key=lambda each: names.index(each.suite.name))
        self._failures = {(each.suite.name, case.id) for each in suites for case in each.cases if case.failed}
        remarks = [self._stock.remark(each.suite, openings[each.suite.name]) for each in suites]
        return require_decided(report._replace(suites=tuple(suites))), tuple(filter(None, remarks))

    def _load_watched(self) -> tuple[list[Evaluation], dict[str, opening.Opening]]:
        """Read the project, and do so again if some of it was not yet watched."""
        while True:
            evaluations = self._load()
            suites = [each.suite for each in evaluations]
            openings = {suite.name: opening.read(suite) for suite in suites}
            self._shares = [path for suite in suites for path in _shares_of(suite)]
            self._own_paths = [path.resolve() for suite in suites for path in _paths_of(suite)]
            folders = [folder for each in openings.values() for folder in each.folders]
            if not self.saves.cover([*self._own_paths, *folders]):
                return evaluations, openings

    def _raise_if_saved(self) -> None:
        if time.monotonic() > self._next_look:
            if self.saves.look():
                raise _Superseded
            self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS

    def _is_written_by_cases(self, path: Path) -> bool:
        is_projects = path.suffix in (".py", ".toml") or any(map(path.is_relative_to, self._own_paths))
        return not is_projects and any(map(path.is_relative_to, self._shares))


class _FirstFailure:
    """Tells of a round's first failure. One from a shared process must first be the same alone."""

    def __init__(self, round_: Round, tell: OnFailure) -> None:
        self._round = round_
        self._tell = tell
        self._is_told = False
        self._doubtful: tuple[Suite, Comparison] | None = None

    def hear(self, suite: Suite, comparison: Comparison) -> None:
        """Hear of each case as it is compared."""
        if self._is_told:
            return
        key = suite.name, comparison.id
        if self._doubtful and self._is_confirmed(*self._doubtful):
            suite, comparison = self._doubtful
        elif not comparison.failed:
            return
        elif key in self._round.shared_tasks:
            if self._doubtful is None and suite.repeat == 1:
                self._doubtful = suite, comparison
                self._round.to_run_alone.append(key)
            return
        self._is_told = True
        self._tell(suite, comparison)

    def _is_confirmed(self, suite: Suite, comparison: Comparison) -> bool:
        alone = self._round.runs_alone.get((suite.name, comparison.id))
        return alone is not None and sharing.is_alike(alone, comparison.runs[0], suite)


def _paths_of(suite: Suite) -> list[Path]:
    """Return what a suite's settings name, which may be outside the project's folder."""
    paths = [suite.goldens, suite.baseline, suite.outputs, *suite.cassette_folders]
    paths += [suite.root / folder for folder in suite.python_path]
    return [path for path in paths if path and path.exists()]


def _shares_of(suite: Suite) -> list[Path]:
    return [(suite.root / share).resolve() for share in suite.share if sandbox.is_in_project(share)]


def _installed_packages() -> object:
    """Return what changes when a package is installed or removed."""
    folders = [folder for folder in sys.path if "-packages" in folder and os.path.isdir(folder)]
    return [set(os.listdir(folder)) - {"__pycache__"} for folder in folders]
