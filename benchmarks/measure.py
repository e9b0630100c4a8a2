"""Runs one command as a whole process tree, in an environment of an ordinary size."""

import ctypes
import os
import re
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
EVALKIT = (sys.executable, "-m", "evalkit")
_IN_CLOSE_NOWRITE, _IN_OPEN = 0x10, 0x20
_INHERITED = ("PATH", "LD_LIBRARY_PATH")
_FIXED = {
    "LANG": "C.UTF-8",
    "DO_NOT_TRACK": "1",
    "ANONYMIZED_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "OPENAI_API_KEY": "sk-made-up-5f1c09d7b3a24e68a0c4",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # the peers bring plugins of their own
    # A shell or a CI job has about 50 variables, and requests reads them all on each call.
    **{f"SETTING_{n}": f"/opt/tool-{n}/share/settings" for n in range(40)},
}


class Failed(Exception):
    """A run whose time would mean nothing."""


class Run(NamedTuple):
    wall: float
    cpu: float
    memory: float  # bytes
    printed: str


def run(command: Sequence[str], folder: Path, status: int = 0, watch_memory: bool = False) -> Run:
    """Watching memory slows the command, so such a run's times are not for use."""
    with tempfile.TemporaryDirectory(prefix="bench-") as home:
        cost, out, err = (Path(home, name) for name in ("cost", "out", "err"))
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env |= _FIXED | {"HOME": home, "TMPDIR": home}
        reaper = [sys.executable, "-I", "-S", str(HERE / "reaper.py"), str(cost), *command]
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                reaper, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
        with process:
            together = _peak_memory(process) if watch_memory else 0
        printed = out.read_text(encoding="utf-8")
        if process.returncode != status or not cost.exists():
            said = (printed + err.read_text(encoding="utf-8"))[-2000:]
            raise Failed(f"exit status {process.returncode}, not {status}\n{' '.join(command[:9])}\n{said}")
        wall, cpu, largest = map(float, cost.read_text().split())
    return Run(wall, cpu, max(together, largest), printed)


def count_listings(watched: Path, action: Callable[[], object]) -> int:
    """Return how often any process lists a folder during an action. A sandbox does not hide that."""
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        # The closes keep the kernel from merging one opening with the next.
        if libc.inotify_add_watch(events.fileno(), bytes(watched), _IN_OPEN | _IN_CLOSE_NOWRITE) < 0:
            raise Failed(f"cannot watch {watched}")
        action()
        return sum(
            bool(mask & _IN_OPEN) for _, mask, _, _ in struct.iter_unpack("iIII", events.read() or b"")
        )


def _peak_memory(reaper: subprocess.Popen[bytes]) -> int:
    """Sums proportional set sizes, so that a page that forks share counts once."""
    import psutil

    peak = 0
    while reaper.poll() is None:
        total = 0
        for process in psutil.Process(reaper.pid).children(recursive=True):
            with suppress(psutil.Error, OSError):
                total += process.memory_full_info().pss
                ignored = re.findall(r"SigIgn:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())
                if any(int(mask, 16) >> (signal.SIGCHLD - 1) & 1 for mask in ignored):
                    raise Failed("a process ignores SIGCHLD, so the kernel drops its children's CPU time")
        peak = max(peak, total)
        time.sleep(0.005)
    return peak
