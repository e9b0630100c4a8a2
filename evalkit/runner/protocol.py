"""What evalkit and its workers tell each other."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from evalkit.capture.mode import Mode
from evalkit.cassette.calls import Call, Cassette
from evalkit.model import Json, Run

TIMED_OUT = 1000  # in place of an exit status


class Task(NamedTuple):
    case: str
    input: Json
    mode: Mode
    cassette: Path | None = None
    startup: bytes = b""  # these two are `store.peek` of the cassette
    day: str = ""


class Ready(NamedTuple):
    """The target is imported."""

    forks: bool  # if not, the cases run in the worker itself
    day_bound: bool  # the import took its date from the first case, so it serves that day's cases alone
    secrets: Mapping[str, str]  # for redacting what the import printed


class Outcome(NamedTuple):
    run: Run
    cassette: Cassette | None = None  # of a live run
    seconds: float = 0.0
    waited: Mapping[int, float] = {}  # a silent call's index → how long it was borne
    stragglers: tuple[Call, ...] = ()
    fan_out: int = 0  # the most live calls at once to one engine
    proxied: bool = False  # another program made calls
    unreached: tuple[str, ...] = ()  # engines that answered live, and that the replay never asked
    imported: tuple[str, ...] = ()  # libraries that the worker should load once, for the cases to come
    secrets: Mapping[str, str] = {}  # for redacting what the target printed
