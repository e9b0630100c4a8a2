"""Asks one model several questions at once, and saves the answers while they come in."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from time import monotonic

from evalkit.errors import EvalkitError
from evalkit.grade.cascade import scores
from evalkit.grade.cascade.embeddings import rate_by_similarity
from evalkit.grade.cascade.endpoint import ModelUnavailable
from evalkit.grade.cascade.judge import rate_by_context, rate_by_rubric
from evalkit.grade.cascade.questions import EMBEDDING, Question
from evalkit.grade.cascade.scores import Rating, Score
from evalkit.grade.cascade.tiers import Cascade
from evalkit.project.cascade_settings import Endpoint
from evalkit.text import shorten

_STORED_TEXT_LENGTH = 200
_SECONDS_BETWEEN_SAVES = 1  # so that even a killed run keeps the scores that it paid for
_SECONDS_BEFORE_PROGRESS_BAR = 1


class Batch:
    """The questions to one model, with its answers and its errors."""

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
        try:
            rating = self._rate(question)
        except EvalkitError as error:
            self.errors[question.key] = str(error)
            if isinstance(error, ModelUnavailable):
                self._stop.set()
            return
        asked_by = "" if question.position is None else question.case.asserts[question.position]
        self.answers[question.key] = Score(
            case=question.case.id,
            tier=question.tier,
            model=question.model,
            score=rating.score,
            reason=rating.reason,
            output=shorten(question.output, _STORED_TEXT_LENGTH),
            asked_by=shorten(asked_by, _STORED_TEXT_LENGTH),
        )

    def _rate(self, question: Question) -> Rating:
        case, output = question.case, question.output
        if question.tier == EMBEDDING:
            return rate_by_similarity(output, case.expected or "", self._settings.embedding, self._stop)
        if question.context is not None:
            return rate_by_context(output, question.context, case, self._settings.judge, self._stop)
        return rate_by_rubric(output, case, self._settings.judge, self._stop)

    def _save(self) -> None:
        if self.answers:
            scores.update(self._path, self.answers.copy())  # a copy, since other threads are adding to it


def _distinct(questions: list[Question]) -> list[Question]:
    """Return the first question for each key. Cases that ask the same thing share one score."""
    by_key: dict[str, Question] = {}
    for question in questions:
        by_key.setdefault(question.key, question)
    return list(by_key.values())
