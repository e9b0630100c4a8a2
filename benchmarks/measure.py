"""Runs one command as a whole process tree, in a bare environment."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
EVALKIT = (sys.executable, "-m", "evalkit")
_INHERITED = ("PATH", "LD_LIBRARY_PATH")
_FIXED = {
    "LANG": "C.UTF-8",
    "DO_NOT_TRACK": "1",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "OTEL_SDK_DISABLED": "true",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # the peers bring plugins of their own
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
