"""The child programs and native libraries that a replay runs, which could go around Python's sockets.

Where the system cannot stop those, and polling can miss a short connection, a case may run only the ones
that its recording was watched with.
"""

import os
import re
import sys
from collections.abc import Iterable
from importlib.machinery import EXTENSION_SUFFIXES
from types import FrameType, ModuleType
from typing import Any

from evalkit.capture import session
from evalkit.capture.libraries import CLIENT_LIBRARIES, importer, is_installed
from evalkit.capture.patching import Patches
from evalkit.cassette.calls import Cassette
from evalkit.model import Finding

# Libraries run these to learn about the machine, and they differ from one system to the next.
OFFLINE_PROGRAMS = {"uname", "file", "ldconfig", "lsb_release", "lscpu", "sysctl", "sw_vers", "ver", "wmic"}
# The native parts of these only compute, or an adapter stands in front of them.
_HARMLESS_LIBRARIES = CLIENT_LIBRARIES | {
    *("numpy", "scipy", "pandas", "sklearn", "PIL", "regex", "orjson", "ujson", "msgpack", "yaml", "_yaml"),
    *("markupsafe", "wrapt", "greenlet", "sqlalchemy", "rpds", "xxhash", "ormsgpack", "uuid_utils", "tomli"),
    *("tiktoken", "zstandard", "backports", "_brotli", "cryptography", "_cffi_backend", "_openssl", "google"),
    *("multidict", "yarl", "frozenlist", "propcache", "httptools", "uvloop", "websockets", "coverage"),
    *("psycopg_binary", "psycopg_c", "psycopg2", "asyncpg", "hiredis", "grpc", "_time_machine", "cachebox"),
}
_ADVICE = (
    "the recording did not run this, and nothing on this system stops it from reaching the network. "
    "Run: evalkit record --missing"
)

_started: set[str] = set()  # by the import, or by the case that is running
_of_import: set[str] | None = None  # once the first case has begun
_modules_of_import: set[str] = set()
_modules_before_case: set[str] = set()


def install(patches: Patches) -> None:
    """Hear of every way to start a process, and of the project's own use of ctypes."""
    patches.on_undo(_forget)
    patches.when_imported("subprocess", _patch_subprocess)
    patches.when_imported("ctypes", _patch_ctypes)
    patches.when_imported("multiprocessing.process", _patch_multiprocessing)
    for name in ("system", "posix_spawn", "posix_spawnp"):
        if hasattr(os, name):
            patches.wrap(os, name)(_start_program)
    if hasattr(os, "fork"):
        patches.wrap(os, "fork")(_fork)


def begin_case() -> None:
    """Set apart what the import and earlier cases have run."""
    global _of_import, _modules_of_import, _modules_before_case
    if len(sys.modules) != len(_modules_before_case):
        _modules_before_case = set(sys.modules)
    if _of_import is None:
        _of_import, _modules_of_import = set(_started), _modules_before_case
    _started.clear()


def in_use() -> tuple[str, ...]:
    """Return all that the case may have run. It may use a library that an earlier case has loaded."""
    return tuple(sorted({*_started, *(_of_import or ()), *_libraries_among(list(sys.modules))}))


def unproved(cassette: Cassette) -> tuple[Finding, ...]:
    """Return a note on each thing that the case or its import has run, and the cassette's proof did not."""
    if not cassette.had_live_run:
        return ()
    modules = _modules_of_import | (set(sys.modules) - _modules_before_case)
    names = {*_started, *(_of_import or ()), *_libraries_among(modules)}
    return tuple(Finding("escaped", name, _ADVICE) for name in sorted(names - set(cassette.native_code)))


def _forget() -> None:
    global _of_import
    _of_import = None
    _started.clear()


def _libraries_among(modules: Iterable[str]) -> set[str]:
    """Return the packages of those modules that are compiled."""
    found = set()
    for module in map(sys.modules.get, modules):
        if issubclass(type(module), ModuleType):
            spec = object.__getattribute__(module, "__dict__").get("__spec__")  # a lazy module must not load
            if spec and str(spec.origin).endswith(tuple(EXTENSION_SUFFIXES)):
                found.add(spec.name.partition(".")[0])
    return {name for name in found - _HARMLESS_LIBRARIES if not name.endswith("__mypyc")}


def _note_program(command: Any) -> None:
    """Note a child by a name that is the same on any machine, such as "python" for /usr/bin/python3.12."""
    first = next(iter(command), "") if isinstance(command, list | tuple) else command
    path = os.fsdecode(first)
    if first is command and not os.path.exists(path):  # a line for the shell, which may set variables first
        path = next((word for word in path.split() if "=" not in word), "")
    name = re.sub(r"(?i)[\d.]*(\.exe)?$", "", os.path.basename(path.strip("\"'")), count=1)
    if name not in OFFLINE_PROGRAMS and _is_programs_own():
        _started.add(name or "a child process")


def _is_programs_own() -> bool:
    """Say whether a child that starts now is neither evalkit's, nor one that a library runs as it loads."""
    frame: Any = sys._getframe()
    if session.active is None or session.active.is_over or importer(frame) == "library":
        return False
    while frame and frame.f_globals.get("__name__") not in ("evalkit.git", "ctypes.util", "platform", "uuid"):
        frame = frame.f_back
    return frame is None


def _start_program(original: Any, command: Any, *args: Any, **options: Any) -> Any:
    result = original(command, *args, **options)
    if _caller("evalkit").f_globals.get("__name__") != "subprocess":
        _note_program(command)
    return result


def _caller(*beyond: str) -> FrameType:
    """Return the nearest frame that is of none of these packages."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in beyond:
        frame = frame.f_back
    return frame


def _fork(original: Any) -> Any:
    _note_program(["python"])
    return original()


def _patch_subprocess(patches: Patches, subprocess: Any) -> None:
    @patches.wrap(subprocess.Popen, "__init__")
    def start(original: Any, process: Any, *args: Any, **options: Any) -> None:
        original(process, *args, **options)
        _note_program(process.args)


def _patch_multiprocessing(patches: Patches, module: Any) -> None:
    @patches.wrap(module.BaseProcess, "start")
    def start(original: Any, process: Any) -> None:
        _note_program(["python"])
        original(process)


def _patch_ctypes(patches: Patches, ctypes: Any) -> None:
    @patches.wrap(ctypes.CDLL, "__init__")
    def load(original: Any, *args: Any, **options: Any) -> None:
        frame = _caller("evalkit", "ctypes")
        if not is_installed(frame.f_code.co_filename) and frame.f_globals.get("__name__") != "__main__":
            _started.add("ctypes")
        original(*args, **options)
