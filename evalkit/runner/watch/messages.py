"""What the command and a template tell each other."""

import struct
from typing import NamedTuple

STATUS = struct.Struct("i")  # a copy's exit status
STARTED = b"s"


class Step(NamedTuple):
    """One statement of the project that imports a library."""

    module: str
    names: tuple[str, ...]  # after `from module import`
    importer: str  # the project's module, and its file
    file: str
    used_before: tuple[str, ...]  # the dotted names that the project's statements have used by then
    follows_reading: bool  # they have read a variable


class Loaded(NamedTuple):
    """The template is ready. It stays true to a new worker while these paths are unchanged."""

    pid: int
    files: frozenset[str]
    listed_folders: frozenset[str]
    probed: frozenset[str]  # only whether these exist counts


class Unfit(NamedTuple):
    """A step has done what a copy cannot take over, so a template may have only the steps before it."""

    step: int
    why: str
    seen: Loaded | None = None  # up to there; once any of it changes, the step may go otherwise
