"""A target that is a command, in any language."""

import json
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from pathlib import Path

from evalkit.capture.network.proxy.extra import HAS_EXTRA, INSTALL_COMMAND
from evalkit.errors import EvalkitError
from evalkit.model import Json, Suite
from evalkit.runner.worker.target import Target, TargetFailed
from evalkit.text import as_text

_INPUT = "{input}"
_ERROR_TAIL_BYTES = 4000  # of standard error, to explain a failure
_STANDARD_ERROR = 2


class CommandTarget(Target):
    """Runs a program for each case. Its standard output is the case's output."""

    def __init__(self, suite: Suite, folder: Path) -> None:
        if not HAS_EXTRA:
            raise EvalkitError(f"a `command` is recorded through a proxy. Run: {INSTALL_COMMAND}")
        name, *self._arguments = suite.command
        program = shutil.which(name)
        if not program:
            raise EvalkitError(f"cannot run the command {name!r}: no such program, or not executable")
        _refuse_input_as_code(suite.command)
        self._program = program
        self._folder = folder
        for module in ("certifi", "urllib.request", "evalkit.capture.network.proxy.relay"):
            import_module(module)  # before the fork, so that each case need not
        super().__init__(suite)

    def call(self, case_input: Json) -> Json:
        """Run the program, with the input in place of `{input}` or else on standard input."""
        text = as_text(case_input)
        arguments = [argument.replace(_INPUT, text) for argument in self._arguments]
        takes_argument = any(_INPUT in argument for argument in self._arguments)
        # Files, since a process that the program left in the background would keep a pipe open.
        input_file = self._folder / "stdin"
        output_file = self._folder / "stdout"
        input_file.write_bytes(b"" if takes_argument else text.encode())
        with input_file.open("rb") as stdin, output_file.open("wb") as stdout:
            status = subprocess.call([self._program, *arguments], stdin=stdin, stdout=stdout)
        if status:
            raise TargetFailed(f"the command {_how_it_ended(status)}\n{_end_of_standard_error()}".rstrip())
        output = output_file.read_text(encoding="utf-8-sig", errors="backslashreplace")
        try:
            return json.loads(output, object_pairs_hook=_without_repeated_keys)
        except ValueError:
            return output


def _without_repeated_keys(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    """Make an object. An output that repeats a key is kept as text, since an object would lose a value."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("a key is repeated")
    return fields


def _refuse_input_as_code(command: Sequence[str]) -> None:
    for previous, argument in pairwise(command):
        if _INPUT not in argument:
            continue
        is_whole_argument = re.fullmatch(r"([\w.-]+=)?\{input\}", argument)
        if previous in ("-c", "-e") or not is_whole_argument:
            raise EvalkitError(
                f"in `command`, the input could become code inside {argument!r}. "
                "Give {input} or NAME={input} as an argument of its own."
            )


def _how_it_ended(status: int) -> str:
    if status < 0:
        return f"was killed: {signal.strsignal(-status)}"
    return f"exited with status {status}"


def _end_of_standard_error() -> str:
    """Read back the worker's own standard error, which is a file that the command wrote to as well."""
    size = os.lseek(_STANDARD_ERROR, 0, os.SEEK_END)
    os.lseek(_STANDARD_ERROR, max(size - _ERROR_TAIL_BYTES, 0), os.SEEK_SET)
    lines = os.read(_STANDARD_ERROR, _ERROR_TAIL_BYTES).decode("utf-8", "replace").splitlines()
    if size > _ERROR_TAIL_BYTES:
        lines = lines[1:]  # a line that is cut short could show the end of a secret
    return "\n".join(lines)
