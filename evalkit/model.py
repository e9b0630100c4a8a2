"""The vocabulary: project ─Case→ runner ─Run→ grade ─Result→ compare ─Report→ report.

They are named tuples, since dataclasses take far longer to define, make and pickle.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

Json: TypeAlias = Any
Gate: TypeAlias = Literal["exact", "quality", "mean", "significant"]
Isolation: TypeAlias = Literal["fork", "process", "worker"]
Status: TypeAlias = Literal["pass", "fail", "needs-judge", "no-output"]
Note: TypeAlias = Literal["not_recorded", "request_changed", "extra_attempts", "unplayed", "escaped"]
Fault: TypeAlias = Literal["timeout", "refused", "429", "500"]
Verdict: TypeAlias = Literal["error", "stale", "missing", "regressed", "new", "improved", "changed", "same"]
Cause: TypeAlias = Literal["cassette", "labels", "input", "outputs", "code"]

STALE_NOTES: tuple[Note, ...] = ("not_recorded", "request_changed", "escaped")  # these make a case stale
_WORST_STATUS_FIRST: tuple[Status, ...] = ("needs-judge", "fail", "no-output", "pass")


class Case(NamedTuple):
    """One input, with what its output is graded by."""

    id: str
    input: Json = None
    relevant: Mapping[str, int] | None = None  # result key, as text → grade
    limit: Mapping[str, float] = {}
    asserts: tuple[str, ...] = ()
    expected: str | None = None
    rubric: str | None = None
    source: Path | None = None

    @property
    def is_page(self) -> bool:
        """Whether this is a Markdown golden, as opposed to a pipeline case."""
        return str(self.source)[-3:].lower() == ".md"


class Engine(NamedTuple):
    """A name for every URL that starts with `url`."""

    url: str
    base_url_env: str | None = None  # the variable that points a command at this engine
    cache: bool | None = None  # true: reads miss and writes go nowhere; false: it holds data
    drop: bool | None = None  # true: answered at once, and never sent, stored or compared


class Function(NamedTuple):
    """A function whose calls are recorded, in place of any HTTP inside it."""

    engine: str | None = None  # default: the function's own name
    engine_arg: str | None = None  # the argument whose value names the engine
    pin: bool = False
    batch: str | None = None  # the argument that lists keys, each of which is recorded apart
    cache: bool = False  # it is never called, and returns None


class Scorer(NamedTuple):
    """A function of the user's, whose number is a quality metric."""

    function: str  # "module:function"
    better: Literal["higher", "lower"] = "higher"


class Price(NamedTuple):
    """What a model charges for a million tokens."""

    input: float
    output: float | None = None  # a model for embeddings has none
    cache_read: float | None = None  # these two default to `input`
    cache_write: float | None = None


