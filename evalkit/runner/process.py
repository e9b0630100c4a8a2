"""Our end of one worker process: its messages, what it prints, and why it ended."""

import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalkit.errors import EvalkitError
from evalkit.model import Run, Suite
from evalkit.runner import sandbox
from evalkit.runner.protocol import TIMED_OUT, Outcome, Ready, Task

MAX_PRINTED = 2**20
MAX_OUTPUT = 64 * 2**20  # of a command
_STACK = re.compile(r'^(?:(?:Current t|T)hread 0x.*|  File ".*", line \d+.*)', re.MULTILINE)
_START = "import sys; sys.path.append(sys.argv.pop()); from evalkit.runner.worker.main import main; main()"


class WorkerProcess:
    def __init__(self, suite: Suite, scratch: Path, live: bool) -> None:
        self.suite, self.folder = suite, Path(tempfile.mkdtemp(dir=scratch))
        self.used = time.monotonic()
        self._ready: Ready | None = None
        self._day, self._live = "", live
        self._wanted: tuple[str, ...] = ()
        self._deadline: float | None = None
        self._stopped_for: str | None = None
        self._log = (self.folder / "log").open("a+b", buffering=0)
        # A file, not the pipe: a case that is killed as it writes must not garble the next one's.
        self._results = (self.folder / "outcome").open("a+b", buffering=0)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=suite.root,
            env=sandbox.create(suite, self.folder / "box", live),
            start_new_session=True,  # Ctrl-C comes to us alone, and we end the workers
        )

    def set_up(self, suite: Suite, first: Task) -> None:
        self.suite = suite
        reply = self._ask((self.suite, first, self.folder))
        printed = self._printed(reply.secrets if isinstance(reply, Ready) else {})
        if isinstance(reply, EvalkitError):
            raise reply
        if reply is None:
            why = self._death(self._process.wait(), printed)
            raise EvalkitError(f"cannot import the target {self.suite.target}: {why}")
        sys.stderr.write(printed)
        self._ready, self._day = reply, first.day

    def serves(self, task: Task) -> bool:
        alive = self._ready and self._process.poll() is None
        return bool(alive and self._ready and (not self._ready.day_bound or self._day == task.day))

    def run(self, task: Task) -> Outcome:
        # The case ends itself at its time limit. This is for one that has disarmed that.
        self.used = time.monotonic()
        self._deadline = self.used + self.suite.timeout + 5
        status = self._ask((task, self._wanted))
        self._deadline = None
        if isinstance(status, EvalkitError):
            self.stop()
            raise status
        if status is None:
            status = self._process.wait()
            self.stop()
        outcome = None
        self._results.seek(0)
        with suppress(EOFError, pickle.UnpicklingError):
            outcome = pickle.loads(self._results.readall())
        self._results.truncate(0)
        self._check_log()
        printed = self._printed(outcome.secrets if outcome else {})
        if outcome is None or self._stopped_for:
            error, self._stopped_for = self._death(status, printed), None
            return Outcome(Run(task.case, has_output=False, error=error))
        sys.stderr.write(printed)
        assert isinstance(outcome, Outcome)
        self._wanted = outcome.imported
        return outcome

    def watch(self) -> None:
        if self._deadline:
            if time.monotonic() > self._deadline:
                self._stopped_for = self._too_slow()
            self._check_log()
            if self._stopped_for:
                self.stop()

    def stop(self) -> None:
        forks, self._ready = self._ready and self._ready.forks, None
        with suppress(ProcessLookupError, PermissionError):
            if forks or not hasattr(os, "killpg"):
                self._process.terminate()  # it ends its case's processes first
            else:
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        if self._process.returncode is None:
            self.stop()
        with suppress(BrokenPipeError), self._process:
            self._log.close()
            self._results.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _ask(self, message: object) -> Any:
        """None if the worker has ended."""
        assert self._process.stdin and self._process.stdout
        with suppress(EOFError, OSError):
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        return None

    def _check_log(self) -> None:
        if os.fstat(self._log.fileno()).st_size > MAX_PRINTED:
            self._stopped_for = f"printed more than {MAX_PRINTED // 2**20} MiB"
        with suppress(FileNotFoundError):
            if self.suite.command and (self.folder / "stdout").stat().st_size > MAX_OUTPUT:
                self._stopped_for = f"wrote more than {MAX_OUTPUT // 2**20} MiB of output"

    def _printed(self, secrets: Mapping[str, str]) -> str:
        """What the target printed since last time, without secrets."""
        size = self._log.seek(0, os.SEEK_END)
        if not size:
            return ""
        from evalkit.cassette.secrets.redact import Redactor

        self._log.seek(max(size - MAX_PRINTED, 0))
        text = self._log.read(MAX_PRINTED).decode("utf-8", "replace")
        self._log.truncate(0)
        redactor = Redactor(self.suite)
        redactor.adopt(secrets)
        return redactor.message(text)

    def _death(self, status: int, printed: str) -> str:
        if self._stopped_for:
            return self._stopped_for
        why = (
            f"crashed: {signal.strsignal(-status)}"
            if status < 0
            else f"ended its process with status {status}"
        )
        if status == TIMED_OUT or "Timeout (" in printed:
            why, printed = (
                self._too_slow(),
                re.split(r"Timeout \(.*|Fatal Python error: Aborted", printed)[-1],
            )
        if self._live:  # it died before it could say which secrets it had met, so only the stacks are safe
            printed = "\n".join(_STACK.findall(printed))
        own = str(Path(__file__).parents[1])
        lines = [
            line for line in printed.splitlines() if own not in line and not line.startswith("Extension mod")
        ]
        return "\n".join([why, *lines[-60:]]).rstrip()

    def _too_slow(self) -> str:
        return f"timed out after {self.suite.timeout:g} s (the `timeout` setting)"
