"""A worker process: it imports the target once, and then forks for each case that it is sent."""

import faulthandler
import gc
import os
import pickle
import sys
import threading
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NoReturn, cast

from evalkit import capture
from evalkit.capture import secret_variables, session, socket_pairs, tracers
from evalkit.capture.determinism import randomness
from evalkit.capture.determinism.time import date
from evalkit.capture.determinism.time.clock import clock, real_now
from evalkit.capture.functions import swapping
from evalkit.capture.libraries import client_libraries_among, is_installed, preload
from evalkit.capture.local_places import point_at_declared_engines
from evalkit.capture.mode import FaultMode, Mode, ProofMode, RecordMode, ReplayMode
from evalkit.capture.network import isolation
from evalkit.capture.network.allowed import Allowed
from evalkit.capture.network.proxy import children
from evalkit.capture.patching import Patches
from evalkit.capture.session import Session
from evalkit.cassette import store
from evalkit.cassette.calls import Cassette
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.errors import EvalkitError, TargetImportError
from evalkit.model import Suite
from evalkit.runner.protocol import Ready, Task
from evalkit.runner.sandbox import Snapshot
from evalkit.runner.worker import case
from evalkit.runner.worker.target import FunctionTarget, Target, describe_error
from evalkit.runner.workspace.lease import Place
from evalkit.runner.workspace.view import View, open_files

if TYPE_CHECKING:
    from evalkit.capture.recorder import Recorder

_IMPORT_SECONDS = 300.0  # the least time that an import gets; loading a model may take longer than a case
_WATCHDOG_SECONDS = 1  # a shared worker sets its watchdog again only this often, since that is slow


def main() -> None:
    """Serve the command that started this process, until it sends no more tasks."""
    # Standard input and output carry the messages, so the target gets neither.
    inbox = os.fdopen(os.dup(0), "rb")
    outbox = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    try:
        suite, first_task, folder, place = pickle.load(inbox)
        view = View(suite, Place(place), first_task.is_live)
        worker = Worker(view, first_task, folder)
        pickle.dump(worker.ready, outbox)
        worker.serve(inbox, outbox)
    except EvalkitError as error:
        pickle.dump(error, outbox)
    except EOFError:
        pass
    _exit()


