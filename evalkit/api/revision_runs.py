"""Runs a revision's code for `compare`: on today's cassettes, and on its own where those lack calls."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evalkit.api.runs import run_cases
from evalkit.cassette import store
from evalkit.cassette.joined import join
from evalkit.errors import EvalkitError, TargetImportError
from evalkit.history.checkout import RevisionCheckout
from evalkit.model import Case, Execution, Run, Suite


class RevisionRuns(NamedTuple):
    """What the old code did."""

    runs: dict[str, Run]  # by case
    on_old_cassettes: int  # how many of them needed the revision's cassette


def run_revision(
    suite: Suite, old_suite: Suite, cases: Sequence[Case], checkout: RevisionCheckout, execution: Execution
) -> RevisionRuns:
    """Run each case on the first cassettes that cover it. Live engines are asked only where none do."""
    offline = old_suite._replace(live_engines=())
    attempts = _Attempts(execution)
    attempts.run(offline, cases)
    uncovered = attempts.uncovered(cases)
    old_folder = checkout.cassettes_at_revision(suite) if uncovered else None
    changed = [case for case in uncovered if old_folder and _has_changed(suite, old_folder, case)]

    for keep_old_run in (False, True):
        if old_folder and attempts.uncovered(changed):
            joined = _write_joined(suite, old_folder, attempts.uncovered(changed), keep_old_run)
            attempts.run(offline._replace(cassettes=joined), attempts.uncovered(changed))
    on_old_cassettes = len(changed) - len(attempts.uncovered(changed))

    if suite.live_engines:
        if old_folder and attempts.uncovered(changed):
            joined = _write_joined(suite, old_folder, attempts.uncovered(changed), keep_old_run=False)
            attempts.run(old_suite._replace(cassettes=joined), attempts.uncovered(changed))
        changed_ids = {case.id for case in changed}
        attempts.run(old_suite, [case for case in uncovered if case.id not in changed_ids])
    if attempts.import_error and len(attempts.runs) < len(cases):
        raise attempts.import_error
    return RevisionRuns(attempts.runs, on_old_cassettes)


class _Attempts:
    """The latest run of each case."""

    def __init__(self, execution: Execution) -> None:
        self.runs: dict[str, Run] = {}
        self.import_error: TargetImportError | None = None
        self._execution = execution

    def run(self, suite: Suite, cases: Sequence[Case]) -> None:
        """Run these cases. An import that fails may only have lacked a call."""
        if not cases:
            return
        try:
            self.runs |= {run.case: run for run in run_cases(suite, cases, self._execution)}
        except TargetImportError as error:
            self.import_error = error

    def uncovered(self, cases: Sequence[Case]) -> list[Case]:
        """Return those of the cases that another cassette may help. An error may come of a missing key."""
        runs = [self.runs.get(case.id) for case in cases]
        return [case for case, run in zip(cases, runs, strict=True) if not run or run.stale or run.error]


def _has_changed(suite: Suite, old_folder: Path, case: Case) -> bool:
    """Say whether a case has a cassette both today and at the revision, and they differ."""
    today = store.cassette_path(suite, case.id)
    old = old_folder / today.name
    return today.is_file() and old.is_file() and today.read_bytes() != old.read_bytes()


def _write_joined(suite: Suite, old_folder: Path, cases: Sequence[Case], keep_old_run: bool) -> Path:
    """Write each case's joined cassette, and return their folder."""
    folder = old_folder / "joined"
    folder.mkdir(exist_ok=True)
    for case in cases:
        today = store.cassette_path(suite, case.id)
        try:
            old = store.load(old_folder / today.name)
        except EvalkitError as error:
            raise EvalkitError(f"its cassette of the case {case.id} cannot be read: {error}") from None
        joined = join(old, store.load(today), suite, keep_old_run=keep_old_run)
        store.save_draft(folder / today.name, joined)
    return folder
