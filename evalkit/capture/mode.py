"""What a run does with the calls that it meets."""

from typing import NamedTuple

from evalkit.model import Fault


class Mode(NamedTuple):
    live: bool = False
    reuse: bool = False  # live, but what the cassette has is played from it
    refresh: tuple[str, ...] = ()  # engines that are called even so
    fault: tuple[str, Fault] | None = None  # an engine that is made to fail
    patience: float = 0.0  # more seconds that a silence may last, while `record` measures them
    stragglers: bool = False  # a thread's or task's call that was not recorded never answers, and is listed
    skew: float = 0.0  # puts the clock off, to find the fields that only tell the time
