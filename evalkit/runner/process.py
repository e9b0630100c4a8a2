"""The command's end of one worker process: its messages, what it prints, and why it ended."""

import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import evalkit
from evalkit.errors import EvalkitError, TargetImportError
from evalkit.model import Run, Suite
from evalkit.runner import sandbox
from evalkit.runner.protocol import END_FORK, TIMED_OUT, Outcome, Ready, Task
from evalkit.runner.scratch import full_disk_error, remove_tree, require_room
from evalkit.runner.workspace.lease import Place
from evalkit.runner.workspace.untracked import untracked, with_untracked_files

MIB = 2**20
MAX_PRINTED = 1 * MIB
MAX_COMMAND_OUTPUT = 64 * MIB

_EXTRA_SECONDS = 5  # a case ends itself at its time limit; after this much more, it is ended from here
_MAX_CRASH_LINES = 60
# After so many cases in a row have changed the project's state, forks are guarded only now and then.
_WRITERS_TO_GIVE_UP = 3
_TRY_AGAIN_EVERY = 8
_PACKAGE = Path(evalkit.__file__).parent
_START = """
import gc, sys
gc.disable()  # evalkit's own modules make no garbage as they load
package, command_pid, scratch = sys.argv[1:]
del sys.argv[1:]
sys.path.append(package)
from evalkit.runner.worker.keeper import fork_worker
fork_worker(int(command_pid), scratch)
from evalkit.runner.worker.{entry} import main
gc.freeze()
gc.enable()
main()
"""

# What Python's faulthandler prints.
_STACK_LINE = r'(?m)^(?:(?:Current t|T)hread 0x.*|  File ".*", line \d+.*)'
_EXCEPTION_NAME = r"^[\w.]*(?:Error|Exception|Exit|Interrupt)(?=:|$)"  # without its message
_TIMEOUT_MARK = "Timeout ("
_BEFORE_STACKS = r"Timeout \(.*|Fatal Python error: Aborted"


