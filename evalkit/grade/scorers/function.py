"""Calls a scorer, with the network shut off. This runs in the scorers' check process."""

import math
import os
import sys
from typing import Any, SupportsFloat

from evalkit.grade.asserts import python_function
from evalkit.grade.asserts.check_process import CheckError

_NETWORK_EVENTS = ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname")
_LARGEST = 1e15  # sums of scores must stay finite, and their whole parts exact
_NO_NETWORK = "a scorer has no network. For a model's opinion, use the assert judge:RUBRIC"

_attempts: list[str] = []


def shut_off_network() -> None:
    """Make Python's sockets refuse to reach anything, for the rest of this process's life."""
    os.environ["HF_HUB_OFFLINE"] = "1"  # so that a model on disk is loaded without asking for a newer one
    sys.addaudithook(_refuse_network)


def run(name: str, import_folders: list[str], *arguments: object) -> float | None:
    """Return the number that the function called `name` gives, or None if it does not apply."""
    function = python_function.import_function(name, import_folders)
    _attempts.clear()
    try:
        answer = python_function.call(function, arguments)
    finally:
        if _attempts:  # even where it caught the error: what it falls back on is no score
            raise CheckError(f"tried to connect, and {_NO_NETWORK}")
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
    # On Windows, an event loop wakes itself through a pair of sockets that it connects.
    if event in _NETWORK_EVENTS and not sys._getframe(1).f_code.co_name.endswith("socketpair"):
        _attempts.append(event)
        raise OSError(_NO_NETWORK)
