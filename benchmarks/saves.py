"""Runs `check --watch` in a project, saves a file, and prints the seconds until the answer: saves.py WHAT

For `verdict` the edit changes no output, and the answer is the verdict on the whole suite. For `failure` it
changes every output, and the answer is the first line that names a case.
"""

import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import IO

VERDICT, CASE = r"Round \d+ ", r"\bcase-\d"
EDITS = {"verdict": ("UNUSED = 1\n", r"Round \d+ passed"), "failure": ("KEEP = 8\n", CASE)}
PAUSE = 2  # seconds between the first verdict and the save, which is less than an edit takes
TIME_LIMIT = 300


def wait_for(pattern: str, output: IO[str]) -> None:
    if not any(re.search(pattern, line) for line in output):
        sys.exit(f"`check --watch` ended before it printed {pattern}")


if __name__ == "__main__":
    edit, answer = EDITS[sys.argv[1]]
    config = Path("config.py")
    before = config.read_text()
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("`check --watch` did not answer"))
    signal.alarm(TIME_LIMIT)
    command = [sys.executable, "-m", "evalkit", "check", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watching:
        try:
            wait_for(VERDICT, watching.stdout)
            time.sleep(PAUSE)
            saved = time.perf_counter()
            config.write_text(before + edit)
            wait_for(answer, watching.stdout)
            print(time.perf_counter() - saved)
        finally:
            watching.terminate()
            config.write_text(before)
