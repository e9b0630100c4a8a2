"""Asks one model several questions at once, and saves the answers while they come in."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from time import monotonic
from typing import TypeVar

from evalkit.cassette.secrets.leaks import LeakScanner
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

_Key = TypeVar("_Key")
_Asked = TypeVar("_Asked")

_STORED_TEXT_LENGTH = 200
_SECONDS_BETWEEN_SAVES = 1  # so that even a killed run keeps the scores that it paid for
_SECONDS_BEFORE_PROGRESS_BAR = 1


class Batch:
    """The questions to one model, with its answers and its errors."""

    def __init__(self, cascade: Cascade, endpoint: Endpoint) -> None:
        self._settings = cascade.settings
        self._path = scores.scores_path(cascade.suite)
        self._endpoint = endpoint
        self._scanner = LeakScanner(cascade.suite)
        self.answers: dict[str, Score] = {}  # both by the question's key
        self.errors: dict[str, str] = {}

    def ask_all(self, questions: list[Question], progress: bool) -> None:
        """Ask each distinct question once. A failure that all of them would meet stops the rest."""
        self.errors |= ask_each(_distinct(questions), self._ask, self._save, self._endpoint, progress)

    def _ask(self, question: Question, stop: threading.Event) -> None:
        rating = self._rate(question, stop)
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

    def _rate(self, question: Question, stop: threading.Event) -> Rating:
        case, output = question.case, question.output
        self._scanner.require_sendable(output, question.context, case.input, case.expected, case.rubric)
        if question.tier == EMBEDDING:
            return rate_by_similarity(output, case.expected or "", self._settings.embedding, stop)
        if question.context is not None:
            return rate_by_context(output, question.context, case, self._settings.judge, stop)
        return rate_by_rubric(output, case, self._settings.judge, stop)

    def _save(self) -> None:
        if self.answers:
            scores.update(self._path, self.answers.copy())  # a copy, since other threads are adding to it


def ask_each(
    questions: Mapping[_Key, _Asked],
    ask: Callable[[_Asked, threading.Event], None],
    save: Callable[[], None],
    endpoint: Endpoint,
    progress: bool,
) -> dict[_Key, str]:
    """Call `ask(question, stop)` in threads, and `save` now and then and at the end. Return the errors."""
    from tqdm import tqdm

    stop = threading.Event()
    errors = {}

    def ask_one(key: _Key) -> None:
        if stop.is_set():
            return
        try:
            ask(questions[key], stop)
        except EvalkitError as error:
            errors[key] = str(error)
            if isinstance(error, ModelUnavailable):
                stop.set()

    last_saved = monotonic()
    pool = ThreadPoolExecutor(endpoint.concurrency)
    try:
        futures = [pool.submit(ask_one, key) for key in questions]
        finished = tqdm(
            as_completed(futures),
            desc=endpoint.model,
            total=len(futures),
            leave=False,
            disable=None if progress else True,  # None: shown on a terminal only
            delay=_SECONDS_BEFORE_PROGRESS_BAR,
        )
        for future in finished:
            future.result()
            if monotonic() - last_saved > _SECONDS_BETWEEN_SAVES:
                save()
                last_saved = monotonic()
    finally:
        stop.set()
        try:
            pool.shutdown(cancel_futures=True)
        finally:  # even after a second Ctrl-C
            save()
    return errors


def _distinct(questions: list[Question]) -> dict[str, Question]:
    """Return the first question for each key. Cases that ask the same thing share one score."""
    by_key: dict[str, Question] = {}
    for question in questions:
        by_key.setdefault(question.key, question)
    return by_key
