"""What `record` did: for each case, and in all."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from evalkit.capture.mode import RecordMode
from evalkit.model import Diff, Run, Suite

NextStep: TypeAlias = Literal["record the rest", "accept", "check"]
MismatchKind: TypeAlias = Literal["escaped", "stale", "error", "unreached", "ranking", "fields", "plays"]

_REASONS: Mapping[MismatchKind, str] = {
    "escaped": "the live run made a connection that was not recorded",
    "stale": "the replay's calls were not the recorded ones",
    "error": "the replay ended in an error",
    "unreached": "the replay left out an engine",
    "ranking": "the ranking differed",
    "fields": "the output differed",
    "plays": "two replays made different calls",
}


class Advice(NamedTuple):
    """The entries to add to the settings of these names."""

    ignore: tuple[str, ...] = ()
    ignore_request: tuple[str, ...] = ()


class Mismatch(NamedTuple):
    """How the replay of a new cassette differs from the live run, and what may settle that."""

    kind: MismatchKind
    replayed: Run
    diff: Diff = Diff()
    ignore: tuple[str, ...] = ()  # what to add to the setting of that name; it has been tried
    ignore_request: tuple[str, ...] = ()  # likewise
    stand_ins: tuple[str, ...] = ()  # the names of the secrets with whose real values the replay holds
    suspects_cache: bool = False  # the replay left out calls, as if a cache had answered them
    between_replays: bool = False  # `diff` leads from one replay to another, and not from the live run

    @property
    def may_be_unstable(self) -> bool:
        """Whether a value that differs from run to run may be the cause."""
        return self.kind in ("stale", "fields") and not self.stand_ins

    @property
    def reason(self) -> str:
        """What the cassette keeps of this: a few words, with no value in them."""
        return _REASONS[self.kind]


class Recorded(NamedTuple):
    """What became of one case."""

    suite: str
    path: Path
    # "shared": a variant needs no cassette of its own, since the default's serves it.
    state: Literal["written", "unchanged", "shared", "failed", "outage"]
    live: Run
    outages: tuple[tuple[str, str], ...] = ()  # each engine that only failed, and how
    mismatch: Mismatch | None = None
    recording: int | None = None  # its number, in a suite with `repeat`

    @property
    def is_stored(self) -> bool:
        """Whether the cassette holds this run. If not, the old one was left alone."""
        return self.state in ("written", "unchanged", "shared")


class Recordings(NamedTuple):
    """What `evalkit.record` returns."""

    suites: tuple[Suite, ...]
    cases: tuple[Recorded, ...]
    next_steps: Mapping[str, NextStep]  # by suite, for when all its cases went well
    skipped: Mapping[str, tuple[str, ...]] = {}  # by suite: the cases left out, as the first ones all failed
    not_renewed: Mapping[str, int] = {}  # by suite: the cases that keep answers that were to be replaced
    mode: RecordMode = RecordMode()
    warnings: Mapping[str, tuple[str, ...]] = {}  # by suite

    @property
    def exit_status(self) -> int:
        """1 if a case was not stored, else 2 if one does not replay, else 0."""
        if not all(case.is_stored for case in self.cases):
            return 1
        if any(case.mismatch for case in self.cases):
            return 2
        return 0

    @property
    def ok(self) -> bool:
        """Whether every case is stored, and replays to its live output."""
        return self.exit_status == 0
