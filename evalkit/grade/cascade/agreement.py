"""Holds the judge's scores against a person's own labels of the same outputs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from evalkit.files import error_at
from evalkit.grade.asserts.check_process import CheckError
from evalkit.grade.cascade import kappa, scores
from evalkit.grade.cascade.kappa import BestThreshold, Sample, Table
from evalkit.grade.cascade.model_asserts import question_of
from evalkit.grade.cascade.questions import JUDGE, Question
from evalkit.grade.cascade.scores import Score
from evalkit.grade.cascade.scoring import Judged, SuiteScorer
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Case, Run, Suite
from evalkit.project.assert_names import operator_of
from evalkit.project.formats.human_labels import Label
from evalkit.text import as_text, first_line, short_repr

Conclusion: TypeAlias = Literal["one-sided", "too few labels", "agrees", "unsure", "disagrees"]

ENOUGH_OF_EACH_LABEL = 10
GOOD_KAPPA = 0.6  # the usual bound of "substantial" agreement


class Disagreement(NamedTuple):
    """An output that the person and the judge decide differently."""

    case: str
    line: int  # of the label
    label: bool
    scores: tuple[Score, ...]  # those that decided


class Agreement(NamedTuple):
    """How one suite's judge agrees with the labels. Kappa needs passes and fails among them."""

    judged: Judged  # the scores that had to be made
    threshold: float
    table: Table
    kappa: float | None
    interval: tuple[float, float] | None  # 95%
    best: BestThreshold | None
    disagreements: tuple[Disagreement, ...]
    left_out: Mapping[str, list[int]]  # why → the lines of the labels

    @property
    def share(self) -> float | None:
        """The share of the labels that the judge agrees with."""
        return self.table.agreed / sum(self.table) if any(self.table) else None

    @property
    def conclusion(self) -> Conclusion:
        """What the labels say about setting `verified`, under today's threshold."""
        if self.interval is None:
            return "one-sided"
        low, high = self.interval
        if self.table.rarer_label < ENOUGH_OF_EACH_LABEL:
            return "too few labels"
        if high < GOOD_KAPPA:
            return "disagrees"
        return "agrees" if low >= GOOD_KAPPA else "unsure"


class AgreementStudy:
    """The labels of one suite. Call `add_runs` with the runs of `cases`, and then `measure`."""

    def __init__(self, suite: Suite, labels: Sequence[Label], path: Path) -> None:
        self.suite = suite
        self._path = path
        self._scorer = SuiteScorer(suite)
        self.settings = self._scorer.cascade.settings
        self._left_out: dict[str, list[int]] = {}
        self._wanted: list[tuple[Label, Case]] = []
        self._asked: dict[tuple[tuple[str, bool], ...], tuple[Label, list[Question]]] = {}
        cases = {case.id: case for case in suite.cases}
        for label in labels:
            if label.passed is None:
                self._leave_out(label, "not filled in")
            elif self._positions(label, cases[label.case]) or self._is_by_rubric(cases[label.case]):
                self._wanted.append((label, cases[label.case]))
            else:
                self._leave_out(label, "not the judge's to decide")
        self.cases = list({case.id: case for _, case in self._wanted}.values())

    def add_runs(self, runs: Iterable[Run]) -> None:
        """Prepare the questions behind each label."""
        run_of = {run.case: run for run in runs}
        for label, case in self._wanted:
            try:
                questions = self._questions(label, case, run_of[case.id])
            except CheckError as error:
                self._scorer.judged.errors[case.id] = str(error)
                continue
            identity = tuple(sorted((question.key, _is_negated(question)) for question in questions))
            earlier, _ = self._asked.setdefault(identity, (label, questions))
            if earlier.passed != label.passed:
                problem = f"line {earlier.line} gives the same output the opposite label. Keep one."
                raise error_at(self._path, label.line, problem)
            if earlier is not label:
                self._leave_out(label, "the same output again")
                continue
            for question in questions:
                self._scorer.add_question(question)

    def measure(self, progress: bool) -> Agreement:
        """Get the scores that are not stored yet, and compare them with the labels."""
        self._scorer.score(progress)
        stored = scores.load(self._scorer.path)
        threshold = self.settings.judge.pass_threshold
        samples = []
        disagreements = []
        for label, questions in self._asked.values():
            if any(question.key_in(stored) not in stored for question in questions):
                continue  # `judged.errors` says why
            answers = [(stored[question.key_in(stored)], _is_negated(question)) for question in questions]
            sample = Sample(
                label=bool(label.passed),
                up_to=min((each.score for each, negated in answers if not negated), default=math.inf),
                above=max((each.score for each, negated in answers if negated), default=-math.inf),
            )
            samples.append(sample)
            if sample.passes(threshold) != sample.label:
                deciding = [
                    each for each, negated in answers if sample.label is _fails(each, negated, threshold)
                ]
                disagreements.append(Disagreement(label.case, label.line, sample.label, tuple(deciding)))
        table = kappa.table_at(samples, threshold)
        return Agreement(
            judged=self._scorer.judged,
            threshold=threshold,
            table=table,
            kappa=kappa.kappa(table) if table.rarer_label else None,
            interval=kappa.kappa_interval(table) if table.rarer_label else None,
            best=kappa.best_threshold(samples, threshold) if table.rarer_label > 1 else None,
            disagreements=tuple(sorted(disagreements, key=lambda each: each.label)),  # wrong passes first
            left_out=self._left_out,
        )

    def _leave_out(self, label: Label, why: str) -> None:
        self._left_out.setdefault(why, []).append(label.line)

    def _is_by_rubric(self, case: Case) -> bool:
        return self._scorer.cascade.model_tier(case) == JUDGE

    def _positions(self, label: Label, case: Case) -> list[int]:
        """Return the positions of the judge's asserts that a label is about."""
        named = [
            index for index, text in enumerate(case.asserts) if label.check in (None, text, text.strip())
        ]
        if label.check and not named:
            problem = f"the case {short_repr(case.id)} has no such assert. Copy it from the case's file."
            raise error_at(self._path, label.line, problem)
        return [index for index in named if operator_of(case.asserts[index]) in ("judge", "grounded")]

    def _questions(self, label: Label, case: Case, run: Run) -> list[Question]:
        """Return what the judge is asked about the labelled output. Raise CheckError where it cannot be."""
        cascade = self._scorer.cascade
        problem = run.error or run.stale
        if problem:
            raise CheckError(first_line(problem))
        run = run._replace(output=drop_ignored(run.output, self.suite.ignore))
        # A spreadsheet trims its cells and changes line ends.
        if label.output is not None and as_text(label.output).split() != as_text(run.output).split():
            run = run._replace(output=label.output, has_output=True)
        if not cascade.has_output(run):
            raise CheckError("it has no output. Put the one that you labelled in a column `output`")
        questions = [cascade.question(case, run)]
        for position in self._positions(label, case):
            invalid = cascade.asserts.why_invalid(case.asserts[position])
            if invalid:
                raise CheckError(invalid)
            questions.append(question_of(case, position, run, self.settings))
        return [question for question in questions if question]


def _is_negated(question: Question) -> bool:
    return question.position is not None and question.case.asserts[question.position].strip().startswith(
        "not-"
    )


def _fails(score: Score, is_negated: bool, threshold: float) -> bool:
    return (score.score >= threshold) == is_negated