class Suite(NamedTuple):
    """A target, its settings and its cases. Paths are absolute."""

    name: str
    root: Path  # the target is imported from here, and runs here
    goldens: Path  # folder of the cases
    baseline: Path
    cassettes: Path  # folder of this suite's cassettes
    cases: tuple[Case, ...] = ()  # all of them, whatever a command selected

    target: str | None = None
    route: str | None = None  # how a case calls a target that is a web application: "GET /search?q={input}"
    command: tuple[str, ...] = ()
    outputs: Path | None = None
    python_path: tuple[str, ...] = ()

    results: str | None = None
    key: str | None = None
    ignore: tuple[str, ...] = ()
    view: str | None = None
    measures: tuple[str, ...] = ()
    scorers: Mapping[str, Scorer] = {}  # by the name of the metric
    gate: Gate | None = None  # default: by the kind of case
    tolerance: float = 0.0
    float_tolerance: float = 0.0  # relative, for floats in the output and the view
    prices: Mapping[str, Price] = {}  # by model
    cascade: Mapping[str, Json] = {}  # `verified`, `judge` and `embedding`

    engines: Mapping[str, Engine] = {}
    functions: Mapping[str, Function] = {}
    ignore_request: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    max_age_days: int | None = None
    repeat: int = 1  # independent recordings of each case
    recording: int | None = None  # no setting: this stands for that one of a repeated suite's recordings
    engine_concurrency: int = 8  # live calls at once to one engine

    secrets: tuple[str, ...] = ()  # more names of variables, headers, parameters and fields
    not_secrets: tuple[str, ...] = ()  # names that only look secret
    keep_env: tuple[str, ...] = ()  # secret variables that keep their real value at replay, for `allow`

    env: Mapping[str, str] = {}
    state_env: tuple[str, ...] = ()
    share: tuple[str, ...] = ()  # paths under the real HOME, or in the project, that every case sees for real
    timeout: float = 120.0  # real seconds for one case
    pace: Literal["recorded", "instant"] = "recorded"  # of the answers to commands and child processes
    isolation: Isolation | None = None  # default: a process for each case, forked where that is safe
    variants: Mapping[str, Mapping[str, Json]] = {}  # name → its overrides
    overrides: Mapping[str, Json] = {}  # only in a variant: a dotted name, or `$` and a variable → its value
    default_cassettes: Path | None = None  # only in a variant: the folder whose calls it reuses
    wiki_flags: tuple[str, ...] | None = None  # only where `evalkit wiki` made this suite, not the settings
    live_engines: tuple[str, ...] = ()  # no setting: those that `--live` lets answer what the cassettes lack
    keeps_model_texts: bool = False  # no setting: something will read the texts of each `ModelCall`
    keeps_excerpts: bool = False  # no setting: see `Execution`
    working_tree: Path | None = None  # only where `root` holds a git revision, which links to files there
    copied_from: Path | None = None  # only in a worker whose `root` is its own copy of this folder

    @property
    def table_name(self) -> str:
        """The name of its table in the settings. A variant's own `name` is `SUITE@VARIANT`."""
        return self.name.partition("@")[0]

    @property
    def variant(self) -> str:
        """The name of the variant that it is."""
        return self.name.partition("@")[2] or "default"

    @property
    def own_metrics(self) -> tuple[str, ...]:
        """The names of the metrics that its settings add."""
        return (*self.measures, *self.scorers)

    @property
    def cassette_folders(self) -> tuple[Path, ...]:
        """The folders in which its cassettes may be."""
        return (self.cassettes, self.default_cassettes) if self.default_cassettes else (self.cassettes,)

    def for_view(self, view: Json) -> "Suite":
        """Return the settings by which to find a view's ranked list. A view that is a list is that list."""
        return self._replace(results=None) if isinstance(view, list) else self


class Execution(NamedTuple):
    """How to run cases. None of it changes a result."""

    jobs: int | None = None
    isolation: Isolation | None = None
    progress: bool = False
    scheduler: str | None = None  # the address of a Dask cluster to replay on
    keeps_excerpts: bool = False  # for the HTML report: the start of what each call sent and received


class FieldChange(NamedTuple):
    """One field that differs between two outputs, or two requests."""

    key: Json  # the result that holds the field; None outside the ranked list
    path: str  # from that result, or from the top of the output
    before: Json
    after: Json
    pattern: str  # the `ignore` entry that would drop this field; empty for the whole output
    kind: Literal["changed", "added", "removed"] = "changed"  # the absent side is None


class Finding(NamedTuple):
    """One of the matching rule's notes, with what a person needs to act on it."""

    note: Note
    engine: str  # for `escaped`, the address that was tried
    message: str
    recorded: Json = None  # for `request_changed`: both requests, as data that the comparator can diff
    requested: Json = None
    changes: tuple[FieldChange, ...] = ()  # between those two, once the run has been compared


class Usage(NamedTuple):
    """The tokens of one call to a model. None is a count that is not known; a refused request used 0."""

    input_tokens: int | None = None  # with the cached ones, read or written
    output_tokens: int | None = None  # with those of reasoning; 0 for embeddings
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None


class ModelUsage(NamedTuple):
    """All that the price of one call depends on. The fields are those of `ModelCall`."""

    model: str | None
    requested_model: str | None
    provider: str | None
    usage: Usage


