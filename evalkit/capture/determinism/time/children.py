"""Tells the clock of child processes. They work in real time, so the program's waits must take it too."""

import os
import sys
from types import FrameType, SimpleNamespace
from typing import Any

from evalkit.capture.determinism.time.clock import clock, real_now, real_sleep
from evalkit.capture.libraries import importer
from evalkit.capture.patching import Patches

# In place of `time`, for the modules that wait for other processes.
_REAL_TIME = SimpleNamespace(monotonic=real_now, sleep=real_sleep)

# A chore is a child that only tells about the machine. It runs once in a process, in whichever case is first.
_CHORE_PROGRAMS = ("uname", "file", "ldconfig", "lsb_release")
_CHORE_LIBRARIES = ("platform", "ctypes", "uuid", "distro")
_WAITING_FUNCTIONS = ("run", "call")  # of `subprocess`; its others that wait for the child use these


def install(patches: Patches) -> None:
    """Patch every way to start a process."""
    patches.when_imported("subprocess", _patch_subprocess)
    patches.when_imported("multiprocessing.connection", _patch_multiprocessing_connection)
    patches.when_imported("multiprocessing.process", _patch_multiprocessing_process)
    patches.wrap(os, "system")(_system)
    if hasattr(os, "fork"):
        _patch_forks(patches)


def _patch_subprocess(patches: Patches, subprocess: Any) -> None:
    patches.replace(subprocess, "time", _REAL_TIME)
    patches.replace(subprocess, "_time", real_now)

    @patches.wrap(subprocess.Popen, "__init__")
    def start(original: Any, process: Any, *args: Any, **kwargs: Any) -> None:
        original(process, *args, **kwargs)
        if _is_chore(process.args, sys._getframe()):
            clock.stand_still_while(lambda: process.returncode is None)
        else:
            clock.keep_real_pace_while(lambda: process.returncode is None)


def _is_chore(command: Any, frame: FrameType) -> bool:
    """Return whether the child that is being started at this frame counts as computing does."""
    is_awaited = False
    while frame.f_back and _library_of(frame) in ("evalkit", "subprocess"):
        if _library_of(frame) == "subprocess" and frame.f_code.co_name in _WAITING_FUNCTIONS:
            is_awaited = True
        if frame.f_globals.get("__name__") == "evalkit.git":  # it is not the program's child
            return True
        frame = frame.f_back
    if _library_of(frame) in _CHORE_LIBRARIES:
        return True
    if not is_awaited:
        return False
    program = command[0] if isinstance(command, list | tuple) else command
    return os.path.basename(program) in _CHORE_PROGRAMS or importer(frame) == "library"


def _library_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _system(original: Any, *args: Any, **kwargs: Any) -> Any:
    is_running = True
    clock.keep_real_pace_while(lambda: is_running)
    try:
        return original(*args, **kwargs)
    finally:
        is_running = False


def _patch_multiprocessing_connection(patches: Patches, module: Any) -> None:
    patches.replace(module, "time", _REAL_TIME)


def _patch_multiprocessing_process(patches: Patches, module: Any) -> None:
    patches.wrap(module.BaseProcess, "start")(_start_child)


def _patch_forks(patches: Patches) -> None:
    def in_child() -> None:
        if patches.is_active:
            clock.enter_fork()

    os.register_at_fork(after_in_child=in_child)
    # Not a hook, which would take the worker's own forks for the program's.
    patches.wrap(os, "fork")(_start_child)
    patches.wrap(os, "forkpty")(_start_child)
    patches.wrap(os, "posix_spawn")(_spawn)
    patches.wrap(os, "posix_spawnp")(_spawn)


def _start_child(original: Any, *args: Any) -> Any:
    clock.keep_real_pace()
    return original(*args)


def _spawn(original: Any, *args: Any, **kwargs: Any) -> Any:
    frame = sys._getframe()
    while frame.f_back and _library_of(frame) == "evalkit":
        frame = frame.f_back
    if _library_of(frame) != "subprocess":  # whose children are watched until they end
        clock.keep_real_pace()
    return original(*args, **kwargs)
