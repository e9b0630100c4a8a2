"""Drives the real `check --watch`, and compares each round with a cold `check`."""

import json
import os
import queue
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

END = re.compile(r"── Round \d+ (passed|failed|could not run) in")
STATUSES = {"passed": 0, "failed": 2, "could not run": 1}
COMMAND = [sys.executable, "-m", "evalkit", "check", "--json", "-j1"]


class Watching:
    def __init__(self, project, process, env, flags):
        self.project = project
        self.process = process
        self.env = env
        self.flags = flags
        self.printed = ""
        self._lines = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in filter(str.strip, self.process.stdout):
            self._lines.put(line)
        self._lines.put(None)

    def until(self, pattern):
        self.printed = ""
        while True:
            line = self._lines.get(timeout=60)
            assert line is not None, self.printed
            self.printed += line
            if found := re.search(pattern, line):
                return found

    def round(self):
        status = STATUSES[self.until(END)[1]]
        return status, facts(self.printed)

    def round_like_cold(self):
        """Return the exit status, once the latest round is known to have said what `check` says."""
        warm = self.round()
        done = subprocess.run(
            [*COMMAND, *self.flags],
            cwd=self.project.root,
            env=self.env,
            capture_output=True,
            encoding="utf-8",
        )
        while not self._lines.empty():  # the edit had several steps, and the first was checked alone
            warm = self.round()
        assert warm == (done.returncode, facts(done.stdout + done.stderr)), self.printed
        return done.returncode


def facts(printed):
    """Return the whole report's cases, or else the error's first line."""
    for line in printed.splitlines():
        if line.startswith('{"schema"'):
            return json.loads(line)["cases"]
    return re.findall(r"(?m)^evalkit: .*", printed)


@contextmanager
def watching(project, env=(), flags=()):
    """End it with Ctrl-C, which must leave no process and no temporary file."""
    temp = project.root.parent / "watch-temp"
    temp.mkdir(exist_ok=True)
    env = {**os.environ, **dict(env), "TMPDIR": str(temp)}
    with subprocess.Popen(
        [*COMMAND, "--watch", *flags],
        cwd=project.root,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:
        try:
            yield Watching(project, process, env, flags)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
        finally:
            process.kill()
    assert processes_naming(temp) == []
    assert list(temp.iterdir()) == []


def processes_naming(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] if os.fsencode(folder) in path.read_bytes() else []
        except OSError:
            continue
    return found
