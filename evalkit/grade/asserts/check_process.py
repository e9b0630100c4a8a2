"""A second process for checks that might never end: a backtracking pattern, a user's function.

Python's `re` cannot be stopped from another thread, and signals reach only the main thread of some
systems. So the process stops itself, with faulthandler's watchdog, which needs neither.
"""

import faulthandler
import os
import pickle
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import IO, TYPE_CHECKING, Any, TypeAlias, TypeVar

if TYPE_CHECKING:
    from subprocess import Popen

T = TypeVar("T")
Preparation: TypeAlias = Callable[[], None] | None  # what each new process calls first

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class CheckError(Exception):
    """A check that could not be made. It fails its case, under `not-` too."""


class CheckTimeout(CheckError):
    """A check that did not end in time."""


class CheckProcess:
    """Calls functions in a process that starts on first use, and again after a call that ended it."""

    def __init__(self, root: Path, python_path: Sequence[str] = (), prepare: Preparation = None) -> None:
        self._prepare = prepare
        self.root = root
        self.import_folders = [str(root / folder) for folder in (*python_path, ".")]
        self._process: Popen[bytes] | None = None
        self._log: IO[bytes] | None = None
        self._lock = threading.Lock()

    def call(self, seconds: float, function: Callable[..., T], *args: object) -> T:
        """Return `function(*args)`. Raise CheckError if it raises, crashes or takes more than `seconds`."""
        try:
            request = pickle.dumps((seconds, function, args))
        except RecursionError:
            raise CheckError("the output is nested too deeply to check") from None
        with self._lock:
            process = self._process or self._start(seconds)
            self._process = None  # if this call is interrupted, its answer must not reach the next call
            answer: T | CheckError = _exchange(process, request, seconds)
            self._process = process
        if isinstance(answer, CheckError):
            raise answer
        return answer

    def take_printed_text(self) -> str:
        """Return what the process has printed since this was last called. It may hold secrets."""
        with self._lock:
            if not self._log:
                return ""
            self._log.seek(0)
            printed = self._log.read()
            if printed:
                self._log.seek(0)
                self._log.truncate()
        return printed.decode("utf-8", "replace")

    def _start(self, seconds: float) -> "Popen[bytes]":
        from subprocess import PIPE, Popen
        from tempfile import TemporaryFile

        if not self._log:
            self._log = TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._log.close)
        process = Popen(
            [sys.executable, "-B", "-c", _PROGRAM, *map(os.path.abspath, sys.path)],
            stdin=PIPE,
            stdout=PIPE,
            stderr=self._log,
            cwd=self.root,
            env={**os.environ, "PYTHONHASHSEED": "0"},
        )
        weakref.finalize(self, _stop, process, os.getpid())
        if self._prepare:
            _exchange(process, pickle.dumps((None, self._prepare, ())), seconds)
        return process


def _exchange(process: "Popen[bytes]", request: bytes, seconds: float) -> Any:
    """Send a request, and return the answer. Raise CheckError if the process ends before it answers."""
    assert process.stdin and process.stdout
    started = monotonic()
    try:
        process.stdin.write(request)
        process.stdin.flush()
        return pickle.load(process.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        elapsed = monotonic() - started
        _stop(process, os.getpid())
        if elapsed >= seconds:
            raise CheckTimeout(f"ran for more than {seconds:g} s") from None
        raise CheckError("its process crashed") from None


def _stop(process: "Popen[bytes]", owner_pid: int) -> None:
    if os.getpid() != owner_pid:  # a forked child must leave its parent's process alone
        return
    process.kill()
    with suppress(OSError), process:  # leaving the block closes its pipes and waits for it
        pass


def serve() -> None:
    """Answer calls until the parent closes the pipe. This is the main function of the second process."""
    # The pipes move to new descriptors, so that a function that reads or prints cannot disturb them.
    requests = open(os.dup(_STDIN), "rb")  # noqa: SIM115
    answers = open(os.dup(_STDOUT), "wb")  # noqa: SIM115
    devnull = os.open(os.devnull, os.O_RDWR)
    os.dup2(devnull, _STDIN)
    os.dup2(_STDERR, _STDOUT)
    sys.stdout = sys.stderr
    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError):
        while True:
            seconds, function, args = pickle.load(requests)
            if seconds is not None:  # the preparation must meet no thread, and the watchdog is one
                faulthandler.dump_traceback_later(seconds, exit=True, file=devnull)
            answer = _result_or_error(function, args)
            faulthandler.cancel_dump_traceback_later()
            sys.stderr.flush()
            answers.write(pickle.dumps(answer))
            answers.flush()


def _result_or_error(function: Callable[..., object], args: Sequence[object]) -> object:
    try:
        return function(*args)
    except CheckError as error:
        return error
    except (Exception, SystemExit) as error:
        return CheckError(f"raised {type(error).__name__}: {error}")
