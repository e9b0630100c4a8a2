"""A worker process: imports the target once, then forks for each case that it is sent."""

import faulthandler
import gc
import os
import pickle
import sys
import threading
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NoReturn

from evalkit import capture
from evalkit.capture import session
from evalkit.capture.determinism import randomness
from evalkit.capture.determinism.time import date
from evalkit.capture.determinism.time.clock import clock, real_now
from evalkit.capture.functions import swapping
from evalkit.capture.libraries import client_libraries_among, preload
from evalkit.capture.mode import Mode
from evalkit.capture.network import namespace
from evalkit.capture.network.proxy import children
from evalkit.capture.patching import Patches
from evalkit.capture.session import Session
from evalkit.cassette import store
from evalkit.cassette.calls import Cassette
from evalkit.cassette.secrets.redact import Redactor
from evalkit.errors import EvalkitError, TargetImportError
from evalkit.model import Finding, Suite
from evalkit.runner.protocol import Ready, Task
from evalkit.runner.sandbox import Snapshot
from evalkit.runner.worker import case
from evalkit.runner.worker.target import FunctionTarget, Target, explain

IMPORT_SECONDS = 300.0  # at least; loading a model may take longer than a case


def main() -> None:
    # Standard input and output carry our messages. The target gets neither.
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    try:
        worker = Worker(*pickle.load(inbox))
        pickle.dump(worker.ready, outbox)
        worker.serve(inbox, outbox)
    except EvalkitError as error:
        pickle.dump(error, outbox)
    except EOFError:
        pass
    _exit()


class Worker:
    def __init__(self, suite: Suite, first: Task, folder: Path) -> None:
        self.suite, self.folder, self.box = suite, folder, folder / "box"
        self.results = (folder / "outcome").open("ab", buffering=0)
        self._armed = -1.0
        live = first.mode.live
        self.is_shared = suite.isolation == "worker" and not (live or suite.command)
        stored = (first.startup and first.cassette and store.load(first.cassette).startup) or Cassette()
        cassette = stored._replace(recorded=stored.recorded or f"{first.day or '2000-01-01'}T00:00Z")
        if not live:
            _withhold_secrets(suite, self.box)
            if not suite.allow:
                namespace.enter()
        self.startup = case.begin(
            suite,
            Redactor(suite),
            cassette,
            first.mode._replace(skew=0.0, fault=first.mode.fault if stored.calls else None),
            self.box,
        )
        self.patches = Patches()
        capture.install(self.patches, suite, live)
        self.target, self.findings = self._import()
        if live:  # only what the import used is stored, so that most cases can share one import
            kept = self.startup.cassette
            recorded = kept.recorded if date.was_read_at_import or self.startup.calls else None
            self.startup.cassette = kept._replace(
                recorded=recorded, seed=kept.seed if randomness.was_used() else None
            )
        gc.freeze()
        self.ready = Ready(
            self._can_fork(),
            day_bound=not live and date.was_read_at_import and not stored.recorded,
            secrets=self.startup.redactor.known,
        )

    def _import(self) -> tuple[Target, tuple[Finding, ...]]:
        faulthandler.dump_traceback_later(max(self.suite.timeout, IMPORT_SECONDS), exit=True)
        try:
            with date.told_by(None) if self.startup.live else nullcontext():
                target = self._load()
                swapping.require(self.suite.functions)
        except EvalkitError:
            raise
        except BaseException as error:
            findings = self.startup.finish()
            notes = [f"\n{each.note}: {each.engine}: {each.message}" for each in findings]
            mend = (
                "" if self.startup.live else "If it now needs a key or a call that it did not, record again. "
            )
            message = (
                f"cannot import the target {self.suite.target}: {explain(error)}{''.join(notes)}\n"
                f"{mend}Check `target` and `python_path` in the settings."
            )
            failure = TargetImportError(self.startup.redactor.message(message))
            failure.findings = findings
            raise failure from None
        faulthandler.cancel_dump_traceback_later()
        date.importing = False
        children.release()
        return target, self.startup.finish()

    def _load(self) -> Target:
        if not self.suite.command:
            return FunctionTarget(self.suite)
        from evalkit.runner.worker.command import CommandTarget

        return CommandTarget(self.suite, self.folder)

    def _can_fork(self) -> bool:
        """A fork loses the import's threads, and would share its open files and connections."""
        # Linux alone: macOS's own libraries do not survive one.
        if self.suite.isolation == "process" or self.is_shared or sys.platform != "linux":
            return False
        if self.suite.isolation == "fork":
            return True
        if threading.active_count() > 1:
            return False
        opened = []
        for descriptor in os.listdir("/proc/self/fd"):
            with suppress(OSError):
                if int(descriptor) > 2:
                    opened.append(os.readlink(f"/proc/self/fd/{descriptor}"))
        return not any(name.startswith(("socket:", str(self.box), str(self.suite.root))) for name in opened)

    def serve(self, inbox: BinaryIO, outbox: BinaryIO) -> None:
        """Answers each task with an exit status. A worker that is spent ends instead."""
        snapshot = Snapshot(self.box) if self.ready.forks or self.is_shared else None
        while True:
            task, wanted = pickle.load(inbox)
            preload(wanted)
            job = case.prepare(task)
            if self.ready.forks:
                from evalkit.runner.worker import forking

                gc.freeze()  # so that the case's collector copies none of our pages
                status = forking.run(partial(self._run_forked, job, (inbox, outbox)), self.suite.timeout)
            elif self._run_here(job):
                status = 0
            else:
                return
            assert snapshot
            pickle.dump(status, outbox)
            snapshot.restore()

    def _run_forked(self, job: case.Job, pipes: tuple[BinaryIO, ...]) -> NoReturn:
        for pipe in pipes:
            pipe.close()
        self._run(job)
        _exit()

    def _run_here(self, job: case.Job) -> bool:
        """Whether another case may follow: not if this one left a thread or a process at work."""
        if real_now() > self._armed + 1:  # a native thread, which no lock stops, but which is slow to start
            self._armed = real_now()
            faulthandler.dump_traceback_later(self.suite.timeout + self.is_shared, exit=True)
        began = clock.now
        self._run(job)
        _flush()
        for name in session.current().cassette.secrets.keys() - self.startup.cassette.secrets.keys():
            os.environ.pop(name, None)
        return self.is_shared and clock.rewind(began) and not session.current().proxied

    def _run(self, job: case.Job) -> None:
        try:
            loaded = len(sys.modules)
            outcome = case.run(job, self.target, self.startup, self.findings)
            if self.ready.forks and len(sys.modules) > loaded:
                outcome = outcome._replace(imported=client_libraries_among(list(sys.modules)[loaded:]))
        except BaseException as error:
            print(explain(error), file=sys.stderr)
            _exit(1)
        self.results.write(pickle.dumps(outcome))


def _withhold_secrets(suite: Suite, box: Path) -> None:
    judge = Session(suite, Redactor(suite, {}), Cassette(), Mode(), box)
    for name, value in list(os.environ.items()):
        if judge.is_withheld(name, value):
            del os.environ[name]


def _exit(status: int = 0) -> NoReturn:
    """At once: no thread is waited for, and none gets to run on."""
    _flush()
    os._exit(status)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
