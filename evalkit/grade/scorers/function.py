"""Calls a scorer, with the network shut off. This runs in the scorers' check process."""

import math
import os
import sys
from typing import Any, SupportsFloat

from evalkit import namespace
from evalkit.grade.asserts import python_function
from evalkit.grade.asserts.check_process import CheckError

_NETWORK_EVENTS = ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname")
_PROGRAM_EVENTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec")
_LARGEST = 1e15  # sums of scores must stay finite, and their whole parts exact
_NO_NETWORK = "a scorer has no network. For a model's opinion, use the assert judge:RUBRIC"
_NO_PROGRAM = "started a program, which this system cannot cut off from the network"

_attempts: list[str] = []
_programs: list[str] = []  # started where there is no namespace


def shut_off_network() -> None:
    """Cut this process off for the rest of its life. A namespace cuts off native code and children too."""
    namespace.enter()
    os.environ["HF_HUB_OFFLINE"] = "1"  # so that a model on disk is loaded without asking for a newer one
    sys.addaudithook(_refuse_network)


def run(name: str, import_folders: list[str], *arguments: object) -> float | None:
    """Return the number that the function called `name` gives, or None if it does not apply."""
    function = python_function.import_function(name, import_folders)
    _attempts.clear()
    _programs.clear()
    counters = namespace.counters()
    try:
        answer = python_function.call(function, arguments)
    finally:
        # Even where it caught the error: what it falls back on is no score.
        if _attempts or namespace.has_blocked_since(counters):
            raise CheckError(f"tried to connect, and {_NO_NETWORK}")
        if _programs:
            raise CheckError(f"{_NO_PROGRAM}. Do its work in Python, or run on Linux with user namespaces")
    return None if answer is None else _read_number(answer)


def _read_number(answer: object) -> float:
    if not isinstance(answer, SupportsFloat) or isinstance(answer, str | bytes):
        raise CheckError(f"returned {type(answer).__name__}, not a number")
    number = float(answer)
    if math.isnan(number) or abs(number) > _LARGEST:
        raise CheckError(
            f"returned {number:g}. Return a number within ±1e15, or None where it does not apply"
        )
    return number


def _refuse_network(event: str, _: tuple[Any, ...]) -> None:
    if event in _PROGRAM_EVENTS and not namespace.is_entered():
        _programs.append(event)
    # On Windows, an event loop wakes itself through a pair of sockets that it connects.
    if event in _NETWORK_EVENTS and not sys._getframe(1).f_code.co_name.endswith("socketpair"):
        _attempts.append(event)
        raise OSError(_NO_NETWORK)
