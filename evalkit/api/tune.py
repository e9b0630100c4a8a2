"""The `tune` operation: searches a suite's `tune` table, and tests the gain on held-out cases."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from evalkit import project
from evalkit.api.evaluation import Evaluation, runnable
from evalkit.api.live import with_live_engines
from evalkit.api.tune_replays import Replays, variant_for_best
from evalkit.api.tune_today import replay_today
from evalkit.errors import EvalkitError
from evalkit.grade.audit import require_readable
from evalkit.grade.grader import Grader
from evalkit.model import Execution, Suite
from evalkit.project import settings
from evalkit.runner.kept_cassettes import cassettes_kept
from evalkit.tuning.effects import without_effect
from evalkit.tuning.held_out import cross_validate, split
from evalkit.tuning.objective import Direction, choose_objective, require_direction
from evalkit.tuning.result import TuneReport, Tuning
from evalkit.tuning.search import DEFAULT_TRIALS, Search, is_grid, require_searchable
from evalkit.tuning.space import Point, Space
from evalkit.tuning.trials import Trial, trial_of


@cassettes_kept()
def tune(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    metric: str | None = None,
    better: Direction | None = None,
    trials: int = DEFAULT_TRIALS,
    seed: int = 0,
    live: Sequence[str] = (),
) -> TuneReport:
    """Search the `tune` table of each suite that has one, with up to `trials` points. It writes nothing.

    `better` is for a metric with no direction of its own. On Ctrl-C it returns what it has.
    """
    if not isinstance(trials, int) or trials < 1:
        raise EvalkitError(f"`trials` must be a whole number from 1 up, not {trials!r}")
    loaded = _with_tables(project.load(root, suites, variants), all_needed=bool(suites))
    evaluations = [Evaluation(*selected) for selected in project.select(loaded, cases, tags=tags)]
    evaluations = with_live_engines(runnable(evaluations), live, execution)
    for suite in (evaluation.suite for evaluation in evaluations):
        require_searchable(Space.of_table(suite.tune), trials, suite.name)
        if metric:
            require_direction(suite, metric, better)

    tunings: dict[str, Tuning] = {}
    for evaluation in evaluations:
        try:
            tuner = _Tuner(evaluation, execution._replace(keeps_excerpts=False), metric, better, trials, seed)
        except KeyboardInterrupt:
            if not tunings:
                raise
            return TuneReport(tunings, interrupted=True)
        tunings[evaluation.suite.name] = tuning = tuner.run()
        if tuning.interrupted:
            return TuneReport(tunings, interrupted=True)
    return TuneReport(tunings)


def _with_tables(suites: Sequence[Suite], *, all_needed: bool) -> list[Suite]:
    lacking = [suite for suite in suites if not suite.tune]
    if lacking and (all_needed or len(lacking) == len(suites)):
        table = ".".join(_table_keys(lacking[0], "tune"))
        raise EvalkitError(
            f"suite {lacking[0].name} has nothing to tune. Add a table [{table}] to the settings,"
            ' with lines such as "myapp.fuse.OFFSET" = [1, 10, 60].'
        )
    return [suite for suite in suites if suite.tune]


def _table_keys(suite: Suite, *keys: str) -> tuple[str, ...]:
    is_shared = settings.find(suite.root).name == settings.SHARED_FILE
    return (*(("tool", "evalkit") if is_shared else ()), "suites", suite.table_name, *keys)


class _Tuner:
    """One suite, replayed first with today's values, which also shows which cases can be scored."""

    def __init__(
        self,
        evaluation: Evaluation,
        execution: Execution,
        metric: str | None,
        better: Direction | None,
        budget: int,
        seed: int,
    ) -> None:
        self._suite = suite = evaluation.suite
        self._space = Space.of_table(suite.tune)
        self._budget = budget
        self._seed = seed
        self._shows_progress = execution.progress
        grader = Grader(suite)
        compared = replay_today(suite, evaluation.cases, execution, grader)
        usable = [case for case in compared if not case.is_unusable]
        cases = [case for case, each in zip(evaluation.cases, compared, strict=True) if not each.is_unusable]
        require_readable(suite, cases, [case.output for case in usable])

        self._objective = objective = choose_objective(suite, usable, metric, better)
        self._today = trial_of({}, usable, suite, objective.metric)
        self._unusable = trial_of(
            {}, [case for case in compared if case.is_unusable], suite, objective.metric
        )
        self._without_metric = len(usable) - len(self._today.scores)
        self._folds = split(objective.weights, seed)
        default = project.load(suite.root, [suite.table_name])[0] if suite.overrides else suite
        self._replays = Replays(suite, default, cases, execution, grader, objective)
        self._search = self._new_search()
        self._confirmed: Trial | None = None
        self._no_effect: list[str] = []
        self._was_redone = False

    def run(self) -> Tuning:
        """Search, and return what was found, even after an interrupt."""
        try:
            with self._replays:
                self._search_and_confirm()
        except KeyboardInterrupt:
            return self._tuning()._replace(interrupted=True)
        return self._tuning()

    def _search_and_confirm(self) -> None:
        size = min(self._space.size or self._budget, self._budget)
        hide = None if self._shows_progress else True  # None hides it only where there is no terminal
        with tqdm(desc=self._suite.name, total=size, unit="point", leave=False, disable=hide) as self._bar:
            self._search.run(self._budget, self._seed)
            trials = sorted(self._search.trials, key=self._objective.merit, reverse=True)
            replays = self._replays
            self._no_effect = without_effect(
                self._space, self._today, trials, replays.each, replays.as_variant
            )
            if not replays.is_quick:
                return
            best = trials[0]  # even if today's values beat it, since a wrong score could hide a gain
            self._bar.set_description("confirming the best point")
            confirmed = replays.as_variant(best.point)
        if confirmed.agrees_with(best, self._objective.metric):
            self._confirmed = confirmed
            return
        replays.is_quick = False
        self._was_redone = True
        self._search, self._no_effect = self._new_search(), []
        self._search_and_confirm()

    def _new_search(self) -> Search:
        def replay(points: Sequence[Point]) -> Iterator[Trial]:
            for trial in self._replays.each(points):
                self._bar.update()
                yield trial

        return Search(self._space, self._objective, self._folds, replay)

    def _tuning(self) -> Tuning:
        best = self._objective.best(self._today, self._search.trials)
        live_calls = Counter(self._today.live_calls)
        live_calls.update(self._unusable.live_calls)
        live_calls.update(self._replays.live_calls)
        return Tuning(
            suite=self._suite,
            space=self._space,
            objective=self._objective,
            today=self._today,
            trials=tuple(self._search.trials),
            best_trial=self._confirmed if self._confirmed and best is not self._today else best,
            validation=cross_validate(self._objective, self._today, self._folds, self._search.candidates),
            variant=_table_keys(self._suite, "variants", variant_for_best(self._suite)),
            is_grid=is_grid(self._space, self._budget),
            no_effect=tuple(self._no_effect),
            read_at_import=tuple(sorted(self._replays.read_at_import)),
            left_out=self._unusable.flaws,
            without_metric=self._without_metric,
            live_calls=dict(live_calls),
            was_redone=self._was_redone,
        )
