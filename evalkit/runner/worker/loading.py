"""Loads a template's libraries, and notes what they look at and whatever a copy could not take over."""

import faulthandler
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from stat import S_ISREG
from types import FrameType
from typing import Any

from evalkit import namespace
from evalkit.capture import secret_variables
from evalkit.capture.determinism.time.clock import real_sleep
from evalkit.capture.libraries import is_installed
from evalkit.capture.native_code import OFFLINE_PROGRAMS
from evalkit.capture.network import isolation
from evalkit.capture.patching import Patches
from evalkit.runner.watch.messages import Loaded, Step, Unfit
from evalkit.runner.worker.main import IMPORT_SECONDS
from evalkit.runner.worker.sharing.ownership import is_module, module_namespace
from evalkit.runner.worker.target import import_folders
from evalkit.runner.workspace.view import View, open_files

_STARTS_A_PROGRAM = {"os.system", "os.fork", "os.forkpty", "os.spawn"}
_LOOKS_AT_THREADS = 20  # one that has been told to end needs a moment
_LOOK_SECONDS = 0.005
_FRAMES_TO_LINECACHE = 4


class Loading:
    """Runs steps as the project would. `fork` copies the process."""

    def __init__(self, view: View, fork: Callable[[], int]) -> None:
        self._view = view
        self._fork = fork
        self._folders = import_folders(view.suite)
        self._root = os.path.join(view.suite.root, "")
        self._is_listening = False
        self._files = {f"{self._root}.env"}  # a worker reads it as it starts
        self._listed = {*self._folders}
        self._probed: set[str] = set()
        self._has_started_a_program = False
        self._taken: dict[str, object] = {}  # by dotted name, what the project would hold by now

    def run(self, steps: Sequence[Step]) -> Loaded | Unfit:
        """Import the libraries, and return what became of that."""
        view = self._view
        view.keep()
        reads = view.all_reads()
        self._modules = set(sys.modules)
        self._held = _held_by_process()
        self._counters = namespace.counters()
        sys.addaudithook(self._audit)
        sys.path[:0] = self._folders
        why, number = self._why_unfit(), -1
        while not why and number + 1 < len(steps):
            number += 1
            why = self._take_step(steps[number]) or self._why_unfit()
        del sys.path[: len(self._folders)]  # the target puts them there again
        self._files.update(self._root + name for name in reads.take() if _is_data(self._root + name))
        self._files.update(_files_of(sys.modules.keys()))
        listed = frozenset({*self._listed, *sys.path, *sys.path_importer_cache})
        seen = Loaded(os.getpid(), frozenset(self._files), listed, frozenset(self._probed))
        return Unfit(number, why, seen) if why else seen

    def _take_step(self, step: Step) -> str:
        """Run an import, and say why the project would notice that it has run early, if it would."""
        variables = dict(os.environ._data)  # type: ignore[attr-defined]
        for name in step.used_before:
            self._taken.setdefault(name, _value_of(name))
        names = ", ".join(step.names)
        statement = f"from {step.module} import {names}" if names else f"import {step.module}"
        faulthandler.dump_traceback_later(max(self._view.suite.timeout, IMPORT_SECONDS), exit=True)
        try:
            with Patches() as patches:
                self._listen(patches)
                exec(
                    compile(statement, step.file, "exec"), {"__name__": step.importer, "__file__": step.file}
                )
        except BaseException:
            return "its import fails"
        finally:
            faulthandler.cancel_dump_traceback_later()
        for name, value in self._taken.items():
            if _value_of(name) is not value and _value_of(name) != value:
                return f"its import replaces {name}, which the project has taken by then"
        for name in (f"{step.module}.{name}" for name in step.names):
            self._taken[name] = _value_of(name)
        if step.follows_reading and os.environ._data != variables:  # type: ignore[attr-defined]
            return "its import sets a variable, and the project reads variables before that"
        return ""

    def _why_unfit(self) -> str:
        new_modules = sys.modules.keys() - self._modules
        self._modules |= new_modules
        if any(not is_installed(file) and os.path.isfile(file) for file in _files_of(new_modules)):
            return "its import runs code that is not installed"
        if any(map(_holds_process_id, _namespaces_of(new_modules))):
            return "its import keeps the id of its process"
        if sys.path[: len(self._folders)] != self._folders:
            return "its import changes the start of `sys.path`"
        if self._has_started_a_program or _has_children():
            return "its import starts a program"
        if self._has_threads():
            return "a thread is running"
        if _held_by_process() != self._held:
            return "its import leaves a file or a connection open, or changes the working folder"
        if self._view.has_written():
            return "its import writes to the project"
        if isolation.has_seen_sockets() or namespace.counters() != self._counters:
            return "its import uses the network"
        return ""

    def _has_threads(self) -> bool:
        if threading.active_count() > 1:
            return True
        if _thread_count() > 1:  # a native pool that is ready for forks ends its threads at one
            child = self._fork()
            if child == 0:
                os._exit(0)
            os.waitpid(child, 0)
        for _ in range(_LOOKS_AT_THREADS):
            if _thread_count() == 1:
                return False
            real_sleep(_LOOK_SECONDS)
        return True

    def _listen(self, patches: Patches) -> None:
        self._is_listening = True
        patches.on_undo(lambda: setattr(self, "_is_listening", False))
        stat = os.stat

        def probe(original: Any, path: Any, *args: Any, **options: Any) -> Any:
            for name in _absolute(path):
                self._probed.add(name)
                with suppress(OSError, ValueError):
                    if S_ISREG(stat(name).st_mode) and not name.endswith(".py"):  # its size or time may count
                        self._files.add(name)
            return original(path, *args, **options)

        for function in ("stat", "lstat", "access"):
            patches.wrap(os, function)(probe)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._is_listening:
            return
        if event in ("open", "sqlite3.connect"):
            names = [name for name in _absolute(args[0]) if not name.endswith(".pyc")]
            if not _is_for_a_traceback(sys._getframe(1)):
                self._files.update(name for name in names if "__pycache__" not in name)
        elif event in ("os.listdir", "os.scandir"):
            self._listed.update(_absolute(args[0] or "."))
        elif event == "subprocess.Popen":
            self._has_started_a_program |= os.path.basename(os.fsdecode(args[0])) not in OFFLINE_PROGRAMS
        elif event in _STARTS_A_PROGRAM:
            self._has_started_a_program = True


