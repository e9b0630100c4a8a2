"""The ways to run a case. The command chooses one, and the worker opens the session that goes with it."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from evalkit.model import Fault


class RecordMode(NamedTuple):
    """Call the engines, and record what they answer."""

    reuse: bool = False  # a request that the old cassette has is answered from it
    refresh: tuple[str, ...] = ()  # engines that are called even then


class ReplayMode(NamedTuple):
    """Answer every call from the cassette."""

    trusts_recording: bool = True  # see `Trust`
    contraries: int = 0  # which round of contrary stand-ins it gets, from 1; see `secrets/contraries.py`


class FaultMode(NamedTuple):
    """Replay with one engine failing, for `ablate`."""

    engine: str
    fault: Fault


class ProofMode(NamedTuple):
    """Replay a new cassette for `record`, and measure what it must add to hold."""

    extra_wait: float = 0.0  # seconds that the program may wait for a silent engine, beyond the recording
    collect_unsent: bool = False  # an unrecorded call from a thread or task hangs, and is listed
    clock_skew: float = 0.0  # seconds by which the clock is off, to find the fields that only tell the time
    ignore_request: tuple[str, ...] = ()  # more entries for that setting, to try them
    list_requests: bool = False  # report every request, to find the parts that are unstable
    revealed: Mapping[str, str] = {}  # secrets, with their stand-ins, that this replay gets back
    caches: tuple[str, ...] = ()  # URLs to take for caches, to see what the program does on a miss


Mode: TypeAlias = RecordMode | ReplayMode | FaultMode | ProofMode