class Worker:
    """Imports the target, with the calls, date and keys that the first task's cassette has for that."""

    def __init__(self, view: View, first_task: Task, folder: Path) -> None:
        live = first_task.is_live
        self._view = view
        self._suite = suite = view.suite
        self._folder = folder
        self._sandbox = folder / "box"
        self._outcome_file = (folder / "outcome").open("ab", buffering=0)
        self._watchdog_set_at = -1.0
        self._is_shared = suite.isolation == "worker" and not (live or suite.command or suite.route)
        self._patches = Patches()  # never undone: they end with the process

        stored = _stored_import(first_task)
        redactor = Redactor(suite, first_task.version, is_installed)
        withheld: frozenset[str] = frozenset()
        if not live:
            if not suite.live_engines:
                withheld = _remove_secret_variables(suite, redactor, self._sandbox)
            if first_task.version > 1:  # an older cassette holds the address that was in use
                point_at_declared_engines(suite, stored.variables_set)
                tracers.set_switches(suite, stored.variables_set)
        _keep_allowed_addresses(suite, redactor, self._sandbox)
        isolation.enter(suite, self._sandbox, live)
        recorded = stored.recorded or f"{first_task.day or case.DEFAULT_DAY}T00:00Z"
        cassette = stored._replace(recorded=recorded, version=first_task.version)
        mode = _mode_for_import(first_task.mode, stored)
        self._startup = case.open_session(suite, redactor, cassette, self._sandbox, mode)
        capture.install(self._patches, suite, live)
        target = self._import_target()
        self._import = case.Import(target, self._startup, self._startup.finish(), withheld)
        if live:
            _forget_what_was_not_used(self._startup)

        gc.freeze()
        self.ready = Ready(
            forks=self._can_fork(),
            day_bound=not live and date.import_watch.date_was_read and not stored.recorded,
            secrets=self._secrets_of_import(),
            files_read=view.files_read(),
        )

    def serve(self, inbox: BinaryIO, outbox: BinaryIO) -> None:
        """Answer each task with an exit status, and with whether this worker can run another."""
        runs_several = self.ready.forks or self._is_shared
        snapshot = Snapshot(self._sandbox) if runs_several else None
        if runs_several:
            self._view.keep()
        while True:
            task, late_imports = pickle.load(inbox)
            preload(late_imports)
            job = case.prepare(task)
            if self.ready.forks:
                status = self._run_in_fork(job, (inbox, outbox))
            elif self._run_here(job):
                status = 0
            else:
                return
            assert snapshot
            pickle.dump((status, self._view.restore()), outbox)
            snapshot.restore()

    def _import_target(self) -> Target:
        faulthandler.dump_traceback_later(max(self._suite.timeout, _IMPORT_SECONDS), exit=True)
        try:
            with date.watching_reads() if self._startup.live else nullcontext():
                target = self._load_target()
                swapping.require_all_swapped(self._suite.functions)
        except EvalkitError:
            raise
        except BaseException as error:
            raise self._patches.failure or self._import_error(error) from None
        if self._patches.failure:
            raise self._patches.failure
        faulthandler.cancel_dump_traceback_later()
        date.import_watch.stop()
        children.close_unused_proxy()
        return target

    def _load_target(self) -> Target:
        if self._suite.route:
            from evalkit.runner.worker.web.target import WebTarget

            return WebTarget(self._suite)
        if not self._suite.command:
            return FunctionTarget(self._suite)
        from evalkit.runner.worker.command import CommandTarget

        return CommandTarget(self._suite, self._folder)

    def _import_error(self, cause: BaseException) -> TargetImportError:
        findings = self._startup.finish()
        lines = [f"cannot import the target {self._suite.target}: {describe_error(cause)}"]
        lines += [f"{finding.note}: {finding.engine}: {finding.message}" for finding in findings]
        lines += self._startup.variables.hints([self._startup.cassette])
        advice = "Check `target` and `python_path` in the settings."
        if not self._startup.live:
            advice = f"If the import needs a new key or makes a new call, record again. {advice}"
        self._secrets_of_import()
        error = TargetImportError(self._startup.redactor.message("\n".join([*lines, advice])))
        error.findings = findings
        return error

    def _secrets_of_import(self) -> dict[str, str]:
        """Learn the secrets that the import has met, once for all cases, and return them."""
        redactor = self._startup.redactor
        redactor.masker.files.learn()
        if self._startup.live:
            with secret_variables.unseen():
                cast("Recorder", self._startup).redact([])
        return redactor.secrets

    def _can_fork(self) -> bool:
        """A fork loses the import's threads, and would share its open files and connections."""
        if sys.platform != "linux":  # macOS's own libraries do not survive a fork
            return False
        if self._suite.isolation == "process" or self._is_shared:
            return False
        if self._suite.isolation == "fork":
            return True
        others = set(threading.enumerate()) - {threading.current_thread()}
        if not all(map(tracers.starts_again_in_fork, others)):
            return False
        unshareable = ("socket:", str(self._sandbox), str(self._suite.root))
        return not any(name.startswith(unshareable) for name in set(open_files()) - socket_pairs.idle())

    def _run_in_fork(self, job: case.Job, pipes: tuple[BinaryIO, ...]) -> int:
        from evalkit.runner.worker import forking  # it imports only on Unix

        self._startup.redactor.masker.files.learn()  # or each fork would go through the modules again
        gc.freeze()  # so that the case's garbage collector copies none of the worker's pages
        return forking.run(partial(self._run_and_exit, job, pipes), self._suite.timeout)

    def _run_and_exit(self, job: case.Job, pipes: tuple[BinaryIO, ...]) -> NoReturn:
        for pipe in pipes:
            pipe.close()
        socket_pairs.renew()
        self._run(job)
        _exit()

    def _run_here(self, job: case.Job) -> bool:
        """Run a case in this process, and say whether another may follow it."""
        self._set_watchdog()
        started = clock.now
        self._run(job)
        _flush()
        finished = session.current()
        for name in finished.cassette.secrets.keys() - self._startup.cassette.secrets.keys():
            os.environ.pop(name, None)
        # The clock cannot be rewound while a thread or a process of the case is still at work.
        return self._is_shared and clock.rewind(started) and not finished.served_another_program

    def _set_watchdog(self) -> None:
        """Have the process end at the case's time limit, by a native thread that no lock can stop."""
        if real_now() <= self._watchdog_set_at + _WATCHDOG_SECONDS:
            return
        self._watchdog_set_at = real_now()
        seconds = self._suite.timeout
        if self._is_shared:
            seconds += _WATCHDOG_SECONDS
        faulthandler.dump_traceback_later(seconds, exit=True)

    def _run(self, job: case.Job) -> None:
        try:
            module_count = len(sys.modules)
            outcome = case.run(job, self._import)
            if self.ready.forks and len(sys.modules) > module_count:
                new_modules = list(sys.modules)[module_count:]
                outcome = outcome._replace(late_imports=client_libraries_among(new_modules))
            recorded_files = job.cassette.untracked_files
            outcome = outcome._replace(files_read=self._view.files_read(), recorded_files=recorded_files)
            outcome = outcome._replace(changed_files=self._view.changed_files())
            # A patch may have failed in a library that the case imported.
            if problem := self._patches.failure:
                failed = outcome.run._replace(output=None, has_output=False, error=str(problem))
                outcome = outcome._replace(run=failed)
        except BaseException as error:
            print(describe_error(error), file=sys.stderr)
            _exit(1)
        self._outcome_file.write(pickle.dumps(outcome))


