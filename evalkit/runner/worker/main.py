"""A worker process: it imports the target once, and then runs the cases that it is sent."""

import faulthandler
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, cast

from evalkit import capture
from evalkit.capture import secret_variables, session, socket_pairs, tracers
from evalkit.capture.determinism import randomness
from evalkit.capture.determinism.time import date
from evalkit.capture.libraries import is_installed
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
from evalkit.runner.worker import case, economy, idle_pools
from evalkit.runner.worker.job import Import
from evalkit.runner.worker.serving import Pipes, Server, exit_now
from evalkit.runner.worker.target import FunctionTarget, Target, describe_error
from evalkit.runner.workspace.lease import Place
from evalkit.runner.workspace.view import View, open_files

if TYPE_CHECKING:
    from evalkit.capture.recorder import Recorder

IMPORT_SECONDS = 300.0  # the least time that an import gets; loading a model may take longer than a case


def main(before_import: Callable[[Pipes, View], None] = lambda *_: None) -> None:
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
        worker = Worker(view, first_task, folder, lambda: before_import(Pipes(inbox, outbox), view))
        pickle.dump(worker.ready, outbox)
        worker.server.serve(Pipes(inbox, outbox))
    except EvalkitError as error:
        pickle.dump(error, outbox)
    except EOFError:
        pass
    exit_now()


class Worker:
    """Imports the target, with the calls, date and keys that the first task's cassette has for that."""

    def __init__(self, view: View, first_task: Task, folder: Path, before_import: Callable[[], None]) -> None:
        live = first_task.is_live
        self._view = view
        self._suite = suite = view.suite
        self._folder = folder
        self._sandbox = folder / "box"
        self._patches = Patches()  # never undone: they end with the process
        economy.collect_less_often()
        if not (live or suite.command or suite.live_engines):
            economy.switch_less_often()
        if suite.coverage:
            from evalkit.runner.worker import coverage

            coverage.start(suite.coverage, suite, view.place, self._patches)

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
        before_import()
        target = self._import_target()
        self._import = Import(target, self._startup, self._startup.finish(), withheld)
        if live:
            _forget_what_was_not_used(self._startup)

        idle_pools.end_threads(of_import=True)
        if suite.coverage:
            coverage.save_import()
        self.ready = Ready(
            forks=self._can_fork(),
            day_bound=not live and date.import_watch.date_was_read and not stored.recorded,
            secrets=self._secrets_of_import(),
            files_read=view.files_read(),
        )
        self.server = Server(self._import, view, self._patches, folder, self.ready.forks)

    def _import_target(self) -> Target:
        faulthandler.dump_traceback_later(max(self._suite.timeout, IMPORT_SECONDS), exit=True)
        try:
            with date.watching_reads() if self._startup.live else nullcontext():
                with self._late_values_held_open():
                    target = self._load_target()
                if self._suite.functions:
                    from evalkit.capture.functions import swapping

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

    def _late_values_held_open(self) -> AbstractContextManager[None]:
        if not self._suite.late_overrides:
            return nullcontext()
        from evalkit.capture import overrides

        return overrides.held_open(self._suite.late_overrides)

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
        if isinstance(cause, ImportError | AttributeError | TypeError | ValueError):  # as a wrong name gives
            lines.append("Check `target` and `python_path` in the settings.")
        if not (self._startup.live or isinstance(cause, SyntaxError)):
            lines.append("If the import needs a new key or makes a new call, record again.")
        self._secrets_of_import()
        error = TargetImportError(self._startup.redactor.message("\n".join(lines)))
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
        if self._suite.isolation == "process":
            return False
        if self._suite.isolation == "fork":
            return True
        others = set(threading.enumerate()) - {threading.current_thread()}
        if not all(map(tracers.starts_again_in_fork, others)):
            return False
        unshareable = ("socket:", str(self._sandbox), str(self._suite.root))
        return not any(name.startswith(unshareable) for name in set(open_files()) - socket_pairs.idle())


def _stored_import(task: Task) -> Cassette:
    """Return the part of the task's cassette that belongs to the target's import."""
    if task.startup and task.cassette:
        return store.load_import(task.cassette) or Cassette()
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
