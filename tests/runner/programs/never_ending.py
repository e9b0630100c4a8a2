"""Starts processes that try to get away, and then blocks in C: in its import, or in the case `slow`."""

import ctypes
import os
import pathlib
import signal
import subprocess


def block():
    for name in ("SIGTERM", "SIGHUP", "SIGINT"):
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    subprocess.Popen(["sleep", "100"], start_new_session=True)
    subprocess.run(["sh", "-c", "sleep 100 &"], start_new_session=True)
    locked = pathlib.Path.home() / "modules"
    (locked / "one").mkdir(parents=True)
    locked.chmod(0o500)
    pathlib.Path(os.environ["SIGNS"], "blocked").touch()
    ctypes.PyDLL(None).sleep(100)  # which keeps the interpreter's lock


def run(query):
    if query == "slow" and os.environ["BLOCK_IN"] == "case":
        block()


if os.environ["BLOCK_IN"] == "import":
    block()
