"""The work of `evalkit judge`: asks models for the scores that are not stored yet, and removes old ones."""

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from time import monotonic

from evalkit.errors import EvalkitError
from evalkit.grade.cascade import scores
from evalkit.grade.cascade.embeddings import rate_by_similarity
from evalkit.grade.cascade.judge import rate_by_rubric
from evalkit.grade.cascade.model_api import ModelUnavailable
from evalkit.grade.cascade.scores import Score
from evalkit.grade.cascade.tiers import EMBEDDING, JUDGE, Cascade, Question
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Case, Run, Suite
from evalkit.project.cascade_settings import Endpoint
from evalkit.project.redacted_cases import RedactedCases
from evalkit.text import first_line, shorten

_STORED_OUTPUT_LENGTH = 200
_SECONDS_BETWEEN_SAVES = 1  # so that even a killed run keeps the scores that it paid for
_SECONDS_BEFORE_PROGRESS_BAR = 1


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
    not_asked: set[str] = field(default_factory=set)  # the cases in `errors` that another's failure stopped


class SuiteScorer:
    """Gets the scores of one suite. Call `add_runs`, then `score`, and then `prune` if that is wanted."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.path = scores.scores_path(suite)
        self._cascade = Cascade(suite)
        self._redacted = RedactedCases(suite)
        self._questions: list[Question] = []
        self.judged = Judged(suite, self._cascade.settings.verified)

    def cases_for_a_model(self, cases: Iterable[Case]) -> list[Case]:
        """Return those of the cases that a model would score."""
        return [case for case in cases if self._cascade.model_tier(case)]

    def add_runs(self, cases: Sequence[Case], runs: Iterable[Run]) -> None:
        """Prepare the question about each run of these cases, or note why there is none."""
        cases_by_id = {case.id: case for case in cases}
        for run in runs:
            self._add_run(cases_by_id[run.case], run)
        self._questions.sort(key=lambda question: question.case.id)

    def _add_run(self, case: Case, run: Run) -> None:
        problem = run.error or run.stale
        if problem:
            self.judged.errors[case.id] = first_line(problem)
            return
        output = drop_ignored(run.output, self.suite.ignore)
        question = self._cascade.question(case, run._replace(output=output))
        if question:
            # Its key stays that of the real text, so that it does not depend on which secrets a machine has.
            safe_output = self._redacted.redactor.known.replace(question.output)
            self._questions.append(question._replace(case=self._redacted.case(case), output=safe_output))
        elif self._cascade.has_output(run):
            self.judged.disabled.append(case.id)

    def score(self, progress: bool) -> None:
        """Ask the questions that have no stored score, and store the answers."""
        stored = scores.load(self.path)
        unanswered = [question for question in self._questions if question.key not in stored]
        self.judged.reused = len(self._questions) - len(unanswered)
        settings = self._cascade.settings
        for tier, endpoint in (EMBEDDING, settings.embedding), (JUDGE, settings.judge):
            questions = [question for question in unanswered if question.tier == tier]
            if questions:
                batch = _Batch(self._cascade, endpoint)
                batch.ask_all(questions, progress)
                self._note_answers(questions, batch)

    def _note_answers(self, questions: list[Question], batch: "_Batch") -> None:
        for question in questions:
            case_id = question.case.id
            if question.key in batch.answers:
                self.judged.new.append(batch.answers[question.key]._replace(case=case_id))
            elif question.key in batch.errors:
                self.judged.errors[case_id] = batch.errors[question.key]
            else:
                self.judged.errors[case_id] = "not asked, after another's failure"
                self.judged.not_asked.add(case_id)

    def prune(self, scorers: Iterable["SuiteScorer"], *, all_cases_chosen: bool) -> None:
        """Remove each unused score whose case is gone, or has a newer score in every suite that needs one.

        `scorers` must include every suite that shares this suite's file, and this one too.
        """
        stored = scores.load(self.path)
        keys_in_use: set[str] = set()
        up_to_date = self._scored_cases(stored)
        for scorer in scorers:
            if scorer.path.resolve() == self.path.resolve():
                keys_in_use.update(question.key for question in scorer._questions)
                up_to_date -= scorer._unscored_cases(stored)

        case_ids = {case.id for case in self.suite.cases}
        obsolete = []
        for key, score in stored.items():
            if key in keys_in_use:
                continue
            case_is_gone = all_cases_chosen and score.case not in case_ids
            if case_is_gone or score.case in up_to_date:
                obsolete.append(key)
        if obsolete:
            scores.update(self.path, {}, drop=obsolete)
        self.judged.pruned = len(obsolete)

    def _scored_cases(self, stored: dict[str, Score]) -> set[str]:
        """Return the ids of the cases whose present output has a stored score."""
        return {question.case.id for question in self._questions if question.key in stored}

    def _unscored_cases(self, stored: dict[str, Score]) -> set[str]:
        """Return the ids of the cases that need a score, and are not known to have one."""
        needing_a_score = {case.id for case in self.cases_for_a_model(self.suite.cases)}
        return needing_a_score - self._scored_cases(stored)


class _Batch:
    """Asks one model several questions at once, and saves the answers while they come in."""

    def __init__(self, cascade: Cascade, endpoint: Endpoint) -> None:
        self._settings = cascade.settings
        self._path = scores.scores_path(cascade.suite)
        self._endpoint = endpoint
        self._stop = threading.Event()
        self.answers: dict[str, Score] = {}  # both by the question's key
        self.errors: dict[str, str] = {}

    def ask_all(self, questions: list[Question], progress: bool) -> None:
        """Ask each distinct question once. A failure that all of them would meet stops the rest."""
        from tqdm import tqdm

        last_saved = monotonic()
        pool = ThreadPoolExecutor(self._endpoint.concurrency)
        try:
            futures = [pool.submit(self._ask, question) for question in _distinct(questions)]
            finished = tqdm(
                as_completed(futures),
                desc=self._endpoint.model,
                total=len(futures),
                leave=False,
                disable=None if progress else True,  # None: shown on a terminal only
                delay=_SECONDS_BEFORE_PROGRESS_BAR,
            )
            for future in finished:
                future.result()
                if self.answers and monotonic() - last_saved > _SECONDS_BETWEEN_SAVES:
                    self._save()
                    last_saved = monotonic()
        finally:
            self._stop.set()
            try:
                pool.shutdown(cancel_futures=True)
            finally:  # even after a second Ctrl-C
                self._save()

    def _ask(self, question: Question) -> None:
        if self._stop.is_set():
            return
        case, output = question.case, question.output
        try:
            if question.tier == EMBEDDING:
                rating = rate_by_similarity(output, case.expected or "", self._settings.embedding, self._stop)
            else:
                rating = rate_by_rubric(output, case, self._settings.judge, self._stop)
        except EvalkitError as error:
            self.errors[question.key] = str(error)
            if isinstance(error, ModelUnavailable):
                self._stop.set()
            return
        self.answers[question.key] = Score(
            case=case.id,
            tier=question.tier,
            model=question.model,
            score=rating.score,
            reason=rating.reason,
            output=shorten(output, _STORED_OUTPUT_LENGTH),
        )

    def _save(self) -> None:
        if self.answers:
            scores.update(self._path, self.answers.copy())  # a copy, since other threads are adding to it


def _distinct(questions: list[Question]) -> list[Question]:
    """Return the first question for each key. Cases that ask the same thing share one score."""
    by_key: dict[str, Question] = {}
    for question in questions:
        by_key.setdefault(question.key, question)
    return list(by_key.values())
