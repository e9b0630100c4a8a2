"""Runs the tasks that a worker is sent, once it has imported the target.

The worker stays as the import left it, and forks. A fork runs one case, or reads further tasks itself for
as long as the guard finds nothing changed. A worker that cannot fork does the same in its own process.
"""

import faulthandler
import gc
import json
import os
import pickle
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, NoReturn

from evalkit.capture import session, socket_pairs
from evalkit.capture.libraries import client_libraries_among, preload
from evalkit.capture.patching import Patches
from evalkit.errors import EvalkitError
from evalkit.runner.protocol import END_FORK, Done, Outcome, Task
from evalkit.runner.sandbox import Snapshot
from evalkit.runner.worker import case
from evalkit.runner.worker.economy import SpentCassettes
from evalkit.runner.worker.job import Import, Job, prepare
from evalkit.runner.worker.target import describe_error
from evalkit.runner.workspace.view import View

if TYPE_CHECKING:
    from evalkit.runner.worker.forking import Deadline
    from evalkit.runner.worker.sharing.guard import Guard

_MAX_CASES_IN_FORK = 1000  # so that what libraries leak stays small


class Pipes(NamedTuple):
    """The worker's ends of its connection with the command."""

    inbox: BinaryIO
    outbox: BinaryIO


class Server:
    """Answers each task with a `Done`. The outcome goes into a file."""

    def __init__(self, imported: Import, view: View, patches: Patches, folder: Path, forks: bool) -> None:
        self._import = imported
        self._suite = view.suite
        self._view = view
        self._patches = patches
        self._forks = forks
        self._outcome_file = (folder / "outcome").open("ab", buffering=0)
        self._guard: Guard | None = None
        self._deadline: Deadline | None = None
        self._late_values = ""

    def serve(self, pipes: Pipes) -> None:
        """Run tasks until this worker can run no more."""
        self._pipes = pipes
        task, late_imports = pickle.load(pipes.inbox)
        if self._forks or task.may_share:
            self._sandbox = Snapshot(self._import.session.sandbox)
            self._view.keep()
        while self._forks:
            preload(late_imports)
            self._set_late_values(task)
            status = self._run_in_fork(prepare(task))
            pickle.dump(Done(status, goes_on=self._view.restore()), pipes.outbox)
            self._sandbox.restore()
            task, late_imports = pickle.load(pipes.inbox)
        self._set_late_values(task)
        job = prepare(task)
        guard = self._guard_for(job)
        gc.freeze()
        self._run_cases(job, guard)

    def _set_late_values(self, task: Task) -> None:
        """Move to another point of `tune`. No case has run in this process, so none has seen the last one."""
        if task.late_values != self._late_values:
            from evalkit.capture import overrides

            overrides.apply_late(json.loads(task.late_values))
            self._late_values = task.late_values
            if self._guard:
                self._guard.renew()  # it takes these values for the program's own

    def _guard_for(self, job: Job) -> "Guard | None":
        if not job.task.may_share:
            return None
        from evalkit.runner.worker.sharing.guard import Guard

        self._guard = self._guard or Guard(self._import, self._files_are_untouched, forks=self._forks)
        self._guard.allow_for_new_modules()
        return self._guard

    def _files_are_untouched(self) -> bool:
        return self._sandbox.is_untouched() and self._view.is_untouched()

    def _run_in_fork(self, job: Job) -> int:
        from evalkit.runner.worker import forking  # it imports only on Unix

        self._import.session.redactor.masker.files.learn()  # or each fork would go through the modules again
        self._deadline = self._deadline or forking.Deadline(self._suite.timeout)
        guard = self._guard_for(job)
        gc.freeze()  # so that the case's garbage collector copies none of the worker's pages
        return forking.run(partial(self._be_fork, job, guard), self._deadline)

    def _be_fork(self, job: Job, guard: "Guard | None") -> NoReturn:
        for pipe in () if guard else self._pipes:
            pipe.close()
        if self._guard and not guard:
            self._guard.stand_down()
        socket_pairs.renew()
        try:
            self._run_cases(job, guard)
        except EvalkitError as error:  # about the cassette of a later case
            pickle.dump(error, self._pipes.outbox)
        except BaseException:
            exit_now(1)
        exit_now()

    def _run_cases(self, job: Job, guard: "Guard | None") -> None:
        """Run a case in this process, and then as many more as may share it."""
        count = 0
        spent = SpentCassettes()
        while self._run(job, guard, follows=count > 0):
            count += 1
            if self._forks and count == _MAX_CASES_IN_FORK:
                return
            self._set_time_limit(is_on=False)
            flush()
            pickle.dump(Done(0, goes_on=True, is_warm=True), self._pipes.outbox)
            message = pickle.load(self._pipes.inbox)
            if message == END_FORK:
                return
            spent.add(job.cassette)
            del job
            spent.free_if_large()
            job = prepare(message[0])

    def _set_time_limit(self, *, is_on: bool) -> None:
        """Without a worker to watch it, a process is ended by a native thread, which no lock can stop."""
        if self._deadline:
            self._deadline.set(is_on=is_on)
        elif is_on:
            faulthandler.dump_traceback_later(self._suite.timeout, exit=True)
        else:
            faulthandler.cancel_dump_traceback_later()

    def _run(self, job: Job, guard: "Guard | None", *, follows: bool) -> bool:
        """Run a case and store its outcome. Say whether another may follow it in this process."""
        self._set_time_limit(is_on=True)
        is_clean = False
        try:
            if guard:  # in a copy, so that what the case sets in context variables is its own
                outcome = copy_context().run(self._outcome_of, job, guard)
                is_clean, why_not = guard.inspect(session.current(), outcome.run)
                was_shared = follows or guard.may_have_swayed_case()
                run = outcome.run._replace(was_shared=was_shared, why_unshared=why_not)
                outcome = outcome._replace(run=run)
            else:
                outcome = self._outcome_of(job, None)
        except BaseException as error:
            print(describe_error(error), file=sys.stderr)
            exit_now(1)
        self._outcome_file.write(pickle.dumps(outcome))
        return is_clean and not outcome.took_port

    def _measuring(self, case_id: str) -> AbstractContextManager[None]:
        if not self._suite.coverage:
            return nullcontext()
        from evalkit.runner.worker import coverage

        return coverage.of_case(case_id)

    def _outcome_of(self, job: Job, guard: "Guard | None") -> Outcome:
        module_count = len(sys.modules)
        with self._measuring(job.task.case):
            outcome = case.run(
                job, self._import, guard.finish_target if guard else self._import.target.finish
            )
        if self._forks and len(sys.modules) > module_count:
            outcome = outcome._replace(late_imports=client_libraries_among(list(sys.modules)[module_count:]))
        outcome = outcome._replace(
            files_read=self._view.files_read(),
            changed_files=self._view.changed_files(),
            recorded_files=job.cassette.untracked_files,
        )
        if problem := self._patches.failure:  # in a library that the case imported
            failed = outcome.run._replace(output=None, has_output=False, error=str(problem))
            outcome = outcome._replace(run=failed)
        return outcome


def exit_now(status: int = 0) -> NoReturn:
    """End the process at once: no thread is waited for, and none gets to run on."""
    flush()
    os._exit(status)


def flush() -> None:
    """Write out what the target has printed."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