class ToolCall(NamedTuple):
    """A model's use of a tool."""

    name: str
    arguments: Json = None  # as data; the text as it came, where that is not JSON
    id: str | None = None
    is_built_in: bool = False  # the provider ran it, as with web search and MCP, and not the program


class Message(NamedTuple):
    """One text that a request gave a model."""

    role: Literal["system", "user", "assistant", "tool", "tools"]  # "tool": a result; "tools": definitions
    text: str


class ModelCall(NamedTuple):
    """What a model was asked and what it answered, in the same form for every API."""

    api: str  # openai-chat, openai-responses, embeddings, anthropic, gemini, bedrock, ollama or other
    provider: str | None = None  # as far as the address tells: "openai", "azure", "groq", "aws"…
    requested_model: str | None = None
    model: str | None = None  # the one that answered, if the answer names it
    usage: Usage = Usage()
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str | None = None  # in the API's own word
    is_complete: bool = True  # false if the answer was cut off or unreadable, so tool calls may be missing
    # In a `Run`, these three are None unless the suite has `keeps_model_texts`.
    text: str | None = None
    reasoning: str | None = None
    given: tuple[Message, ...] | None = None

    @classmethod
    def from_json(cls, fields: list[Json]) -> "ModelCall":
        """Rebuild a call from the nested lists that `json` makes of it."""
        call = cls(*fields)
        return call._replace(
            usage=Usage(*call.usage),
            tool_calls=tuple(ToolCall(*each) for each in call.tool_calls),
            given=None if call.given is None else tuple(Message(*each) for each in call.given),
        )


class CallSummary(NamedTuple):
    """One call, as reports list it, and as asserts and scorers get it."""

    engine: str
    request: str  # "GET https://…"
    outcome: str  # "200", "timeout", "abandoned", "not recorded"…
    size: int = 0
    # Only a replay has the rest.
    position: int = 0  # from 1, in the order that the program made them; thread timing does not change it
    start_ms: int | None = None  # on the replay's clock; None where real time had a part in the case
    duration_ms: int | None = None
    model_call: ModelCall | None = None
    statement: str = ""  # its SQL, Redis commands or gRPC method, where the suite keeps texts or excerpts
    sent: str = ""  # these two are the excerpts
    received: str = ""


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
    recording: int = 1  # which of the case's recordings this is of

    @property
    def calls_in_order(self) -> list[CallSummary]:
        """The calls in the order that the program made them."""
        return sorted(self.calls, key=lambda call: call.position)

    @property
    def model_calls(self) -> list[ModelCall]:
        """The calls to models, in the order that the program made them."""
        return [call.model_call for call in self.calls_in_order if call.model_call]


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
    unmeasured: tuple[str, ...] = ()  # metrics that were looked for, and that this run could not give
    is_redacted_by_origin: bool = False  # a baseline's entry has stand-ins, and not those of format 1
    usage: tuple[ModelUsage, ...] | None = None  # one for each call to a model; None where that is not known
    tools: tuple[ToolCall, ...] | None = None  # in order, without ids; None where no model was called
    why_unknown: Mapping[str, str] = {}  # a metric of the calls → why this run lacks it. It is not stored
    scorer_errors: tuple[str, ...] = ()  # they make the case an `error`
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


class Move(NamedTuple):
    """A result that both rankings have, at different ranks. Ranks count from 1."""

    key: Json
    before: int
    after: int


class Diff(NamedTuple):
    """How two outputs differ. False where they do not."""

    entered: tuple[Json, ...] = ()
    left: tuple[Json, ...] = ()
    moved: tuple[Move, ...] = ()
    fields: tuple[FieldChange, ...] = ()
    came_from: tuple[int | None, ...] = ()  # for each result now, its rank before; None if it entered

    def __bool__(self) -> bool:
        return bool(self.entered or self.left or self.moved or self.fields)


