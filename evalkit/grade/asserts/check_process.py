"""A second process for checks that might never end: a backtracking pattern, a user's function.

Python's `re` cannot be stopped from another thread, and signals reach only the main thread of some
systems. So the helper stops itself, with faulthandler's watchdog, which needs neither.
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
from typing import IO, TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from subprocess import Popen

T = TypeVar("T")
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from evalkit.grade.asserts.check_process import serve; serve()"
)


class CheckError(Exception):
    """A check that could not be made. It fails its case, under `not-` too."""


class CheckProcess:
    """Starts on first use, and again after a call that ended it."""

    def __init__(self, root: Path, python_path: Sequence[str] = ()) -> None:
        self.root = root
        self.imports = [str(root / folder) for folder in (*python_path, ".")]
        self._process: Popen[bytes] | None = None
        self._log: IO[bytes] | None = None
        self._lock = threading.Lock()

    def call(self, seconds: float, function: Callable[..., T], *args: object) -> T:
        request = pickle.dumps((seconds, function, args))
        with self._lock:
            process = self._process = self._process or self._start()
            assert process.stdin and process.stdout
            self._process, started = None, monotonic()  # an interrupted call must not answer the next
            try:
                process.stdin.write(request)
                process.stdin.flush()
                answer: T | CheckError = pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                late = monotonic() - started >= seconds
                _stop(process, os.getpid())
                raise CheckError(
                    f"ran for more than {seconds:g} s" if late else "its process crashed"
                ) from None
            self._process = process
        if isinstance(answer, CheckError):
            raise answer
        return answer

    def printed(self) -> str:
        """What the process has printed since this was last asked. It may hold secrets."""
        with self._lock:
            if not self._log:
                return ""
            self._log.seek(0)
            if text := self._log.read():
                self._log.seek(0)
                self._log.truncate()
        return text.decode("utf-8", "replace")

    def _start(self) -> "Popen[bytes]":
        from subprocess import PIPE, Popen
        from tempfile import TemporaryFile

        if not self._log:
            self._log = TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._log.close)
        process = Popen(
            [sys.executable, "-B", "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=PIPE,
            stdout=PIPE,
            stderr=self._log,
            cwd=self.root,
            env={**os.environ, "PYTHONHASHSEED": "0"},
        )
        weakref.finalize(self, _stop, process, os.getpid())
        return process


def _stop(process: "Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:  # a forked child leaves its parent's helper alone
        process.kill()
        with suppress(OSError), process:
            pass


def serve() -> None:
    requests, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError):
        while True:
            seconds, function, args = pickle.load(requests)
            faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
            answer: Any
            try:
                answer = function(*args)
            except CheckError as error:
                answer = error
            except (Exception, SystemExit) as error:
                answer = CheckError(f"raised {type(error).__name__}: {error}")
            faulthandler.cancel_dump_traceback_later()
            sys.stderr.flush()
            answers.write(pickle.dumps(answer))
            answers.flush()
