"""Results against their baseline, from one case up to the whole report."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from evalkit.model.results import FieldChange, Result, Run, Status
from evalkit.model.settings import Case, Json, Suite

Verdict: TypeAlias = Literal["error", "stale", "missing", "regressed", "new", "improved", "changed", "same"]
Cause: TypeAlias = Literal["cassette", "labels", "input", "outputs", "code"]
_WORST_STATUS_FIRST: tuple[Status, ...] = ("needs-judge", "fail", "no-output", "pass")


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
    def tags(self) -> tuple[str, ...]:
        """The case's tags. A missing case has none."""
        return self.case.tags if self.case else ()

    @property
    def weight(self) -> float:
        """How much the case counts in means. A missing case does not."""
        return self.case.weight if self.case else 0.0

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
        """What the cascade decided today, if the case asks anything of it. Every recording must pass.

        A case that crashed or is stale has none, since its output says nothing about the code.
        """
        if self.is_unusable:
            return None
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


class Slice(NamedTuple):
    """What the cases with one tag come to."""

    cases: int
    means: Mapping[str, float] = {}
    shifts: Mapping[str, Shift] = {}  # `p_holm` allows for the number of tags
    fell: tuple[str, ...] = ()  # quality metrics that are significantly worse here, and not in the whole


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
    tags: Mapping[str, Slice] = {}  # in the order of their names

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
