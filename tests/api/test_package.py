"""What `import evalkit` offers to a person and to a type checker."""

import re
import subprocess
import sys

from support.project import REPOSITORY

import evalkit

USER_CODE = """\
import evalkit
try:
    is_green: bool = evalkit.check(["search"], gate="quality").ok
except evalkit.EvalkitError as error:
    print(error)
evalkit.chek()
evalkit.check(gate="lenient")
"""


def test_dir_lists_every_operation():
    assert {*evalkit._OPERATIONS, "check", "EvalkitError"} <= set(dir(evalkit))


def test_the_help_imports_neither_typing_nor_an_operation():
    # Without `site`, which may import `typing` for some other installed package.
    command = [sys.executable, "-S", "-X", "importtime", "-m", "evalkit", "--help"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, encoding="utf-8", check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "evalkit.cli.main" in imported
    assert imported.isdisjoint({"typing", "evalkit.api"})


def test_mypy_accepts_the_operations_and_finds_mistakes(tmp_path):
    program = tmp_path / "user.py"
    program.write_text(USER_CODE + "".join(f"evalkit.{name}\n" for name in evalkit._OPERATIONS))
    # mypy reads only these files, since all of evalkit and its dependencies would take a minute.
    sources = [
        f"evalkit/{name}" for name in ("__init__.py", "errors.py", "model", "api/__init__.py", "api/check.py")
    ]
    options = ["--config-file=", "--follow-imports=skip", "--no-site-packages", "--no-implicit-reexport"]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *options, f"--cache-dir={tmp_path / 'cache'}", program, *sources],
        cwd=REPOSITORY,
        capture_output=True,
        encoding="utf-8",
    )
    errors = re.findall(r"(\w+\.py:\d+): error: .*\[([\w-]+)\]", done.stdout)
    assert errors == [("user.py:6", "attr-defined"), ("user.py:7", "arg-type")], done.stdout + done.stderr