def _absolute(path: object) -> Iterator[str]:
    """Yield a path in full, unless it is a descriptor."""
    if isinstance(path, str | bytes | os.PathLike):
        yield os.path.abspath(os.fsdecode(path))


def _is_data(path: str) -> bool:
    return not path.endswith((".py", ".pyc")) and not os.path.isdir(path)


def _is_for_a_traceback(frame: FrameType | None) -> bool:
    """A warning quotes the line that imports its library."""
    for _ in range(_FRAMES_TO_LINECACHE):
        if frame is None or frame.f_globals.get("__name__") == "linecache":
            return frame is not None
        frame = frame.f_back
    return False


def _namespaces_of(names: Iterable[str]) -> list[dict[str, Any]]:
    return list(map(module_namespace, filter(is_module, map(sys.modules.get, list(names)))))


def _holds_process_id(namespace: dict[str, Any]) -> bool:
    return any(
        type(value) is int and "pid" in str(name).lower() and value == os.getpid()
        for name, value in namespace.items()
    )


def _files_of(names: Iterable[str]) -> list[str]:
    files = [namespace.get("__file__") for namespace in _namespaces_of(names)]
    return [file for file in files if isinstance(file, str)]


def _value_of(dotted_name: str) -> object:
    """Return what a name stands for, without running a module's own code."""

    def member(owner: object, name: str) -> object:
        return module_namespace(owner).get(name) if is_module(owner) else owner

    module, _, name = dotted_name.rpartition(".")
    if module in sys.modules:
        return member(sys.modules[module], name)
    package, *names = dotted_name.split(".")
    start: object = sys.modules.get(package)
    return reduce(member, names, start)


def _held_by_process() -> object:
    """Return what all copies would share, or would lose."""
    with secret_variables.unseen():
        maps = Path("/proc/self/maps").read_bytes()
    files = sorted(name for name in open_files() if not name.startswith(("/dev/", "/proc/")))
    return os.getcwd(), files, maps.count(b" rw-s ")


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _thread_count() -> int:
    return len(os.listdir("/proc/self/task"))
