"""Says what the stored score of a question comes to, under today's settings."""

from functools import cached_property
from typing import NamedTuple

from evalkit.grade.cascade import scores
from evalkit.grade.cascade.questions import EMBEDDING, Question
from evalkit.model import Suite
from evalkit.project.cascade_settings import Settings


class Ruling(NamedTuple):
    """Whether a score reaches its threshold. Both are None where there is no score that counts."""

    passed: bool | None
    score: float | None
    note: str


class StoredAnswers:
    """The stored scores of one suite. The file is read when the first is needed."""

    def __init__(self, suite: Suite, settings: Settings) -> None:
        self._suite = suite
        self._settings = settings

    @cached_property
    def _scores(self) -> dict[str, scores.Score]:
        return scores.load(scores.scores_path(self._suite))

    def to(self, question: Question) -> Ruling:
        """Return what the stored answer to a question comes to."""
        model = question.model
        stored = self._scores.get(question.key_in(self._scores))
        if stored is None:
            subject = "output" if question.context is None else "output, this context"
            note = f"no stored score from {model} for this {subject} and these settings. Run: evalkit judge"
            return Ruling(None, None, note)
        if question.tier == EMBEDDING:
            return against_threshold(stored.score, self._settings.embedding.threshold)
        if not self._settings.verified:
            note = f"{model} scored {stored.score:g}, which counts once verified is true: {stored.reason}"
            return Ruling(None, None, note)
        return against_threshold(stored.score, self._settings.judge.pass_threshold, stored.reason)


def against_threshold(score: float, threshold: float, reason: str = "") -> Ruling:
    """Return what a score comes to."""
    passed = score >= threshold
    note = f"{score:g} {'reaches' if passed else 'is below'} the threshold {threshold:g}"
    return Ruling(passed, float(score), f"{note}: {reason}" if reason else note)
