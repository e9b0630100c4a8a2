"""What a case did, and what that comes to once it is graded."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from evalkit.model.calls import CallSummary, ModelCall, ModelUsage, ToolCall
from evalkit.model.settings import Json

Status: TypeAlias = Literal["pass", "fail", "needs-judge", "no-output"]
Note: TypeAlias = Literal["not_recorded", "request_changed", "extra_attempts", "unplayed", "escaped"]
Fault: TypeAlias = Literal["timeout", "refused", "429", "500"]
STALE_NOTES: tuple[Note, ...] = ("not_recorded", "request_changed", "escaped")  # these make a case stale


class FieldChange(NamedTuple):
    """One field that differs between two outputs, or two requests."""

    key: Json  # the result that holds the field; None outside the ranked list
    path: str  # from that result, or from the top of the output
    before: Json
    after: Json
    pattern: str  # the `ignore` entry that would drop this field; empty for the whole output
    # The absent side is None. With "keys", each side has the keys of another list than the ranked one.
    kind: Literal["changed", "added", "removed", "keys"] = "changed"


class Finding(NamedTuple):
    """One of the matching rule's notes, with what a person needs to act on it."""

    note: Note
    engine: str  # for `escaped`, the address that was tried
    message: str
    recorded: Json = None  # for `request_changed`: both requests, as data that the comparator can diff
    requested: Json = None
    changes: tuple[FieldChange, ...] = ()  # between those two, once the run has been compared


class Run(NamedTuple):
    """What one case did. Secrets are already out of it."""

    case: str
    output: Json = None  # plain JSON values, NaN and infinities included; `ignore` is not yet applied
    has_output: bool = True  # false after an error, with no cassette, or if an outputs file lacks it
    view: Json = None  # what the suite's `view` made of the output
    error: str | None = None  # one line, then the traceback where there is one
    stale: str | None = None  # why the cassette does not cover this run
    findings: tuple[Finding, ...] = ()
    calls: tuple[CallSummary, ...] = ()  # by engine, in an order that thread timing does not change
    recorded_at: str | None = None  # ISO 8601, UTC
    cassette_digest: str | None = None
    latency_ms: int | None = None  # on the replay's clock; None where real time had a part in it
    plays: str | None = None  # the recorded calls that were not played exactly once, as an opaque text
    proved_latency_ms: int | None = None  # those two, as `record` found them for this cassette
    proved_plays: str | None = None
    hints: tuple[str, ...] = ()  # what may explain a difference, such as a variable that is not set here
    untracked_files: tuple[str, ...] = ()  # the recording read them, and git does not track them
    error_site: str | None = None  # the type of the target's exception and its line, as an opaque text
    live_checks: Mapping[str, tuple[str, ...]] | None = None  # the cassette's; None if it could have none
    dropped: Mapping[str, str] = {}  # engine → the tracing service there, whose calls were dropped by default
    silenced_calls: Mapping[str, int] = {}  # engine → the cassette's calls that now get an empty answer
    live_calls: Mapping[str, int] = {}  # engine → the calls that `--live` sent
    types: Mapping[str, str] = {}  # a path in the output → its type, where JSON does not show that
    credentials: str | None = None  # a digest of those that it sent, where the cassette does not hold them
    recording: int = 1  # which of the case's recordings this is of
    allowed_model_calls: tuple[ModelCall, ...] = ()  # to services that stay live, so with no answers
    was_shared: bool = False  # it may have gone otherwise in a process of its own
    why_unshared: str = ""  # what keeps the next case out of this one's process, where the user can mend it

    @property
    def calls_in_order(self) -> list[CallSummary]:
        """The calls in the order that the program made them."""
        return sorted(self.calls, key=lambda call: call.position)

    @property
    def model_calls(self) -> list[ModelCall]:
        """The calls to models, in the order that the program made them. Those under `allow` come last."""
        recorded = [each for call in self.calls_in_order for each in call.model_calls]
        return [*recorded, *self.allowed_model_calls]


class Check(NamedTuple):
    """One assert, applied."""

    text: str
    op: str
    passed: bool | None  # None where a model's score would decide, and there is none that counts
    why: str | None = None


class Decision(NamedTuple):
    """What the cascade made of one output."""

    status: Status
    score: float | None = None  # only where a tier decided
    decided_by: str | None = None  # wikieval's name for the tier, such as "tier1-asserts"
    model: str | None = None  # scores compare only within one tier and model
    checks: tuple[Check, ...] = ()
    notes: tuple[str, ...] = ()
    unknown: int = 0  # how many of the asserts cannot be judged without a secret's real value
    waiting: int = 0  # how many of them wait for a model's score


class Result(NamedTuple):
    """A run, graded. It is also one entry of a baseline, where any part may be absent."""

    case: str
    output: Json = None  # without the suite's `ignore` paths
    has_output: bool = False
    metrics: Mapping[str, float] = {}  # with `score`, where a tier decided
    decision: Decision | None = None
    calls: Mapping[str, int] | None = None  # engine → how many
    sources: Mapping[str, str] | None = None  # digests of the cassette, labels and input behind it
    asserts: Mapping[str, bool] | None = None  # a digest of each assert's text → whether it held
    view: Json = None  # without the `ignore` paths too
    has_view: bool = False
    ignored: Mapping[str, Json] = {}  # path → an ignored value of the output, which the view may spell out
    plays: str | None = None  # see `Run.plays`
    types: Mapping[str, str] = {}  # see `Run.types`
    unmeasured: tuple[str, ...] = ()  # metrics that were looked for, and that this run could not give
    is_redacted_by_origin: bool = False  # a baseline's entry has stand-ins, and not those of format 1
    usage: tuple[ModelUsage, ...] | None = None  # one for each call to a model; None where that is not known
    tools: tuple[ToolCall, ...] | None = None  # in order, without ids; None where no model was called
    why_unknown: Mapping[str, str] = {}  # a metric of the calls → why this run lacks it. It is not stored
    scorer_errors: tuple[str, ...] = ()  # they make the case an `error`
    needs_own_process: bool = False  # `accept` found that it goes otherwise after another case
    repeats: tuple["Result", ...] = ()  # in a baseline's entry: those of the second recording and later ones

    @classmethod
    def of_recordings(cls, results: Sequence["Result"]) -> "Result":
        """Return the one entry that holds the results of all of a case's recordings."""
        return results[0]._replace(repeats=tuple(results[1:]))

    @property
    def recordings(self) -> tuple["Result", ...]:
        """The result of each recording that this entry holds."""
        return (self._replace(repeats=()), *self.repeats) if self.repeats else (self,)

    def recording(self, number: int) -> "Result | None":
        """Return the result of one recording, counted from 1, if this entry holds it."""
        return self.recordings[number - 1] if number <= len(self.repeats) + 1 else None

    def knows(self, metric: str) -> bool:
        """Say whether the result has this metric, or has noted that it could not be measured."""
        return metric in self.metrics or metric in self.unmeasured

    @property
    def status(self) -> Status | None:
        """What the cascade decided, if the case asks anything of it."""
        return self.decision.status if self.decision else None
