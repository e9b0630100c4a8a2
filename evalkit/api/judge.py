"""Asks models for the scores that are not stored yet, and stores them."""

from collections.abc import Sequence
from pathlib import Path

from evalkit import project
from evalkit.api.runs import run_cases
from evalkit.grade.cascade.scores import scores_path
from evalkit.grade.cascade.scoring import Judged, SuiteScorer
from evalkit.model import Case, Execution, Suite
from evalkit.project.variants import with_all_variants


def judge(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    prune: bool = False,
) -> list[Judged]:
    """Get and store a model's score for each output that needs one. Return what was done for each suite.

    A case that fails does not raise, and costs no other case its score: look in `errors`.
    `prune` also removes the stored scores that newer ones replace.
    """
    chosen_suites = project.load(root, suites, variants)
    all_suites = chosen_suites
    if prune:
        all_suites = with_all_variants(project.load(root))
    return judge_suites(
        chosen_suites, cases, tags=tags, execution=execution, prune=prune, all_suites=all_suites
    )


def judge_suites(
    suites: Sequence[Suite],
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    execution: Execution,
    prune: bool = False,
    all_suites: Sequence[Suite] = (),
) -> list[Judged]:
    """Do what `judge` does, for suites that are loaded. Pruning keeps what any of `all_suites` still uses."""
    selected = project.select(suites, cases, tags=tags)
    # Every replay comes first: it forks, which is unsafe once a model has started its threads.
    scorers = [_replay(suite, chosen, execution) for suite, chosen in selected]
    sharing_scorers = []
    if prune:
        for suite in _others_with_the_same_scores(suites, all_suites):
            sharing_scorers.append(_replay(suite, suite.cases, execution))

    for scorer in scorers:
        scorer.score(execution.progress)
    if prune:
        for scorer in scorers:
            scorer.prune(scorers + sharing_scorers, all_cases_chosen=not (cases or tags))
    return [scorer.judged for scorer in scorers]


def _replay(suite: Suite, cases: Sequence[Case], execution: Execution) -> SuiteScorer:
    """Replay the cases that a model would score. Return a scorer that has their outputs."""
    scorer = SuiteScorer(suite)
    cases = scorer.cases_for_a_model(cases)
    if cases:
        scorer.add_runs(cases, run_cases(suite, cases, execution))
    return scorer


def _others_with_the_same_scores(suites: Sequence[Suite], all_suites: Sequence[Suite]) -> list[Suite]:
    """Return the other suites that keep their scores in the same file as one of `suites`."""
    names = {suite.name for suite in suites}
    paths = {scores_path(suite).resolve() for suite in suites}
    others = []
    for suite in all_suites:
        if suite.name not in names and scores_path(suite).resolve() in paths:
            others.append(suite)
    return others
