"""A program in a project of its own, recorded and accepted by the real command."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

from mutants import databases
from mutants.engines import serving
from mutants.oracle import GREEN, RED

# The Python whose evalkit is measured. An older release shows that the measure can fail.
PYTHON = os.environ.get("MUTANTS_PYTHON", sys.executable)
COMMAND_SECONDS = 300


class Verdict(NamedTuple):
    colour: str
    printed: str


def bare_environment(home):
    """Return variables for a program that must get none of the machine's keys or proxies."""
    home.mkdir(parents=True, exist_ok=True)
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "PYTHONHASHSEED": "0"}


class Recorded:
    def __init__(self, program, folder, servers):
        self.program = program
        self.root = folder / "original"
        self._servers = servers
        self._environment = bare_environment(folder / "home") | program.environment(servers)

    def record(self):
        """Write the project, record it, and accept its results."""
        for path, source in self.program.files.items():
            self._write(path, source.read_text(encoding="utf-8"))
        cases = [{"id": f"case-{at}", "input": text} for at, text in enumerate(self.program.inputs)]
        self._write(f"goldens/{self.program.name}/cases.json", json.dumps(cases))
        self._write("evalkit.toml", self._settings())
        for command in ("record", "accept"):
            done = self._evalkit(command, self.root)
            assert done.returncode == 0, f"{command} {self.program.name}:\n{done.stdout}"

    def copy(self, name, edit=None):
        """Return another folder with the project, and with the edit if there is one."""
        folder = self.root.with_name(name)
        shutil.copytree(self.root, folder, ignore=shutil.ignore_patterns("__pycache__"))
        if edit:
            (folder / edit.path).write_text(edit.after, encoding="utf-8")
        return folder

    def check(self, folder):
        done = self._evalkit("check", folder)
        return Verdict(RED if done.returncode else GREEN, f"exit {done.returncode}\n{done.stdout}")

    def _settings(self):
        """Return settings that name the program and its engines, and leave all else at its default."""
        program = self.program
        keys = {"target": program.target} if program.target else {"command": [PYTHON, program.edited[0]]}
        if program.view:
            keys["view"] = program.view
        if program.route:
            keys["route"] = program.route
        for name, server in self._servers.items():
            if program.engines[name] is databases.cache:
                keys |= {f"engines.{name}.url": server.url, f"engines.{name}.cache": True}
            else:
                keys[f"engines.{name}"] = server.url
        lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
        lines += [f"functions.{line}" for line in program.functions]
        return "\n".join([f"[suites.{program.name}]", *lines, ""])

    def _write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text, encoding="utf-8")

    def _evalkit(self, command, folder):
        return subprocess.run(
            [PYTHON, "-m", "evalkit", command],
            cwd=folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=COMMAND_SECONDS,
        )


@contextmanager
def recorded(program, folder):
    """Yield the recorded project. Its engines stay up, and no later command may reach them."""
    with serving(program.engines) as (servers, arrivals):
        project = Recorded(program, folder, servers)
        project.record()
        arrivals.clear()
        yield project
        assert not arrivals, f"a check of {program.name} called a live engine"
