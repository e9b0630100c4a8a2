"""A worker process: imports the target once, then forks for each case that it is sent."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
import threading
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NoReturn

from evalkit import capture
from evalkit.capture import chance, functions, imports, namespace
from evalkit.capture.mode import Mode
from evalkit.capture.proxy import children
from evalkit.capture.session import Session
from evalkit.capture.time import date
from evalkit.cassette import store
from evalkit.cassette.calls import Cassette
from evalkit.cassette.redact import Redactor
from evalkit.errors import EvalkitError
from evalkit.model import Finding, Suite
from evalkit.runner import case
from evalkit.runner.messages import Outcome, Ready, Task
from evalkit.runner.sandbox import Snapshot
from evalkit.runner.target import Function, Target, explain

IMPORT_SECONDS = 300.0  # at least; loading a model may take longer than a case


def main() -> None:
    # Standard input and output carry our messages. The target gets neither.
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    try:
        worker = Worker(*pickle.load(inbox))
    except EvalkitError as error:
        pickle.dump(error, outbox)
        _exit()
    pickle.dump(worker.ready, outbox)
    with suppress(EOFError):
        worker.serve(inbox, outbox)
    _exit()


class Worker:
    def __init__(self, suite: Suite, first: Task, folder: Path) -> None:
        self.suite, self.folder, self.box = suite, folder, folder / "box"
        self.child = 0
        live = first.mode.live
        stored = (first.startup and first.cassette and store.load(first.cassette).startup) or Cassette()
        cassette = replace(stored, recorded=stored.recorded or f"{first.day or '2000-01-01'}T00:00Z")
        if not live:
            _withhold_secrets(suite, self.box)
            if not suite.allow:
                namespace.enter()
        self.startup = case.begin(suite, Redactor(suite), cassette, replace(first.mode, skew=0.0), self.box)
        capture.install(suite, live)
        self.target, self.findings = self._import()
        if live:  # only what the import used is stored, so that most cases can share one import
            kept = self.startup.cassette
            recorded = kept.recorded if date.was_read_at_import or self.startup.calls else None
            self.startup.cassette = replace(
                kept, recorded=recorded, seed=kept.seed if chance.was_used() else None
            )
        self.ready = Ready(
            self._can_fork(), day_bound=not live and date.was_read_at_import and not stored.recorded
        )

    def _import(self) -> tuple[Target, tuple[Finding, ...]]:
        faulthandler.dump_traceback_later(max(self.suite.timeout, IMPORT_SECONDS), exit=True)
        try:
            with date.told_by(None) if self.startup.live else nullcontext():
                target = self._load()
                functions.require(self.suite.functions)
        except EvalkitError:
            raise
        except BaseException as error:
            notes = [f"\n{each.note}: {each.engine}: {each.message}" for each in self.startup.finish()]
            mend = (
                "" if self.startup.live else "If it now needs a key or a call that it did not, record again. "
            )
            message = (
                f"cannot import the target {self.suite.target}: {explain(error)}{''.join(notes)}\n"
                f"{mend}Check `target` and `python_path` in the settings."
            )
            raise EvalkitError(self.startup.redactor.everywhere(message)) from None
        faulthandler.cancel_dump_traceback_later()
        imports.under_way = False
        children.release()
        return target, self.startup.finish()

    def _load(self) -> Target:
        if not self.suite.command:
            return Function(self.suite)
        from evalkit.runner.command import Command

        return Command(self.suite, self.folder)

    def _can_fork(self) -> bool:
        """A fork loses the import's threads, and would share its open files and connections."""
        if self.suite.isolation == "process" or not hasattr(os, "fork"):
            return False
        if self.suite.isolation == "fork":
            return True
        # macOS's own libraries do not survive one.
        if sys.platform != "linux" or threading.active_count() > 1:
            return False
        opened = []
        for descriptor in os.listdir("/proc/self/fd"):
            with suppress(OSError):
                if int(descriptor) > 2:
                    opened.append(os.readlink(f"/proc/self/fd/{descriptor}"))
        return not any(name.startswith(("socket:", str(self.box), str(self.suite.root))) for name in opened)

    def serve(self, inbox: BinaryIO, outbox: BinaryIO) -> None:
        if not self.ready.forks:
            self._run(pickle.load(inbox))
        snapshot = Snapshot(self.box)
        previous = signal.signal(signal.SIGTERM, self._stop)
        gc.freeze()  # so that a child's collector does not copy every page
        while True:
            task = pickle.load(inbox)
            self.child = os.fork()
            if self.child == 0:
                os.setpgid(0, 0)
                signal.signal(signal.SIGTERM, previous)
                inbox.close()
                outbox.close()
                self._run(task)
            status = os.waitstatus_to_exitcode(os.waitpid(self.child, 0)[1])
            self._end_child()
            pickle.dump(status, outbox)
            snapshot.restore()

    def _run(self, task: Task) -> NoReturn:
        # A native thread, so no lock stops it.
        faulthandler.dump_traceback_later(self.suite.timeout, exit=True)
        outcome: Outcome | EvalkitError
        try:
            outcome = case.run(task, self.target, self.startup, self.findings)
        except EvalkitError as error:
            outcome = error
        except BaseException as error:
            print(explain(error), file=sys.stderr)
            _exit(1)
        (self.folder / "outcome").write_bytes(pickle.dumps(outcome))
        _exit()

    def _end_child(self) -> None:
        """With whatever it started."""
        if self.child:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.child, signal.SIGKILL)
            self.child = 0

    def _stop(self, *_: object) -> None:
        self._end_child()
        os._exit(1)


def _withhold_secrets(suite: Suite, box: Path) -> None:
    judge = Session(suite, Redactor(suite, {}), Cassette(), Mode(), box)
    for name, value in list(os.environ.items()):
        if judge.is_withheld(name, value):
            del os.environ[name]


def _exit(status: int = 0) -> NoReturn:
    """At once: no thread is waited for, and none gets to run on."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    os._exit(status)
