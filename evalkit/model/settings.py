"""What the project says: its cases, its suites, and how to run them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

Json: TypeAlias = Any
Gate: TypeAlias = Literal["exact", "quality", "mean", "significant"]
Isolation: TypeAlias = Literal["fork", "process", "shared", "worker"]
Labeller: TypeAlias = Literal["person", "model"]


class Case(NamedTuple):
    """One input, with what its output is graded by."""

    id: str
    input: Json = None
    relevant: Mapping[str, float] | None = None  # result key, as text → grade
    limit: Mapping[str, float] = {}
    asserts: tuple[str, ...] = ()
    expected: str | None = None
    rubric: str | None = None
    source: Path | None = None
    added_labels: Mapping[str, Labeller] = {}  # the keys in `relevant` that `evalkit label` stored
    tags: tuple[str, ...] = ()
    weight: float = 1.0  # how much it counts in means and their tests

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


class CoverageJob(NamedTuple):
    """What a worker needs to measure which lines it runs."""

    folder: Path  # for its data files
    working_folder: Path  # the command's
    settings: Path | None  # coverage.py's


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
    columns: Mapping[str, tuple[str, ...]] = {}  # a case's field, or `skip` → a case file's own names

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
    isolation: Isolation | None = None  # default: a fork for each case where that is safe, else a process
    variants: Mapping[str, Mapping[str, Json]] = {}  # name → its overrides
    tune: Mapping[str, Json] = {}  # the name of an override → a list of values, or a range
    overrides: Mapping[str, Json] = {}  # only in a variant: a dotted name, or `$` and a variable → its value
    late_overrides: tuple[str, ...] = ()  # only in `tune`: those that are set after the import, for each task
    default_cassettes: Path | None = None  # only in a variant: the folder whose calls it reuses
    wiki_flags: tuple[str, ...] | None = None  # only where `evalkit wiki` made this suite, not the settings
    live_engines: tuple[str, ...] = ()  # no setting: those that `--live` lets answer what the cassettes lack
    keeps_model_texts: bool = False  # no setting: something will read the texts of each `ModelCall`
    keeps_excerpts: bool = False  # no setting: see `Execution`
    coverage: CoverageJob | None = None  # no setting: only in the measured run of `check --coverage`
    has_labels: bool = False  # no setting: some case has, so a mapping of scores is a ranking
    shares_processes: bool = False  # no setting: this run's cases may follow each other in one process
    working_tree: Path | None = None  # only where `root` holds a git revision, which links to files there
    todays_root: Path | None = None  # with `working_tree`: the project's real folder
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
        """The folders in which its cassettes may be, and those of its other recordings."""
        folders = (self.cassettes, self.default_cassettes) if self.default_cassettes else (self.cassettes,)
        return tuple(folder.parent if folder.name == f"@{self.recording}" else folder for folder in folders)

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
