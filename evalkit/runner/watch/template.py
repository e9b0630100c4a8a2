"""The command's end of a template, and of the workers that are copied from it."""

import os
import pickle
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import IO, cast

from evalkit.model import Suite
from evalkit.runner.process import WorkerProcess, start_interpreter
from evalkit.runner.protocol import Task
from evalkit.runner.sandbox import Snapshot
from evalkit.runner.scratch import remove_tree
from evalkit.runner.watch.inputs import Inputs
from evalkit.runner.watch.messages import STARTED, STATUS, Loaded, Step, Unfit
from evalkit.runner.workspace.lease import Place


class Template:
    """Starts a worker that will wait before the project's import. Call `load`, and then `copy` in turn."""

    def __init__(self, suite: Suite, scratch: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.place = Place.take(scratch)
        self.inputs: Inputs | None = None
        self._suite = suite
        self._started_ns = time.time_ns()
        self._pid = 0
        self._channel, other_end = socket.socketpair()
        with other_end, (self.folder / "log").open("ab") as log:
            self._keeper = start_interpreter(
                suite, self.folder, log, live=False, entry="template", channel=other_end.fileno()
            )

    @property
    def is_alive(self) -> bool:
        """Whether its process is still there."""
        return self._keeper.poll() is None

    def load(self, first_task: Task, steps: tuple[Step, ...]) -> Unfit | None:
        """Have it import the libraries, and return what stood in the way, if anything did."""
        reply = None
        with suppress(EOFError, OSError), self._channel.makefile("rb") as replies:
            self._channel.sendall(pickle.dumps((self._suite, first_task, self.folder, self.place.folder)))
            self._channel.sendall(pickle.dumps(steps))
            reply = pickle.load(replies)
        if not isinstance(reply, Loaded | Unfit):
            return Unfit(-1, "the worker ended early")
        seen = reply if isinstance(reply, Loaded) else reply.seen
        if seen:
            root, scratch = self._suite.root, self.place.scratch
            self.inputs = Inputs(seen, self.place.real_paths, root, scratch, self._started_ns)
        if isinstance(reply, Unfit):
            return reply
        self._pid = reply.pid
        self._sandbox = Snapshot(self.folder / "box", "loaded")
        return None

    def copy(self) -> "Copy":
        """Start a worker. The last one must have ended."""
        self._sandbox.restore()
        remove_tree(self.folder / "snapshot")
        (self.folder / "outcome").write_bytes(b"")
        return Copy(self._channel, self._end_copy)

    def stop(self) -> None:
        """End it and all that it started, without waiting."""
        self._keeper.terminate()

    def close(self) -> None:
        """End it, wait for it, and remove its folder."""
        self.stop()
        self._keeper.wait()
        self._channel.close()
        remove_tree(self.folder)
        self.place.release()

    def _end_copy(self) -> None:
        if self.is_alive:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGUSR1)


class Copy:
    """A worker that a template has forked, with as much of `subprocess.Popen` as a `WorkerProcess` uses."""

    def __init__(self, channel: socket.socket, end: Callable[[], None]) -> None:
        self._channel = channel
        self._end = end
        self._status: int | None = None
        self._lock = Lock()  # so that no signal is sent once the template has gone on to another copy
        their_input, our_output = os.pipe()
        our_input, their_output = os.pipe()
        self.stdin: IO[bytes] = os.fdopen(our_output, "wb")
        self.stdout: IO[bytes] = os.fdopen(our_input, "rb")
        with suppress(OSError):  # a template that has died is a worker that has
            socket.send_fds(channel, [STARTED], [their_input, their_output])
            channel.recv(len(STARTED))
        os.close(their_input)
        os.close(their_output)

    def __enter__(self) -> "Copy":
        return self

    def __exit__(self, *_: object) -> None:
        self.wait()
        self.stdout.close()
        self.stdin.close()

    def poll(self) -> int | None:
        """Return the exit status, or None while it runs."""
        with self._lock, suppress(BlockingIOError):
            if self._status is None:
                self._status = self._receive_status()
        return self._status

    def wait(self) -> int:
        """Return the exit status, once it and all that it started have ended."""
        while (status := self.poll()) is None:
            with suppress(OSError):
                self._channel.recv(1, socket.MSG_PEEK)
        return status

    def terminate(self) -> None:
        """Have the template end it."""
        with self._lock:
            if self._status is None:
                self._end()

    def _receive_status(self) -> int:
        data = b""
        with suppress(ConnectionError):
            data = self._channel.recv(STATUS.size, socket.MSG_DONTWAIT)
        return int(STATUS.unpack(data)[0]) if data else -signal.SIGKILL


class CopiedWorker(WorkerProcess):
    """A worker that starts as a copy of a template, in that one's folders. It calls `give_back` last."""

    def __init__(self, suite: Suite, template: Template, give_back: Callable[[], None]) -> None:
        self._template = template
        self._give_back = give_back
        self._copy = template.copy()
        super().__init__(suite, template.place.scratch, live=False)

    def _take_folders(self, scratch: Path) -> tuple[Path, Place]:
        return self._template.folder, self._template.place

    def _start(self) -> "subprocess.Popen[bytes]":
        return cast("subprocess.Popen[bytes]", self._copy)

    def _release_folders(self) -> None:
        os.truncate(self._template.folder / "log", 0)
        self._give_back()
