"""A small user's project in a temporary folder, driven through the real command."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
DATA = REPOSITORY.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data in ../shared/data is absent")

FEW_CASES = 8
TAKE_JOBS = ("ablate", "accept", "check", "compare", "record", "replay", "review")


class Project:
    def __init__(self, root):
        self.root = root
        self.jobs = None  # for the commands that are given no -j
        root.mkdir(parents=True, exist_ok=True)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def edit(self, name, old, new):
        text = self.read(name)
        assert old in text
        (self.root / name).write_text(text.replace(old, new), encoding="utf-8")

    def pipeline(self, code, cases=({"id": "one", "input": "q"},), settings=""):
        """The suite `s`, whose target is `run` in app.py. A few cases get one worker, which costs less."""
        cases = list(cases)
        self.jobs = 1 if len(cases) <= FEW_CASES else None
        self.write("app.py", code)
        self.write("evalkit.toml", '[suites.s]\ntarget = "app:run"\n' + textwrap.dedent(settings))
        self.write("goldens/s/cases.yaml", json.dumps(cases, ensure_ascii=False))

    def evalkit(self, *args, status=0, env=None, stdin=""):
        if self.jobs and args and args[0] in TAKE_JOBS:
            args = (args[0], f"-j{self.jobs}", *args[1:])  # a later one wins
        done = subprocess.run(
            [sys.executable, "-m", "evalkit", *map(str, args)],
            cwd=self.root,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=200,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def cases(self, *args, **options):
        """The `--json` report's cases, by id."""
        report = json.loads(self.evalkit(*args, "--json", **options).stdout)
        return {case["id"]: case for case in report["cases"]}
