"""Replays a suite at one point after another, for `tune`, with as few imports as give the right scores."""

from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import count
from typing import cast

from evalkit.api.evaluation import pair_with_runs
from evalkit.api.runs import run_cases
from evalkit.api.sharing import may_share
from evalkit.compare import baseline
from evalkit.compare.repeats import compare_recordings
from evalkit.errors import EvalkitError, ReadAtImport, TargetImportError
from evalkit.grade.grader import Grader
from evalkit.model import STALE_NOTES, Case, Comparison, Execution, Run, Suite
from evalkit.project.variants import derive
from evalkit.runner.pool import kept_warm
from evalkit.text import as_json, first_line
from evalkit.tuning.objective import Objective
from evalkit.tuning.space import Choice, Parameter, Point, Space
from evalkit.tuning.trials import Flaw, Trial, trial_of

_NEW_VARIANT = "tuned"


def compared_cases(
    suite: Suite, cases: Sequence[Case], runs: Iterator[Run], grader: Grader
) -> list[Comparison]:
    """Grade the runs as `check` does, and hold them to their limits. The cases keep their order."""
    with closing(cast("Generator[Run, None, None]", runs)):  # or an interrupt would leave the workers running
        by_id = {
            case.id: compare_recordings(grader, case, own_runs, None, "limits")
            for case, own_runs in pair_with_runs(cases, runs, suite.repeat)
        }
    return [by_id[case.id] for case in cases]


def variant_for_best(suite: Suite) -> str:
    """Return the name of the variant that is to hold the best point: the tuned one, or else a new one."""
    if suite.overrides:
        return suite.variant
    taken = {name.lower() for name in suite.variants}
    names = (f"{_NEW_VARIANT}{number if number > 1 else ''}" for number in count(1))
    return next(name for name in names if name not in taken and not (suite.cassettes / f"@{name}").exists())


class Replays(ExitStack):
    """Makes the trials of one suite. Its workers end with the `with` block.

    A *quick* trial sets attributes after the import, in workers that serve many points. That is done only for
    those that the import does not read, and points that agree in all other values share the workers.
    """

    def __init__(
        self,
        suite: Suite,
        default: Suite,
        cases: Sequence[Case],
        execution: Execution,
        grader: Grader,
        objective: Objective,
    ) -> None:
        super().__init__()
        self._suite = suite
        self._default = default._replace(live_engines=suite.live_engines)  # `suite` may be a variant of it
        self._variant = variant_for_best(suite)
        self._cases = cases
        self._execution = execution._replace(progress=False)
        self._grader = grader
        self._objective = objective
        self.live_calls: Counter[str] = Counter()
        self.is_quick = not (suite.command or suite.live_engines or execution.scheduler)
        self._may_share = may_share(suite, execution, baseline.load(suite))
        self.read_at_import: set[str] = set()
        self._late = [each.name for each in Space.of_table(suite.tune).parameters if _may_be_late(each)]
        self._warm_for: str | None = None

    def each(self, points: Sequence[Point]) -> Iterator[Trial]:
        """Yield a trial for each point, in the order that needs the fewest imports."""
        trial = self._quick if self.is_quick else self.as_variant
        yield from map(trial, points[:1])  # which shows what the import reads
        rest = sorted(points[1:], key=self._import_of)
        yield from map(trial, sorted(rest, key=lambda point: self._import_of(point) != self._warm_for))

    def as_variant(self, point: Point) -> Trial:
        """Return the trial of a point as `check` would run it, had it been pasted into the settings."""
        self.close()
        self._warm_for = None
        suite = self._suite_at(point)
        try:
            return self._trial(point, suite, provisional=False)
        except TargetImportError as error:
            is_stale = any(finding.note in STALE_NOTES for finding in error.findings)
            flaw = Flaw("stale" if is_stale else "error", first_line(str(error)))
            return Trial(
                point, {}, dict.fromkeys((case.id for case in self._cases), flaw), digest=flaw.reason
            )

    def _quick(self, point: Point) -> Trial:
        if self._warm_for != self._import_of(point):
            self.close()
            self.enter_context(kept_warm())
            self._warm_for = self._import_of(point)
        suite = self._suite_at(point)._replace(late_overrides=tuple(self._late))
        try:
            return self._trial(point, suite, provisional=self._may_share)
        except ReadAtImport as error:
            self._set_at_import(error.names)
            return self._quick(point)
        except EvalkitError:
            trial = self.as_variant(point)
        if trial.means:  # the import works with the values, so it was a placeholder that broke it
            self._set_at_import(self._late)
        return trial

    def _set_at_import(self, names: Collection[str]) -> None:
        self.read_at_import.update(names)
        self._late = [name for name in self._late if name not in names]

    def _import_of(self, point: Point) -> str:
        """Return a text that is the same for points that can share an import."""
        return as_json({name: value for name, value in point.items() if name not in self._late})

    def _suite_at(self, point: Point) -> Suite:
        return derive(self._default, self._variant, {**self._suite.overrides, **point})

    def _trial(self, point: Point, suite: Suite, *, provisional: bool) -> Trial:
        runs = run_cases(suite, self._cases, self._execution, provisional=provisional)
        cases = compared_cases(suite, self._cases, runs, self._grader)
        trial = trial_of(point, cases, suite, self._objective.metric, self._objective.weights)
        self.live_calls.update(trial.live_calls)
        return trial


def _may_be_late(parameter: Parameter) -> bool:
    """Native code can read a variable unseen, and `is True` can read an attribute unseen."""
    values = parameter.values if isinstance(parameter, Choice) else ()
    return not parameter.name.startswith("$") and not any(isinstance(value, bool) for value in values)