class Comparison(NamedTuple):
    """One case against its baseline entry."""

    suite: str
    id: str
    verdict: Verdict
    failed: bool  # under the gate that applied
    reasons: tuple[str, ...] = ()
    case: Case | None = None  # these three are None for a missing case
    run: Run | None = None
    result: Result | None = None
    before: Result | None = None  # the baseline's entry, ranked against today's labels
    changes: Mapping[str, tuple[float, float]] = {}  # metric → before, now
    diff: Diff = Diff()
    broken_limits: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()  # what a difference comes with; empty where that is not known
    unlabelled: tuple[Json, ...] = ()  # results without a label that newly entered the top 10
    view_diff: Diff = Diff()
    hints: tuple[str, ...] = ()  # what may explain the verdict; a case that is `same` has none
    tool_diff: tuple[tuple[str, str], ...] = ()  # where the tools changed: "-", "+" or " ", and a tool call
    # With `repeat`, each recording's own. The metrics above are then means, and the rest is the worst one's.
    repeats: tuple["Comparison", ...] = ()

    @property
    def recordings(self) -> tuple["Comparison", ...]:
        """The comparison of each recording. Without `repeat`, that is this one."""
        return self.repeats or (self,)

    @property
    def runs(self) -> list[Run]:
        """The run of each recording. A missing case has none."""
        return [each.run for each in self.recordings if each.run]

    @property
    def is_unusable(self) -> bool:
        """Whether the case crashed or is stale, so that its output says nothing about the code."""
        return self.verdict in ("error", "stale")

    @property
    def metrics(self) -> Mapping[str, float]:
        """Today's metrics. A missing case has none."""
        return self.result.metrics if self.result else {}

    @property
    def output(self) -> Json:
        """Today's output, without the `ignore` paths."""
        return self.result.output if self.result else None

    @property
    def status(self) -> Status | None:
        """What the cascade decided today, if the case asks anything of it. Every recording must pass."""
        if self.repeats:
            statuses = {each.status for each in self.repeats}
            return next((status for status in _WORST_STATUS_FIRST if status in statuses), None)
        return self.result.status if self.result else None


class Shift(NamedTuple):
    """How one metric changed, over the cases that have it on both sides."""

    before: float
    after: float
    wins: int  # cases where it rose
    ties: int
    losses: int
    change: float
    interval: tuple[float, float] | None  # 95%, of the mean change; None for a single case
    p: float  # paired sign-flip test, two-sided
    p_holm: float
    finding: Literal["unchanged", "too few cases", "not significant", "significant"]


class SuiteReport(NamedTuple):
    """One suite's comparisons, and what they come to."""

    suite: Suite
    cases: tuple[Comparison, ...]  # in the suite's order, then the missing ones
    compared: bool  # whether there was a baseline
    gate: str  # "exact+quality" where the default differs among its cases
    means: Mapping[str, float] = {}
    shifts: Mapping[str, Shift] = {}
    failures: tuple[str, ...] = ()  # of the suite as a whole, under the gates `mean` and `significant`
    is_undecidable: bool = False  # no fall could have been significant, and `failures` says why
    smallest_falls: Mapping[str, float] = {}  # under `significant`: the least that each mean can show
    changed_fields: Mapping[str, int] = {}  # pattern → cases, commonest first
    unlabelled_share: float | None = None  # of the labelled cases' top 10
    recorded: tuple[str, str] | None = None  # the dates of the oldest and the newest cassette
    warnings: tuple[str, ...] = ()  # about what is probably a mistake
    remarks: tuple[str, ...] = ()  # about what may be one
    revision: str | None = None  # the git revision that stood in for the baseline, if one did
    covered: Mapping[str, int] = {}  # metric → the number of cases in its mean

    @property
    def ok(self) -> bool:
        """Whether the suite passes its gate."""
        return not self.failures and not any(case.failed for case in self.cases)


class Report(NamedTuple):
    """What `check`, `replay` and the other grading operations return."""

    suites: tuple[SuiteReport, ...]
    shard: str | None = None  # "2/4" where this is only a part of the run

    @property
    def ok(self) -> bool:
        """Whether every suite passes its gate."""
        return all(suite.ok for suite in self.suites)

    @property
    def cases(self) -> list[Comparison]:
        """The cases of all suites."""
        return [case for suite in self.suites for case in suite.cases]
