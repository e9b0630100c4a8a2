"""Reads a command that starts Python, to learn what it runs and how."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

_PYTHON = r"(python|pypy)[\d.]*t?(\.exe)?"
# These start the rest of the command on this machine, and pass their variables on.
_LAUNCHERS = ("env", "nice", "timeout", "uv", "poetry", "pdm", "pipenv", "hatch", "pixi", "conda")
_FLAGS_WITH_VALUE = "cmWX"
_LONG_FLAG_WITH_VALUE = "--check-hash-based-pycs"


class PythonCommand(NamedTuple):
    """What a command asks of Python."""

    flags: str = ""  # the letters of its options
    module: str = ""  # after -m


def parse(command: Sequence[str]) -> PythonCommand | None:
    """Return what a command asks of Python, or None if it is not known to start Python."""
    programs = [PurePath(word).name for word in command]
    for position, program in enumerate(programs):
        if re.fullmatch(_PYTHON, program) and (
            position == 0 or command[position - 1] not in ("--python", "-p")
        ):
            return _read_options(command[position + 1 :])
        if program.endswith(".py"):
            return PythonCommand()
        if programs[0] not in _LAUNCHERS:
            return None
    if programs[:2] == ["uv", "run"] and "-m" in command[:-1]:
        return PythonCommand(module=command[command.index("-m") + 1])
    return None


def _read_options(arguments: Sequence[str]) -> PythonCommand:
    """Read Python's own options, which may be joined, as in `-um app` and `-mapp`."""
    flags = ""
    words = iter(arguments)
    for word in words:
        if word == _LONG_FLAG_WITH_VALUE:
            next(words, None)
            continue
        option = re.fullmatch(
            rf"-([^-{_FLAGS_WITH_VALUE}]*)(?:([{_FLAGS_WITH_VALUE}])(.*))?", word, re.DOTALL
        )
        if option is None:  # the script, whose own arguments follow
            break
        plain, with_value, value = option.groups()
        flags += plain
        if with_value:
            value = value or next(words, "")
        if with_value in ("m", "c"):
            return PythonCommand(flags, value if with_value == "m" else "")
    return PythonCommand(flags)
