"""The messages that the command and its workers send each other."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from evalkit.capture.cache_watch import StoreUse
from evalkit.capture.mode import Mode, RecordMode
from evalkit.capture.pace_facts import PaceFacts
from evalkit.cassette.calls import Call, Cassette, Race, Timing
from evalkit.cassette.file_format import VERSION
from evalkit.model import Json, Run

TIMED_OUT = 1000  # in place of an exit status
END_FORK = "end"  # in place of a task, to a fork that waits for one


class Task(NamedTuple):
    """One case for a worker to run."""

    case: str
    input: Json
    mode: Mode
    cassette: Path | None = None
    startup: bytes = b""  # the cassette's `import` section, unparsed
    has_startup_calls: bool = False
    day: str = ""  # on which the cassette was recorded
    version: int = VERSION  # of the cassette's format
    may_share: bool = False  # a process with the cases before and after it, while the guard allows that
    late_values: str = ""  # those of the suite's `late_overrides`, as JSON, in which 1 is not 1.0
    stored: bytes = b""  # the cassette, parsed and pickled, where the command keeps it

    @property
    def is_live(self) -> bool:
        """Whether the engines are called."""
        return isinstance(self.mode, RecordMode)


class Ready(NamedTuple):
    """A worker's first reply: the target is imported."""

    forks: bool  # if not, the cases run in the worker itself
    day_bound: bool  # the import took its date from the first case, so it serves only cases of that day
    secrets: Mapping[str, str]  # for redacting what the import printed
    files_read: tuple[str, ...] = ()  # the project's, other than code


class Done(NamedTuple):
    """A worker's reply to a task. The outcome is in a file."""

    status: int  # with which the case's process ended
    goes_on: bool  # the worker can take another task
    is_warm: bool = False  # the case's process has not ended, and would run that task


class Recording(NamedTuple):
    """What a live run gives, besides its output."""

    cassette: Cassette | None  # None where a call cannot be stored
    seconds: float
    fan_out: int  # the most calls at once to one engine
    plain_output: Json = None  # with its secrets, for the asserts
    withheld: Mapping[str, str] = {}  # each secret that a replay will not have → its name
    stores: Mapping[str, StoreUse] = {}  # by URL, those that may be caches


class ProofFacts(NamedTuple):
    """What `record` learns from replaying a new cassette, besides the output."""

    timings: tuple[Timing, ...] = ()  # to store, one for each call of the cassette
    races: Mapping[str, Race] = {}  # likewise
    unsent_calls: tuple[Call, ...] = ()  # made by threads that had not got so far in the live run
    unreached_engines: tuple[str, ...] = ()  # they answered live, and the replay never asked them
    moved_engines: tuple[str, ...] = ()  # a call to each has moved across a write
    # An engine that got a write which was not recorded → `CallLog.answered_so_far` at that moment.
    newly_written: Mapping[str, set[int]] = {}
    played_nothing: bool = False  # it ran to its end without any of the cassette's calls
    served_another_program: bool = False
    is_on_real_clock: bool = False  # and it has calls or races that the clock may put in another order
    files_read: tuple[str, ...] = ()  # see `Outcome`
    secret_uses: Mapping[str, str] = {}  # to store
    native_code: tuple[str, ...] = ()  # to store
    stores: Mapping[str, StoreUse] = {}  # by URL, those that were taken for caches
    # With `list_requests`: calls without their outcomes, the import's first, as this machine spells them.
    recorded_requests: tuple[Call, ...] = ()
    sent_requests: tuple[Call, ...] = ()


class Outcome(NamedTuple):
    """What came of a task."""

    run: Run
    recording: Recording | None = None
    proof: ProofFacts | None = None
    pace: PaceFacts | None = None
    secret_uses: Mapping[str, str] | None = None  # None if neither this replay nor its proof has any
    needed_trust: bool = False  # see `Trust`
    files_read: tuple[str, ...] = ()  # the project's, other than code
    changed_files: tuple[str, ...] = ()  # in the real project, by the case or by someone else
    recorded_files: Mapping[str, str] = {}  # the cassette's `untracked_files`
    late_imports: tuple[str, ...] = ()  # libraries that the worker should load once, for the cases to come
    secrets: Mapping[str, str] = {}  # for redacting what the target printed
    took_port: bool = False  # it asked for a fixed port, which no case beside it can then have