class WorkerProcess:
    """Starts a worker at once, under a keeper. Call `import_target`, and then `run` for each task."""

    def __init__(self, suite: Suite, scratch: Path, live: bool) -> None:
        live = live or bool(suite.live_engines)
        self.last_used = time.monotonic()
        self._suite = suite
        self._live = live
        self._folder, self._place = self._take_folders(scratch)
        self._ready: Ready | None = None
        self._day = ""
        self._untracked_of_import: list[str] = []
        self._late_imports: tuple[str, ...] = ()
        self._is_warm = False  # see `Done`
        self._late_values = ""  # of the last task; a cache may hold what came of them
        self._writers_in_a_row = 0
        self._deadline: float | None = None
        self._broken_limit: str | None = None
        self._log = (self._folder / "log").open("a+b", buffering=0)
        # A file, not the pipe: a case that is killed as it writes must not garble the next one's outcome.
        self._outcome_file = (self._folder / "outcome").open("a+b", buffering=0)
        self._process = self._start()

    def import_target(self, suite: Suite, first_task: Task) -> None:
        """Have the worker import the target, as the first task's cassette says that the import went."""
        self._suite = suite
        reply = self._ask((suite, first_task, self._folder, self._place.folder))
        if not isinstance(reply, Ready):
            require_room(self._folder)
        if refusal := self._place.take_refusal():
            raise EvalkitError(f"cannot import the target {suite.target}: {refusal}")
        if isinstance(reply, EvalkitError):
            reply.args = (self._place.real_paths(str(reply)),)
            raise reply
        if reply is None:
            why = self._why_it_ended(self._process.wait(), self._take_printed({}))
            raise TargetImportError(f"cannot import the target {suite.target}: {why}")
        sys.stderr.write(self._take_printed(reply.secrets))
        self._ready = reply
        self._untracked_of_import = untracked(reply.files_read, suite.root)
        self._day = first_task.day

    def can_run(self, task: Task) -> bool:
        """Say whether the worker is alive, and its import fits the task's day."""
        if self._ready is None or self._process.poll() is not None:
            return False
        may_follow = task.may_share and task.late_values == self._late_values
        if self._is_warm and not (may_follow or self._end_fork()):
            return False
        return not self._ready.day_bound or self._day == task.day

    def run(self, task: Task) -> Outcome:
        """Run one task. A case that crashes or passes a limit gets an outcome that says so."""
        is_unguarded = self._has_given_up_sharing()
        if is_unguarded:
            task = task._replace(may_share=False)
        self._late_values = task.late_values
        follows_another = self._is_warm
        status = self._run_to_end(task)
        outcome = self._take_outcome(status)
        printed = self._take_printed(outcome.secrets if outcome else {})
        if outcome is None or self._broken_limit:
            error = self._why_it_ended(status, printed)
            self._broken_limit = None
            run = Run(task.case, has_output=False, error=error, was_shared=follows_another)
            outcome, printed = Outcome(run), ""
        sys.stderr.write(printed)
        self._late_imports += outcome.late_imports
        has_written = outcome.run.why_unshared or is_unguarded
        self._writers_in_a_row = self._writers_in_a_row + 1 if has_written else 0
        return self._with_files(outcome)

    def enforce_limits(self) -> None:
        """Stop the worker if its case has run for too long or printed too much."""
        deadline = self._deadline
        if deadline is None:  # no case is running
            return
        if time.monotonic() > deadline:
            self._broken_limit = self._timed_out_message()
        self._check_sizes()
        if self._broken_limit:
            self.stop()

    def stop(self) -> None:
        """End the worker and whatever it started, without waiting."""
        self._ready = None
        self._process.terminate()

    def close(self) -> None:
        """End the worker, wait for it, and remove its folder."""
        self._ready = None
        self._process.terminate()
        with suppress(BrokenPipeError), self._process:
            self._log.close()
            self._outcome_file.close()
        self._release_folders()

    def _take_folders(self, scratch: Path) -> tuple[Path, Place]:
        return Path(tempfile.mkdtemp(dir=scratch)), Place.take(scratch)

    def _start(self) -> "subprocess.Popen[bytes]":
        return start_interpreter(self._suite, self._folder, self._log, live=self._live)

    def _release_folders(self) -> None:
        remove_tree(self._folder)
        self._place.release()

    def _has_given_up_sharing(self) -> bool:
        """Say whether guarding the next case would most likely cost more than it saves."""
        forks = self._ready is not None and self._ready.forks
        return forks and self._writers_in_a_row % _TRY_AGAIN_EVERY >= _WRITERS_TO_GIVE_UP

    def _end_fork(self) -> bool:
        """End the process that cases have shared, and say whether the worker goes on without it."""
        reply = self._ask(END_FORK) if self._ready and self._ready.forks else None
        self._is_warm = False
        if not (reply and reply.goes_on):
            self._ready = None
        return self._ready is not None

    def _with_files(self, outcome: Outcome) -> Outcome:
        """Return the outcome with what there is to say about the project's files."""
        refusal = self._place.take_refusal()
        error = refusal or outcome.run.error
        if error:
            run = outcome.run._replace(output=None, has_output=False) if refusal else outcome.run
            outcome = outcome._replace(run=run._replace(error=self._place.real_paths(error)))
        return with_untracked_files(outcome, self._untracked_of_import, self._suite.root)

    def _run_to_end(self, task: Task) -> int:
        """Return the exit status of the process that ran the task."""
        self.last_used = time.monotonic()
        self._deadline = self.last_used + self._suite.timeout + _EXTRA_SECONDS
        reply = self._ask((task, self._late_imports))
        self._deadline = None
        if not self._is_warm:  # or else they went to the fork, which has them
            self._late_imports = ()
        if isinstance(reply, EvalkitError):
            self.stop()
            raise reply
        if reply is not None:
            status, goes_on, self._is_warm = reply
            if not goes_on:
                self._ready = None
            return int(status)
        self._ready = None
        return self._process.wait()

    def _ask(self, message: object) -> Any:
        """Send a message and return the reply, or None if the worker has ended."""
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, OSError):
            return None

    def _take_outcome(self, status: int) -> Outcome | None:
        """Return what the case has left. Raise an `OSError` if it failed for lack of room on the disk."""
        self._check_sizes()
        self._outcome_file.seek(0)
        data = self._outcome_file.readall()
        outcome: Outcome | None = None
        with suppress(EOFError, pickle.UnpicklingError):
            outcome = pickle.loads(data)
        has_failed = outcome is None or outcome.run.error
        if has_failed and not self._broken_limit:
            require_room(self._folder)
            if outcome is None and data and status == 0:  # cut short, though there is room again by now
                raise full_disk_error()
        self._outcome_file.truncate(0)
        return outcome

    def _check_sizes(self) -> None:
        if os.fstat(self._log.fileno()).st_size > MAX_PRINTED:
            self._broken_limit = f"printed more than {MAX_PRINTED // MIB} MiB"
        if self._suite.command:
            with suppress(FileNotFoundError):
                if (self._folder / "stdout").stat().st_size > MAX_COMMAND_OUTPUT:
                    self._broken_limit = f"wrote more than {MAX_COMMAND_OUTPUT // MIB} MiB of output"

    def _take_printed(self, secrets: Mapping[str, str]) -> str:
        """Return what the target has printed since the last call, without secrets."""
        size = self._log.seek(0, os.SEEK_END)
        if not size:
            return ""
        from evalkit.cassette.secrets.by_name import for_display

        self._log.seek(max(size - MAX_PRINTED, 0))
        text = self._log.read(MAX_PRINTED).decode("utf-8", "replace")
        self._log.truncate(0)
        redactor = for_display(self._suite)
        redactor.known.adopt(secrets)
        return redactor.message(self._place.real_paths(text))

    def _why_it_ended(self, status: int, printed: str) -> str:
        """Explain why there is no outcome: one line, and then the last that the target printed."""
        if self._broken_limit:
            return self._broken_limit
        if status == TIMED_OUT or _TIMEOUT_MARK in printed:
            headline = self._timed_out_message()
            printed = re.split(_BEFORE_STACKS, printed)[-1]
        elif status < 0:
            headline = f"crashed: {signal.strsignal(-status)}"
        else:
            headline = f"ended its process with status {status}"
        if self._live:  # it died before it could say which secrets it had met, so only the stacks are safe
            printed = "\n".join(re.findall(f"{_STACK_LINE}|{_EXCEPTION_NAME}", printed))
        lines = [line for line in printed.splitlines() if _is_about_the_target(line)]
        return "\n".join([headline, *lines[-_MAX_CRASH_LINES:]]).rstrip()

    def _timed_out_message(self) -> str:
        return f"timed out after {self._suite.timeout:g} s (the `timeout` setting)"


def start_interpreter(
    suite: Suite,
    folder: Path,
    log: IO[bytes],
    *,
    live: bool,
    entry: str = "main",
    channel: int = subprocess.PIPE,
) -> "subprocess.Popen[bytes]":
    """Start a keeper, whose worker runs the module `entry`. `folder` is in the scratch folder."""
    arguments = [str(_PACKAGE.parent), str(os.getpid()), str(folder.parent)]
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _START.format(entry=entry), *arguments],
        stdin=channel,
        stdout=channel,
        stderr=log,
        cwd=suite.root,
        env=sandbox.create(suite, folder / "box", live),
        start_new_session=True,  # Ctrl-C comes to the command alone, which then ends the workers
    )


def _is_about_the_target(line: str) -> bool:
    return not line.startswith((f'  File "{_PACKAGE}', "Extension mod"))
