"""A target that is a command, in any language."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from pathlib import Path

from evalkit.capture.network.proxy.listener import HAS_EXTRA, INSTALL
from evalkit.errors import EvalkitError
from evalkit.model import Json, Suite
from evalkit.runner.worker.target import Failed, Target

_INPUT = "{input}"
_TAIL = 4000  # bytes of standard error that explain a failure


class CommandTarget(Target):
    def __init__(self, suite: Suite, folder: Path) -> None:
        if not HAS_EXTRA:
            raise EvalkitError(f"a `command` is recorded through a proxy. Run: {INSTALL}")
        if not (program := shutil.which(suite.command[0])):
            raise EvalkitError(
                f"cannot run the command {suite.command[0]!r}: no such program, or not executable"
            )
        for before, argument in pairwise(suite.command):
            is_script = before in ("-c", "-e") or not re.fullmatch(r"([\w.-]+=)?\{input\}", argument)
            if _INPUT in argument and is_script:
                raise EvalkitError(
                    f"in `command`, the input could become code inside {argument!r}. "
                    "Give {input} or NAME={input} as an argument of its own."
                )
        self.program, self.arguments, self.folder = program, suite.command[1:], folder
        for module in ("certifi", "urllib.request", "evalkit.capture.network.proxy.relay"):
            import_module(module)  # now, so that each case need not
        super().__init__(suite)

    def call(self, given: Json) -> Json:
        text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
        arguments = [argument.replace(_INPUT, text) for argument in self.arguments]
        takes_argument = any(_INPUT in argument for argument in self.arguments)
        (self.folder / "stdin").write_bytes(b"" if takes_argument else text.encode())
        # Files, since a process that it left in the background would keep a pipe open.
        with (self.folder / "stdin").open("rb") as stdin, (self.folder / "stdout").open("wb") as stdout:
            status = subprocess.call([self.program, *arguments], stdin=stdin, stdout=stdout)
        if status:
            how = f"was killed: {signal.strsignal(-status)}" if status < 0 else f"exited with status {status}"
            raise Failed(f"the command {how}\n{_end_of_standard_error()}".rstrip())
        output = (self.folder / "stdout").read_text(encoding="utf-8-sig", errors="backslashreplace")
        with suppress(ValueError):
            return json.loads(output)
        return output


def _end_of_standard_error() -> str:
    """Ours and the command's are one file."""
    size = os.lseek(2, 0, os.SEEK_END)
    os.lseek(2, max(size - _TAIL, 0), os.SEEK_SET)
    lines = os.read(2, _TAIL).decode("utf-8", "replace").splitlines()
    return "\n".join(lines[size > _TAIL :])  # a line cut short could show the end of a secret
