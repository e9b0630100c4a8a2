"""Asks models for the scores that are not stored yet, and stores them."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

from evalkit import project
from evalkit.api.runs import run_cases
from evalkit.errors import EvalkitError
from evalkit.grade import judge as adapter
from evalkit.grade import scores
from evalkit.grade.cascade import EMBEDDING, JUDGE, Cascade, Question
from evalkit.grade.ranking import drop_ignored
from evalkit.grade.scores import Score
from evalkit.model import Case, Execution, Suite
from evalkit.project.redacted_cases import RedactedCases


@dataclass
class Judged:
    """What `judge` did for one suite."""

    suite: Suite
    verified: bool
    new: list[Score] = field(default_factory=list)
    reused: int = 0
    pruned: int = 0
    disabled: list[str] = field(default_factory=list)  # cases left waiting, since `judge.enabled` is not true
    errors: dict[str, str] = field(default_factory=dict)  # case → why it has no score


_Plan = tuple[Cascade, Judged, list[Question]]


def judge(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    prune: bool = False,
) -> list[Judged]:
    """One case's failure costs no other its score: look in `errors`. `prune` removes superseded scores."""
    named = project.load(root, suites)
    everything = project.load(root) if prune and suites else named
    return judge_suites(named, cases, execution=execution, prune=prune, others=everything)


def judge_suites(
    suites: Sequence[Suite],
    cases: Sequence[str] = (),
    *,
    execution: Execution,
    prune: bool = False,
    others: Sequence[Suite] = (),
) -> list[Judged]:
    """Pruning spares what any of `others` still uses."""
    # Every replay comes first: it forks, which is unsafe once a model has started its threads.
    plans = [_plan(suite, chosen, execution) for suite, chosen in project.select(suites, cases)]
    names, paths = {suite.name for suite in suites}, set(map(_store, suites))
    sharing = [suite for suite in others if prune and suite.name not in names and _store(suite) in paths]
    onlookers = [_plan(suite, suite.cases, execution) for suite in sharing]
    for cascade, judged, questions in plans:
        stored = scores.load(scores.scores_path(judged.suite))
        unpaid = [question for question in questions if question.key not in stored]
        judged.reused = len(questions) - len(unpaid)
        for tier in EMBEDDING, JUDGE:
            _score(cascade, [each for each in unpaid if each.tier == tier], judged, execution.progress)
    if prune:
        for _, judged, questions in plans:
            users = [plan for plan in (*plans, *onlookers) if _store(plan[1].suite) == _store(judged.suite)]
            _prune(judged, questions, users, whole=not cases)
    return [judged for _, judged, _ in plans]


def _store(suite: Suite) -> Path:
    return scores.scores_path(suite).resolve()


def _plan(suite: Suite, cases: Sequence[Case], execution: Execution) -> _Plan:
    cascade, redacted = Cascade(suite), RedactedCases(suite)
    judged, questions = Judged(suite, cascade.settings.verified), []
    waiting = {case.id: case for case in cases if cascade.model_tier(case)}
    for run in run_cases(suite, list(waiting.values()), execution) if waiting else ():
        case = waiting[run.case]
        if fault := run.error or run.stale:
            judged.errors[case.id] = fault.partition("\n")[0]
        elif question := cascade.question(case, run._replace(output=drop_ignored(run.output, suite.ignore))):
            # Its key stays that of the real text, so that it does not depend on which secrets a machine has.
            output = redacted.redactor.known_in(question.output)
            questions.append(question._replace(case=redacted.case(case), output=output))
        elif cascade.has_output(run):
            judged.disabled.append(case.id)
    return cascade, judged, sorted(questions, key=lambda question: question.case.id)


def _score(cascade: Cascade, questions: list[Question], judged: Judged, progress: bool) -> None:
    if not questions:
        return
    from tqdm import tqdm

    distinct = list({question.key: question for question in reversed(questions)}.values())[::-1]
    path, paid, saved = scores.scores_path(judged.suite), dict[str, Score](), monotonic()
    failures, stop = dict[str, str](), threading.Event()

    def ask(question: Question) -> None:
        try:
            if not stop.is_set():
                paid[question.key] = _ask(cascade, question, stop)
        except EvalkitError as error:
            failures[question.key] = str(error)
            if isinstance(error, adapter.Unusable):
                stop.set()

    settings = cascade.settings.embedding if questions[0].tier == EMBEDDING else cascade.settings.judge
    pool = ThreadPoolExecutor(settings.concurrency)
    try:
        answers = as_completed([pool.submit(ask, question) for question in distinct])
        hidden = None if progress else True  # None: shown on a terminal only
        for answer in tqdm(answers, settings.model, len(distinct), leave=False, disable=hidden, delay=1):
            answer.result()
            if paid and monotonic() - saved > 1:  # so that even a killed run keeps what it paid for
                scores.update(path, paid.copy())
                saved = monotonic()
    finally:
        stop.set()
        try:
            pool.shutdown(cancel_futures=True)
        finally:
            if paid:
                scores.update(path, paid.copy())
    for question in questions:
        if question.key in paid:
            judged.new.append(paid[question.key]._replace(case=question.case.id))
        else:
            judged.errors[question.case.id] = failures.get(question.key, "not asked, after another's failure")


def _ask(cascade: Cascade, question: Question, stop: threading.Event) -> Score:
    case, output, settings = question.case, question.output, cascade.settings
    if question.tier == EMBEDDING:
        verdict = adapter.resemblance(output, case.expected or "", settings.embedding, stop)
    else:
        verdict = adapter.judge(
            output, case.rubric, settings.judge, input=case.input, expected=case.expected, stop=stop
        )
    beginning = output if len(output) <= 200 else output[:199] + "…"
    return Score(case.id, question.tier, question.model, verdict.score, verdict.reason, beginning)


def _prune(judged: Judged, questions: list[Question], users: list[_Plan], whole: bool) -> None:
    """A score goes once its case is gone, or has a newer one in each suite that uses the file."""
    path = scores.scores_path(judged.suite)
    stored = scores.load(path)
    settled = {question.case.id for question in questions if question.key in stored}
    in_use = {question.key for _, _, asked in users for question in asked}
    for cascade, _, asked in users:
        scored = {question.case.id for question in asked if question.key in stored}
        settled -= {case.id for case in cascade.suite.cases if cascade.model_tier(case)} - scored
    present = {case.id for case in judged.suite.cases}
    drop = [
        key
        for key, score in stored.items()
        if key not in in_use and (score.case in settled or (whole and score.case not in present))
    ]
    if drop:
        scores.update(path, {}, drop)
    judged.pruned = len(drop)