def _stored_import(task: Task) -> Cassette:
    """Return the part of the task's cassette that belongs to the target's import."""
    if task.startup and task.cassette:
        return store.load(task.cassette).startup or Cassette()
    return Cassette()


def _mode_for_import(mode: Mode, stored: Cassette) -> Mode:
    """Leave out what is meant for one case alone, since later cases share the import."""
    if isinstance(mode, ProofMode):
        return mode._replace(clock_skew=0.0)
    if isinstance(mode, RecordMode) and stored.calls:  # which another worker's import has paid for
        return mode._replace(reuse=True)
    if isinstance(mode, FaultMode) and not stored.calls:
        return ReplayMode()
    return mode


def _forget_what_was_not_used(startup: Session) -> None:
    """Store the import's date and seed only if it used them, so that most cassettes can share one import."""
    if not (date.import_watch.date_was_read or cast("Recorder", startup).calls):
        startup.cassette = startup.cassette._replace(recorded=None)
    if not randomness.was_used():
        startup.cassette = startup.cassette._replace(seed=None)


def _remove_secret_variables(suite: Suite, redactor: Redactor, sandbox: Path) -> frozenset[str]:
    """Remove the secret variables from the environment, and return their names."""
    removed = set()
    allowed = Allowed(suite.allow, sandbox)
    for name, value in list(os.environ.items()):
        if session.is_withheld(name, value, suite, redactor, allowed):
            del os.environ[name]
            removed.add(name)
    return frozenset(removed)


def _keep_allowed_addresses(suite: Suite, redactor: Redactor, sandbox: Path) -> None:
    """Have the redactor learn the passwords in the addresses of `allow`ed services, which a replay keeps."""
    allowed = Allowed(suite.allow, sandbox)
    for name, value in os.environ.items() if suite.allow else ():
        if "://" in value and allowed.url(value):
            redactor.keep_variable(name, value)


def _exit(status: int = 0) -> NoReturn:
    """End the process at once: no thread is waited for, and none gets to run on."""
    _flush()
    os._exit(status)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
